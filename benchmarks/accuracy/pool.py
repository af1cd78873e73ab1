"""Measure what unlabelled texts add to Blend: as they come, with uneven classes, or partly off topic.

python -m benchmarks.accuracy.pool --data DIR

The unlabelled texts are unused training rows. Test rows are weighted to their mix of classes.
"""

import argparse
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import Any

from fewshot_core.core.rows import Example, Row
from fewshot_core.core.splits import sample_rows
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.methods.base import Method

from ..support.cells import cell, parser_for
from ..support.pools import dominated_mix, falling_mix, mixed, scored, splits_of, unused_rows
from ..support.remembered import remember_models
from .several_labels import rows_of

TASKS = ("sst2", "sst5", "cr", "mr", "subj", "trec", "agnews", "goemotions", "snips", "dynasent", "banking77")
CONDITIONS = ("as it comes", "a fifth off topic", "falling to a tenth", "90% one class")


def off_topic_texts(options: argparse.Namespace, task: str, count: int) -> list[Row]:
    """Return messages from a bank's customers or, if the task is about a bank, comments from Reddit."""
    texts, _ = rows_of(options.data, "goemotions_multi" if task == "banking77" else "nlupp_banking", "train")
    return [Row.of(text) for text in texts[:count]]


def measure(options: argparse.Namespace, task: str, split: Experiment) -> dict[str, Any]:
    def fitted(pool: Sequence[Row]) -> Method:
        rows, labels = [e.row for e in split.train], [e.label for e in split.train]
        return split.build("blend").fit(rows, labels, pool)

    def plain(examples: Sequence[Example]) -> list[Row]:
        return [example.row for example in examples]

    unused = unused_rows(options.data, task, options.pool, split.train)
    alone = fitted([])
    result = {}
    on_topic = sample_rows(unused, 480, 0)
    mixes = [None, None, falling_mix(unused, split.seed), dominated_mix(unused, split.seed)]
    pools = [plain(unused), plain(on_topic) + off_topic_texts(options, task, len(on_topic) // 4)]
    pools += [plain(mixed(unused, mix)) for mix in mixes if mix]
    for name, mix, pool in zip(CONDITIONS, mixes, pools, strict=True):
        before, after = scored(alone, split.test, mix), scored(fitted(pool), split.test, mix)
        result[name] = {"texts": len(pool), "without": before, "with": after}
    return {"conditions": result, "precision": alone.plan_.precision}


def main() -> None:
    parser = parser_for(__doc__, "pool")
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    parser.add_argument("--pool", type=int, default=2000, help="Training rows to draw the texts from.")
    options = parser.parse_args()
    remember_models(options.cache)
    runs = {
        task: [
            cell(
                options,
                {"task": task, "seed": s.seed, "pool": options.pool},
                partial(measure, options, task, s),
            )
            for s in splits_of(options.data, task)
        ]
        for task in options.tasks
    }
    print("| | " + " | ".join(options.tasks) + " | mean |")
    for condition in CONDITIONS:
        found = [[run["conditions"][condition] for run in own] for own in runs.values()]
        show(f"{condition}: texts", [fmean(run["texts"] for run in own) for own in found])
        for figure in ("accuracy", "calibration_error"):
            for side in ("without", "with"):
                show(f"{figure} {side}", [fmean(run[side][figure] for run in own) for own in found])


def show(name: str, values: Sequence[float]) -> None:
    print(f"| {name} | " + " | ".join(f"{value:.1f}" for value in (*values, fmean(values))) + " |")


if __name__ == "__main__":
    main()
