"""The checks that keep a broken model from being scored, saved or served. They need only numpy.

In each, `subject` names the model for the message, as in "ConsPrompt" or "The distilled model".
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from .deciding import LabelMode
from .errors import Field, InputError

# A weak model is unsure. One that gives texts of every class the same answer this surely has collapsed.
COLLAPSED_CONFIDENCE = 0.99
# Answers that differ by less than this no longer depend on the text.
_SAME_ANSWER = 1e-6
_TRAIN_AGAIN = "Train it again with a lower learning rate or another seed."


class BrokenFit(InputError):
    """A model whose losses, weights or answers are not numbers, or that has collapsed to one answer."""

    def __init__(self, message: str, field: Field = "settings") -> None:
        super().__init__(message, field)


def check_losses(losses: ArrayLike, subject: str) -> None:
    """Refuse a training whose losses, (steps,) or (steps, kinds of loss), are not all finite."""
    values = np.atleast_1d(np.asarray(losses, float))
    if len(bad := np.argwhere(~np.isfinite(values))):
        raise BrokenFit(
            f"{subject} diverged: its training loss became {_flaw(values[tuple(bad[0])])} at step "
            f"{bad[0][0] + 1:,}. {_TRAIN_AGAIN}"
        )


def check_weights(weights: Mapping[str, ArrayLike], subject: str) -> None:
    """Refuse a model that has a NaN or infinite value in any of its named arrays."""
    for name, values in weights.items():
        if not np.isfinite(values).all():
            raise BrokenFit(
                f'{subject} is broken: its weights "{name}" are {_flaw(values)}. Its training diverged, or '
                "the model that it was built on is damaged. Fit it again, with a lower learning rate if it "
                "has one."
            )


def check_answers(outputs: ArrayLike, subject: str) -> None:
    """Refuse probabilities, logits or vectors that are not all finite."""
    if not np.isfinite(outputs).all():
        raise BrokenFit(
            f"{subject} is broken: its output is {_flaw(outputs)}. Its weights are damaged, or they overflow "
            "in this precision. Download or fit it again, or set FEWSHOT_PRECISION=float32.",
            "model",
        )


def has_collapsed(probabilities: np.ndarray, marks: np.ndarray, mode: LabelMode) -> bool:
    """Return whether texts with different true labels all get one answer, either surely or whatever they say.

    `probabilities` are (texts, classes), and `marks` the true labels as booleans of the same shape.
    """
    decided = mode.decide(probabilities)
    if (marks == marks[:1]).all() or (decided != decided[:1]).any():
        return False
    is_sure = mode.confidence(probabilities).min() >= COLLAPSED_CONFIDENCE
    ignores_the_text = np.ptp(probabilities, axis=0).max() < _SAME_ANSWER
    return bool(is_sure or ignores_the_text)


def check_not_collapsed(probabilities: np.ndarray, marks: np.ndarray, mode: LabelMode, subject: str) -> None:
    """Refuse a trained model for which `has_collapsed` holds on different texts that it was trained on."""
    if has_collapsed(probabilities, marks, mode):
        confidence = mode.confidence(probabilities).min()
        raise BrokenFit(
            f"{subject} collapsed in training: it gives examples of different classes the same answer, with "
            f"{confidence:.0%} confidence. {_TRAIN_AGAIN}"
        )


def _flaw(values: ArrayLike) -> str:
    return "NaN" if np.isnan(values).any() else "infinite"
