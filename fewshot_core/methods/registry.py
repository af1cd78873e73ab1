"""Every method, by name. The page, the command line, the store and the conformance checks all read this."""

import logging
import re
from functools import cache
from importlib.metadata import entry_points
from os import PathLike
from pathlib import Path

from safetensors import SafetensorError

from ..core.errors import FewshotError, InputError, StoreError
from ..core.manifest import MANIFEST, TENSORS
from .base import Method
from .baselines import Embedding, Majority
from .blend.classifier import Blend
from .consprompt.classifier import ConsPrompt
from .entailment import Entailment
from .icl import ICL, CalibratedICL
from .knnc.classifier import KNNC
from .pv_zero import PVZero
from .saving import Saved
from .tuning.baselines import FineTune, PromptFT
from .tuning.cp_tuning import CPTuning
from .tuning.null_prompt import NullPrompt
from .tuning.p_tuning import PTuning
from .tuning.perfect import BitFitMTE, Perfect
from .tuning.prefix_tuning import PrefixTuning
from .tuning.supcon import SupCon

ENTRY_POINTS = "fewshot_lab.methods"
DEFAULT_METHODS = ("pv-zero", "icl", "knn-c", "consprompt")
RECOMMENDED = "blend"
_NAME = re.compile(r"([^@]*)(?:@([A-Za-z0-9-]{1,40}))?")
_OWN = (
    PVZero,
    ICL,
    CalibratedICL,
    KNNC,
    ConsPrompt,
    Blend,
    Entailment,
    Majority,
    Embedding,
    FineTune,
    PromptFT,
    NullPrompt,
    BitFitMTE,
    Perfect,
    PrefixTuning,
    PTuning,
    CPTuning,
    SupCon,
)


@cache
def methods() -> dict[str, type[Method]]:
    """Return every method by name: ours, then other packages'. A broken plug-in is logged and left out."""
    found: dict[str, type[Method]] = {kind.description.name: kind for kind in _OWN}
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        try:
            kind = entry.load()
            if not isinstance(kind(), Method):
                raise TypeError("it is no subclass of Method")
            if (name := kind.description.name) in found or not re.fullmatch(r"[a-z0-9-]+", name):
                raise ValueError(f'its name, "{name}", must be new and of lower-case letters, digits and "-"')
            found[name] = kind
        except Exception as error:  # importing another package can raise anything
            logging.getLogger(__name__).warning("The method %s was left out: %r", entry.value, error)
    return found


def base_of(name: str) -> str:
    """Return the method's own name, given that or a variant's, which is METHOD@TAG."""
    return found[1] if (found := _NAME.fullmatch(name)) else name


def is_known(name: str) -> bool:
    return base_of(name) in methods()


def is_own(name: str) -> bool:
    """Return whether the method ships with this package, and is no plug-in."""
    return methods().get(base_of(name)) in _OWN


def method_named(name: str) -> type[Method]:
    if not is_known(name):
        raise InputError(
            f'There is no method "{name}". Choose among {", ".join(methods())}, or install the package '
            "that adds it.",
            "settings",
        )
    return methods()[base_of(name)]


def title_of(name: str) -> str:
    """Return the title of a method or a variant. One whose package is gone keeps its stored name."""
    if not is_known(name):
        return name
    title = method_named(name).description.title
    tag = name.partition("@")[2]
    return f"{title} ({tag.replace('-', ' ')})" if tag else title


def restore(saved: Saved) -> Method:
    return method_named(saved.method)(**saved.settings).restore(saved)


def load(folder: str | PathLike[str]) -> Method:
    """Load the fitted classifier that `save` wrote to `folder`. Its model is downloaded if need be."""
    try:
        return restore(Saved.read(Path(folder)))
    except FewshotError:
        raise
    except OSError as error:
        raise StoreError(
            f'"{folder}" holds no saved classifier ({error.strerror}). Name the folder that has {MANIFEST} '
            f"and {TENSORS} in it."
        ) from error
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError, SafetensorError) as error:
        raise StoreError(
            f'The classifier in "{folder}" is damaged ({error!r:.120}). Copy or save it again.'
        ) from error
