"""The Use tab, which puts a classifier to work.

`shared.py` has what the panels have in common. They are, from the top of the tab down:

- `choice.py`: which classifier is in use.
- `rule.py` and `curve.py`: when it sends a text to a person for review.
- `download.py`: the classifier as a download.
- `labelling.py`: labelling a file, and downloading it. `questions.py` adds the file's other open questions.
- `shares.py`: the share of that file that each class has. `non_answers.py` lists what is counted apart.
- `student.py`: a small distilled model.
- `versions.py`: numbered versions.
"""

import gradio as gr

from ...framework.wiring import Frame, Panel
from .choice import ChoicePanel
from .download import DownloadPanel
from .labelling import LabellingPanel
from .rule import RulePanel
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
