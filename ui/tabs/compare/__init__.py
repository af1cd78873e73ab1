"""The tab that compares methods.

`panel` lays it out and handles its buttons. `cards` draws each method's answer, `scoreboard` the scores and
the recommendation, and `errors` the mistakes. `adding` turns a text into an example.
"""

from ...framework.wiring import Frame, Panel
from .panel import ComparePanel


def build(frame: Frame) -> list[Panel]:
    return [ComparePanel()]
