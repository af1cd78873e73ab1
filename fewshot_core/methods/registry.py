"""Every method, by name. The page, the command line, the store and the conformance tests all read this."""

from ..core.errors import InputError
from .base import Method
from .baselines import Embedding, Majority
from .blend.classifier import Blend
from .consprompt.classifier import ConsPrompt
from .icl import ICL, CalibratedICL
from .knnc.classifier import KNNC
from .pv_zero import PVZero
from .tuning.baselines import FineTune, PromptFT

METHODS: dict[str, type[Method]] = {
    method._name: method
    for method in (
        PVZero,
        ICL,
        CalibratedICL,
        KNNC,
        ConsPrompt,
        Blend,
        Majority,
        Embedding,
        FineTune,
        PromptFT,
    )
}
DEFAULT_METHODS = ("pv-zero", "icl", "knn-c", "consprompt")


def method_named(name: str) -> type[Method]:
    if name not in METHODS:
        raise InputError(f'There is no method "{name}". Choose among {", ".join(METHODS)}.', "settings")
    return METHODS[name]
