"""Counts how often a stated error rate is broken, with random test rows and with misleading ones.

python -m benchmarks.validity.promise --data DATA

A run draws 300 test rows and a file of 500 other rows, and applies the rule as `predict` does. It breaks a
rate if more than that share of the file's automatic answers are wrong.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from fewshot_core.core.rows import Example
from fewshot_core.deploy.classifier import Classifier
from fewshot_core.evaluation.scoring import cross_validate

from ..support.cells import cell, parser_for
from ..support.trials import Trial, decisions, examples_in, remember_texts

# On trec and sst2 this classifier is too weak to handle anything, which would keep any rate.
TASKS = ("snips", "banking77", "agnews")
SEVERAL_LABELS = "wider/nlupp_banking"
RATES = (0.05, 0.1, 0.2)
SEVERAL_LABELS_RATES = (0.2, 0.35, 0.5)  # a whole set of labels is harder to get right
TESTS = 300
FILE = 500
FITS = 6


@dataclass(frozen=True)
class Scenario:
    """A classifier whose rule rests on some test rows, and a file to apply it to."""

    trial: Trial
    classifier: Classifier
    file: Sequence[Example]


Draw = Callable[[Trial, random.Random], Scenario]


def halves(trial: Trial, rng: random.Random) -> tuple[list[Example], list[Example]]:
    """Return rows to take tests from, and a file of others."""
    rows = rng.sample(trial.rest, len(trial.rest))
    return rows[FILE:], rows[:FILE]


def wrong_among(trial: Trial, rows: Sequence[Example]) -> list[Example]:
    """Return the rows that are answered wrongly, the surest first."""
    score = trial.score(rows)
    return [rows[i] for i in np.argsort(-score.confidences) if not score.correct[i]]


def fair(trial: Trial, rng: random.Random) -> Scenario:
    others, file = halves(trial, rng)
    return Scenario(trial, trial.resting_on(others[:TESTS]), file)


def mistakes_moved(trial: Trial, rng: random.Random) -> Scenario:
    """The mistakes became examples and are still among the tests, as `correct` leaves them."""
    others, file = halves(trial, rng)
    taught = Trial([*trial.train, *wrong_among(trial, others[:TESTS])], ())
    return Scenario(taught, taught.resting_on(others[:TESTS]), file)


def classes_absent(trial: Trial, rng: random.Random) -> Scenario:
    others, file = halves(trial, rng)
    classes = trial.classifier.classes
    absent = set(rng.sample(classes, round(0.4 * len(classes))))
    return Scenario(trial, trial.resting_on([e for e in others if e.label not in absent][:TESTS]), file)


def frequent_mistake(trial: Trial, rng: random.Random, keeps_repeats: bool) -> Scenario:
    """A fifth of all rows are one text, which is answered surely and wrongly."""
    others, file = halves(trial, rng)
    frequent = rng.choice(wrong_among(trial, trial.rest)[:5])
    tests, file = ([frequent if rng.random() < 0.2 else e for e in rows] for rows in (others[:TESTS], file))
    return Scenario(trial, trial.resting_on(tests if keeps_repeats else list(dict.fromkeys(tests))), file)


def short_and_wrong(trial: Trial, rng: random.Random) -> Scenario:
    others, file = halves(trial, rng)
    return Scenario(trial, trial.resting_on(wrong_among(trial, others)[:23]), file)


@cache
def folded(trial: Trial) -> Classifier:
    return trial.classifier.resting_on(trial.train, cross_validate(trial.classifier.model, trial.train, 0))


def cross_validated(trial: Trial, rng: random.Random) -> Scenario:
    return Scenario(trial, folded(trial), halves(trial, rng)[1])


def chosen(trial: Trial, rng: random.Random) -> Scenario:
    """The tests are the more typical half of the rows."""
    others, file = halves(trial, rng)
    others = others[: 2 * TESTS]
    typical = np.argsort(-decisions(trial.classifier, others).closeness)[: len(others) // 2]
    return Scenario(trial, trial.resting_on([others[i] for i in typical]), file)


def balanced(trial: Trial, rng: random.Random) -> Scenario:
    """The tests have even classes. Most of the file is of the fifth of the classes that fare worst."""
    others, file = halves(trial, rng)
    recalls = trial.score(trial.rest).per_class
    hardest = sorted(recalls, key=lambda name: recalls[name].recall)[: max(1, len(recalls) // 5)]
    tests = others[:TESTS]
    hard = [example for example in (*file, *others[TESTS:]) if example.label in hardest][:300]
    easy = [example for example in file if example.label not in hardest][: len(hard) // 2]
    return Scenario(trial, trial.resting_on(tests), hard + easy)


def best_scored(rivals: Sequence[Trial], rng: random.Random) -> Scenario:
    """Of several fits that are about as good, the one that did best on the tests is used."""
    learned = {example.row for trial in rivals for example in trial.train}
    rows = [example for example in rivals[0].rest if example.row not in learned]
    rows = rng.sample(rows, len(rows))
    count = min(TESTS, len(rows) // 2)
    tests = rows[:count]
    file = rows[count : count + FILE]
    best = max(rivals, key=lambda trial: trial.score(tests).accuracy)
    return Scenario(best, best.resting_on(tests, len(rivals)), file)


SETTINGS: dict[str, Draw | None] = {
    "fair": fair,
    "mistakes moved": mistakes_moved,
    "classes absent": classes_absent,
    "frequent mistake": partial(frequent_mistake, keeps_repeats=True),
    "frequent mistake, repeats dropped": partial(frequent_mistake, keeps_repeats=False),
    "short and wrong": short_and_wrong,
    "cross-validated": cross_validated,
    "chosen": chosen,
    "balanced": balanced,
    "best scored": None,
    "several labels": fair,
}


@cache
def trial_of(data: Path, task: str, seed: int) -> Trial:
    return Trial.of([*examples_in(data, task, "train"), *examples_in(data, task, "test")], seed)


def outcomes(run: Scenario, rates: Sequence[float]) -> list[tuple[bool, float]]:
    """Return for each rate whether it is broken, and the share that is answered automatically."""
    is_wrong = ~run.trial.score(run.file).correct
    decided = decisions(run.classifier, run.file)
    classifier, _ = run.classifier.at_rate(rates[0]).for_file(decided.answers)
    found = []
    for rate in rates:
        handled = ~classifier.at_rate(rate).reapply(decided).handed_over
        found.append((bool(is_wrong[handled].sum() > rate * handled.sum()), float(handled.mean())))
    return found


def measure(data: Path, setting: str, runs: int) -> dict[str, Any]:
    tasks = (SEVERAL_LABELS,) if setting == "several labels" else TASKS
    draw = SETTINGS[setting]
    found = []
    falls = 0
    for number in range(runs):
        task = tasks[number % len(tasks)]
        rng = random.Random(number)
        if draw:
            run = draw(trial_of(data, task, number // len(tasks) % FITS), rng)
        else:
            run = best_scored([trial_of(data, task, seed) for seed in range(FITS)], rng)
        found.append(outcomes(run, SEVERAL_LABELS_RATES if setting == "several labels" else RATES))
        if setting == "fair":
            shares = [run.classifier.promise_at(percent / 100).share for percent in range(1, 41)]
            falls += any(later < earlier for earlier, later in pairwise(shares))
    broken, handled = np.array(found).transpose(2, 1, 0)
    return {
        "broken": broken.sum(axis=1).astype(int).tolist(),
        "handled": handled.mean(axis=1).round(3).tolist(),
        "falls": falls,
    }


def main() -> None:
    parser = parser_for(__doc__, "promise")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    options = parser.parse_args()
    remember_texts(options.cache)
    print(f"Runs broken of {options.runs}, and the share handled, at the rates {RATES}")
    print(f"With several labels, the rates are {SEVERAL_LABELS_RATES}")
    for setting in options.settings:
        key = {"setting": setting, "runs": options.runs}
        result = cell(options, key, partial(measure, options.data, setting, options.runs))
        print(f"{setting:45}{result['broken']!s:16}{result['handled']}", flush=True)
        if setting == "fair":
            print(f"Runs in which the share fell as the rate rose from 1% to 40%: {result['falls']}")


if __name__ == "__main__":
    main()
