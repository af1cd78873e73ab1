"""A small, fast model that learns from the classifier's answers."""

from typing import Any

from fewshot_core.app.in_use import STUDENT
from fewshot_core.app.session.view import View
from fewshot_core.core.errors import FewshotError
from fewshot_core.methods.registry import title_of
from fewshot_core.store.students import KeptStudent

from ...framework import markup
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
        use, finding = in_use(visit), view.findings.get(STUDENT)
        controls = f'<div class="actions">{markup.button("Train a student", "manage", use="distill")}</div>'
        if finding and finding.status.state != "done":
            controls = study_controls(STUDENT, finding, "")
        said = visit.messages.get("student", "")
        progress = finding and (finding.number, finding.status.state == "done")
        signature = view.session_id, view.is_behind, progress, use.state_key(view)
        return {
            self._controls: markup.heading("A faster student") + markup.hint(_ABOUT) + controls + said,
            self._student: Lazy(signature, lambda: _latest(visit, view)),
        }


def _act(visit: Visit, payload: dict[str, Any]) -> None:
    use = in_use(visit)
    match payload:
        case {"use": "distill"}:
            visit.messages["student"] = "".join(markup.message(text, "warning") for text in use.distill())
        case {"use": "student", "teacher": str(teacher)}:
            if student := use.students.of(teacher):
                give(visit, "student", ".zip", use.student_zip(student))


def download_button(student: KeptStudent, text: str, style: str = "") -> str:
    return markup.button(text, "manage", style, use="student", teacher=student.teacher_key)


def _latest(visit: Visit, view: View) -> str:
    use = in_use(visit)
    try:
        if not view.session_id or view.is_behind or (student := use.students.latest()) is None:
            return ""
        figures = use.student_figures(student)
    except FewshotError as error:
        return markup.message(str(error), "error")
    stale = ""
    if not view.experiment.is_source_of(student.method, student.teacher_key):
        stale = markup.message(
            f"Out of date: it learned from an earlier {title_of(student.method)}.", "warning"
        )
    facts = "".join(f"<dt>{markup.escape(k)}</dt><dd>{markup.escape(v)}</dd>" for k, v in figures.items())
    button = download_button(student, "Download the student", "primary")
    lines = how_to_run("student", view.experiment.fields, "--no-compile ./serving")
    return f'{stale}<dl class="facts">{facts}</dl><div class="actions">{button}</div>{lines}'
