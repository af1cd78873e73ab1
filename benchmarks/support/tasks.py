"""Draws seeded splits of public tasks, from a folder with TASK/train.jsonl and TASK/test.jsonl."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from fewshot_core.core.rows import Example, Row
from fewshot_core.core.splits import draw_shots, sample_rows
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.methods.base import Method
from fewshot_core.readers import read_file

M = TypeVar("M", bound=Method)


@dataclass(frozen=True)
class Task:
    """A split of a public task, and the settings that every method gets on it."""

    name: str
    train: tuple[Example, ...]
    held_out: tuple[Example, ...]
    settings: dict[str, Any]

    @property
    def rows(self) -> list[Row]:
        return [example.row for example in self.held_out]

    def fit(self, kind: type[M], **settings: Any) -> M:
        method = kind(**self.settings, **settings)
        return method.fit([e.row for e in self.train], [e.label for e in self.train])

    def accuracy(self, method: Method) -> float:
        return float(method.score(self.rows, [example.label for example in self.held_out]))


def load_task(
    data: Path, name: str, model: str, seed: int, rows: int = 200, shots: int = 16, test: bool = False
) -> Task:
    """Draw a split with the default prompt. It holds out unused training rows, or test rows with `test`."""
    train, rest = draw_shots(read_file(data / name / "train.jsonl").examples, shots, seed)
    held_out = read_file(data / name / "test.jsonl").examples if test else rest
    prompt = Experiment.of(train).with_default_prompt()
    settings = {
        "templates": prompt.templates,
        "label_words": prompt.label_words,
        "model": model,
        "seed": seed,
    }
    return Task(name, train, sample_rows(held_out, rows, seed), settings)
