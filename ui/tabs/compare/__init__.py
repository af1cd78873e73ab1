"""The tab that compares methods: their cards, scores and mistakes."""

from ...framework.wiring import Frame, Panel
from .panel import ComparePanel


def build(frame: Frame) -> list[Panel]:
    return [ComparePanel()]
