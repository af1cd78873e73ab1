"""Chooses equation 5's lambda, on examples that the neighbours have not seen."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...core.deciding import likeliest
from ...core.progress import span
from ...core.rows import Row
from ...runtime.processes.apart import where_gradients_work
from ..cloze import Cloze, Readout
from .calibrator import Calibrator, CalibratorSettings, train
from .training import split_halves

_LAMBDAS = np.linspace(0, 1, 11).round(1)


def choose_lambda(knn: np.ndarray, language_model: np.ndarray, truths: np.ndarray) -> float:
    """Return the most accurate lambda, and of those the one of lowest log loss.

    `knn` and `language_model` are (rows, classes) answers, and `truths` the (rows,) class numbers.
    """

    def merit(lam: float) -> tuple[int, float]:
        mixed = (1 - lam) * knn + lam * language_model
        return (likeliest(mixed) == truths).sum(), np.log(mixed[range(len(truths)), truths] + 1e-9).sum()

    return float(max(_LAMBDAS, key=merit))


def on_development(
    stored: Readout,
    rows: Sequence[Row],
    targets: np.ndarray,
    held_out: Readout,
    settings: CalibratorSettings,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the answers to `held_out` of the neighbours alone, and of the language model alone."""
    halves = split_halves([row.key for row in rows], targets.tolist(), seed)
    settings = replace(settings, lam=0.0, use_fr=settings.use_fr and bool(halves.second))
    answers = []
    for template in range(stored.vectors.shape[1]):
        vectors = stored.vectors[:, template]
        learned = where_gradients_work(
            train, vectors, stored.probabilities[:, template], targets, halves, settings, seed
        )
        calibrator = Calibrator({"vectors": vectors, **learned}, targets, settings)
        answers.append(
            calibrator.probabilities(held_out.vectors[:, template], held_out.probabilities[:, template])
        )
    return np.mean(answers, axis=0), held_out.probabilities.mean(axis=(1, 2))


def in_folds(
    cloze_of: Callable[[list[int]], Cloze],
    rows: Sequence[Row],
    targets: np.ndarray,
    folds: np.ndarray,
    settings: CalibratorSettings,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the neighbours' and the language model's answers to every example, from the other folds.

    `cloze_of` draws demonstrations from the examples that it is given, so no prompt shows a held-out label.
    """
    knn, language_model = np.zeros((2, len(rows), settings.classes))
    for number, fold in enumerate(numbers := np.unique(folds)):
        kept = np.flatnonzero(folds != fold).tolist()
        left_out = np.flatnonzero(folds == fold).tolist()
        with span(number / len(numbers), (number + 1) / len(numbers)):
            with span(0.0, 0.9):
                read = cloze_of(kept).read([rows[i] for i in kept + left_out])
            stored = Readout(read.vectors[: len(kept)], read.probabilities[: len(kept)])
            held_out = Readout(read.vectors[len(kept) :], read.probabilities[len(kept) :])
            with span(0.9, 0.9):
                knn[left_out], language_model[left_out] = on_development(
                    stored, [rows[i] for i in kept], targets[kept], held_out, settings, seed
                )
    return knn, language_model
