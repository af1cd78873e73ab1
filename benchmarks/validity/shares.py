"""How often the 95% intervals of shares hold the true share, on piles with uneven classes.

The classifier is Blend without its tuned source, with 16 examples a class. Each draw takes a new pile, with
replacement, from the task's test rows, or with --development from its unused training rows.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from fewshot_core.core.rows import Example, Origin, Row
from fewshot_core.core.splits import draw_shots, sample_rows
from fewshot_core.deploy.classifier import Classifier
from fewshot_core.deploy.shares.counting import count_shares
from fewshot_core.deploy.shares.table import Group
from fewshot_core.deploy.shares.tally import Tally
from fewshot_core.evaluation.scoring import cross_validate, fit_on
from fewshot_core.evaluation.shares.estimate import wilson
from fewshot_core.methods.blend.classifier import Blend
from fewshot_core.methods.contract import Task
from fewshot_core.methods.traces import trace_key
from fewshot_core.readers import read_file

PILE, CHECKED, RAREST, ROWS, DRAWS_PER_FIT = 2000, 100, 0.03, 700, 20


class Source:
    """A fitted classifier, with its answers on the rows that piles are drawn from."""

    def __init__(self, train: Sequence[Example], rows: Sequence[Example], seed: int) -> None:
        examples = draw_shots(train, 16, seed)[0]
        method, task = Blend(tuning_steps=0), Task.of(examples)
        plain = Classifier(fit_on(method, task).method)
        self.classifier = plain.resting_on(examples, cross_validate(method, task, seed))
        self.decided = self.classifier.decide([example.row for example in rows])
        self.truths = np.array([self.classifier.classes.index(example.label) for example in rows])

    def draw(self, mix: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
        chances = (mix / np.bincount(self.truths))[self.truths]
        return rng.choice(len(self.truths), size, p=chances / chances.sum())

    def tally(self, drawn: np.ndarray) -> Tally:
        """Every row of the pile gets a text of its own."""
        found, tally = self.decided, Tally()
        part = replace(found, probabilities=found.probabilities[drawn], off_topic=found.off_topic[drawn])
        tally.add([], part)
        tally.keys = _KEYS
        return tally


def _text(number: int) -> Row:
    return Row.of(f"row {number}")


_KEYS = [trace_key(_text(number)) for number in range(PILE)]


def uneven_mix(classes: int, rng: np.random.Generator) -> np.ndarray:
    """One class has 3%. With two, that is so in half of the draws."""
    if classes == 2 and rng.random() < 0.5:
        return np.array([share := rng.uniform(0.1, 0.9), 1 - share])
    return rng.permutation([RAREST, *(1 - RAREST) * rng.dirichlet(np.full(classes - 1, 4.0))])


def held(group: Group, truths: np.ndarray, weights: np.ndarray) -> list[bool]:
    true = np.bincount(truths, weights, len(group.shares)) / weights.sum()
    return [
        own.low <= share <= own.high
        for own, share in zip(group.shares.values(), true, strict=True)
        if own.low is not None and own.high is not None
    ]


def one_draw(source: Source, rng: np.random.Generator, found: dict[str, list[float]]) -> None:
    classifier, classes = source.classifier, source.classifier.classes
    # Two of the four groups have a mix of their own, and weights that go with the group.
    mix, other = uneven_mix(len(classes), rng), uneven_mix(len(classes), rng)
    for is_grouped in (False, True):
        drawn = np.concatenate([source.draw(m, PILE // 2, rng) for m in (mix, other if is_grouped else mix)])
        tally, truths, ones = source.tally(drawn), source.truths[drawn], np.ones(PILE)
        sample = rng.choice(PILE, CHECKED, replace=False)
        checked = [Example(_text(n), classes[truths[n]], origin=Origin.RANDOM) for n in sample]
        places = np.arange(PILE) * 4 // PILE
        table = count_shares(classifier, tally, checked, list(map(str, places)))
        if is_grouped:
            for place, group in enumerate(table.groups[1:]):
                found["held, by group"] += held(group, truths[places == place], ones[places == place])
            weights = rng.lognormal(0, 0.5, PILE) * (1 + (places < 2))
            weighted = count_shares(classifier, tally, checked, weights=weights.tolist())
            found["held, weighted"] += held(weighted.groups[0], truths, weights)
            continue
        holds = held(whole := table.groups[0], truths, ones)
        found["held"] += holds
        found["held, rarest class"] += holds[mix.argmin() :][:1]
        found["sample refused"].append(table.basis != "checked")
        found["false difference"].append(bool(table.differences))
        plain = wilson(np.bincount(truths[sample], minlength=len(classes)) / CHECKED, CHECKED)
        widths = [own.high - own.low for own in whole.shares.values() if own.high and own.low is not None]
        found["width against Wilson"] += [fmean(widths) / (plain.high - plain.low).mean()] if widths else []
        rough = held(count_shares(classifier, tally).groups[0], truths, ones)
        found["held, examples alone"] += rough
        found["no rough interval"].append(not rough)


def measure(options: argparse.Namespace, task: str) -> dict[str, float]:
    train = read_file(options.data / task / "train.jsonl").examples
    train, unused = draw_shots(train, 60, 0)
    rows = unused if options.development else read_file(options.data / task / "test.jsonl").examples
    found: dict[str, list[float]] = defaultdict(list)
    for seed in range(options.draws // DRAWS_PER_FIT):
        source, rng = Source(train, sample_rows(rows, ROWS, 0), seed), np.random.default_rng(seed)
        for _ in range(DRAWS_PER_FIT):
            one_draw(source, rng, found)
    return {name: fmean(values) for name, values in found.items() if values}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tasks", default="snips,sst2")
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--development", action="store_true")
    options = parser.parse_args()
    for task in options.tasks.split(","):
        print(
            task,
            *(f"{name}: {value:.3f}" for name, value in measure(options, task).items()),
            sep="\n  ",
            flush=True,
        )


if __name__ == "__main__":
    main()
