"""Labels a file with the classifier that is in use, and gives it back as a download."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

import gradio as gr

from fewshot_core.app.session.view import Status, View
from fewshot_core.app.use.file_in_use import DOWNLOAD, LABELLING, FileInUse
from fewshot_core.app.use.labelled_file import CodedFile
from fewshot_core.app.use.user_files import LOOSE_ROWS, UserFile, files_to_label
from fewshot_core.core.errors import FewshotError, InputError
from fewshot_core.core.notices import kind_of
from fewshot_core.deploy.coding.columns import Outcome
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.readers import Alternative, Columns, alternatives_of
from fewshot_core.readers.formats.dispatch import load_bytes

from ...framework import html
from ...framework.downloads import give
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Updates, Wiring, display
from . import questions
from .non_answers import LISTED_KINDS
from .shared import UsePanel, file_in_use

_FORMATS = {".csv": "Download as CSV", ".xlsx": "Download as a workbook"}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_OUTCOME_STYLES: dict[Outcome, str] = {
    "labelled by a person": "by-person",
    "answered automatically": "handled",
    "unsure": "unsure",
    "off topic": "off-topic",
    "no answer": "blank",
}


class LabellingPanel(UsePanel):
    def __init__(self) -> None:
        self._own_files = display("use-file-title", html.heading("Label a file"))
        self._file = gr.File(label="A file to label", show_label=False, height=76, elem_id="to-label")
        self._progress = display("labelling-progress")
        self._result = display("labelling-message")
        self.fields = [self._file]

    def connect(self, wiring: Wiring) -> None:
        wiring.on([self._file.upload], self._take, [self._file], "labelling", self.fields)
        wiring.on("manage", _act)
        wiring.command("next-question", questions.code_next, where="labelling")
        wiring.before_drawing(_advance)

    def draw_open(self, visit: Visit, view: View) -> Updates:
        use = file_in_use(visit)
        coded = use.coded(view)
        refusal = visit.messages.get("labelling", html.Markup())
        is_stale = use.is_out_of_date(view)
        signature = coded, is_stale, use.is_busy(view), refusal, use.file, len(use.questions)

        def result() -> html.Markup:
            column = _text_column(use.file) if use.file else ""
            return html.join([refusal, column, _finished(use, coded, view) if coded else ""])

        return {
            self._own_files: Lazy(view.experiment, lambda: _own_files(view.experiment)),
            self._progress: _under_way(use, view),
            self._result: Lazy(signature, result),
        }

    def _take(self, visit: Visit, path: str) -> Updates:
        name = Path(path).name
        try:
            file_in_use(visit).open_dropped(name, load_bytes(Path(path)), Columns())
        except InputError as error:  # the box is emptied all the same, for the next file
            _refuse(visit, error, name)
        return {self._file: None}


def _act(visit: Visit, payload: dict[str, Any]) -> None:
    if "file" not in payload:
        return
    use = file_in_use(visit)
    visit.messages.pop("labelling", None)
    try:
        match payload:
            case {"file": "open", "source": int(source_id)}:
                use.open_source(source_id)
            case {"file": "column", "value": str(column)}:
                use.read_again(lambda chosen: replace(chosen, text=column))
            case {"file": "reread", "changes": dict(changes)}:
                use.read_again(Alternative("", changes).applied_to)
            case {"file": "stop"}:
                use.stop()
            case {"file": "again"}:
                use.label_again()
            case {"file": "download", "suffix": str(suffix)} if suffix in _FORMATS:
                use.want_download(suffix, bool(payload.get("all_questions")))
    except FewshotError as error:
        _refuse(visit, error)


def _advance(visit: Visit, view: View) -> bool:
    use = file_in_use(visit)
    if visit.part != "use" and not use.is_busy(view):
        return False
    try:
        if download := use.advance(view):
            give(visit, download.stem, download.suffix, download.content)
    except FewshotError as error:
        _refuse(visit, error)
    return use.is_busy(visit.workspace.view())


def _refuse(visit: Visit, error: FewshotError, name: str = "") -> None:
    said = html.message(f"{name}: {error}" if name else str(error), "error")
    visit.messages["labelling"] = said + _other_readings(alternatives_of(error))


def _other_readings(alternatives: Iterable[Alternative]) -> html.Markup:
    buttons = [
        html.button(each.caption, "manage", "small", file="reread", changes=dict(each.changes))
        for each in alternatives
        if each.changes.keys() != {"text"}  # the list of columns offers those
    ]
    return html.actions(*buttons) if buttons else html.Markup()


def _own_files(experiment: Experiment) -> html.Markup:
    sources = files_to_label(experiment)
    names = [source.name for source in sources if source]
    buttons = []
    for source in sources:
        caption = "Label this session's texts"
        if source:
            column = (
                f": {source.columns.text}" if names.count(source.name) > 1 and source.columns.text else ""
            )
            caption = html.clip(f"Label {source.name}{column}", 70)
        source_id = source.id if source else LOOSE_ROWS
        buttons.append(html.button(caption, "manage", file="open", source=source_id))
    return html.heading("Label a file") + (html.actions(*buttons) if buttons else "")


def _text_column(file: UserFile) -> html.Markup:
    texts = file.texts
    if not (file.content and texts.chosen.text and len(texts.columns) > 1):
        return html.Markup()
    names = {name: name for name in texts.columns}
    return html.actions(html.choice("Text column", names, texts.chosen.text, "manage", file="column"))


def _under_way(use: FileInUse, view: View) -> html.Markup:
    if use.file is None:
        return html.Markup()
    if use.is_busy(view):
        finding = view.findings.get(LABELLING) or view.findings.get(DOWNLOAD)
        status = finding.status if finding else Status(message="Waiting for the classifier")
        stop = html.button("Stop", "manage", file="stop")
        working = html.fill('<div class="working">{}{}</div>', html.progress(status, "Working"), stop)
        return html.hint(use.file.name) + working
    if use.coded(view):
        return html.Markup()
    said = html.hint(f"{use.file.name} is not finished. The rows that are labelled already are kept.")
    return said + html.actions(html.button("Go on", "manage", "primary", file="again"))


def _finished(use: FileInUse, coded: CodedFile, view: View) -> html.Markup:
    run = coded.labelled.run
    name = coded.labelled.file.name
    title = f"Labelled {html.count(run.texts.count, 'row')} of {name} with {run.classifier.answerer.title}."
    parts = [html.fill("<p>{}</p>", title), _outcomes(coded)]
    usual = ".xlsx" if PurePath(name).suffix.lower() in _WORKBOOKS else ".csv"
    buttons = [
        html.button(
            _FORMATS[suffix], "manage", "primary" if suffix == usual else "", file="download", suffix=suffix
        )
        for suffix in sorted(_FORMATS, key=lambda suffix: suffix != usual)
    ]
    if use.is_out_of_date(view):
        stale = "Out of date: the classifier or its rule has changed. A download is labelled afresh first."
        parts.append(html.message(stale, "warning"))
        buttons += [] if use.is_busy(view) else [html.button("Label it again", "manage", file="again")]
    parts += [html.actions(*buttons), questions.draw(use, usual)]
    for warning in run.warnings:
        if kind_of(warning) not in LISTED_KINDS:
            parts += [html.message(warning, "warning"), _other_readings(alternatives_of(warning))]
    return html.join(parts)


def _outcomes(coded: CodedFile) -> html.Markup:
    """Draw one bar that divides the rows by who labelled them, and whether they need review."""
    bars = []
    keys = []
    for outcome, style in _OUTCOME_STYLES.items():
        if count := coded.outcomes[outcome]:
            bars.append(html.fill('<i class="{}" style="flex:{}"></i>', style, count))
            keys.append(html.fill('<span class="key {}">{:,} {}</span>', style, count, outcome))
    return html.fill(
        '<div class="fates" aria-hidden="true">{}</div><div>{}</div>', *map(html.join, (bars, keys))
    )
