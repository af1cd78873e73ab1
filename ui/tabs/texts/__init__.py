"""The tab where texts come in: pasted or from files, and the table that edits them."""

from ...framework.wiring import Frame, Panel
from ..advice import label_advice
from .panel import ExamplesPanel


def build(frame: Frame) -> list[Panel]:
    return [ExamplesPanel(), label_advice()]
