"""Measure micro-F1 at several thresholds, on unused training rows, for methods with a fixed threshold."""

import argparse
import json
import random
from collections import Counter
from pathlib import Path

from sklearn.metrics import f1_score

from fewshot_core.core.deciding import MultiLabel, as_marks
from fewshot_core.methods.registry import method_named

THRESHOLDS = (0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5)
SHOTS = 16
SCORED = 300


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="distilbert/distilroberta-base")
    options = parser.parse_args()
    print("task, method", *THRESHOLDS, sep="\t")
    for task in ("nlupp_banking", "goemotions_multi"):
        lines = (options.data / "wider" / task / "train.jsonl").read_text(encoding="utf-8").splitlines()
        drawn = []
        rest = []
        sizes = Counter[str]()
        for row in map(json.loads, random.Random(0).sample(lines, len(lines))):
            if any(sizes[label] < SHOTS for label in row["labels"]):
                sizes.update(row["labels"])
                drawn.append(row)
            else:
                rest.append(row)
        scored = rest[-SCORED:]
        for name in ("knn-c", "prompt-ft"):
            method = method_named(name)().set_params(model=options.model)
            method.fit([row["text"] for row in drawn], [row["labels"] for row in drawn])
            probabilities = method.predict_proba([row["text"] for row in scored])
            truths = as_marks([row["labels"] for row in scored], method.class_names_)
            decisions = (MultiLabel(threshold).decide(probabilities) for threshold in THRESHOLDS)
            scores = (f1_score(truths, decided, average="micro") for decided in decisions)
            print(f"{task}, {name}", *(f"{100 * score:.1f}" for score in scores), sep="\t", flush=True)


if __name__ == "__main__":
    main()
