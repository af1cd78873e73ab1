"""PV-Zero: the prompt and the label words alone."""

from collections.abc import Sequence

import numpy as np

from ..core.rows import Row
from .base import Method, parameters
from .capabilities import NeedsLabelWords
from .contract import Description, Plan
from .planning import PromptParameters, with_prompt


@parameters
class PVZero(PromptParameters, NeedsLabelWords, Method):
    """Zero-shot prompting: takes the softmax over the label words at the mask (KNN-C equation 2).

    The examples only name the classes.

    Parameters
    ----------
    templates : one template or several, whose probabilities are averaged. None picks one from the library.
    label_words : a word, or a list of words, for each class. None takes them from the class names.
    model, revision : a masked language model on the Hub or in a folder. None is the device's default.
    seed : fixes every random choice.

    Examples
    --------
    >>> PVZero("{text} It was {mask}.", {"good": "great", "bad": "terrible"}).fit(texts, labels)
    """

    description = Description(
        "pv-zero", "PV-Zero", "Asks the language model, and never looks at your examples."
    )

    needs_texts = False

    def resolve(self, plan: Plan) -> Plan:
        return with_prompt(plan)

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        return self.plan_.cloze.read(rows).probabilities.mean(axis=(1, 2))
