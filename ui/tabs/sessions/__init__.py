"""The tab of saved sessions and their past runs."""

from ...framework.wiring import Frame, Panel
from .panel import SessionsPanel


def build(frame: Frame) -> list[Panel]:
    return [SessionsPanel(frame.identity)]
