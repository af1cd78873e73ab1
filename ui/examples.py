"""Part 1, Examples: a starter task, pasted text or a file, and the table of what was understood."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from fewshot_core.core.errors import InputError
from fewshot_core.readers import Columns, Example, align_test, count_labels, from_table, read_examples
from fewshot_core.readers.columns import available
from fewshot_core.readers.formats import load_bytes, read_table
from fewshot_core.store.records import Session
from fewshot_core.workbench import intake
from fewshot_core.workbench.starters import starters
from fewshot_core.workbench.view import View

from . import markup
from .visits import Upload, Visit
from .wiring import Lazy, Updates, Wiring, display

# The browser slows down beyond this. Further rows are kept and used, but not shown.
_SHOWN_ROWS = 1000
_USES = [("a new session", "new"), ("more examples", "more"), ("test examples", "test")]
_NO_PAIR = "(none)"
_PLACEHOLDER = """positive: A small gem of a film.
negative: The zip broke on the second day.

Or paste spreadsheet cells, CSV, JSON, or a heading above each class."""


class ExamplesPanel:
    def __init__(self) -> None:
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
                with gr.Row(visible=False) as self._columns_row:
                    self._columns = [
                        gr.Dropdown(label=title, min_width=110, elem_id=f"{title.split()[0].lower()}-column")
                        for title in ("Text column", "Second text", "Label column")
                    ]
                self._summary = display("examples-summary")
                self._split = gr.Button(f"Fit on {intake.SHOTS} per class, test on the rest", visible=False)
                self._train = _table(
                    "Examples. Double-click a cell to edit it; right-click to add or delete a row.",
                    "train-table",
                )
                with gr.Accordion("Test examples (optional)", open=False):
                    self._test = _table("Test examples", "test-table")
        self.fields = [self._starter, self._train, self._test, self._columns_row, *self._columns, self._file]
        self.displays = [self._message, self._summary, self._split]

    def fill(self, visit: Visit) -> Updates:
        workspace = visit.workspace
        experiment, is_starter = workspace.experiment, workspace.journal.id is None
        return {
            self._starter: workspace.starter.id if workspace.starter and is_starter else None,
            self._train: _table_value(experiment.train, experiment.train),
            self._test: _table_value(experiment.test, experiment.test or experiment.train),
            self._columns_row: gr.update(visible=False),
        }

    def draw(self, visit: Visit, view: View) -> Updates:
        offers_split = intake.has_plenty(view.experiment)
        starter = visit.workspace.starter
        about = f"{starter.description} {starter.provenance}" if starter and not view.session_id else ""
        shown = view.experiment.run_key, about, view.problems.get("examples"), visit.messages.get("table", "")
        return {
            self._message: visit.messages.get("examples", ""),
            self._summary: Lazy(shown, lambda: _summary(view, about) + visit.messages.get("table", "")),
            self._split: Lazy(offers_split, lambda: gr.update(visible=offers_split)),
        }

    def connect(self, wiring: Wiring) -> None:
        self._wiring = wiring
        wiring.on([self._starter.input], self._open_starter, [self._starter])
        wiring.on([self._read.click], self._take_text, [self._paste, self._use], "examples", mode="once")
        wiring.on([self._file.upload], self._take_file, [self._file, self._use], "examples")
        wiring.on([box.input for box in self._columns], self._choose_columns, self._columns, "examples")
        wiring.on([self._split.click], self._hold_out, where="table", mode="once")
        for split, table in (("train", self._train), ("test", self._test)):
            others = [field for field in wiring.fields if field not in (self._train, self._test)]
            wiring.on([table.input], partial(self._edit, split), [table], "table", others)

    def _open_starter(self, visit: Visit, name: str | None) -> Updates | None:
        if name is None:
            return None
        visit.open(starters()[name])
        return self._wiring.fill(visit)

    def _take_text(self, visit: Visit, text: str, use: str) -> Updates:
        return self._take(
            visit, Upload(text or "", "Pasted examples", use, visit.workspace.experiment), Columns()
        )

    def _take_file(self, visit: Visit, path: str, use: str) -> Updates:
        upload = Upload(load_bytes(Path(path)), Path(path).name, use, visit.workspace.experiment)
        return {**self._take(visit, upload, Columns()), self._file: None}

    def _choose_columns(
        self, visit: Visit, text: str | None, text_b: str | None, label: str | None
    ) -> Updates | None:
        columns = Columns(text, "" if text_b == _NO_PAIR else text_b, label)
        return self._take(visit, visit.upload, columns) if visit.upload else None

    def _take(self, visit: Visit, upload: Upload, columns: Columns) -> Updates:
        visit.upload = upload
        try:
            reading = read_examples(upload.source, name=upload.name, columns=columns)
            experiment, warnings = intake.take_examples(upload.before, reading.examples, upload.use)
        except InputError as error:
            visit.messages["examples"] = markup.message(str(error), "error")
            return self._offer_columns(_column_names(upload), columns)
        if upload.use == "new" and not upload.is_applied:
            visit.open(Session(upload.name, experiment))
        else:
            visit.workspace.edit(lambda current: intake.with_examples_of(current, experiment))
        visit.upload = replace(upload, is_applied=True)
        notes = (markup.message(warning, "warning") for warning in (*reading.warnings, *warnings))
        visit.messages["examples"] = markup.message(reading.summary, "info") + "".join(notes)
        return {**self._wiring.fill(visit), **self._offer_columns(reading.columns, reading.chosen)}

    def _offer_columns(self, names: Sequence[str], chosen: Columns) -> Updates:
        text, text_b, label = self._columns

        def offer(choices: Sequence[str], value: str | None) -> Any:
            return gr.update(choices=list(choices), value=value if value in choices else None)

        return {
            self._columns_row: gr.update(visible=len(names) > 1),
            text: offer(names, chosen.text),
            text_b: offer([_NO_PAIR, *names], chosen.text_b or _NO_PAIR),
            label: offer(names, chosen.label),
        }

    def _hold_out(self, visit: Visit) -> Updates:
        visit.workspace.edit(intake.hold_out_the_rest)
        return self._wiring.fill(visit)

    def _edit(self, split: str, visit: Visit, table: Any) -> Updates:
        reading = from_table([str(name) for name in table.columns], table.to_numpy().tolist())
        before = visit.workspace.experiment
        examples = reading.examples + getattr(before, split)[_SHOWN_ROWS:]
        train, test = (examples, before.test) if split == "train" else (before.train, examples)
        test, warnings = align_test(train, test)
        visit.workspace.edit(lambda experiment: replace(experiment.with_examples(train), test=test))
        visit.messages["table"] = "".join(
            markup.message(w, "warning") for w in (*reading.warnings, *warnings)
        )
        visit.upload = None
        # The tables stay as typed, half-finished rows included.
        filled = self._wiring.fill(visit) if visit.workspace.experiment.classes != before.classes else {}
        kept = {field: value for field, value in filled.items() if field not in (self._train, self._test)}
        return {**kept, self._columns_row: gr.update(visible=False)}


def _table(label: str, elem_id: str) -> gr.Dataframe:
    return gr.Dataframe(
        headers=["text", "label"],
        datatype="str",
        label=label,
        interactive=True,
        wrap=True,
        buttons=["copy"],
        max_height=520,
        elem_id=elem_id,
    )


def _table_value(examples: Sequence[Example], like: Sequence[Example]) -> Any:
    names = dict.fromkeys(name for example in like[:_SHOWN_ROWS] for name, _ in example.row.fields)
    texts = ["text", *(["text_b"] if "text_b" in names else [])]
    others = [name for name in names if name not in texts]
    rows = [
        [*(e.row.get(name) or "" for name in texts), e.label, *(e.row.get(name) or "" for name in others)]
        for e in examples[:_SHOWN_ROWS]
    ]
    headers = [*texts, "label", *others]
    widths = [f"{76 // len(texts)}%"] * len(texts) + ["24%"] * (1 + len(others))
    return gr.update(value={"headers": headers, "data": rows or [[""] * len(headers)]}, column_widths=widths)


def _column_names(upload: Upload) -> list[str]:
    """So that a file whose columns could not be guessed can still be read."""
    try:
        table = read_table(upload.source, upload.name)
    except InputError:
        return []
    return [table.name(index) for index in available(table)] if table.has_columns else []


def _summary(view: View, about: str) -> str:
    experiment = view.experiment
    colours, counts = markup.class_colours(experiment.classes), count_labels(experiment.train)
    tags = "".join(markup.label_tag(label, colours, f"{count:,}") for label, count in counts.items())
    facts = [
        about,
        f"There are {markup.count(len(experiment.test), 'test example')}." if experiment.test else "",
    ]
    if max(len(experiment.train), len(experiment.test)) > _SHOWN_ROWS:
        facts.append(f"A table shows its first {_SHOWN_ROWS:,} rows; all are kept.")
    problem = markup.message(view.problems.get("examples"), "error")
    return f'<div class="counts">{tags}</div>{markup.hint(" ".join(facts).strip())}{problem}'
