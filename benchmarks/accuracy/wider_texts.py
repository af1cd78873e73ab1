"""Blend on long texts and in other languages, with 16 examples a class and no model or prompt named.

    python -m benchmarks.accuracy.wider_texts --data DIR

DIR holds wider/polarity_long, wider/zh_thucnews and wider/es_sentiment. Every seed is scored on the same
test rows, whose vectors are therefore made once.
"""

import argparse
from pathlib import Path
from statistics import fmean

from fewshot_core import Blend
from fewshot_core.core.splits import draw_shots, sample_rows
from fewshot_core.readers import read_file

TASKS = ("zh_thucnews", "es_sentiment", "polarity_long")
SEEDS = (13, 21, 42)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--limit", type=int, help="test rows; all by default")
    parser.add_argument("--tuning-steps", type=int, help="Blend's own choice by default")
    options = parser.parse_args()
    settings = {} if options.tuning_steps is None else {"tuning_steps": options.tuning_steps}
    print("| Task | Backbone | Test rows | Accuracy by seed | Mean |\n|---|---|---|---|---|")
    for task in options.tasks:
        folder = options.data / "wider" / task
        examples = read_file(folder / "train.jsonl").examples
        tests = sample_rows(read_file(folder / "test.jsonl").examples, options.limit, 0)
        scores = []
        for seed in SEEDS:
            train, _ = draw_shots(examples, 16, seed)
            blend = Blend(seed=seed, **settings).fit([e.row for e in train], [e.label for e in train])
            scores.append(100 * blend.score([e.row for e in tests], [e.label for e in tests]))
        by_seed = ", ".join(f"{score:.1f}" for score in scores)
        model = blend.plan_.settings["model"]
        print(f"| {task} | {model} | {len(tests)} | {by_seed} | {fmean(scores):.1f} |", flush=True)


if __name__ == "__main__":
    main()
