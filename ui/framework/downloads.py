"""Hands a file to the browser."""

import re

from .visits import Gift, Visit


def give(visit: Visit, name: str, suffix: str, content: bytes) -> None:
    """The browser saves it at once."""
    stem = re.sub(r"\W+", "-", name).strip("-")[:60] or "fewshot-lab"
    visit.gift = Gift(stem + suffix, content)
