"""Students against their Blend teachers: accuracy, size, and what rounding to 8 bits changes.

python -m benchmarks.student --data DATA --cache DIR
"""

import argparse
from dataclasses import asdict
from functools import partial
from typing import Any

from fewshot_core.deploy.student.distilling import Distillation

from .support.cells import SEEDS, cell, parser_for
from .support.teachers import TEACHERS, Lesson, lessons

_KEPT = ("accuracy", "teacher_accuracy", "agreement", "export_agreement", "megabytes", "pool_texts")


def measure(options: argparse.Namespace, lesson: Lesson, task: str, seed: int) -> dict[str, Any]:
    teacher: Any = lesson.teacher
    teacher.predict_proba = lesson.answers
    test = [e.row for e in lesson.test], [e.label for e in lesson.test]
    distilled = Distillation(teacher, [e.row for e in lesson.pool], *test, seed=seed).run()
    distilled.save(options.cache / f"student-{task}-{seed}")
    return {key: asdict(distilled.report)[key] for key in _KEPT}


def main() -> None:
    parser = parser_for(__doc__, "student")
    parser.add_argument("--tasks", nargs="+", default=list(TEACHERS), choices=TEACHERS)
    parser.add_argument("--seeds", nargs="+", default=SEEDS, type=int, choices=SEEDS)
    options = parser.parse_args()
    for task in options.tasks:
        by_seed = lessons(options, task)
        for seed in options.seeds:
            print(
                cell(
                    options,
                    {"task": task, "seed": seed},
                    partial(measure, options, by_seed[seed], task, seed),
                )
            )


if __name__ == "__main__":
    main()
