"""In-context learning, plain and with contextual calibration."""

from collections.abc import Sequence, Set

import numpy as np

from ..core.rows import Row
from .base import Method, parameters
from .capabilities import AnswersEarly, HasParts, NeedsLabelWords, Part
from .cloze import Cloze
from .contract import Description, Learned, Plan
from .planning import DEMO_SETTINGS, DemonstrationParameters, with_demonstrations, with_prompt


@parameters
class ICL(DemonstrationParameters, NeedsLabelWords, HasParts, AnswersEarly, Method):
    """In-context learning: averages the label words' softmax over demonstration sets (KNN-C equation 3).

    Parameters
    ----------
    demo_sets : how many sets, each with one example per class. "auto" is 4 on a CPU and "all" on a GPU.
    demo_encoding : "joint", as published, or "cached", a faster approximation in which the
        demonstrations do not see the text.

    The others are as for `PVZero`.
    """

    description = Description(
        "icl", "ICL", "Shows the model a few of your examples before each text.", DEMO_SETTINGS
    )

    def resolve(self, plan: Plan) -> Plan:
        return with_demonstrations(with_prompt(plan))

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        return self._by_prompt(self.plan_.cloze, rows).mean(axis=(1, 2))

    def first_set_answer(self, rows: Sequence[Row]) -> np.ndarray:
        return self._by_prompt(self.plan_.cloze.first_set, rows).mean(axis=(1, 2))

    def texts_needed(self) -> Set[Row]:
        return self.plan_.cloze.shown_rows()

    def parts(self, row: Row) -> tuple[Part, ...]:
        cloze = self.plan_.cloze
        by_set = self._by_prompt(cloze, [row])[0].mean(axis=0)[: cloze.sets]
        return tuple(
            Part(f"After example set {n}", 1 / len(by_set), said) for n, said in enumerate(by_set, 1)
        )

    def _by_prompt(self, cloze: Cloze, rows: Sequence[Row]) -> np.ndarray:
        """Return the (rows, templates, sets, classes) probabilities."""
        return cloze.read(rows).probabilities


def calibrate(probabilities: np.ndarray, content_free: np.ndarray) -> np.ndarray:
    """Apply contextual calibration (Zhao et al., 2021). Both arrays and the result are (..., classes)."""
    ratios = probabilities / np.maximum(content_free, 1e-30)
    return ratios / ratios.sum(axis=-1, keepdims=True)


class CalibratedICL(ICL):
    """`ICL`, with each prompt's probabilities divided by those that it gives the text "N/A"."""

    description = Description(
        "icl-cc", "ICL+CC", "ICL, less the bias that the same prompt shows on an empty text.", DEMO_SETTINGS
    )

    def learn(self, plan: Plan) -> Learned:
        return Learned({"content_free": plan.cloze.read([plan.cloze.content_free_row]).probabilities[0]})

    def _by_prompt(self, cloze: Cloze, rows: Sequence[Row]) -> np.ndarray:
        probabilities = super()._by_prompt(cloze, rows)
        return calibrate(probabilities, self.tensors_["content_free"][:, : probabilities.shape[2]])
