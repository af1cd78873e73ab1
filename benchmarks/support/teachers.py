"""Teachers for the benchmark of distilled models, with the rows that they label and are tested on."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from fewshot_core import Blend, load
from fewshot_core.core.rows import Example
from fewshot_core.core.splits import draw_shots, sample_rows
from fewshot_core.methods.base import Method
from fewshot_core.methods.baselines import Embedding
from fewshot_core.readers import read_file

from .cells import SMALL_MODEL, remembering, stop_after

POOL = 2000
TEST_ROWS = 300
_MPNET = "sentence-transformers/all-mpnet-base-v2"
# Shots, backbone and sentence model. The longer a task's texts, the smaller the models that we can afford.
TEACHERS = {
    "banking77": (6, "distilbert/distilroberta-base", _MPNET),
    "sst2": (16, "FacebookAI/roberta-base", _MPNET),
    "agnews": (16, "distilbert/distilroberta-base", SMALL_MODEL),
    "goemotions": (16, "FacebookAI/roberta-base", _MPNET),
}
TASKS = {"snips": (16, "distilbert/distilroberta-base", _MPNET), **TEACHERS}
_AT_ONCE = 64


@dataclass(frozen=True)
class Teaching:
    """A fitted teacher, with the rows that it is to label and those that both are tested on."""

    teacher: Method
    pool: tuple[Example, ...]
    test: tuple[Example, ...]


def rows_of(data: Path, task: str, pool: int = POOL) -> tuple[tuple[Example, ...], tuple[Example, ...]]:
    """Return training rows enough for the examples and `pool` unlabelled texts, and the test rows."""
    rows, test = (read_file(data / task / name).examples for name in ("train.jsonl", "test.jsonl"))
    size = pool + TASKS[task][0] * len({example.label for example in rows})
    return sample_rows(rows, size, 0), sample_rows(test, TEST_ROWS, 0)


def teaching_of(options: argparse.Namespace, task: str, seed: int) -> Teaching:
    """Fit the teacher that `options` name. A Blend and its answers are kept in the cache folder."""
    shots, model, sentence_model = TASKS[task]
    rows, test = rows_of(options.data, task, options.pool)
    examples, pool = draw_shots(rows, shots, seed)
    given = [e.row for e in examples], [e.label for e in examples]
    if options.teacher == "embedding":
        return Teaching(Embedding(sentence_model=SMALL_MODEL, seed=seed).fit(*given), pool, test)
    folder: Path = options.cache / f"teacher-{task}-{seed}-{options.pool}"
    if not folder.exists():
        Blend(model=model, sentence_model=sentence_model, seed=seed).fit(*given).save(folder)
    teacher = load(folder)
    answers = remembering(folder / "answers.db", teacher.predict_proba)
    texts = [example.row.text for example in (*pool, *test)]
    for start in range(0, len(texts), _AT_ONCE):
        stop_after(options.seconds)
        answers(texts[start : start + _AT_ONCE])
    teacher.predict_proba = lambda rows: answers([row.text for row in rows])
    return Teaching(teacher, pool, test)
