"""A stand-in for an accelerator. Its tensors say "meta" and hold real values.

As on CUDA or MPS, they cannot be mixed with the CPU's, be read as arrays or hold float64. It knows
nothing of a real device's kernels, memory or speed.
"""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = "meta"
_aten = torch.ops.aten
_TAKE_INDEXES_FROM_THE_CPU = (_aten.index, _aten.index_put, _aten.index_put_, _aten._index_put_impl_)


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        if held.dtype == torch.float64:
            raise TypeError("The device has no float64.")
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype, device=DEVICE
        )
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _run(operation, args, kwargs or {})

    def numpy(self, **_):
        raise TypeError("Copy the tensor to the CPU first.")

    def tolist(self):
        return self.held.tolist()

    def __repr__(self):
        return f"OnDevice({self.held})"


def _run(operation, args, kwargs):
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    is_there = any(isinstance(tensor, OnDevice) for tensor in tensors)
    if is_there and operation.overloadpacket is not _aten.copy_:
        is_indexing = operation.overloadpacket in _TAKE_INDEXES_FROM_THE_CPU
        checked = [args[0], *args[2:3]] if is_indexing else tensors
        if any(not isinstance(tensor, OnDevice) and tensor.dim() for tensor in checked):
            raise RuntimeError(f"Expected all tensors to be on the same device, in {operation}.")
    target = kwargs.get("device")
    ends_there = is_there if target is None else torch.device(target).type == DEVICE
    if not (is_there or ends_there):
        return operation(*args, **kwargs)
    plain_args, plain_kwargs = tree_map_only(OnDevice, lambda tensor: tensor.held, (args, kwargs))
    result = operation(*plain_args, **plain_kwargs | ({} if target is None else {"device": "cpu"}))
    if operation._schema.is_mutable and result is plain_args[0]:
        return args[0]
    if not ends_there:
        return result
    return return_and_correct_aliasing(operation, args, kwargs, tree_map_only(torch.Tensor, OnDevice, result))


class _Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.product_shapes = set()
        self.operations = 0  # on the device, without views
        self.copies = 0  # to the device
        self.reads = 0  # of a value by the host, each of which would wait for a real device

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation.overloadpacket in (_aten.mm, _aten.addmm, _aten.bmm) and isinstance(args[0], OnDevice):
            self.product_shapes.add(tuple(tuple(tensor.shape) for tensor in args))
        result = _run(operation, args, kwargs or {})
        is_read = operation.overloadpacket in (_aten._to_copy, _aten._local_scalar_dense, _aten.nonzero)
        is_copy_there = operation.overloadpacket is _aten._to_copy and isinstance(result, OnDevice)
        is_there = any(isinstance(leaf, OnDevice) for leaf in tree_leaves((args, result)))
        self.operations += is_there and not operation.is_view
        self.copies += is_copy_there and not isinstance(args[0], OnDevice)
        self.reads += is_read and isinstance(args[0], OnDevice) and not is_copy_there
        return result


class _Constructors(TorchFunctionMode):
    """torch drops the values that are given for the real "meta" device, before any operation sees them."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and str(kwargs.get("device")) == DEVICE:
            made = function(*args, **{**kwargs, "device": "cpu"})
            return made.detach().to(DEVICE).requires_grad_(made.requires_grad)
        if function is torch.Tensor.__getitem__ and isinstance(args[0], OnDevice):
            parts = args[1] if isinstance(args[1], tuple) else (args[1],)
            args = args[0], tuple(torch.tensor(p) if isinstance(p, list | range) else p for p in parts)
        return function(*args, **kwargs)


@contextmanager
def stand_in_device():
    """Provide the device to this thread, and give the record of what has run there."""
    with _Constructors(), _Operations() as operations:
        yield operations
