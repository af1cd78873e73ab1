"""Compares distilled models with their teachers: in accuracy, and in the off-topic texts that they refuse.

python -m benchmarks.accuracy.student --data DATA [--teacher embedding]

The off-topic texts are the other tasks' test rows, and neither model has seen any text from their sources.
"""

import argparse
import time
from functools import partial
from statistics import fmean
from typing import Any

from fewshot_core import Distillation, HandOver
from fewshot_core.core.splits import sample_rows

from ..support.cells import SEEDS, cell, parser_for
from ..support.teachers import POOL, TASKS, rows_of, teaching_of
from ..support.trials import remember_texts

_FOREIGN_ROWS = 50  # of each other task
_GIVEN_TESTS = 100  # training rows that both are given as their test rows
_GIVEN = 20  # off-topic examples


def measure(options: argparse.Namespace, task: str, seed: int) -> dict[str, Any]:
    teaching = teaching_of(options, task, seed)
    tests = [example.row for example in teaching.test]
    given_tests = teaching.pool[:_GIVEN_TESTS]
    measured_on = [example.row for example in given_tests], [example.label for example in given_tests]
    pool = [example.row for example in teaching.pool[_GIVEN_TESTS:]]
    teacher = HandOver(teaching.teacher).measure(*measured_on)
    started = time.process_time()
    distilled = Distillation(teacher, pool, *measured_on, student=options.students, seed=seed).run()
    seconds = time.process_time() - started
    others = [rows_of(options.data, other, options.pool) for other in TASKS if other != task]
    foreign = [example.row for _, test in others for example in test[:_FOREIGN_ROWS]]
    given = sample_rows([example.row for train, _ in others for example in train[:_GIVEN]], _GIVEN, seed)
    report = distilled.report
    result = {
        "student": report.student,
        "pool_texts": report.pool_texts,
        "cpu_seconds": round(seconds),
    }
    rules = {
        "": HandOver(distilled.student),
        "teacher_": teacher,
        "taught_": HandOver(distilled.student, off_topic=given),
    }
    for prefix, rule in rules.items():
        result[f"{prefix}caught"] = float(rule.decide(foreign).off_topic.mean())
        decided = rule.decide(tests)
        result[f"{prefix}lost"] = float(decided.off_topic.mean())
        result[f"{prefix}accuracy"] = fmean(
            own == e.labels for own, e in zip(decided.labels, teaching.test, strict=True)
        )
    return result


def main() -> None:
    parser = parser_for(__doc__, "student")
    parser.add_argument("--tasks", nargs="+", default=list(TASKS), choices=TASKS)
    parser.add_argument("--seeds", nargs="+", default=SEEDS, type=int, choices=SEEDS)
    parser.add_argument("--teacher", default="blend", choices=("blend", "embedding"))
    parser.add_argument("--pool", type=int, default=POOL, help="The most unlabelled texts.")
    parser.add_argument("--students", nargs="+", help="The candidates. Default: those of `fewshot distill`.")
    options = parser.parse_args()
    if options.teacher == "embedding":
        remember_texts(options.cache)
    setup = {"teacher": options.teacher, "pool": options.pool, "candidates": options.students}
    for task in options.tasks:
        runs = [
            cell(options, {"task": task, "seed": seed, **setup}, partial(measure, options, task, seed))
            for seed in options.seeds
        ]
        shares = [name for name in runs[0] if name.endswith(("accuracy", "caught", "lost"))]
        means = {name: f"{fmean(run[name] for run in runs):.1%}" for name in shares}
        print(task, [run["student"] for run in runs], means, flush=True)


if __name__ == "__main__":
    main()
