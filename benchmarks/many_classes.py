"""What demonstration sets buy KNN-C with some of banking77's classes, on training rows that were not drawn.

python -m benchmarks.many_classes --data DIR
"""

import argparse
from dataclasses import replace
from pathlib import Path

from fewshot_core import KNNC
from fewshot_core.core.splits import sample_rows

from .support.tasks import load_task

ROWS, SEED = 200, 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="distilbert/distilroberta-base")
    parser.add_argument("--classes", type=int, default=20)
    parser.add_argument("--sets", type=int, nargs="+", default=[0, 1, 4])
    options = parser.parse_args()
    task = load_task(options.data, "banking77", options.model, SEED, rows=10**6)
    kept = sample_rows(sorted({example.label for example in task.train}), options.classes, SEED)
    train, rest = (tuple(e for e in part if e.label in kept) for part in (task.train, task.held_out))
    settings = {
        **task.settings,
        "label_words": {label: task.settings["label_words"][label] for label in kept},
    }
    task = replace(task, train=train, held_out=sample_rows(rest, ROWS, SEED), settings=settings)
    for sets in options.sets:
        method = task.fit(KNNC, demo_sets=sets)
        print(f"| {method.plan_.caption} | {100 * task.accuracy(method):.1f} |", flush=True)


if __name__ == "__main__":
    main()
