"""The tab where texts come in, pasted or from files, with the tables that edit them and their classes."""

import gradio as gr

from ...framework.wiring import Frame, Panel
from ..advice import label_advice
from .classes import ClassesPanel
from .intake import IntakePanel, ReceivedPanel
from .table import TablePanel


def build(frame: Frame) -> list[Panel]:
    with gr.Row(elem_id="texts-row"):
        with gr.Column(scale=2, min_width=300):
            intake = IntakePanel()
        with gr.Column(scale=4, min_width=300):
            return [intake, ReceivedPanel(), ClassesPanel(), TablePanel(), label_advice()]
