"""The panel that distils the classifier into a small, fast model."""

from typing import Any

from fewshot_core.app.session.view import View
from fewshot_core.app.use.in_use import STUDENT
from fewshot_core.core.errors import FewshotError

from ...framework import html
from ...framework.downloads import give
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Updates, Wiring, display
from ..advice import study_controls
from .download import how_to_run
from .shared import UsePanel, in_use

_ABOUT = "A small model that learns this classifier's answers on your unlabelled texts, and runs far faster."


class StudentPanel(UsePanel):
    def __init__(self) -> None:
        self._controls = display("student-controls")
        self._student = display("student")

    def connect(self, wiring: Wiring) -> None:
        wiring.on("manage", _act, where="student")

    def draw_open(self, visit: Visit, view: View) -> Updates:
        finding = view.findings.get(STUDENT)
        controls = html.actions(html.button("Distil a small model", "manage", use="distill"))
        if finding and finding.status.state != "done":
            controls = study_controls(STUDENT, finding, "")
        parts = [
            html.heading("A faster model"),
            html.hint(_ABOUT),
            controls,
            visit.messages.get("student", ""),
        ]
        progress = finding and (finding.number, finding.status.state == "done")
        signature = view.session_id, view.is_behind, progress, in_use(visit).state_key(view)
        return {
            self._controls: html.join(parts),
            self._student: Lazy(signature, lambda: _latest(visit, view)),
        }


def _act(visit: Visit, payload: dict[str, Any]) -> None:
    use = in_use(visit)
    match payload:
        case {"use": "distill"}:
            visit.messages["student"] = html.join(html.message(text, "warning") for text in use.distill())
        case {"use": "student", "key": str(key)}:
            if student := use.students.with_key(key):
                give(visit, "student", ".zip", use.student_zip(student))


def _latest(visit: Visit, view: View) -> html.Markup:
    """Draw the session's latest distilled model: its figures, its download and how to run it."""
    use = in_use(visit)
    try:
        if not view.session_id or view.is_behind or (student := use.students.latest()) is None:
            return html.Markup()
        figures = use.student_figures(student)
    except FewshotError as error:
        return html.message(str(error), "error")
    facts = html.join(html.fill("<dt>{}</dt><dd>{}</dd>", *figure) for figure in figures.items())
    download = html.button(
        "Download the distilled model", "manage", "primary", use="student", key=student.key
    )
    parts = [
        html.message(use.why_student_is_stale(student, view), "warning"),
        html.fill('<dl class="facts">{}</dl>', facts),
        html.actions(download),
        how_to_run("student", view.experiment.fields, "--no-compile ./serving"),
    ]
    return html.join(parts)
