"""Measures how often the intervals of shares hold, and how often groups are said to differ.

The classifier is Blend without its tuned input, with 16 examples a class. Each draw takes a new file, with
replacement, from the task's test rows, or with --development from its unused training rows.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from fewshot_core.core.rows import Example, Origin, Row
from fewshot_core.core.splits import draw_shots, sample_rows
from fewshot_core.deploy.classifier import Classifier
from fewshot_core.deploy.coding.checked import CheckedRows
from fewshot_core.deploy.file_labelling import Predicted
from fewshot_core.deploy.shares.breakdown import Breakdown
from fewshot_core.deploy.shares.counting import count_shares
from fewshot_core.deploy.shares.estimating import CheckedEstimator, CountingEstimator, estimator_for
from fewshot_core.deploy.shares.evidence import gather
from fewshot_core.deploy.shares.table import ShareGroup
from fewshot_core.evaluation.scoring import cross_validate, fit_on
from fewshot_core.evaluation.shares.estimate import wilson
from fewshot_core.methods.blend.classifier import Blend
from fewshot_core.methods.contract import Task
from fewshot_core.readers import read_file

FILE_ROWS = 2000
CHECKED = 100
RAREST = 0.03
TEST_ROWS = 700
SHUFFLED_GROUPS = (4, 12, 20, 100)

Findings = dict[str, list[float]]


class Population:
    """A fitted classifier, with its answers on the rows that files are drawn from."""

    def __init__(self, train: Sequence[Example], rows: Sequence[Example], seed: int) -> None:
        examples = draw_shots(train, 16, seed)[0]
        method = Blend(tuning_steps=0)
        task = Task.of(examples)
        plain = Classifier.of(fit_on(method, task).method)
        self.classifier = plain.resting_on(examples, cross_validate(method, task, seed))
        self.unmeasured = plain
        self.predicted = Predicted(self.classifier.decide([each.row for each in rows]), [()] * len(rows))
        self.truths = np.array([self.classifier.classes.index(example.label) for example in rows])
        self.rng = np.random.default_rng(seed)

    def draw(self, *mixes: np.ndarray, rows: int = FILE_ROWS) -> tuple[Predicted, np.ndarray, CheckedRows]:
        """Draw a file with an equal part from each mix of classes. Return its answers, truths and sample."""
        parts = []
        for mix in mixes:
            chances = (mix / np.bincount(self.truths))[self.truths]
            parts.append(self.rng.choice(len(self.truths), rows // len(mixes), p=chances / chances.sum()))
        drawn = np.concatenate(parts)
        truths = self.truths[drawn]
        sample = {
            number: Example(
                Row.of(f"row {number}"), self.classifier.classes[truths[number]], origin=Origin.RANDOM
            )
            for number in self.rng.choice(rows, CHECKED, replace=False).tolist()
        }
        return self.predicted[drawn.tolist()], truths, CheckedRows(sample)

    def uneven_mix(self) -> np.ndarray:
        """Draw a mix in which one class has 3%. With two classes, that is so in half of the draws."""
        classes = len(self.classifier.classes)
        if classes == 2 and self.rng.random() < 0.5:
            share = self.rng.uniform(0.1, 0.9)
            return np.array([share, 1 - share])
        return self.rng.permutation([RAREST, *(1 - RAREST) * self.rng.dirichlet(np.full(classes - 1, 4.0))])

    def estimators(
        self, predicted: Predicted, checked: CheckedRows
    ) -> dict[str, CheckedEstimator | CountingEstimator]:
        """Return the estimator that uses the checked rows, and the one that counts predictions."""
        return {
            name: estimator_for(self.unmeasured, gather(self.unmeasured, predicted, rows, None))
            for name, rows in {"with checked rows": checked, "without": CheckedRows()}.items()
        }


def held(group: ShareGroup, truths: np.ndarray, weights: np.ndarray | None = None) -> list[bool]:
    """Return, for each of the group's intervals, whether it holds the true share."""
    totals = np.bincount(truths, weights, len(group.shares))
    return [
        own.low <= share <= own.high
        for own, share in zip(group.shares.values(), totals / totals.sum(), strict=True)
        if own.low is not None and own.high is not None
    ]


def try_intervals(population: Population, found: Findings) -> None:
    classifier = population.classifier
    mix = population.uneven_mix()
    predicted, truths, checked = population.draw(mix)
    table = count_shares(classifier, predicted, checked, Breakdown())
    holds = held(table.groups[0], truths)
    found["held"] += holds
    found["held, rarest class"] += holds[mix.argmin() :][:1]
    found["sample refused"].append(table.basis != "checked")
    alone = wilson(np.bincount(truths[list(checked.own)], minlength=len(mix)) / CHECKED, CHECKED)
    widths = [
        own.high - own.low for own in table.groups[0].shares.values() if own.high and own.low is not None
    ]
    found["width against Wilson"] += [fmean(widths) / (alone.high - alone.low).mean()] if widths else []
    rough = held(count_shares(classifier, predicted, CheckedRows(), Breakdown()).groups[0], truths)
    found["held, examples alone"] += rough
    found["no rough interval"].append(not rough)

    # Two of the four groups have a mix of their own, and weights that go with the group.
    predicted, truths, checked = population.draw(mix, population.uneven_mix())
    places = np.arange(FILE_ROWS) * 4 // FILE_ROWS
    by_group = count_shares(classifier, predicted, checked, Breakdown.from_values(FILE_ROWS, places))
    for place, group in enumerate(by_group.groups[1:]):
        found["held, by group"] += held(group, truths[places == place])
    weights = population.rng.lognormal(0, 0.5, FILE_ROWS) * (1 + (places < 2))
    weighted = count_shares(classifier, predicted, checked, Breakdown(weights=weights.tolist()))
    found["held, weighted"] += held(weighted.groups[0], truths, weights)


def try_differences(population: Population, found: Findings) -> None:
    predicted, _, checked = population.draw(population.uneven_mix())
    for name, estimator in population.estimators(predicted, checked).items():
        for count in SHUFFLED_GROUPS:
            groups = np.array_split(population.rng.permutation(FILE_ROWS), count)
            found[f"{count} shuffled groups differ, {name}"].append(
                bool(estimator.differences(groups)[0].any())
            )

    # One class has 30% of the first group and 50% of the second.
    classes = len(population.classifier.classes)
    column = population.rng.integers(classes)
    mixes = (
        np.where(np.arange(classes) == column, share, (1 - share) / (classes - 1)) for share in (0.3, 0.5)
    )
    predicted, _, checked = population.draw(*mixes, rows=400)
    for name, estimator in population.estimators(predicted, checked).items():
        found[f"real gap found, {name}"].append(estimator.differences(np.split(np.arange(400), 2))[0][column])


def measure(options: argparse.Namespace, task: str) -> dict[str, float]:
    train, unused = draw_shots(read_file(options.data / task / "train.jsonl").examples, 60, 0)
    rows = unused if options.development else read_file(options.data / task / "test.jsonl").examples
    found: Findings = defaultdict(list)
    for seed in range(options.fits):
        population = Population(train, sample_rows(rows, TEST_ROWS, 0), seed)
        found["accuracy"].append(
            np.mean(population.predicted.decisions.answers.likeliest == population.truths)
        )
        for _ in range(options.draws // options.fits):
            try_intervals(population, found)
            try_differences(population, found)
    return {name: fmean(values) for name, values in found.items() if values}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tasks", default="snips,sst2")
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--fits", type=int, default=25)
    parser.add_argument("--development", action="store_true")
    options = parser.parse_args()
    for task in options.tasks.split(","):
        figures = (f"{name}: {value:.3f}" for name, value in measure(options, task).items())
        print(task, *figures, sep="\n  ", flush=True)


if __name__ == "__main__":
    main()
