"""Measure Blend, without tuning, given descriptions, unlabelled texts and a growing number of examples.

python -m benchmarks.accuracy.codebook --data DIR

The descriptions are in codebooks.json. Test rows are weighted to the unlabelled texts' mix of classes.
"""

import argparse
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from fewshot_core import Blend
from fewshot_core.core.rows import Example
from fewshot_core.core.splits import draw_shots, sample_rows
from fewshot_core.readers import read_file

from ..support.cells import SEEDS, cell, parser_for
from ..support.pools import dominated_mix, falling_mix, mixed, scored, unused_rows
from ..support.remembered import BACKBONE, remember_models

CODEBOOKS = json.loads(Path(__file__).with_name("codebooks.json").read_text(encoding="utf-8"))["codebooks"]
SHOTS = (1, 2, 4, 8)


def measure(options: argparse.Namespace, task: str, seed: int) -> dict[str, Any]:
    def fitted(
        examples: Sequence[Example] = (), pool: Sequence[Example] = (), described: bool = True
    ) -> Blend:
        method = Blend(
            model=BACKBONE, descriptions=CODEBOOKS[task] if described else None, tuning_steps=0, seed=seed
        )
        return method.fit([e.row for e in examples], [e.label for e in examples], [e.row for e in pool])

    rows = unused_rows(options.data, task, options.pool)
    test = read_file(options.data / task / "test.jsonl").examples
    pool = sample_rows(rows, len(rows) * 9 // 10, seed)
    alone = fitted()
    scores = {"descriptions": scored(alone, test), "descriptions, pool": scored(fitted(pool=pool), test)}
    for name, mix in (("falling", falling_mix(rows, seed)), ("90%", dominated_mix(rows, seed))):
        scores[f"{name}: descriptions"] = scored(alone, test, mix)
        scores[f"{name}: descriptions, pool"] = scored(fitted(pool=mixed(rows, mix)), test, mix)
    for shots in SHOTS:
        examples = draw_shots(rows, shots, seed)[0]
        scores[f"{shots}: examples"] = scored(fitted(examples, described=False), test)
        scores[f"{shots}: both"] = scored(fitted(examples), test)
        scores[f"{shots}: both, pool"] = scored(fitted(examples, pool), test)
    return {"scores": scores, "precision": alone.plan_.precision}


def main() -> None:
    parser = parser_for(__doc__, "codebook")
    parser.add_argument("--tasks", nargs="+", default=["snips", "agnews"], choices=list(CODEBOOKS))
    parser.add_argument("--pool", type=int, default=2000, help="Training rows to draw all texts from.")
    options = parser.parse_args()
    remember_models(options.cache)
    runs = [
        [
            cell(
                options,
                {"task": task, "seed": seed, "pool": options.pool},
                partial(measure, options, task, seed),
            )
            for seed in SEEDS
        ]
        for task in options.tasks
    ]
    print("| accuracy (calibration error) | " + " | ".join(options.tasks) + " |")
    for name, figures in runs[0][0]["scores"].items():
        means = ([fmean(run["scores"][name][figure] for run in own) for figure in figures] for own in runs)
        print(f"| {name} | " + " | ".join(f"{right:.1f} ({error:.1f})" for right, error in means) + " |")


if __name__ == "__main__":
    main()
