"""What unlabelled texts do for Blend: as they come, in uneven mixes, and with a fifth off topic.

python -m benchmarks.accuracy.pool --data DIR --cache DIR

A pool is training rows that were not drawn as examples. Test rows are weighted to an uneven pool's mix.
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
PILES = ("as it comes", "a fifth off topic", "falling to a tenth", "90% one class")


def foreign_texts(options: argparse.Namespace, task: str, count: int) -> list[Row]:
    """A bank's customers, or for the bank's task comments from Reddit."""
    texts, _ = rows_of(options.data, "goemotions_multi" if task == "banking77" else "nlupp_banking", "train")
    return [Row.of(text) for text in texts[:count]]


def measure(options: argparse.Namespace, task: str, split: Experiment) -> dict[str, Any]:
    def fitted(pool: Sequence[Row]) -> Method:
        rows, labels = [e.row for e in split.train], [e.label for e in split.train]
        return split.build("blend").fit(rows, labels, pool)

    def plain(examples: Sequence[Example]) -> list[Row]:
        return [example.row for example in examples]

    unused, alone, result = unused_rows(options.data, task, options.pool, split.train), fitted([]), {}
    on_topic = sample_rows(unused, 480, 0)
    mixes = [None, None, falling_mix(unused, split.seed), dominated_mix(unused, split.seed)]
    pools = [plain(unused), plain(on_topic) + foreign_texts(options, task, len(on_topic) // 4)]
    pools += [plain(mixed(unused, mix)) for mix in mixes if mix]
    for name, mix, pool in zip(PILES, mixes, pools, strict=True):
        before, after = scored(alone, split.test, mix), scored(fitted(pool), split.test, mix)
        result[name] = {"texts": len(pool), "without": before, "with": after}
    return {"piles": result, "precision": alone.plan_.precision}


def main() -> None:
    parser = parser_for(__doc__, "pool")
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    parser.add_argument("--pool", type=int, default=2000, help="Training rows to take the pools from.")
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
    for pile in PILES:
        found = [[run["piles"][pile] for run in own] for own in runs.values()]
        show(f"{pile}: texts", [fmean(run["texts"] for run in own) for own in found])
        for figure in ("accuracy", "calibration_error"):
            for side in ("without", "with"):
                show(f"{figure} {side}", [fmean(run[side][figure] for run in own) for own in found])


def show(name: str, values: Sequence[float]) -> None:
    print(f"| {name} | " + " | ".join(f"{value:.1f}" for value in (*values, fmean(values))) + " |")


if __name__ == "__main__":
    main()
