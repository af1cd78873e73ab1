"""Measures how many off-topic texts are caught, and how many texts need no review under --max-error.

python -m benchmarks.validity.handing_over --data DATA
"""

import argparse
import random
import string
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from fewshot_core import HandOver
from fewshot_core.core.rows import Example
from fewshot_core.core.splits import draw_shots, sample_rows
from fewshot_core.methods.base import Method
from fewshot_core.methods.baselines import Embedding

from ..support.cells import SEEDS, SMALL_MODEL, cell, parser_for
from ..support.trials import examples_in, remember_texts

SHOTS = {"snips": 16, "agnews": 16, "banking77": 5, "trec": 16, "sst2": 16}
OTHER_ROWS = 100  # off-topic rows from each other task
GIVEN = 20  # off-topic examples
WITHHELD_CLASSES = 20
HELD_OUT = 300
RATES = (0.05, 0.10)


def fitted(method: Method, examples: Sequence[Example]) -> Method:
    return method.fit([e.row for e in examples], [e.label for e in examples])


def off_topic(data: Path, task: str, seed: int) -> dict[str, Any]:
    """Return the shares of off-topic texts caught and of good texts lost, by the method `embedding`.

    The task "withheld" is banking77 without 20 classes, whose texts are then the off-topic ones.
    """
    own = "banking77" if task == "withheld" else task
    rng = random.Random(seed)
    train, good = (examples_in(data, own, part) for part in ("train", "test"))
    if task == "withheld":
        withheld = rng.sample(sorted({e.label for e in train}), WITHHELD_CLASSES)
        given, bad = ([e for e in part if e.label in withheld] for part in (train, good))
        train, good = (tuple(e for e in part if e.label not in withheld) for part in (train, good))
    else:
        given, bad = (
            [e for t in SHOTS if t != task for e in sample_rows(examples_in(data, t, part), OTHER_ROWS, seed)]
            for part in ("train", "test")
        )
    examples, rest = draw_shots(train, SHOTS[own], seed)
    method = fitted(Embedding(sentence_model=SMALL_MODEL, seed=seed), examples)
    tests = sample_rows(rest, HELD_OUT, seed)
    rules = {
        "": HandOver(method),
        "_tested": HandOver(method).measure([e.row for e in tests], [e.label for e in tests]),
        "_taught": HandOver(method, off_topic=[e.row for e in rng.sample(given, GIVEN)]),
    }
    keys = ["".join(rng.choices(string.ascii_lowercase + " " * 5, k=rng.randint(15, 60))) for _ in range(50)]
    result = {"gibberish": rules[""].decide(keys).off_topic.mean()}
    for suffix, rule in rules.items():
        result[f"caught{suffix}"] = rule.decide([e.row for e in bad]).off_topic.mean()
        result[f"lost{suffix}"] = rule.decide([e.row for e in good]).off_topic.mean()
    return result


def errors(data: Path, task: str, seed: int, rate: float) -> dict[str, Any]:
    """Return the share answered automatically and its errors, with a guarantee from other training rows."""
    train, rest = draw_shots(examples_in(data, task, "train"), 16, seed)
    rule = HandOver(fitted(Embedding(sentence_model=SMALL_MODEL, seed=seed), train), rate)
    held_out = sample_rows(rest, HELD_OUT, seed)
    rule.measure([e.row for e in held_out], [e.label for e in held_out])
    test = examples_in(data, task, "test")
    decided = rule.decide([e.row for e in test])
    wrong = (np.array(decided.predictions) != np.array([e.label for e in test]))[~decided.handed_over]
    return {"handled": len(wrong) / len(test), "error": wrong.mean() if len(wrong) else None}


def report_errors(options: argparse.Namespace, rate: float) -> None:
    every = []
    for task in SHOTS:
        measure = partial(errors, options.data, task, rate=rate)
        runs = [cell(options, {"task": task, "rate": rate, "seed": s}, partial(measure, s)) for s in SEEDS]
        every += [run["error"] for run in runs if run["error"] is not None]
        print(f"{rate}, {task}: {fmean(run['handled'] for run in runs):.0%} answered automatically")
    print(
        f"Within {rate} in {sum(error <= rate for error in every)} of the {len(every)} runs that handled any"
    )


def main() -> None:
    options = parser_for(__doc__, "handing_over").parse_args()
    remember_texts(options.cache)
    for task in (*SHOTS, "withheld"):
        measure = partial(off_topic, options.data, task)
        runs = [cell(options, {"topic": task, "seed": seed}, partial(measure, seed)) for seed in SEEDS]
        print(task, {name: f"{fmean(run[name] for run in runs):.1%}" for name in list(runs[0])[2:]})
    for rate in RATES:
        report_errors(options, rate)


if __name__ == "__main__":
    main()
