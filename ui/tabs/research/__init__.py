"""A researcher's tools: variants, every setting and measure, the learning curve, repeats and sweeps."""

from ...framework.wiring import Frame, Panel
from .settings import SettingsPanel
from .studies import StudiesPanel


def build(frame: Frame) -> list[Panel]:
    return [SettingsPanel(frame.lab.policy), StudiesPanel()]
