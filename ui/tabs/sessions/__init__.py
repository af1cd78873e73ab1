"""The Sessions tab. `panel.py` lists and manages sessions, and `history.py` draws the open one's past."""

from ...framework.wiring import Frame, Panel
from .panel import SessionsPanel


def build(frame: Frame) -> list[Panel]:
    return [SessionsPanel(frame.identity)]
