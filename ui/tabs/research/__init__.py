"""The Research tab. `settings` has variants and settings, and `studies` the curve, repeats and sweeps."""

from ...framework.wiring import Frame, Panel
from .settings import SettingsPanel
from .studies import StudiesPanel


def build(frame: Frame) -> list[Panel]:
    return [SettingsPanel(frame.lab.policy), StudiesPanel()]
