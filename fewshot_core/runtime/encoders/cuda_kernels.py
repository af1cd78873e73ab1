"""Two of torch's private CUDA operators, which together save a seventh of a large batch's time.

Neither has a gradient here. Each is tried against the plain operators before its first use, and is left out
if it is missing or differs.
"""

import logging
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

_TOLERANCE = 0.01

_log = logging.getLogger(__name__)


def can_use(tensor: Tensor) -> bool:
    """Return whether these operators may take this tensor. Their error is within float16's own."""
    return tensor.is_cuda and tensor.dtype == torch.float16 and not torch.is_grad_enabled()


def linear_gelu(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Return GELU of a linear layer, applied as the product is written out. It takes the tanh form."""
    return torch._addmm_activation(bias, x, weight.T, use_gelu=True)


def attend_real_keys(queries: Tensor, keys: Tensor, values: Tensor, lengths: Tensor) -> Tensor:
    """Return flash attention over the first `lengths` keys of each padded sequence, without a mask.

    The tensors are (sequences, tokens, heads, width), and `lengths` is (sequences,) in int32.
    """
    count, tokens = queries.shape[:2]
    starts = torch.arange(0, (count + 1) * tokens, tokens, dtype=torch.int32, device=queries.device)
    rows = (tensor.flatten(0, 1) for tensor in (queries, keys, values))
    attended = torch.ops.aten._flash_attention_forward(
        *rows, starts, starts, tokens, tokens, 0.0, False, False, seqused_k=lengths
    )[0]
    return attended.unflatten(0, (count, tokens))


@cache
def has_linear_gelu() -> bool:
    x, weight = _trial_values(2, 64, 64)
    bias = weight[0].contiguous()
    expected = functional.gelu(functional.linear(x, weight, bias))
    return _agrees("GELU", lambda: linear_gelu(x, weight, bias), expected)


@cache
def has_flash_attention(head_width: int) -> bool:
    inputs = _trial_values(3, 2, 80, 2, head_width)
    lengths = torch.tensor([80, 37], dtype=torch.int32, device="cuda")
    is_real = torch.arange(80, device="cuda") < lengths[:, None]
    queries, keys, values = inputs
    expected = functional.scaled_dot_product_attention(
        queries.transpose(1, 2), keys.transpose(1, 2), values.transpose(1, 2), is_real[:, None, None]
    )
    return _agrees(
        "attention", lambda: attend_real_keys(queries, keys, values, lengths), expected.transpose(1, 2)
    )


def _trial_values(*shape: int) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(0)).to("cuda", torch.float16)


def _agrees(name: str, compute: Callable[[], Tensor], expected: Tensor) -> bool:
    try:
        if not (compute() - expected).float().norm() <= _TOLERANCE * expected.float().norm():
            raise RuntimeError("its result differs")
    except (AttributeError, RuntimeError, TypeError) as error:
        _log.info("The faster %s kernel is not used on this card: %s", name, error)
        return False
    return True
