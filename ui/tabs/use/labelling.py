"""Labels a file with the classifier that is in use."""

from pathlib import Path, PurePath
from typing import Any

import gradio as gr

from fewshot_core.app.in_use import LABELLING, InUse
from fewshot_core.app.labelled_file import LabelledFile
from fewshot_core.app.session.view import Status, View
from fewshot_core.core.errors import InputError

from ...framework import markup
from ...framework.downloads import give
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Updates, Wiring, display
from .shared import UsePanel, in_use
from .shares import sheet_for

_FORMATS = {".csv": "Download as CSV", ".xlsx": "Download as a workbook"}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


class LabellingPanel(UsePanel):
    def __init__(self) -> None:
        display("use-file-title", markup.heading("Label a file"))
        self._file = gr.File(label="A file to label", show_label=False, height=76, elem_id="to-label")
        self._result = display("labelling-message")
        self.fields = [self._file]

    def connect(self, wiring: Wiring) -> None:
        wiring.on([self._file.upload], self._take, [self._file], "labelling", self.fields)
        wiring.on("manage", self._act, where="labelling")

    def draw_open(self, visit: Visit, view: View) -> Updates:
        use, refusal = in_use(visit), visit.messages.get("labelling", "")
        if (labelled := use.labelled(view)) is None:
            return {self._result: refusal + (_under_way(use, view) or _pile(view))}
        is_stale = use.is_labelled_out_of_date(view)
        signature = view.findings[LABELLING].number, is_stale, refusal, _pile(view)
        return {self._result: Lazy(signature, lambda: refusal + _finished(labelled, is_stale) + _pile(view))}

    def _take(self, visit: Visit, path: str) -> Updates:
        try:
            in_use(visit).label(Path(path))
        except InputError as error:  # the box is emptied all the same, for the next file
            visit.messages["labelling"] = markup.message(str(error), "error")
        return {self._file: None}

    def _act(self, visit: Visit, payload: dict[str, Any]) -> None:
        use = in_use(visit)
        match payload:
            case {"use": "stop-labelling"}:
                use.stop_labelling()
            case {"use": "label-again"}:
                use.label_again()
            case {"use": "label-pile"}:
                use.label_pile()
            case {"use": "set-rule"}:
                use.set_rule_for_file()
            case {"use": "labelled", "suffix": str(suffix)} if suffix in _FORMATS:
                if labelled := use.labelled(view := visit.workspace.view()):
                    sheets = {"Shares": sheet_for(visit, labelled, view)} if suffix == ".xlsx" else {}
                    name = f"{PurePath(labelled.name).stem}-labelled"
                    give(visit, name, suffix, labelled.as_bytes(suffix, sheets))


def _pile(view: View) -> str:
    if not view.experiment.waiting:
        return ""
    button = markup.button("Label this session's pile", "manage", use="label-pile")
    waiting = markup.hint(f"{markup.count(len(view.experiment.waiting), 'text')} without a label")
    return f'<div class="actions">{button}{waiting}</div>'


def _under_way(use: InUse, view: View) -> str:
    if use.upload is None:
        return ""
    finding, name = view.findings.get(LABELLING), use.upload.name
    status = (
        Status(message="Waiting for the classifier")
        if use.is_waiting_to_label
        else finding and finding.status
    )
    if status and status.state in ("pending", "running", "waiting"):
        stop = markup.button("Stop", "manage", use="stop-labelling")
        return f'{markup.hint(name)}<div class="working">{markup.progress(status)}{stop}</div>'
    said = markup.hint(f"{name} is not finished. The rows that are labelled already are kept.")
    if finding and finding.status.state == "failed":
        said = markup.message(f"{name}: {finding.status.message}", "error")
    return (
        f'{said}<div class="actions">{markup.button("Go on", "manage", "primary", use="label-again")}</div>'
    )


def _finished(labelled: LabelledFile, is_stale: bool) -> str:
    run = labelled.run
    counts = {
        "handled": run.rows_done - run.blank - run.handed_over,
        "unsure": run.handed_over - run.off_topic,
        "off topic": run.off_topic,
        "blank": run.blank,
    }
    counts = {name: count for name, count in counts.items() if count}
    bars = "".join(
        f'<i class="{name.replace(" ", "-")}" style="flex:{count}"></i>' for name, count in counts.items()
    )
    keys = "".join(
        f'<span class="key {name.replace(" ", "-")}">{count:,} {name}</span>'
        for name, count in counts.items()
    )
    rows = markup.count(run.rows_done, "row")
    title = f"Labelled {rows} of {labelled.name} with {run.classifier.answerer.title}."
    first = ".xlsx" if PurePath(labelled.name).suffix.lower() in _WORKBOOKS else ".csv"
    buttons = "".join(
        markup.button(
            _FORMATS[suffix], "manage", "primary" if suffix == first else "", use="labelled", suffix=suffix
        )
        for suffix in sorted(_FORMATS, key=lambda suffix: suffix != first)
    )
    stale = ""
    if is_stale:
        stale = markup.message("Out of date: the classifier or its rule has changed since.", "warning")
        buttons += markup.button("Label it again", "manage", use="label-again")
    elif run.is_withdrawn and not run.sets_rule:
        buttons += markup.button("Set the rule for this file", "manage", use="set-rule")
    warnings = "".join(markup.message(text, "warning") for text in run.warnings)
    picture = f'<div class="fates" aria-hidden="true">{bars}</div><div>{keys}</div>'
    return f'<p>{markup.escape(title)}</p>{picture}{stale}<div class="actions">{buttons}</div>{warnings}'
