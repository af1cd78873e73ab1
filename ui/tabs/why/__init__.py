"""The Why tab, which follows one text through each method.

`panel` lays out a section for each method. `steps` chooses its steps and says what each does, `pictures`
draws them and `equations` has their maths. `highlights` marks the words that speak for the label.
"""

from ...framework.wiring import Frame, Panel
from .panel import WhyPanel


def build(frame: Frame) -> list[Panel]:
    return [WhyPanel()]
