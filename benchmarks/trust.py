"""Checks on the scoreboard and the advice. Only that of words reads test rows.

python -m benchmarks.trust --data DIR

With shuffled labels, cross-validation must find nothing. Flipped labels must rank among the most doubtful.
Blend must call other tasks' texts far, and not its own task's. The words marked strongest must matter more
than random ones.
"""

import argparse
import random
from itertools import cycle, product
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from fewshot_core import KNNC
from fewshot_core.app.analyses.advice import for_doubts
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.evaluation.scoring import cross_validate, fit_on
from fewshot_core.explain.doubtful_labels import doubts
from fewshot_core.methods.base import Method
from fewshot_core.methods.blend.classifier import Blend
from fewshot_core.methods.capabilities import ChecksLabels
from fewshot_core.methods.registry import methods
from fewshot_core.methods.word_effects import without

from .support.tasks import load_task

FLIPPED_SHARE, INSPECTED_SHARE = 0.10, 0.15
SEEDS = (13, 21, 42, 87, 100)
EXPLAINED: list[tuple[type[Method], dict[str, Any]]] = [(KNNC, {"demo_sets": 1})]
UNRELATED_TASKS = ("sst2", "cr", "trec", "snips")


def shuffled(data: Path, model: str) -> None:
    train = load_task(data, "cr", model, SEEDS[0]).train
    classes = sorted({example.label for example in train})
    # Dealt evenly within each true class: a free shuffle of so few can agree with the truth by luck.
    order = sorted(random.Random(SEEDS[0]).sample(train, len(train)), key=lambda example: example.label)
    train = tuple(example.labelled(label) for example, label in zip(order, cycle(classes)))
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
            train[index] = train[index].labelled(rng.choice(others))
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


def words(data: Path, model: str) -> None:
    print(
        "| Task | Method | Fall without the three strongest | Without three at random | Ratio |\n"
        + "|---" * 5
        + "|"
    )
    for name, (kind, options) in product(("sst2", "trec", "snips"), EXPLAINED):
        task, rng, falls = load_task(data, name, model, SEEDS[0], rows=34, test=True), random.Random(0), []
        method = task.fit(kind, **options)
        for row in task.rows:
            found = method.explanation(row)
            strongest = sorted(found.words, key=lambda word: -word.effect)[:3]
            removed = (strongest, rng.sample(found.words, len(strongest)))
            shorter = [without(row, [(word.start, word.end) for word in each]) for each in removed]
            falls.append(
                found.probabilities.max() - method.predict_proba(shorter)[:, found.probabilities.argmax()]
            )
        marked, chance = np.mean(falls, axis=0)
        print(
            f"| {name} | {kind.description.title} | {marked:.2f} | {chance:.2f} | {marked / chance:.1f} |",
            flush=True,
        )


def main() -> None:
    checks = {"flipped": flipped, "shuffled": shuffled, "far": far, "words": words}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="FacebookAI/roberta-base")
    parser.add_argument("--checks", nargs="+", choices=checks, default=checks)
    options = parser.parse_args()
    for name in options.checks:
        checks[name](options.data, options.model)


if __name__ == "__main__":
    main()
