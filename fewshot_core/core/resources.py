"""Finds the bundled data and the user's folders, and reads environment variables."""

import os
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

from .errors import InputError

TRUTHS = dict.fromkeys(("true", "t", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "off", "0"), False
)


def bundled(name: str) -> Path:
    """Return the path of a file in data/, which a wheel has inside the package, and a clone beside it."""
    package = Path(__file__).parents[1]
    inside = package / "data"
    return (inside if inside.is_dir() else package.parent / "data") / name


def default_database() -> Path:
    return Path(os.environ.get("FEWSHOT_DB") or user_data_path("fewshot-lab", False) / "sessions.db")


def cache_folder() -> Path:
    return Path(os.environ.get("FEWSHOT_CACHE") or user_cache_path("fewshot-lab", False))


def flag(variable: str) -> bool:
    """Return whether an environment variable is switched on. One that is unset is off."""
    value = os.environ.get(variable, "")
    if (truth := TRUTHS.get(value.strip().lower() or "0")) is None:
        raise InputError(f'{variable} is "{value}". Unset it, or use 1 or 0.', "settings")
    return truth
