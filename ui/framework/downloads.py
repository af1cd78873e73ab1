"""Hands a file to the browser."""

import re
import tempfile
from pathlib import Path
from typing import Any

import gradio as gr

from .visits import Gift, Visit


def give(visit: Visit, name: str, suffix: str, content: bytes) -> None:
    """The browser saves it at once."""
    visit.gift = Gift(_stem(name) + suffix, content)


def _stem(name: str) -> str:
    return re.sub(r"\W+", "-", name).strip("-")[:60] or "fewshot-lab"


def offer(component: gr.File, name: str, suffix: str, content: bytes) -> Any:
    """An update that shows `content` for download. It lives in Gradio's cache, which is cleared hourly."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, _stem(name) + suffix)
        path.write_bytes(content)
        return gr.update(value=component.move_resource_to_block_cache(path), visible=True)
