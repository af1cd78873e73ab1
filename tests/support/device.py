"""Runs the engine on the stand-in for an accelerator."""

import shutil
from contextlib import contextmanager

import pytest

from fewshot_core.runtime import device
from fewshot_core.runtime.device import detect_hardware

from .stand_in import DEVICE, stand_in_device


@pytest.fixture(scope="session")
def copies(tiny_models, tmp_path_factory):
    """A model is loaded once under its name, so the device gets models of its own."""
    folder = tmp_path_factory.mktemp("on-device")
    shutil.copytree(f"{tiny_models['roberta']}-nli", folder / "roberta-nli")
    return {kind: str(shutil.copytree(model, folder / kind)) for kind, model in tiny_models.items()}


@contextmanager
def on_the_device():
    with pytest.MonkeyPatch.context() as patch, stand_in_device() as record:
        patch.setattr(device, "_reported_gpus", lambda: [DEVICE])
        patch.setenv("FEWSHOT_DEVICE", DEVICE)
        detect_hardware.cache_clear()
        try:
            assert detect_hardware().device == DEVICE
            record.product_shapes.clear()  # of the device's trial
            yield record
        finally:
            detect_hardware.cache_clear()
