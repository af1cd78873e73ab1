"""How many off-topic texts are caught, and how many texts are handled under --max-error.

python -m benchmarks.validity.handing_over --data DATA --cache DIR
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

from fewshot_core.core.rows import Example
from fewshot_core.core.splits import draw_shots, sample_rows
from fewshot_core.deploy.classifier import PILE_SAMPLE, HandOver
from fewshot_core.methods.base import Method
from fewshot_core.methods.baselines import Embedding, Majority

from ..support.cells import SEEDS, SMALL_MODEL, cell, parser_for
from ..support.piles import examples_in, remember_texts

SHOTS = {"snips": 16, "agnews": 16, "banking77": 5, "trec": 16, "sst2": 16}
OTHER_ROWS, GIVEN, WITHHELD_CLASSES, HELD_OUT = 100, 20, 20, 300
RATES = (0.05, 0.10)


def fitted(method: Method, examples: Sequence[Example]) -> Method:
    return method.fit([e.row for e in examples], [e.label for e in examples])


def off_topic(data: Path, task: str, seed: int) -> dict[str, Any]:
    """The check reads the examples alone, so that any method would give these figures."""
    own, rng = "banking77" if task == "withheld" else task, random.Random(seed)
    train, good = examples_in(data, own, "train"), examples_in(data, own, "test")
    if task == "withheld":
        withheld = rng.sample(sorted({e.label for e in train}), WITHHELD_CLASSES)
        given, bad = ([e for e in part if e.label in withheld] for part in (train, good))
        train, good = (tuple(e for e in part if e.label not in withheld) for part in (train, good))
    else:
        given, bad = (
            [e for t in SHOTS if t != task for e in sample_rows(examples_in(data, t, part), OTHER_ROWS, seed)]
            for part in ("train", "test")
        )
    method = fitted(Majority(), draw_shots(train, SHOTS[own], seed)[0])
    alone, taught = HandOver(method), HandOver(method, off_topic=[e.row for e in rng.sample(given, GIVEN)])
    keys = ["".join(rng.choices(string.ascii_lowercase + " " * 5, k=rng.randint(15, 60))) for _ in range(50)]
    result = {"gibberish": alone.decide(keys).off_topic.mean()}
    for suffix, rule in {"": alone, "_taught": taught}.items():
        result[f"caught{suffix}"] = rule.decide([e.row for e in bad]).off_topic.mean()
        result[f"lost{suffix}"] = rule.decide([e.row for e in good]).off_topic.mean()
    return result


def errors(data: Path, task: str, seed: int, rate: float) -> dict[str, Any]:
    """`embedding` at 16 shots. The promise rests on other training rows."""
    train, rest = draw_shots(examples_in(data, task, "train"), 16, seed)
    rule = HandOver(fitted(Embedding(sentence_model=SMALL_MODEL, seed=seed), train), rate)
    held_out = sample_rows(rest, HELD_OUT, seed)
    rule.measure([e.row for e in held_out], [e.label for e in held_out])
    test = examples_in(data, task, "test")
    decided = rule.decide([e.row for e in test])
    wrong = (np.array(decided.predictions) != np.array([e.label for e in test]))[~decided.handed_over]
    at_hand = rule.for_pile(decided.answers[np.array(sample_rows(range(len(test)), PILE_SAMPLE, 0))])
    return {
        "handled": len(wrong) / len(test),
        "error": wrong.mean() if len(wrong) else None,
        "handled_at_hand": 1 - at_hand.decide([e.row for e in test]).handed_over.mean(),
    }


def report_errors(options: argparse.Namespace, rate: float) -> None:
    every = []
    for task in SHOTS:
        measure = partial(errors, options.data, task, rate=rate)
        runs = [cell(options, {"task": task, "rate": rate, "seed": s}, partial(measure, s)) for s in SEEDS]
        every += [run["error"] for run in runs if run["error"] is not None]
        saved, at_hand = (fmean(run[key] for run in runs) for key in ("handled", "handled_at_hand"))
        print(f"{rate}, {task}: {saved:.0%} handled, and {at_hand:.0%} with the rule set for the file")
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
