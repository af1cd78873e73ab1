"""Chooses the device and the precision, and the defaults that follow from them."""

import os
from dataclasses import dataclass
from functools import cache

import torch

from ..core.errors import InputError
from . import on_zerogpu
from .owner import OWNER

_PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}

_is_gpu_worker = False


@dataclass(frozen=True)
class Hardware:
    device: str
    precision: str

    @property
    def dtype(self) -> torch.dtype:
        return _PRECISIONS[self.precision]

    @property
    def training_dtype(self) -> torch.dtype:
        """Gradients underflow in float16."""
        return torch.float32 if self.dtype == torch.float16 else self.dtype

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
    if on_zerogpu() and not _is_gpu_worker:
        devices = ["cpu"]  # ZeroGPU reports a GPU that exists only inside special calls
    if (cores := os.environ.get("CPU_CORES", "")).isdigit():
        torch.set_num_threads(max(1, int(cores)))  # on a Space, the core count is the host's
    device = _from_environment("FEWSHOT_DEVICE", devices, devices[0])
    return Hardware(device, _from_environment("FEWSHOT_PRECISION", list(_PRECISIONS), _fastest(device)))


def claim_lent_gpu() -> None:
    """In a forked worker. The parent's models are on its CPU, and its threads may have held their locks."""
    global _is_gpu_worker
    _is_gpu_worker = True
    detect_hardware.cache_clear()
    OWNER.forget_models()


def _fastest(device: str) -> str:
    if device == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    if device == "mps":
        return "float16"
    # Without these instructions bfloat16 is emulated, and slower than float32.
    return "bfloat16" if getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)() else "float32"


def _from_environment(name: str, allowed: list[str], default: str) -> str:
    value = os.environ.get(name) or default
    if value not in allowed:
        raise InputError(f'{name} is "{value}". Unset it, or use one of: {", ".join(allowed)}.', "settings")
    return value
