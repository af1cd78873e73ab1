"""Checks on the scoreboard and the advice. None reads a test row.

python -m benchmarks.trust --data DIR

With shuffled labels, cross-validation must find nothing. Flipped labels must rank among the most doubtful.
Blend must call other tasks' texts far, and not its own task's.
"""

import argparse
import random
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from statistics import fmean

from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.evaluation.scoring import cross_validate, fit_on
from fewshot_core.explain.training import doubts
from fewshot_core.methods.blend.classifier import Blend
from fewshot_core.methods.capabilities import ChecksLabels
from fewshot_core.methods.registry import methods
from fewshot_core.workbench.advice import for_doubts

from .tasks import load_task

FLIPPED_SHARE, INSPECTED_SHARE = 0.10, 0.15
SEEDS = (13, 21, 42, 87, 100)
UNRELATED_TASKS = ("sst2", "cr", "trec", "snips")


def shuffled(data: Path, model: str) -> None:
    train = load_task(data, "cr", model, SEEDS[0]).train
    classes = sorted({example.label for example in train})
    # Dealt evenly within each true class: a free shuffle of so few can agree with the truth by luck.
    order = sorted(random.Random(SEEDS[0]).sample(train, len(train)), key=lambda example: example.label)
    train = tuple(replace(example, label=label) for example, label in zip(order, cycle(classes)))
    experiment = Experiment(train, model=model).with_default_prompt()
    print(f"| Method | Accuracy on {len(train)} shuffled labels of cr | 95% interval |\n|---|---|---|")
    for name in methods():
        score = cross_validate(experiment.build(name), train, experiment.seed)
        low, high = score.accuracy_interval
        print(f"| `{name}` | {score.accuracy:.0%} | {low:.0%} to {high:.0%} |", flush=True)


def flipped(data: Path, model: str) -> None:
    for seed in SEEDS:
        train, rng = list(load_task(data, "snips", model, seed).train), random.Random(seed)
        classes = sorted({example.label for example in train})
        wrong = set(rng.sample(range(len(train)), round(FLIPPED_SHARE * len(train))))
        for index in sorted(wrong):
            others = [label for label in classes if label != train[index].label]
            train[index] = replace(train[index], label=rng.choice(others))
        experiment, name = for_doubts(Experiment(tuple(train), model=model).with_default_prompt())
        checker = fit_on(experiment.build(name), train).method
        assert isinstance(checker, ChecksLabels)
        inspected = doubts(checker, checker.left_out_answers())[: int(INSPECTED_SHARE * len(train))]
        found = sum(doubt.index in wrong for doubt in inspected)
        print(
            f"snips, split {seed}: {found} of {len(wrong)} flipped are in the top {len(inspected)}",
            flush=True,
        )


def far(data: Path, model: str) -> None:
    tasks = [load_task(data, name, model, SEEDS[0], rows=100) for name in UNRELATED_TASKS]
    print(f"| Fitted on | {' | '.join(UNRELATED_TASKS)} |\n{'|---' * (len(tasks) + 1)}|")
    for task in tasks:
        blend = task.fit(Blend, demo_sets=0)
        shares = (fmean(map(blend.is_far, other.rows)) for other in tasks)
        print(f"| {task.name} | {' | '.join(f'{share:.0%}' for share in shares)} |", flush=True)


def main() -> None:
    checks = {"flipped": flipped, "shuffled": shuffled, "far": far}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="FacebookAI/roberta-base")
    parser.add_argument("--checks", nargs="+", choices=checks, default=checks)
    options = parser.parse_args()
    for name in options.checks:
        checks[name](options.data, options.model)


if __name__ == "__main__":
    main()
