"""The features in Python, in a process that has loaded the models already."""

from functools import cache
from pathlib import Path
from typing import Any

import fewshot_core
from fewshot_core import Blend, ConsPrompt, Distillation, HandOver, load
from fewshot_core.examples import read_file

from .commands import FROZEN_METHODS, TEST_ROWS
from .trial import Trial


@cache
def _loaded(folder: Path) -> Any:
    """Load a classifier, and have it answer enough text to load all that is loaded late."""
    model = load(folder)
    HandOver(model).decide([f"{number} " + "My card has still not arrived. " * 4 for number in range(8)])
    return model


def _texts_and_labels(trial: Trial, size: int) -> tuple[list[str], list[str]]:
    rows = trial.labelled(size)
    return [text for text, _ in rows], [label for _, label in rows]


def read(trial: Trial, rows: int) -> None:
    path = trial.labelled_file(rows)
    with trial.clock():
        read_file(path)


def suggest(trial: Trial, texts: int) -> None:
    fewshot_core.suggest(trial.texts(4), 2)
    unlabelled = trial.texts(texts)
    with trial.clock():
        fewshot_core.suggest(unlabelled, 10)


def compare(trial: Trial, examples: int) -> None:
    _loaded(trial.blend)
    train = _texts_and_labels(trial, examples)
    test = _texts_and_labels(trial, TEST_ROWS)
    with trial.clock():
        fewshot_core.compare(*train, *test, methods=FROZEN_METHODS.split(","))


def _fit(trial: Trial, method: Any, examples: int) -> None:
    _loaded(trial.blend)
    train = _texts_and_labels(trial, examples)
    with trial.clock():
        method.fit(*train)


def fit_blend(trial: Trial, examples: int) -> None:
    _fit(trial, Blend(), examples)


def fit_consprompt(trial: Trial, examples: int) -> None:
    _fit(trial, ConsPrompt(), examples)


def explain(trial: Trial, words: int) -> None:
    model = _loaded(trial.blend)
    text = trial.text_of(words)
    with trial.clock():
        model.explain(text)


def _decide(trial: Trial, folder: Path, texts: int) -> None:
    classifier = HandOver(_loaded(folder))
    unlabelled = trial.texts(texts)
    with trial.clock():
        classifier.decide(unlabelled)


def predict(trial: Trial, texts: int) -> None:
    _decide(trial, trial.blend, texts)


def predict_distilled(trial: Trial, texts: int) -> None:
    _decide(trial, trial.distilled, texts)


def distill(trial: Trial, texts: int) -> None:
    teacher = _loaded(trial.blend)
    unlabelled = trial.texts(texts)
    with trial.clock():
        Distillation(teacher, unlabelled).run()


def evaluate(trial: Trial, rows: int) -> None:
    model = _loaded(trial.distilled)
    test = _texts_and_labels(trial, rows)
    with trial.clock():
        fewshot_core.evaluate(model, *test)


def shares(trial: Trial, texts: int) -> None:
    model = _loaded(trial.distilled)
    answers, labels = _texts_and_labels(trial, texts)
    with trial.clock():
        fewshot_core.shares(model, answers, answers[:100], labels[:100])
