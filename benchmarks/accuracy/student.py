"""Students against their Blend teachers: what each rung gave, and what the chosen one calls off topic.

python -m benchmarks.accuracy.student --data DATA --cache DIR
"""

import argparse
from dataclasses import asdict
from functools import partial
from typing import Any

from fewshot_core import Distillation, HandOver
from fewshot_core.core.splits import sample_rows

from ..support.cells import SEEDS, cell, parser_for
from ..support.teachers import TEACHERS, lesson_of, rows_of

_KEPT = ("student", "accuracy", "teacher_accuracy", "pool_texts", "rungs")
_FOREIGN_ROWS = 100  # of each other task


def measure(options: argparse.Namespace, task: str, seed: int) -> dict[str, Any]:
    lesson = lesson_of(options, task, seed)
    tests = [example.row for example in lesson.test]
    labels = [example.label for example in lesson.test]
    pool = [example.row for example in lesson.pool]
    distilled = Distillation(lesson.teacher, pool, tests, labels, student=options.rungs, seed=seed).run()
    distilled.save(options.cache / f"student-{task}-{seed}")
    report = asdict(distilled.report)
    for rung in report["rungs"]:
        del rung["texts_per_second"]  # benchmarks.timing.student measures that, on an idle machine
    others = (
        sample_rows(rows_of(options.data, other)[1], _FOREIGN_ROWS, 0) for other in TEACHERS if other != task
    )
    foreign = [example.row for examples in others for example in examples]
    student = HandOver(distilled.student)
    return {
        **{key: report[key] for key in _KEPT},
        "teacher_version": lesson.teacher.origin_["version"],
        "off_topic_caught": float(student.decide(foreign).off_topic.mean()),
        "good_texts_lost": float(student.decide(tests).off_topic.mean()),
    }


def main() -> None:
    parser = parser_for(__doc__, "student")
    parser.add_argument("--tasks", nargs="+", default=list(TEACHERS), choices=TEACHERS)
    parser.add_argument("--seeds", nargs="+", default=SEEDS, type=int, choices=SEEDS)
    parser.add_argument("--rungs", nargs="+", help="Default: the whole ladder.")
    options = parser.parse_args()
    for task in options.tasks:
        for seed in options.seeds:
            key = {"task": task, "seed": seed, "ladder": options.rungs}
            print(cell(options, key, partial(measure, options, task, seed)), flush=True)


if __name__ == "__main__":
    main()
