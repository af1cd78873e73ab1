"""Blend teachers and their answers, for the benchmarks of students and of the hand-over rule.

python -m benchmarks.teachers --data DATA --cache DIR

A task's three teachers draw their examples from the same rows and use no demonstrations, so one forward
pass serves them all. What a teacher did not draw is its pool.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewshot_core import Blend, load
from fewshot_core.core.splits import draw_shots, sample_rows
from fewshot_core.methods.base import Method
from fewshot_core.readers import Example, read_file

from .cells import SEEDS, SMALL_MODEL, parser_for, remember_vectors, remembering, stop_after

POOL, TEST_ROWS = 2000, 300
_MPNET = "sentence-transformers/all-mpnet-base-v2"
# Shots, backbone and sentence model. The longer a task's texts, the smaller the models that we can afford.
TEACHERS = {
    "banking77": (6, "distilbert/distilroberta-base", _MPNET),
    "sst2": (16, "FacebookAI/roberta-base", _MPNET),
    "agnews": (16, "distilbert/distilroberta-base", SMALL_MODEL),
}
_AT_ONCE = 64


@dataclass(frozen=True)
class Lesson:
    teacher: Method
    answers: Callable[[Sequence[str]], np.ndarray]  # the teacher's, remembered
    pool: tuple[Example, ...]
    test: tuple[Example, ...]


def rows_of(data: Path, task: str) -> tuple[tuple[Example, ...], tuple[Example, ...]]:
    """The examples together with the pool, and the test rows."""
    rows, test = (read_file(data / task / name).examples for name in ("train.jsonl", "test.jsonl"))
    size = POOL + TEACHERS[task][0] * len({example.label for example in rows})
    return sample_rows(rows, size, 0), sample_rows(test, TEST_ROWS, 0)


def lessons(options: argparse.Namespace, task: str) -> dict[int, Lesson]:
    """By seed."""
    (shots, model, sentence_model), (rows, test) = TEACHERS[task], rows_of(options.data, task)
    remember_vectors(options.cache, sentence_model)
    found = {}
    for seed in SEEDS:
        examples, pool = draw_shots(rows, shots, seed)
        folder: Path = options.cache / f"teacher-{task}-{seed}"
        if not folder.exists():
            stop_after(options.seconds)
            blend = Blend(model=model, sentence_model=sentence_model, demo_sets=0, seed=seed)
            blend.fit([e.row for e in examples], [e.label for e in examples]).save(folder)
        teacher = load(folder)
        found[seed] = Lesson(teacher, remembering(folder / "answers.db", teacher.predict_proba), pool, test)
    texts = [example.row.text for example in (*rows, *test)]
    for start in range(0, len(texts), _AT_ONCE):
        stop_after(options.seconds)
        for lesson in found.values():
            lesson.answers(texts[start : start + _AT_ONCE])
    return found


if __name__ == "__main__":
    arguments = parser_for(__doc__, "teachers").parse_args()
    for name in TEACHERS:
        lessons(arguments, name)
