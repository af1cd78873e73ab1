"""Micro-F1 with several labels a text, from about 16 examples a label, on whole test sets.

python -m benchmarks.accuracy.several_labels --data DIR --cache DIR
"""

import json
import random
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier

from fewshot_core import Blend
from fewshot_core.core.deciding import as_marks
from fewshot_core.methods.baselines import Embedding

from ..support.cells import SEEDS, cell, parser_for
from ..support.remembered import BACKBONE, remember_models

TASKS = ("nlupp_banking", "goemotions_multi")
SHOTS = 16
Labelled = tuple[list[str], list[list[str]]]


def rows_of(data: Path, task: str, split: str) -> Labelled:
    lines = (data / "wider" / task / f"{split}.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    return [row["text"] for row in rows], [row["labels"] for row in rows]


def drawn(data: Path, task: str, seed: int, shots: int = SHOTS) -> Labelled:
    """In a random order, each row that has a label with fewer than `shots` examples so far."""
    texts, labels = rows_of(data, task, "train")
    kept, sizes = [], Counter[str]()
    for index in random.Random(seed).sample(range(len(texts)), len(texts)):
        if any(sizes[label] < shots for label in labels[index]):
            sizes.update(labels[index])
            kept.append(index)
    return [texts[index] for index in kept], [labels[index] for index in kept]


def measure(data: Path, task: str, seed: int) -> dict[str, Any]:
    train, (texts, labels) = drawn(data, task, seed), rows_of(data, task, "test")
    blend, embedding = Blend(model=BACKBONE, seed=seed).fit(*train), Embedding(seed=seed).fit(*train)
    classes, encode = blend.class_names_, embedding.plan_.sentences.encode
    plain = OneVsRestClassifier(LogisticRegression(class_weight="balanced"))
    answers: dict[str, np.ndarray] = {
        "balanced logistic regression": plain.fit(encode(train[0]), blend.targets_).predict(encode(texts)),
        "embedding": as_marks(embedding.predict(texts), classes),
        "blend": as_marks(blend.predict(texts), classes),
    }
    truths = as_marks(labels, classes)
    scores = {name: 100 * f1_score(truths, marks, average="micro") for name, marks in answers.items()}
    return {"examples": len(train[0]), "micro_f1": scores, "precision": blend.plan_.precision}


def main() -> None:
    options = parser_for(__doc__, "several_labels").parse_args()
    remember_models(options.cache)
    for task in TASKS:
        runs = [
            cell(options, {"task": task, "seed": seed}, partial(measure, options.data, task, seed))
            for seed in SEEDS
        ]
        print(f"{task}, {fmean(run['examples'] for run in runs):.0f} examples")
        for name in runs[0]["micro_f1"]:
            scores = [run["micro_f1"][name] for run in runs]
            print(f"| {name} | {fmean(scores):.1f} ± {stdev(scores):.1f} |", flush=True)


if __name__ == "__main__":
    main()
