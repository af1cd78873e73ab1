"""The Use tab: when to ask a person, the classifier to take away, a labelled file, a student and versions."""

import gradio as gr

from ...framework.wiring import Frame, Panel
from .download import DownloadPanel
from .labelling import LabellingPanel
from .rule import ChoicePanel, RulePanel
from .shares import SharesPanel
from .student import StudentPanel
from .versions import VersionsPanel


def build(frame: Frame) -> list[Panel]:
    panels: list[Panel] = [ChoicePanel(), RulePanel()]
    with gr.Row(elem_id="use-ways", equal_height=False):
        with gr.Column(min_width=300):
            panels.append(DownloadPanel())
        with gr.Column(min_width=300):
            panels.append(LabellingPanel())
    panels.append(SharesPanel())
    with gr.Row(elem_id="use-keeping", equal_height=False):
        with gr.Column(min_width=300):
            panels.append(StudentPanel())
        with gr.Column(min_width=300):
            panels.append(VersionsPanel())
    return panels
