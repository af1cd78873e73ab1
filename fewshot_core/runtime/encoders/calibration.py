"""Makes a model's 8-bit layers from a fixed sample of text, and keeps them on disk."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from ...core.errors import StoreError
from ...core.keys import digest
from ...core.resources import cache_folder
from ...core.writing.files import write_whole
from ...prompts.tokenizer import Prompt
from ..device import Hardware
from ..protocols import INPUTS, Delta
from .eight_bit import EightBitLinear, dequantise, quantise
from .fast import FastEncoder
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


class _InputMeter(Delta):
    """A delta that changes nothing, and measures every linear layer's input."""

    def __init__(self) -> None:
        self.parameters = {}
        self.inputs: dict[str, tuple[Tensor, Tensor]] = {}

    def touches(self, name: str) -> bool:
        return name != INPUTS

    def adjust(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        self.inputs[name] = x.mean(dim=0), x.std(dim=0)
        return y


def fast_encoder(
    weights: Weights, hardware: Hardware, revision: str, write: Callable[[str], Prompt]
) -> FastEncoder:
    """Return the fast pass in the hardware's precision. `write` tokenises a text of `SAMPLE`."""
    if hardware.precision != "int8":
        return FastEncoder(weights, hardware.dtype)
    layers = _eight_bit_layers(weights, revision, write)
    if hardware.is_gpu:
        return FastEncoder(_as_rounded(weights, layers, hardware.dtype), hardware.dtype)
    return FastEncoder(weights, torch.float32, {name: EightBitLinear(layers[name]) for name in layers})


def _as_rounded(weights: Weights, layers: Mapping[str, Mapping[str, Tensor]], dtype: torch.dtype) -> Weights:
    """Return floating-point weights with the 8-bit ones' values, since rounding inputs only slows a GPU."""
    tensors = dict(weights.tensors)
    for group in _products(weights):
        weight, bias = (tensor.to(weights.device, dtype) for tensor in dequantise(layers[group[0]]))
        tensors |= {f"{name}.weight": own for name, own in zip(group, weight.chunk(len(group)), strict=True)}
        tensors |= {f"{name}.bias": own for name, own in zip(group, bias.chunk(len(group)), strict=True)}
    return replace(weights, tensors=tensors)


def _products(weights: Weights) -> Iterator[list[str]]:
    """Yield the names of the layers that make each product. Queries, keys and values share one."""
    for number in range(weights.depth):
        names = weights.block(number)[0]
        yield names[:3]
        yield from ([name] for name in names[3:])


def _eight_bit_layers(
    weights: Weights, revision: str, write: Callable[[str], Prompt]
) -> dict[str, dict[str, Tensor]]:
    """Return what `quantise` gives for each product, under the name of its first layer."""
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
    return parts


def _read(path: Path, prompts: list[Prompt]) -> dict[str, Tensor]:
    """Return the stored tensors, or none if the file is absent, damaged or made from other tokens."""
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            seal = file.metadata()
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
    meter = _InputMeter()
    FastEncoder(weights, torch.float32).last_layer(prompts, meter)
    tensors: dict[str, Tensor] = {}
    for group in _products(weights):
        weight, bias = (torch.cat(part) for part in zip(*map(weights.layer, group), strict=True))
        parts = quantise(weight, bias, *meter.inputs[group[0]])
        tensors |= {f"{group[0]}.{part}": tensor for part, tensor in parts.items()}
    return tensors
