"""pyproject.toml describes the package. This finds its folders, and stops an install that would fail."""

import platform
import sys

from setuptools import find_packages, setup

if (sys.platform, platform.machine()) == ("darwin", "x86_64"):
    sys.exit(
        "Fewshot Lab needs a recent PyTorch, which has no build for Intel Macs. Use another computer, or "
        "a Hugging Face Space. On an Apple silicon Mac, install a Python for arm64: this one is for Intel."
    )

# ui/ and data/ install inside fewshot_core, so that they claim no generic name in site-packages.
outside = find_packages(include=["ui", "ui.*", "data"])
setup(
    packages=find_packages(include=["fewshot_core*"]) + [f"fewshot_core.{name}" for name in outside],
    package_dir={"fewshot_core": "fewshot_core", "fewshot_core.ui": "ui", "fewshot_core.data": "data"},
)
