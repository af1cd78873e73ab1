"""Makes a model's 8-bit layers from a fixed sample of text, and keeps them on disk."""

import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from ...core.errors import StoreError
from ...core.files import write_whole
from ...core.keys import digest
from ...core.resources import cache_folder
from ...prompts.tokenizer import Prompt
from ..protocols import INPUTS, Delta
from .eight_bit import EightBitLinear, quantise
from .packed import PackedEncoder
from .weights import Weights

# Saved classifiers depend on these model-written texts and on `quantise`. Neither may change.
SAMPLE = (
    "A warm, clever film that earns its ending. It was {}.",
    "the plot is a mess , and the jokes never land . It was terrible. Two stars, at best! It was {}.",
    "Which river flows through Vienna? Answer: location. Who wrote the opera? Answer: {}.",
    "I was charged $49.99 twice on 3 March and can't log in, please help. This is about {}.",
    "Shares fell 4% on Tuesday after the central bank raised rates, Reuters reported. Topic: {}",
    "A man is playing a guitar on the street? {}, someone is making music outdoors.",
    "play some jazz and add it to my weekend playlist lol :) This is about {}.",
    "The team won the final in extra time. Scientists found water on a distant planet. It is {}.",
)
_SMALLEST_CACHED = 10**7  # weights; fewer are made again at once


class _Meter(Delta):
    """A delta that changes nothing, and measures every linear layer's input."""

    def __init__(self) -> None:
        self.parameters = {}
        self.inputs: dict[str, tuple[Tensor, Tensor]] = {}

    def touches(self, name: str) -> bool:
        return name != INPUTS

    def adjust(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        self.inputs[name] = x.mean(dim=0), x.std(dim=0)
        return y


def eight_bit_encoder(weights: Weights, revision: str, write: Callable[[str], Prompt]) -> PackedEncoder:
    """`write` turns a text of `SAMPLE` into the model's tokens."""
    path = cache_folder() / f"int8-{digest(revision, weights.config)}.safetensors"
    is_cached = 12 * weights.depth * weights.config["hidden_size"] ** 2 >= _SMALLEST_CACHED
    prompts = [write(text) for text in SAMPLE]
    if not (tensors := _read(path, prompts) if is_cached else {}):
        tensors = _make(weights.to("cpu"), prompts)
        if is_cached:
            with suppress(StoreError):  # they can be made again
                write_whole({path: safetensors.torch.save(tensors, _seal(tensors, prompts))})
    parts: dict[str, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        name, _, part = key.rpartition(".")
        parts.setdefault(name, {})[part] = tensor
    device = next(iter(weights.tensors.values())).device
    return PackedEncoder(
        weights, torch.float32, {name: EightBitLinear(parts[name], device) for name in parts}
    )


def _read(path: Path, prompts: list[Prompt]) -> dict[str, Tensor]:
    """Nothing where the file is absent or damaged, or was made from other tokens."""
    try:
        with safe_open(path, "pt") as file:
            tensors, seal = {name: file.get_tensor(name) for name in file.keys()}, file.metadata()  # noqa: SIM118
    except (OSError, SafetensorError):
        return {}
    return tensors if seal == _seal(tensors, prompts) else {}


def _seal(tensors: Mapping[str, Tensor], prompts: list[Prompt]) -> dict[str, str]:
    sums = {
        name: (
            str(tensor.dtype),
            list(tensor.shape),
            zlib.crc32(tensor.flatten().view(torch.uint8).numpy().data),
        )
        for name, tensor in tensors.items()
    }
    return {"checksum": digest(sums, [prompt.tokens for prompt in prompts])}


@torch.no_grad()
def _make(weights: Weights, prompts: list[Prompt]) -> dict[str, Tensor]:
    PackedEncoder(weights, torch.float32).start(prompts, weights.depth, delta=(meter := _Meter()))
    tensors: dict[str, Tensor] = {}
    for names, _ in map(weights.block, range(weights.depth)):
        for group in (names[:3], *([name] for name in names[3:])):
            weight, bias = (torch.cat(part) for part in zip(*map(weights.layer, group), strict=True))
            parts = quantise(weight, bias, *meter.inputs[group[0]])
            tensors |= {f"{group[0]}.{part}": tensor for part, tensor in parts.items()}
    return tensors
