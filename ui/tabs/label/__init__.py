"""The Label tab, where each unlabelled text gets its label with one keystroke.

`panel.py` connects the tab to its queue of texts. `offers.py` draws those texts and the buttons that answer
them, `progress.py` what has been done and what is due, and `groups.py` the groups of similar texts.
static/label.js takes the keys.
"""

from ...framework.wiring import Frame, Panel
from .panel import LabelPanel


def build(frame: Frame) -> list[Panel]:
    return [LabelPanel()]
