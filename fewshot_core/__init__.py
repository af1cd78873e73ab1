"""Few-shot text classification with masked language models.

The names in `__all__`, and the modules `examples`, `plots` and `plugins`, are public. Each package imports
only those before it in this list, which is also the order to read them in: core, readers, prompts, runtime,
methods, evaluation, explain, labelling, deploy, benchmark, store, plots, report, app and cli.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .core.errors import FewshotError

if TYPE_CHECKING:
    from .app.comparing import compare
    from .deploy.classifier import load
    from .deploy.evaluating import evaluate
    from .deploy.hand_over import HandOver
    from .deploy.shares.counting import shares
    from .deploy.student.distilling import Distillation
    from .labelling.suggesting import suggest
    from .methods.blend.classifier import Blend
    from .methods.consprompt.classifier import ConsPrompt
    from .methods.entailment import Entailment
    from .methods.icl import ICL
    from .methods.knnc.classifier import KNNC
    from .methods.pv_zero import PVZero

__version__ = "0.3.0"
__all__ = [
    "ICL",
    "KNNC",
    "Blend",
    "ConsPrompt",
    "Distillation",
    "Entailment",
    "FewshotError",
    "HandOver",
    "PVZero",
    "compare",
    "evaluate",
    "load",
    "shares",
    "suggest",
]

# Imported on first use, so that `fewshot --help` and `fewshot inspect` start at once.
_HOMES = {
    "PVZero": ".methods.pv_zero",
    "ICL": ".methods.icl",
    "KNNC": ".methods.knnc.classifier",
    "ConsPrompt": ".methods.consprompt.classifier",
    "Blend": ".methods.blend.classifier",
    "Entailment": ".methods.entailment",
    "load": ".deploy.classifier",
    "HandOver": ".deploy.hand_over",
    "Distillation": ".deploy.student.distilling",
    "compare": ".app.comparing",
    "evaluate": ".deploy.evaluating",
    "shares": ".deploy.shares.counting",
    "suggest": ".labelling.suggesting",
}
_PUBLIC_MODULES = ("examples", "plots", "plugins")


def __getattr__(name: str) -> Any:
    if name in _PUBLIC_MODULES:
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
