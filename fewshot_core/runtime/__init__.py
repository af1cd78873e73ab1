"""The only code that knows a device or a transformer.

Importing torch takes seconds, so the rest of the engine comes in through these functions, and the page
is up before any of them is called. Read the files in this order:

- `owner.py` lets one thread at a time use the device that `device.py` chooses.
- `download.py` finds a model's files, and `loading.py` and `vocabulary.py` read them.
- `model.py` is the frozen backbone, whose forward passes are in `encoders/`.
- `tuned.py` is the backbone with a trained change. `protocols.py` defines such a change, `deltas.py` has
  the kinds, `training.py` has the optimiser, and `side_by_side.py` trains several in one pass.
- `sentences.py`, with `sentence_files.py` and `sentence_recipe.py`, gives sentence vectors. `text_vectors.py`
  gives them where no method is at hand, and `entailment.py` runs an entailment model.
- `languages.py` says which models read which languages.
- `gpu/`, `memory.py` and `cores.py` suit the work to the hardware.
- `processes/` trains in another process, on ZeroGPU.
"""

import os
from typing import TYPE_CHECKING

from ..core.progress import uncharged
from ..core.resources import flag
from .owner import OWNER

if TYPE_CHECKING:
    from .entailment import EntailmentModel
    from .model import Backbone
    from .sentences import SentenceModel

# By default torch's idle threads spin for milliseconds, which is ruinous while another program has a core.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")
# oneDNN and torch keep a compiled kernel for each of 1,024 shapes: hundreds of megabytes, as few batches
# are equally long.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
os.environ.setdefault("LRU_CACHE_CAPACITY", "128")


def load_backbone(model: str | None = None, revision: str | None = None) -> "Backbone":
    """Return the process's one copy of `model`, downloaded if need be. None is the device's default."""
    with uncharged(), OWNER.stepped_out():
        from .loading import load

        return load(None if model is None else full_name(model), revision)


def load_sentence_model(model: str, revision: str | None = None) -> "SentenceModel":
    with uncharged(), OWNER.stepped_out():
        from .sentences import load

        return load(full_name(model), revision)


def load_entailment_model(model: str, revision: str | None = None) -> "EntailmentModel":
    with uncharged(), OWNER.stepped_out():
        from .entailment import load

        return load(full_name(model), revision)


def present_precision() -> str:
    from .device import detect_hardware

    return detect_hardware().precision


def nearest_precision(recorded: str | None) -> str:
    from .device import detect_hardware

    return detect_hardware().nearest(recorded)


def default_model() -> str:
    from .device import detect_hardware

    return detect_hardware().default_model


def trains_side_by_side() -> bool:
    from .device import detect_hardware

    return detect_hardware().trains_side_by_side


def on_zerogpu() -> bool:
    return flag("SPACES_ZERO_GPU")


def bars_gradients() -> bool:
    """Return whether this is a ZeroGPU Space's main process, which may not compute gradients."""
    return on_zerogpu() and not OWNER.has_lent_gpu


def full_name(model: str) -> str:
    """Return a Hub id as it is, and a folder as an absolute path."""
    name = str(model).strip()
    folder = os.path.expanduser(name)  # noqa: PTH111 (pathlib raises on names that are no paths)
    return os.path.abspath(folder) if os.path.isdir(folder) else name  # noqa: PTH100, PTH112
