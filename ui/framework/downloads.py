"""Hands a file to the browser."""

import re

from .visits import Download, Visit


def give(visit: Visit, name: str, suffix: str, content: bytes) -> None:
    """Have the browser save `content` at once, under a safe form of `name`."""
    stem = re.sub(r"\W+", "-", name).strip("-")[:60] or "fewshot-lab"
    visit.download = Download(stem + suffix, content)
