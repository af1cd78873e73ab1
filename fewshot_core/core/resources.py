"""Where the bundled data and the user's own data live."""

import os
from pathlib import Path

from platformdirs import user_data_path


def bundled(name: str) -> Path:
    """data/ is inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    inside = package / "data"
    return (inside if inside.is_dir() else package.parent / "data") / name


def default_database() -> Path:
    return Path(os.environ.get("FEWSHOT_DB") or user_data_path("fewshot-lab", False) / "sessions.db")
