"""Replays small computations as CUDA graphs.

A short prompt takes a GPU a millisecond, but launching its hundreds of kernels from Python takes ten. A
graph records the launches once per shape. Each new graph is checked against the plain computation, which
takes over for good if the two differ or the recording fails.
"""

import gc
import logging
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from cachetools import LRUCache
from torch import Tensor

from ...core.progress import Monitor, monitoring
from .. import on_zerogpu

MOST_GRAPHS = 24  # for one model
_SHAPES_REMEMBERED = 256
_TOLERANCE = 0.05  # relative; attention's backward pass adds its terms in no fixed order

Computation = Callable[..., Tensor]

_log = logging.getLogger(__name__)


def can_replay(device: torch.device | str) -> bool:
    """Return whether graphs are used there. A ZeroGPU worker ends too soon to gain from them."""
    return torch.device(device).type == "cuda" and not on_zerogpu()


class Replays:
    """The graphs of one computation, by the shapes of its inputs.

    The computation must depend only on its input tensors and on weights that are changed in place. Given
    `parameters`, its backward pass is recorded too, and its result carries gradients to them.
    """

    def __init__(self, parameters: Sequence[Tensor] = ()) -> None:
        self._parameters = tuple(parameters)
        self._graphs: LRUCache[Hashable, _CudaGraph] = LRUCache(MOST_GRAPHS)
        self._seen: LRUCache[Hashable, bool] = LRUCache(_SHAPES_REMEMBERED)
        self._pool: Any = None
        self._latest: _CudaGraph | None = None
        self._has_failed = False

    def __len__(self) -> int:
        return len(self._graphs)

    def run(self, compute: Computation, *inputs: Tensor) -> Tensor:
        """Return `compute(*inputs)`, from a graph if inputs of these shapes have come before."""
        # The graphs share their memory, so none may run while another's backward pass is due.
        is_busy = self._latest is not None and self._latest.awaits_backward
        if self._has_failed or is_busy or not can_replay(inputs[0].device):
            return compute(*inputs)
        shapes = tuple((tensor.shape, tensor.dtype) for tensor in inputs)
        if shapes not in self._graphs and shapes in self._seen:
            self._record(shapes, compute, inputs)
        self._seen[shapes] = True
        if shapes not in self._graphs:
            return compute(*inputs)
        graph = self._latest = self._graphs[shapes]
        if self._parameters:
            return _WithGradients.apply(graph, inputs, *self._parameters)
        return graph.forward(inputs)

    def _record(self, shapes: Hashable, compute: Computation, inputs: Sequence[Tensor]) -> None:
        try:
            self._pool = self._pool or torch.cuda.graph_pool_handle()
            # Unmonitored, so that no other thread is given the device in the middle.
            with monitoring(Monitor()):
                self._graphs[shapes] = _CudaGraph(compute, inputs, self._parameters, self._pool)
        except RuntimeError as error:
            _log.warning("A CUDA graph failed its check, so this model runs without graphs: %s", error)
            self._has_failed = True
            self._graphs.clear()


class _CudaGraph:
    """One recorded forward pass and, where there are parameters, its backward pass."""

    def __init__(
        self, compute: Computation, inputs: Sequence[Tensor], parameters: Sequence[Tensor], pool: Any
    ) -> None:
        self.awaits_backward = False
        self._inputs = [tensor.clone() for tensor in inputs]
        self._forward = torch.cuda.CUDAGraph()
        self._backward = torch.cuda.CUDAGraph()
        self._gradients: Sequence[Tensor] = ()

        # The plain run also lets the libraries set themselves up, which they may not do while recording.
        with _on_side_stream(), _same_dropout_afterwards():
            output = compute(*self._inputs)
            self._output_gradient = output.detach().sin()
            expected = [output.detach(), *self._differentiate(output, parameters)]
            with _recording(self._forward, pool):
                output = compute(*self._inputs)
            if parameters:
                with _recording(self._backward, pool):
                    self._gradients = self._differentiate(output, parameters)
        self._output = output.detach()

        with _same_dropout_afterwards():
            found = [self.forward(inputs)]
            if parameters:
                found += self.backward(self._output_gradient)
        _check_agreement(found[:1], expected[:1])
        _check_agreement(found[1:], expected[1:])

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        for recorded, tensor in zip(self._inputs, inputs, strict=True):
            recorded.copy_(tensor)
        self._forward.replay()
        self.awaits_backward = bool(self._gradients)
        return self._output.clone()

    def backward(self, output_gradient: Tensor) -> list[Tensor]:
        """Return the parameters' gradients. They are overwritten by the next replay."""
        self._output_gradient.copy_(output_gradient)
        self._backward.replay()
        self.awaits_backward = False
        return [gradient.detach() for gradient in self._gradients]

    def _differentiate(self, output: Tensor, parameters: Sequence[Tensor]) -> Sequence[Tensor]:
        if not parameters:
            return ()
        return torch.autograd.grad(output, parameters, self._output_gradient, materialize_grads=True)


class _WithGradients(torch.autograd.Function):
    """Stands for a whole graph in autograd's record."""

    @staticmethod
    def forward(context: Any, graph: _CudaGraph, inputs: Sequence[Tensor], *_parameters: Tensor) -> Tensor:
        context.graph = graph
        return graph.forward(inputs)

    @staticmethod
    def backward(context: Any, output_gradient: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *context.graph.backward(output_gradient)


def _check_agreement(found: Sequence[Tensor], expected: Sequence[Tensor]) -> None:
    if not expected:
        return
    # An overflow is the input's fault and not the graph's, and the runner deals with it.
    ours, plain = (
        torch.cat([tensor.flatten() for tensor in tensors]).float().nan_to_num(0, 0, 0)
        for tensors in (found, expected)
    )
    if (ours - plain).norm() > _TOLERANCE * plain.norm():
        raise RuntimeError("its result differs from the plain computation's")


@cache
def _side_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()


@contextmanager
def _on_side_stream() -> Iterator[None]:
    """Run the block on a stream that can be recorded, which the default one cannot."""
    usual = torch.cuda.current_stream()
    _side_stream().wait_stream(usual)
    try:
        with torch.cuda.stream(_side_stream()):
            yield
    finally:
        usual.wait_stream(_side_stream())


@contextmanager
def _same_dropout_afterwards() -> Iterator[None]:
    with torch.random.fork_rng([torch.cuda.current_device()]):
        yield


@contextmanager
def _recording(graph: torch.cuda.CUDAGraph, pool: Any) -> Iterator[None]:
    """Record the block's kernels. `torch.cuda.graph` would also empty the memory cache, which is slow."""
    was_collecting = gc.isenabled()
    gc.disable()  # freeing an old graph in the middle would spoil the recording
    try:
        graph.capture_begin(pool, capture_error_mode="thread_local")
        try:
            yield
        finally:
            graph.capture_end()
    finally:
        if was_collecting:
            gc.enable()
