"""Leans on the language model where some classes have too few examples to learn from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from ..core.notices import Notice
from ..core.rows import Row
from ..prompts.label_words import name_some
from .contract import Learned, Plan, Tensors

_MOST = 0.75  # of the answer, when every class is scarce
_TOO_FEW = 4
_FEW = 8  # are too few beside a class with `_OUTNUMBERED` times as many
_OUTNUMBERED = 4


def with_leaning(plan: Plan, learned: Learned) -> Learned:
    """Give the label words a share of each answer, by how many pairs of classes involve a scarce one."""
    if plan.task.is_multi_label:  # the label words' softmax says nothing of each label by itself
        return learned
    sizes = np.bincount(plan.task.targets)
    is_scarce = (sizes < _TOO_FEW) | ((sizes < _FEW) & (sizes * _OUTNUMBERED <= sizes.max()))
    if not (is_scarce.any() and plan.cloze.words):
        return learned
    ample = (~is_scarce).sum()
    classes = len(sizes)
    share = _MOST * (1 - ample * (ample - 1) / (classes * (classes - 1)))
    # The model's bias is its mean score, with the classes weighed evenly. A mean of few counts for less.
    bias = np.average(_scores(plan, plan.rows), axis=0, weights=1 / sizes[plan.task.targets])
    bias *= 1 - (1 / sizes).sum() / classes**2
    names = name_some(label for label, scarce in zip(plan.task.classes, is_scarce, strict=True) if scarce)
    note = (
        f"There are too few examples of {names} to learn from, so the label words alone give {share:.0%} of "
        f"each answer. Add examples, to have at least {_FEW} of each class."
    )
    tensors = {**learned.tensors, "leaning.share": np.array([share]), "leaning.bias": bias}
    return replace(learned, tensors=tensors, notes=(*learned.notes, Notice("too-few-examples", note)))


def own_share(tensors: Tensors) -> float:
    """Return the method's own share of each answer, which is 1 unless some class is scarce."""
    return 1 - float(tensors["leaning.share"][0]) if "leaning.share" in tensors else 1.0


def leaning(plan: Plan, tensors: Tensors, rows: Sequence[Row], own: np.ndarray) -> np.ndarray:
    """Mix a method's `own` (rows, classes) answers with the label words', in the shares of the fit."""
    if (share := own_share(tensors)) == 1:
        return own
    return share * own + (1 - share) * label_word_answers(plan, tensors, rows)


def label_word_answers(plan: Plan, tensors: Tensors, rows: Sequence[Row]) -> np.ndarray:
    """Return the label words' (rows, classes) probabilities, less their bias on the examples."""
    return softmax(_scores(plan, rows) - tensors["leaning.bias"], axis=1)


def _scores(plan: Plan, rows: Sequence[Row]) -> np.ndarray:
    return np.log(plan.cloze.plain.read(rows).probabilities.mean(axis=(1, 2)) + 1e-30)
