"""Applies the checks of `core.soundness` to a method, when it is fitted, loaded or saved."""

from typing import TYPE_CHECKING

import numpy as np

from ...core.progress import span
from ...core.rows import Row, fresh_positions
from ...core.soundness import check_losses, check_not_collapsed, check_weights, has_collapsed
from ...core.splits import by_turns
from ..contract import Tensors

if TYPE_CHECKING:
    from ..base import Method

# A sound fit nearly always shows itself on the first few examples. Only a suspect is asked about more.
_FIRST_EXAMPLES = 4
_MOST_EXAMPLES = 64


def check_learned(tensors: Tensors, title: str) -> None:
    """Refuse a fit whose losses or weights are not all finite. This runs no model."""
    check_losses(tensors.get("losses", ()), title)
    check_weights(tensors, title)


def check_training(method: "Method") -> None:
    """Refuse a tuned method that has collapsed to one answer. Other methods have no training to blame."""
    plan = method.plan_
    if not plan.is_tuned:
        return
    order = np.array(plan.fixed_order, int)
    distinct = order[fresh_positions([plan.rows[index] for index in order])]
    mixed = distinct[by_turns(plan.task.marks[distinct].argmax(axis=1))]

    def answered(count: int) -> tuple[np.ndarray, np.ndarray]:
        # The whole text, and not its passages, as in training.
        rows = [plan.rows[index] for index in mixed[:count]]
        with span(1.0, 1.0):
            return method.checked(method.answer, rows), plan.task.marks[mixed[:count]]

    if len(mixed) and has_collapsed(*answered(_FIRST_EXAMPLES), method.label_mode_):
        check_not_collapsed(*answered(_MOST_EXAMPLES), method.label_mode_, method.description.title)


def check_fit(method: "Method") -> None:
    """Raise `BrokenFit` unless the method's weights are finite and it can answer a text.

    A method that learns nothing, such as PV-Zero, shows a damaged model only when it answers.
    """
    check_learned(method.tensors_, method.description.title)
    plan = method.plan_
    fields = plan.cloze.fields if plan.prompting else ()
    row = Row.of(
        dict.fromkeys((*fields, *plan.task.typical_row.only(plan.fields).as_dict()), "A short text.")
    )
    with span(1.0, 1.0):
        method.predict_proba([row])
