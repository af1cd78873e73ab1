"""Examples: a starter task, pasted text or a file, and the table of what was understood."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from fewshot_core.app.session.view import View
from fewshot_core.app.starters import starters
from fewshot_core.core.errors import InputError
from fewshot_core.core.rows import Split, count_labels
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import adding, row_table
from fewshot_core.labelling.corrections import summary
from fewshot_core.readers import Columns, Reading, align_test, read_examples
from fewshot_core.readers.checks import review
from fewshot_core.readers.formats.dispatch import load_bytes
from fewshot_core.store.records import Session

from ...framework import markup
from ...framework.visits import Upload, Visit
from ...framework.wiring import Lazy, Region, Updates, Wiring, display
from .corrections import answer_question, draw_questions, has_corrections, note_near_misses, take_corrections
from .edits import connect_edits
from .table import draw_classes, draw_columns, draw_table

_USES = [
    ("a new session", "new"),
    ("more examples", "more"),
    ("test examples", "test"),
    ("corrections", "corrections"),
]
_PLACEHOLDER = """positive: A small gem of a film.
negative: The zip broke on the second day.

Or paste spreadsheet cells, CSV, JSON, or a heading above each class."""


class ExamplesPanel:
    def __init__(self) -> None:
        self._searches: dict[Split, gr.Textbox] = {}
        self._tables: dict[Split, Region] = {}
        with gr.Row():
            with gr.Column(scale=2, min_width=300):
                choices = [(starter.title, name) for name, starter in starters().items()]
                self._starter = gr.Radio(choices, label="Try a starter task", elem_id="starter")
                with gr.Group():
                    self._paste = gr.Textbox(
                        label="Or paste your own, about 16 per class",
                        placeholder=_PLACEHOLDER,
                        lines=6,
                        max_lines=10,
                        elem_id="paste",
                    )
                    self._use = gr.Radio(
                        _USES, value="new", label="Use pasted text or a file as", elem_id="use"
                    )
                self._read = gr.Button("Use the pasted text", variant="primary")
                self._file = gr.File(
                    label="Or drop a file: CSV, xlsx, JSON, text", height=130, elem_id="file"
                )
            with gr.Column(scale=3, min_width=300):
                self._message = display("examples-message")
                self._summary = display("examples-summary")
                self._split = gr.Button(f"Fit on {adding.SHOTS} per class, test on the rest", visible=False)
                self._table_message = display("table-message")
                self._add_table("train", "Search the examples")
                with gr.Accordion("Test examples (optional)", open=False):
                    self._add_table("test", "Search the test examples")
                with gr.Accordion("Rename or merge classes", open=False):
                    self._classes = display("classes")
        self.fields = [self._starter, self._file, *self._searches.values()]
        self.displays = [self._message, self._summary, self._split, self._table_message, self._classes]
        self.displays += self._tables.values()

    def fill(self, visit: Visit) -> Updates:
        workspace = visit.workspace
        starter = workspace.starter.id if workspace.starter and workspace.autosave.id is None else None
        return {
            self._starter: starter,
            **{box: visit.searches.get(split, "") for split, box in self._searches.items()},
        }

    def draw(self, visit: Visit, view: View) -> Updates:
        experiment, starter = view.experiment, visit.workspace.starter
        offers_split = adding.has_plenty(experiment)
        about = f"{starter.description} {starter.provenance}" if starter and not view.session_id else ""
        rows = (
            experiment.train,
            experiment.test,
            experiment.unfinished,
            experiment.columns,
            experiment.last_id,
        )
        drawn: Updates = {
            self._message: visit.messages.get("examples", "") + _upload_columns(visit.upload),
            self._table_message: visit.messages.get("table", "") + draw_questions(visit, experiment),
            self._summary: Lazy((rows, about), lambda: _summary(experiment, about)),
            self._split: Lazy(offers_split, lambda: gr.update(visible=offers_split)),
            self._classes: Lazy(rows, lambda: draw_classes(experiment)),
        }
        for split, table in self._tables.items():
            looks = visit.searches.get(split, ""), visit.pages.get(split, 0)
            drawn[table] = Lazy((rows, looks), partial(draw_table, experiment, split, *looks))
        return drawn

    def connect(self, wiring: Wiring) -> None:
        self._wiring = wiring
        wiring.on([self._starter.input], self._open_starter, [self._starter])
        wiring.on([self._read.click], self._take_text, [self._paste, self._use], "examples", mode="once")
        wiring.on([self._file.upload], self._take_file, [self._file, self._use], "examples")
        wiring.on([self._split.click], self._hold_out, where="table", mode="once")
        connect_edits(wiring)
        wiring.on("corrections", partial(answer_question, wiring), where="table")
        wiring.on("reread", self._choose_columns, where="examples")
        for split, box in self._searches.items():
            wiring.on([box.change], partial(_search, split), [box], outputs=[])

    def _add_table(self, split: Split, title: str) -> None:
        self._searches[split] = gr.Textbox(
            label=title,
            placeholder=title,
            show_label=False,
            container=False,
            max_lines=1,
            elem_id=f"{split}-search",
        )
        self._tables[split] = display(f"{split}-table")

    def _open_starter(self, visit: Visit, name: str | None) -> Updates | None:
        if name is None:
            return None
        visit.open(starters()[name])
        return self._wiring.fill(visit)

    def _take_text(self, visit: Visit, text: str, use: str) -> Updates:
        return self._take(visit, Upload(text or "", "Pasted examples", use))

    def _take_file(self, visit: Visit, path: str, use: str) -> Updates:
        return {**self._take(visit, Upload(load_bytes(Path(path)), Path(path).name, use)), self._file: None}

    def _choose_columns(self, visit: Visit, payload: dict[str, Any]) -> Updates | None:
        if (upload := visit.upload) is None or payload.get("role") not in row_table.ROLES:
            return None
        return self._take(
            visit, replace(upload, chosen={**upload.chosen, payload["role"]: str(payload.get("value"))})
        )

    def _take(self, visit: Visit, upload: Upload) -> Updates:
        workspace, before = visit.workspace, visit.workspace.experiment
        if has_corrections(upload):
            try:
                take_corrections(visit, upload)
            except InputError as error:
                visit.messages["examples"] = markup.message(f"{upload.name}: {error}", "error")
            note_near_misses(visit, before)
            return self._wiring.fill(visit)
        try:
            reading = _read(upload, workspace.experiment)
            last_id = workspace.experiment.last_id
            if upload.use == "new":
                visit.open(Session(upload.name, adding.anew(workspace.experiment, reading)))
            else:
                split: Split = "test" if upload.use == "test" else "train"
                workspace.edit(
                    lambda e: adding.with_more(row_table.delete_rows(e, upload.ids), reading, split),
                    f"adding {markup.clip(upload.name, 30)}",
                )
                note_near_misses(visit, before)
        except InputError as error:
            visit.messages["examples"] = markup.message(str(error), "error")
            visit.upload = replace(upload, columns=adding.column_names(upload.source, upload.name))
            return {}
        # Where its columns are the session's, the session's own choosers serve.
        experiment, visit.upload = visit.workspace.experiment, None
        chosen = {role: getattr(reading.chosen, role) or "" for role in row_table.ROLES}
        if upload.use != "new" and {r: c for r, c in chosen.items() if c} != row_table.chosen_columns(
            experiment
        ):
            ids = range(last_id + 1, experiment.last_id + 1)
            visit.upload = replace(upload, columns=reading.columns, chosen=chosen, ids=ids)
        notes = (markup.message(warning, "warning") for warning in reading.warnings)
        changed = f" {summary(before, experiment)}" if upload.use == "more" else ""
        visit.messages["examples"] = markup.message(reading.summary + changed, "info") + "".join(notes)
        return self._wiring.fill(visit)

    def _hold_out(self, visit: Visit) -> Updates:
        visit.workspace.edit(adding.hold_out_the_rest, "holding out the rest")
        visit.upload = None
        return self._wiring.fill(visit)


def _read(upload: Upload, experiment: Experiment) -> Reading:
    if not upload.chosen and upload.use != "new":
        return adding.read_like(experiment, upload.source, upload.name)
    text, text_b, label = map(upload.chosen.get, row_table.ROLES)
    return read_examples(
        upload.source, name=upload.name, columns=Columns(text or None, text_b, label or None)
    )


def _search(split: Split, visit: Visit, typed: str | None) -> None:
    if (typed or "") != visit.searches.get(split, ""):
        visit.searches[split], visit.pages[split] = typed or "", 0


def _upload_columns(upload: Upload | None) -> str:
    if upload is None or len(upload.columns) < 2:
        return ""
    return markup.hint(f"The columns of {upload.name}:") + draw_columns(
        upload.columns, upload.chosen, "reread"
    )


def _summary(experiment: Experiment, about: str) -> str:
    colours, counts = markup.class_colours(experiment.classes), count_labels(experiment.train)
    tags = "".join(markup.label_tag(label, colours, f"{count:,}") for label, count in counts.items())
    tests = f"With {markup.count(len(experiment.test), 'test example')}." if experiment.test else ""
    choices = row_table.column_choices(experiment)
    has_choice = len(choices) > 2 or experiment.columns != Experiment.columns
    numbers = [
        n
        for n, line in enumerate((x for x in row_table.lines(experiment) if x.split == "train"), 1)
        if line.is_finished
    ]
    warnings = [*review(experiment.train, numbers, "row"), *align_test(experiment.train, experiment.test)[1]]
    return (
        (
            draw_columns(choices, row_table.chosen_columns(experiment), "edit", op="column")
            if has_choice
            else ""
        )
        + f'<div class="counts">{tags}</div>{markup.hint(f"{about} {tests}".strip())}'
        + markup.message(experiment.problems.get("examples"), "error")
        + "".join(markup.message(warning, "warning") for warning in warnings)
    )
