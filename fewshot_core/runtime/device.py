"""Chooses the device and the precision, and the defaults that follow from them."""

import logging
import os
import shutil
import sys
from dataclasses import dataclass, field
from functools import cache

import torch
from torch.nn import functional

from ..core.errors import InputError
from . import bars_gradients
from .encoders.attention import without_cudnn_attention
from .encoders.eight_bit import has_eight_bit_kernel
from .owner import OWNER

_PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
# PyPI's build for Windows has no CUDA at all.
_NO_CUDA_BUILD = (
    "This computer has an NVIDIA card, but this build of torch cannot use it. To get one that can, run: "
    "pip install --force-reinstall --no-deps torch --index-url https://download.pytorch.org/whl/cu126 "
    "(cu130 for an RTX 50 card)."
)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hardware:
    """A device, and the precision in which the frozen models run on it."""

    device: str
    precision: str
    notice: str = field(default="", compare=False)  # why a GPU that is there is not used

    @property
    def dtype(self) -> torch.dtype:
        """The type of the floating-point products. A GPU runs 8-bit weights in its fastest float."""
        return _PRECISIONS.get(self.float_precision if self.is_gpu else self.precision, torch.float32)

    @property
    def float_precision(self) -> str:
        """The precision for a model that cannot run in 8 bits."""
        return _fastest_float(self.device) if self.precision == "int8" else self.precision

    @property
    def training_precision(self) -> str:
        """The precision for tuning. It is never float16, in which gradients underflow."""
        if self.float_precision != "float16":
            return self.float_precision
        return "bfloat16" if self.device == "cuda" and _has_bfloat16("cuda") else "float32"

    @property
    def trains_side_by_side(self) -> bool:
        """Whether several small trainings gain from sharing their passes.

        A CPU, or a GPU without bfloat16, is limited by its arithmetic, and sharing adds padding to that.
        """
        return self.is_gpu and self.training_precision == "bfloat16"

    @property
    def cache_bytes(self) -> int:
        """The room for the keys and values of cached demonstrations."""
        if self.device == "cuda":
            return int(torch.cuda.get_device_properties(0).total_memory) // 5
        return torch.mps.recommended_max_memory() // 5 if self.device == "mps" else 320 * 2**20

    def nearest(self, precision: str | None) -> str:
        """Return the precision in which a model fitted in `precision` runs here. None means any float."""
        if precision is None:
            return self.float_precision
        is_here = precision in ("int8", "float32", self.precision, _fastest_float(self.device))
        is_here = is_here or (precision == "bfloat16" and self.device == "cuda" and _has_bfloat16("cuda"))
        return precision if is_here else "float32"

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
    """Return a GPU that works, or else the CPU, unless FEWSHOT_DEVICE or FEWSHOT_PRECISION says otherwise."""
    if (cores := os.environ.get("CPU_CORES", "")).isdigit():
        torch.set_num_threads(max(1, int(cores)))  # on a Space, the core count is the host's
    device, notice = _chosen_device()
    fastest = "int8" if device == "cpu" and has_eight_bit_kernel() else _fastest_float(device)
    precision = _from_environment("FEWSHOT_PRECISION", [*_PRECISIONS, "int8"]) or fastest
    if notice:
        _log.warning("%s", notice)
    return Hardware(device, precision, notice)


def _chosen_device() -> tuple[str, str]:
    gpus = _reported_gpus()
    demanded = _from_environment("FEWSHOT_DEVICE", [*gpus, "cpu"])
    device = demanded or next(iter(gpus), "cpu")
    if device == "cpu":
        has_idle_card = sys.platform == "win32" and not torch.version.cuda and shutil.which("nvidia-smi")
        return device, _NO_CUDA_BUILD if has_idle_card and not demanded else ""
    if not (trouble := _trouble_with(device)):
        return device, ""
    if demanded:
        raise InputError(f"{trouble} Or unset FEWSHOT_DEVICE, to use the CPU.", "settings")
    return "cpu", f"{trouble} Until then the CPU is used."


def _reported_gpus() -> list[str]:
    if bars_gradients():
        return []  # ZeroGPU reports a GPU that exists only inside special calls
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [name for name, found in present.items() if found]


def _trouble_with(device: str) -> str:
    """Return why the device cannot be used, or "". torch also reports cards that it has no kernels for."""
    if device == "mps" and torch.__version__ < "2.13":
        return 'On Apple\'s GPU, this torch gives wrong answers. Run: pip install "torch>=2.13".'
    try:
        _try_out(device)
    except Exception as error:  # drivers and builds fail in many ways
        reason = str(error).partition("\n")[0][:200]
        return (
            f"The {device.upper()} device did not work ({reason}). Check its driver and its free memory, "
            "and that this build of torch supports it: https://pytorch.org/get-started/locally."
        )
    return ""


@OWNER.section()
@without_cudnn_attention()
def _try_out(device: str) -> None:
    """Check a product and masked attention on the device against the CPU's."""

    def attended(x: torch.Tensor) -> torch.Tensor:
        heads = functional.linear(x, x[0]).unflatten(-1, (4, -1)).transpose(1, 2) / 8
        is_real = (torch.arange(32) < torch.tensor([[32], [20]]))[:, None, None].to(x.device)
        return functional.scaled_dot_product_attention(heads, heads, heads, is_real).float().cpu()

    x = torch.randn(2, 32, 32, generator=torch.Generator().manual_seed(0))
    expected = attended(x)
    found = attended(x.to(device, _PRECISIONS[_fastest_float(device)]))
    if not (found - expected).norm() < 0.05 * expected.norm():
        raise RuntimeError("it gave wrong values in a trial")


def claim_lent_gpu() -> None:
    """Start afresh in a forked worker, since the parent's models are on its CPU and may be locked."""
    OWNER.has_lent_gpu = True
    detect_hardware.cache_clear()
    OWNER.forget_models()


def _fastest_float(device: str) -> str:
    # On a GPU float16 is as fast as bfloat16, and has a sixth of its error.
    if device in ("cuda", "mps"):
        return "float16"
    return "bfloat16" if _has_bfloat16(device) else "float32"


def _has_bfloat16(device: str) -> bool:
    """Return whether the device has instructions for it. Emulated, it is slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


def _from_environment(name: str, allowed: list[str]) -> str:
    value = os.environ.get(name, "").strip().lower()
    if value and value not in allowed:
        raise InputError(f'{name} is "{value}". Unset it, or use one of: {", ".join(allowed)}.', "settings")
    return value
