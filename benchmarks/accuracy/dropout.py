"""Measure what dropout and ConsPrompt's way of sampling do for accuracy, on unused training rows.

Blend's tuned input is trained as `prompt-ft` is, so that method stands for it.
"""

from functools import partial
from itertools import product
from statistics import fmean
from typing import Any

from scipy.stats import ttest_rel

from fewshot_core.methods.registry import method_named

from ..support.cells import SEEDS, cell, parser_for
from ..support.tasks import Task, load_task

MODEL = "FacebookAI/roberta-base"
ROWS = 300
RATES = (0.0, 0.1)
VARIANTS: dict[str, tuple[str, dict[str, str]]] = {
    "consprompt, label": ("consprompt", {"sampling": "label"}),
    "consprompt, sim": ("consprompt", {"sampling": "sim"}),
    "prompt-ft": ("prompt-ft", {}),
}
# Each preset's settings and variants. The paper's 1,000 steps at 1e-5 are shortened to suit a CPU.
PRESETS: dict[str, tuple[dict[str, Any], list[str]]] = {
    "quick": ({"preset": "quick"}, list(VARIANTS)),
    "paper": (
        {"preset": "paper", "steps": 200, "learning_rate": 3e-5},
        ["consprompt, label", "consprompt, sim"],
    ),
}


def measure(task: Task, variant: str, settings: dict[str, Any]) -> dict[str, Any]:
    name, own_settings = VARIANTS[variant]
    return {"accuracy": task.accuracy(task.fit(method_named(name), **settings, **own_settings))}


def gain(first: list[float], second: list[float]) -> str:
    """Describe the mean lead of `first` over `second`, which were measured on the same splits."""
    low, high = ttest_rel(first, second).confidence_interval()
    return f"{fmean(first) - fmean(second):+.1f} ({low:+.1f} to {high:+.1f})"


def main() -> None:
    parser = parser_for(__doc__, "dropout")
    parser.add_argument("--tasks", nargs="+", default=["trec", "sst5"])
    parser.add_argument("--splits", type=int, default=len(SEEDS))
    parser.add_argument("--preset", choices=PRESETS, default="quick")
    options = parser.parse_args()
    preset_settings, variants = PRESETS[options.preset]
    scores: dict[tuple[str, float], list[float]] = {key: [] for key in product(variants, RATES)}
    for seed, name in product(SEEDS[: options.splits], options.tasks):
        task = load_task(options.data, name, MODEL, seed, ROWS)
        for variant, dropout in scores:
            settings = {**preset_settings, "dropout": dropout}
            key = {"task": name, "seed": seed, "variant": variant, **settings}
            result = cell(options, key, partial(measure, task, variant, settings))
            scores[variant, dropout].append(100 * result["accuracy"])
    print("| | No dropout | Dropout of 0.1 | Gain, with its 95% interval |\n|---|---|---|---|")
    for variant in variants:
        without, with_dropout = (scores[variant, rate] for rate in RATES)
        means = f"{fmean(without):.1f} | {fmean(with_dropout):.1f}"
        print(f"| {variant} | {means} | {gain(with_dropout, without)} |")
    by_sampling = (gain(scores["consprompt, label", rate], scores["consprompt, sim", rate]) for rate in RATES)
    print(f"| label against sim | {' | '.join(by_sampling)} | |")


if __name__ == "__main__":
    main()
