"""The Texts tab, where texts come in and where their rows and classes are edited.

`intake.py` has the paste box, the file drop and the starter tasks. `importing.py` reads what they give, and
says what was understood. `columns.py` has each file's column pickers, `classes.py` the list of classes, and
`table.py` the rows.
"""

import gradio as gr

from ...framework.wiring import Frame, Panel
from ..advice import label_advice
from .classes import ClassesPanel
from .columns import ColumnsPanel
from .importing import ImportPanel
from .intake import IntakePanel
from .table import TablePanel


def build(frame: Frame) -> list[Panel]:
    with gr.Row(elem_id="texts-row"):
        with gr.Column(scale=2, min_width=300):
            intake = IntakePanel()
        with gr.Column(scale=4, min_width=300):
            return [intake, ImportPanel(), ColumnsPanel(), ClassesPanel(), TablePanel(), label_advice()]
