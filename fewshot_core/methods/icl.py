"""In-context learning, plain and with contextual calibration."""

from collections.abc import Sequence

import numpy as np

from ..core.rows import Row
from .base import Method, parameters
from .capabilities import NeedsLabelWords
from .contract import Description, Learned, Plan
from .planning import DEMO_SETTINGS, DemonstrationParameters, with_demonstrations, with_prompt


@parameters
class ICL(DemonstrationParameters, NeedsLabelWords, Method):
    """The label words' softmax after demonstrations, averaged over the sets (KNN-C equation 3).

    Parameters
    ----------
    demo_sets : how many sets, each with one example per class. "auto" is 4 on a CPU and "all" on a GPU.
    demo_encoding : "joint", as published, or "cached", a faster approximation in which the
        demonstrations do not see the text.

    The others are as for `PVZero`.
    """

    description = Description(
        "icl", "ICL", "Shows the model one solved example per class before your text.", DEMO_SETTINGS
    )

    def resolve(self, plan: Plan) -> Plan:
        return with_demonstrations(with_prompt(plan))

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        return self.plan_.cloze.read(rows).probabilities.mean(axis=(1, 2))


def calibrate(probabilities: np.ndarray, content_free: np.ndarray) -> np.ndarray:
    """Contextual calibration (Zhao et al., 2021). (..., classes), (..., classes) -> (..., classes)"""
    ratios = probabilities / np.maximum(content_free, 1e-30)
    return ratios / ratios.sum(axis=-1, keepdims=True)


class CalibratedICL(ICL):
    """`ICL`, with each prompt's probabilities divided by those that it gives the text "N/A"."""

    description = Description(
        "icl-cc", "ICL+CC", "ICL, less the bias that the same prompt shows on an empty text.", DEMO_SETTINGS
    )

    def learn(self, plan: Plan) -> Learned:
        return Learned({"content_free": plan.cloze.read([plan.cloze.content_free_row]).probabilities[0]})

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        probabilities = self.plan_.cloze.read(rows).probabilities
        return calibrate(probabilities, self.tensors_["content_free"]).mean(axis=(1, 2))
