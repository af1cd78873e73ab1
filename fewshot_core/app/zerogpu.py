"""Training on a GPU that exists only inside a call into another process, as on ZeroGPU.

Only plain data crosses the boundary: an order goes out, and progress and a saved classifier's files come
back. The shared model, the database, FAISS and UMAP stay behind.
"""

import logging
import os
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from ..core.progress import Stopped, current_monitor
from ..evaluation.experiment import Experiment
from ..evaluation.scoring import Fit, fit_on
from ..methods.contract import Task
from ..methods.registry import method_named, restore
from ..methods.saving import Saved
from ..runtime import load_sentence_model
from ..runtime.processes.relay import News, follow, relayed

OUT_OF_QUOTA = "Your ZeroGPU quota does not cover this, so it ran on the CPU."
ON_THE_CPU = "No GPU could be borrowed just now, so this ran on the CPU."
# What a training imports as it goes. Imported before the fork, these cost the visitor's quota nothing.
_IMPORTED_LATE = (
    "..methods.consprompt.objective",
    "..methods.tuning.baseline_losses",
    "..methods.tuning.loop",
    "..runtime.deltas",
    "..runtime.sentences",
    "torch._dynamo",
    "torch.profiler._cupti_monitor",
)

# Work that starts by itself never spends a visitor's quota.
is_asked_for: ContextVar[bool] = ContextVar("is_asked_for", default=False)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Order:
    """What to train, as plain data for another process."""

    method: str
    settings: dict[str, Any]
    task: Task
    cpu_seconds: float


@dataclass(frozen=True)
class Trained:
    files: dict[str, bytes]
    seconds: float


Lender = Callable[[Order], Generator[News, None, None]]


def seconds_to_book(order: Order) -> int:
    """Return ten seconds to start, plus an eighth of the CPU's time. Neither figure is measured."""
    return round(10 + order.cpu_seconds / 8)


def train_through(lender: Lender, experiment: Experiment, name: str, cpu_seconds: float) -> Fit:
    """Fit a method through `lender`, which runs `fill` in its own process, or else on the CPU."""
    if not is_asked_for.get():
        return fit_on(experiment.build(name), experiment.task(name))
    order = Order(name, experiment.parameters(name), experiment.task(name), cpu_seconds)
    _prepare(order)
    current_monitor().progress("Borrowing a GPU", 0.0)
    try:
        with closing(lender(order)) as stream:
            trained: Trained = follow(stream)
    except Stopped:
        raise
    except Exception as error:  # quota, queue and worker failures share no class of their own
        _log.warning("Training on a borrowed GPU failed: %r", error)
        note = OUT_OF_QUOTA if "quota" in getattr(error, "title", "") else ON_THE_CPU
    else:
        return Fit(restore(Saved.from_files(trained.files)), trained.seconds)
    fit = fit_on(experiment.build(name), experiment.task(name))
    fit.method.notes_.append(note)
    return fit


def _prepare(order: Order) -> None:
    """Do every import and download ahead of the call, where they cost no quota."""
    for name in _IMPORTED_LATE:
        with suppress(ModuleNotFoundError):  # torch's own vary with its version
            import_module(name, __package__)
    plan = method_named(order.method)(**order.settings).plan(order.task)
    if model := plan.settings.get("sentence_model"):
        load_sentence_model(model)


def fill(order: Order) -> Generator[News, None, None]:
    """Train in the lender's process, and yield the news. Closing the generator stops the training."""
    _enter_process(os.getpid())
    yield from relayed(_train, order)


def _train(order: Order) -> Trained:
    fit = fit_on(method_named(order.method)(**order.settings), order.task)
    return Trained(fit.method.saved().as_files(), fit.seconds)


@cache
def _enter_process(_pid: int) -> None:
    from ..runtime.device import claim_lent_gpu

    claim_lent_gpu()
