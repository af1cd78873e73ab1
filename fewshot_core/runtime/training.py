"""What every training loop shares: the optimiser, the record of its losses, and seeded dropout."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from ..core.progress import around_checkpoints, current_monitor
from ..core.soundness import check_losses

_GPU_STEPS_BETWEEN_READS = 20


class Optimiser:
    """Fused AdamW over groups of parameters, each with its own learning rate.

    It calls torch's function, because torch's optimiser classes take two seconds to import its compiler.
    """

    def __init__(self, groups: Sequence[tuple[Sequence[Tensor], float]], weight_decay: float) -> None:
        self._weight_decay = weight_decay
        self._groups = [([_Moments(tensor) for tensor in tensors], rate) for tensors, rate in groups]

    @torch.no_grad()
    def step(self, rate_share: float = 1.0) -> None:
        """Move each parameter against its gradient, at this share of its rate, and clear the gradient."""
        for group, rate in self._groups:
            moving = [moments for moments in group if moments.parameter.grad is not None]
            if not moving:
                continue
            parameters = [moments.parameter for moments in moving]
            adam(
                parameters,
                [parameter.grad for parameter in parameters if parameter.grad is not None],
                [moments.mean for moments in moving],
                [moments.square for moments in moving],
                [],
                [moments.steps for moments in moving],
                fused=_has_fused_adam(parameters[0]),
                decoupled_weight_decay=True,
                lr=rate * rate_share,
                weight_decay=self._weight_decay,
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
            )
            for parameter in parameters:
                parameter.grad = None


class _Moments:
    """Adam's running averages for one parameter."""

    def __init__(self, parameter: Tensor) -> None:
        self.parameter = parameter
        self.mean = torch.zeros_like(parameter)
        self.square = torch.zeros_like(parameter)
        self.steps = torch.zeros((), device=parameter.device if _has_fused_adam(parameter) else "cpu")


def _has_fused_adam(parameter: Tensor) -> bool:
    return parameter.is_cpu or parameter.is_cuda


class LossLog:
    """Collects each step's losses, reports them to the monitor, and stops a training that has diverged.

    Reading a value makes the host wait for a GPU, so there the losses of many steps are read together.
    """

    def __init__(self, title: str) -> None:
        self._title = title
        self._read: list[list[float]] = []
        self._unread: list[Mapping[str, Tensor]] = []

    def add(self, losses: Mapping[str, Tensor]) -> None:
        """Record one step's losses by name."""
        self._unread.append({name: loss.detach() for name, loss in losses.items()})
        is_free_to_read = all(loss.is_cpu for loss in losses.values())
        if is_free_to_read or len(self._unread) >= _GPU_STEPS_BETWEEN_READS:
            self._read_waiting()

    def finish(self) -> np.ndarray:
        """Return every step's losses, (steps, terms)."""
        self._read_waiting()
        return np.array(self._read, np.float32)

    def _read_waiting(self) -> None:
        if not self._unread:
            return
        names = list(self._unread[0])
        stacked = torch.stack([loss for step in self._unread for loss in step.values()])
        values = stacked.cpu().numpy().reshape(-1, len(names))
        self._unread.clear()
        if not np.isfinite(values).all():
            check_losses([*self._read, *values.tolist()], self._title)
        for step in values.tolist():
            self._read.append(step)
            current_monitor().losses(dict(zip(names, step, strict=True)))


@contextmanager
def seeded_dropout(seed: int, device: str) -> Iterator[None]:
    """Make the dropout inside the block depend on `seed` alone, and leave torch's random state as it was.

    Dropout can draw only from torch's global generator. Another training may get the device at any
    checkpoint, so the global state is put back for the length of each.
    """
    module = torch.get_device_module(device) if device in ("cuda", "mps") else torch
    waiting = torch.Generator(device if module is not torch else "cpu").manual_seed(seed).get_state()

    def swap() -> None:
        nonlocal waiting
        in_use = module.get_rng_state()
        module.set_rng_state(waiting)
        waiting = in_use

    @contextmanager
    def swapped() -> Iterator[None]:
        swap()
        try:
            yield
        finally:
            swap()

    with swapped(), around_checkpoints(swapped):
        yield
