"""The features in Python, in a process that has loaded the models already."""

from functools import cache
from pathlib import Path
from typing import Any

import fewshot_core
from fewshot_core import Blend, ConsPrompt, Distillation, HandOver, load
from fewshot_core.examples import read_file

from .commands import FROZEN_METHODS, TEST_ROWS
from .workbench import Workbench


@cache
def _loaded(folder: Path) -> Any:
    """Load a classifier, and have it answer enough text to load all that is loaded late."""
    model = load(folder)
    HandOver(model).decide([f"{number} " + "My card has still not arrived. " * 4 for number in range(8)])
    return model


def _texts_and_labels(bench: Workbench, size: int) -> tuple[list[str], list[str]]:
    rows = bench.labelled(size)
    return [text for text, _ in rows], [label for _, label in rows]


def read(bench: Workbench, rows: int) -> None:
    path = bench.labelled_file(rows)
    with bench.clock():
        read_file(path)


def suggest(bench: Workbench, texts: int) -> None:
    fewshot_core.suggest(bench.texts(4), 2)
    unlabelled = bench.texts(texts)
    with bench.clock():
        fewshot_core.suggest(unlabelled, 10)


def compare(bench: Workbench, examples: int) -> None:
    _loaded(bench.blend)
    train = _texts_and_labels(bench, examples)
    test = _texts_and_labels(bench, TEST_ROWS)
    with bench.clock():
        fewshot_core.compare(*train, *test, methods=FROZEN_METHODS.split(","))


def _fit(bench: Workbench, method: Any, examples: int) -> None:
    _loaded(bench.blend)
    train = _texts_and_labels(bench, examples)
    with bench.clock():
        method.fit(*train)


def fit_blend(bench: Workbench, examples: int) -> None:
    _fit(bench, Blend(), examples)


def fit_consprompt(bench: Workbench, examples: int) -> None:
    _fit(bench, ConsPrompt(), examples)


def explain(bench: Workbench, words: int) -> None:
    model = _loaded(bench.blend)
    text = bench.text_of(words)
    with bench.clock():
        model.explain(text)


def _decide(bench: Workbench, folder: Path, texts: int) -> None:
    classifier = HandOver(_loaded(folder))
    unlabelled = bench.texts(texts)
    with bench.clock():
        classifier.decide(unlabelled)


def predict(bench: Workbench, texts: int) -> None:
    _decide(bench, bench.blend, texts)


def predict_distilled(bench: Workbench, texts: int) -> None:
    _decide(bench, bench.distilled, texts)


def distill(bench: Workbench, texts: int) -> None:
    teacher = _loaded(bench.blend)
    unlabelled = bench.texts(texts)
    with bench.clock():
        Distillation(teacher, unlabelled).run()


def evaluate(bench: Workbench, rows: int) -> None:
    model = _loaded(bench.distilled)
    test = _texts_and_labels(bench, rows)
    with bench.clock():
        fewshot_core.evaluate(model, *test)


def shares(bench: Workbench, texts: int) -> None:
    model = _loaded(bench.distilled)
    answers, labels = _texts_and_labels(bench, texts)
    with bench.clock():
        fewshot_core.shares(model, answers, answers[:100], labels[:100])
