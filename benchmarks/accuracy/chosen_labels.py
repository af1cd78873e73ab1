"""Measure accuracy from 4 labels a class, chosen by `suggest` or drawn at random from the same texts.

python -m benchmarks.accuracy.chosen_labels --data DATA

The classifier is `embedding` on all-MiniLM-L6-v2. With --develop, a quarter of the training rows stands in
for the test rows.
"""

import argparse
from functools import partial
from statistics import fmean
from typing import Any

from fewshot_core.core.splits import sample_rows
from fewshot_core.labelling.suggesting import suggest
from fewshot_core.methods.baselines import Embedding
from fewshot_core.readers import read_file

from ..support.cells import SEEDS, SMALL_MODEL, cell, parser_for, remember_vectors

TASKS = ("snips", "agnews", "banking77", "trec")
RANDOM_DRAWS = 5  # for each seed


def measure(options: argparse.Namespace, task: str, seed: int) -> dict[str, Any]:
    training = read_file(options.data / task / "train.jsonl").examples
    if options.develop:
        test = sample_rows(training, len(training) // 4, seed)
        training = tuple(sorted(set(training) - set(test)))
    else:
        test = read_file(options.data / task / "test.jsonl").examples
    rows = [example.row for example in training]
    classes = len({example.label for example in training})

    def labelled(positions: list[int]) -> tuple[list[Any], list[str]]:
        return [rows[i] for i in positions], [training[i].label for i in positions]

    def accuracy(positions: list[int]) -> float:
        method = Embedding(sentence_model=SMALL_MODEL).fit(*labelled(positions))
        return float(method.score([e.row for e in test], [e.label for e in test]))

    chosen: list[int] = []
    for count in (2 * classes, classes, classes):
        chosen += suggest(rows, count, *labelled(chosen), seed=seed)
    draws = (suggest(rows, 4 * classes, seed=seed * 100 + n, at_random=True) for n in range(RANDOM_DRAWS))
    return {
        "random": fmean(map(accuracy, draws)),
        "at_once": accuracy(suggest(rows, 4 * classes, seed=seed)),
        "rounds": accuracy(chosen),
    }


def main() -> None:
    parser = parser_for(__doc__, "suggest")
    parser.add_argument("--develop", action="store_true")
    options = parser.parse_args()
    remember_vectors(options.cache, SMALL_MODEL)
    for task in TASKS:
        key = {"task": task, "develop": options.develop}
        results = [cell(options, {**key, "seed": s}, partial(measure, options, task, s)) for s in SEEDS]
        print(task, {way: f"{fmean(r[way] for r in results):.1%}" for way in ("random", "at_once", "rounds")})


if __name__ == "__main__":
    main()
