"""The only code that touches a transformer.

Importing torch takes seconds, so the rest of the engine comes in through these functions, and the page
is up before any of them is called.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

    from .model import Backbone


def load_backbone(model: str | None = None, revision: str | None = None) -> "Backbone":
    """The process's one copy of `model`, downloaded if need be. None means the device's default."""
    from ..progress import uncharged

    with uncharged():
        from .loading import load

        return load(model, revision)


def sentence_vectors(texts: Sequence[str], model: str) -> "np.ndarray":
    """(texts, width), each of length 1."""
    from .sentences import encode_sentences

    return encode_sentences(texts, model)


def default_model() -> str:
    from .device import detect_hardware

    return detect_hardware().default_model
