"""Chooses the device and the precision, and the defaults that follow from them."""

import os
from dataclasses import dataclass
from functools import cache

import torch

from ..core.errors import InputError
from . import bars_gradients
from .encoders.eight_bit import has_eight_bit_kernel
from .owner import OWNER

_PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


@dataclass(frozen=True)
class Hardware:
    device: str
    precision: str

    @property
    def dtype(self) -> torch.dtype:
        """Of products that are not in 8 bits."""
        return _PRECISIONS.get(self.precision, torch.float32)

    @property
    def float_precision(self) -> str:
        return _fastest_float(self.device) if self.precision == "int8" else self.precision

    @property
    def training_precision(self) -> str:
        """Gradients underflow in float16."""
        return "float32" if self.precision == "float16" else self.float_precision

    @property
    def cache_bytes(self) -> int:
        """For the keys and values of demonstrations."""
        if self.device == "cuda":
            return int(torch.cuda.get_device_properties(0).total_memory) // 5
        return torch.mps.recommended_max_memory() // 5 if self.device == "mps" else 320 * 2**20

    def nearest(self, precision: str | None) -> str:
        """What a fit made in `precision` runs in here. None is a fit of format 1, from before 8 bits."""
        is_here = precision in ("int8", "float32", self.precision, _fastest_float(self.device))
        return self.float_precision if precision is None else precision if is_here else "float32"

    @property
    def is_gpu(self) -> bool:
        return self.device != "cpu"

    @property
    def default_model(self) -> str:
        return "FacebookAI/roberta-large" if self.is_gpu else "FacebookAI/roberta-base"

    def __str__(self) -> str:
        return f"{self.device.upper()}, {self.precision}"


@cache
def detect_hardware() -> Hardware:
    """CUDA, then MPS, then the CPU, unless FEWSHOT_DEVICE or FEWSHOT_PRECISION says otherwise."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    devices = [name for name, found in present.items() if found]
    if bars_gradients():
        devices = ["cpu"]  # ZeroGPU reports a GPU that exists only inside special calls
    if (cores := os.environ.get("CPU_CORES", "")).isdigit():
        torch.set_num_threads(max(1, int(cores)))  # on a Space, the core count is the host's
    device = _from_environment("FEWSHOT_DEVICE", devices, devices[0])
    fastest = "int8" if device == "cpu" and has_eight_bit_kernel() else _fastest_float(device)
    return Hardware(device, _from_environment("FEWSHOT_PRECISION", [*_PRECISIONS, "int8"], fastest))


def claim_lent_gpu() -> None:
    """In a forked worker. The parent's models are on its CPU, and its threads may have held their locks."""
    OWNER.has_lent_gpu = True
    detect_hardware.cache_clear()
    OWNER.forget_models()


def _fastest_float(device: str) -> str:
    if device == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    if device == "mps":
        return "float16"
    # Without these instructions bfloat16 is emulated, and slower than float32.
    return "bfloat16" if getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)() else "float32"


def _from_environment(name: str, allowed: list[str], default: str) -> str:
    value = os.environ.get(name, "").strip().lower() or default
    if value not in allowed:
        raise InputError(f'{name} is "{value}". Unset it, or use one of: {", ".join(allowed)}.', "settings")
    return value
