"""Measure KNN-C with each of its defaults changed, on unused training rows.

python -m benchmarks.choices --data DIR
"""

import argparse
from pathlib import Path
from typing import Any

from fewshot_core import ICL, KNNC, PVZero
from fewshot_core.methods.base import Method

from .support.tasks import load_task

TASKS = ("sst2", "subj", "trec", "goemotions", "snips")
SEED = 1
VARIANTS: dict[str, tuple[type[Method], dict[str, Any]]] = {
    "PV-Zero": (PVZero, {}),
    "ICL": (ICL, {}),
    "KNN-C": (KNNC, {}),
    "KNN-C without centring": (KNNC, {"center": False}),
    "KNN-C without FR": (KNNC, {"use_fr": False}),
    "KNN-C without ANS, lambda 0.5": (KNNC, {"use_ans": False, "lam": 0.5}),
    "KNN-C, cached": (KNNC, {"demo_encoding": "cached"}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="FacebookAI/roberta-base")
    options = parser.parse_args()
    columns = []
    for name in TASKS:  # one task at a time, so that its variants find each other's forward passes cached
        task = load_task(options.data, name, options.model, SEED)
        columns.append(
            [100 * task.accuracy(task.fit(kind, **settings)) for kind, settings in VARIANTS.values()]
        )
    print(f"| | {' | '.join(TASKS)} | mean |\n" + "|---" * (len(TASKS) + 2) + "|")
    for title, scores in zip(VARIANTS, zip(*columns, strict=True), strict=True):
        cells = (f"{score:.1f}" for score in (*scores, sum(scores) / len(scores)))
        print(f"| {title} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
