"""pyproject.toml describes the package. This only stops an install that would fail later, obscurely."""

import platform
import sys

from setuptools import setup

if (sys.platform, platform.machine()) == ("darwin", "x86_64"):
    sys.exit(
        "Fewshot Lab needs PyTorch 2.8 or newer, which has no build for Intel Macs. Use another computer, or "
        "a Hugging Face Space. On an Apple silicon Mac, install a Python for arm64: this one is for Intel."
    )
setup()
