"""A session's rows as an editable table, a page at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fewshot_core.app.session.view import View
from fewshot_core.core.rows import Line, Origin, column_of
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import adding, corrections, row_table
from fewshot_core.store.archive import pack_examples

from ...framework import markup
from ...framework.downloads import give
from ...framework.markup import escape
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Updates, Wiring, display

ROWS_PER_PAGE = 15
_ROLE_TITLES = {"text": "Text column", "text_b": "Second text", "label": "Label column"}
_USES = {"example": "Examples", "test": "Tests", "to label": "To label", "unused": "Unused"}


@dataclass
class Looking:
    use: str = ""  # of the rows that are listed; "" is all
    search: str = ""
    near_misses: dict[str, str] = field(default_factory=dict)  # new classes, and the known ones they are like


class TablePanel:
    def __init__(self) -> None:
        self._message, self._table = display("table-message"), display("rows")
        self.fields, self.displays = list[Any](), list[Any]()

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "texts":
            return {}
        experiment, looking = view.experiment, visit.kept(Looking)
        looks = looking.use, looking.search, visit.pages.get("rows", 0)
        return {
            self._message: visit.messages.get("table", "") + _questions(looking.near_misses, experiment),
            self._table: Lazy((experiment, experiment.last_id, looks), lambda: _draw(experiment, *looks)),
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.command("cell", _set_cell, "table")
        wiring.command("add row", _add_row, "table")
        wiring.edit("delete", lambda e, id: row_table.delete_rows(e, [id]), ["id"], "deleting a row", "table")
        wiring.edit("column", row_table.choose_column, ["role", "value"], "choosing a column", "table")
        wiring.edit("hold out", adding.hold_out_the_rest, [], "holding out the rest", "table")
        wiring.on("look", _look)
        wiring.on("manage", _download)


def note_near_misses(visit: Visit, before: Experiment) -> None:
    found = corrections.near_misses(visit.workspace.experiment.classes, before.classes)
    visit.kept(Looking).near_misses |= found


def draw_columns(choices: Sequence[str], chosen: Mapping[str, str], op: str, more: str = "") -> str:
    """`more` is HTML already."""
    named = {name: name for name in choices}
    pickers = (
        markup.choice(
            title,
            {"": "(none)"} | named if role == "text_b" or not chosen.get(role) else named,
            chosen.get(role, ""),
            "edit",
            op=op,
            role=role,
        )
        for role, title in _ROLE_TITLES.items()
    )
    return f'<p class="actions">{"".join(pickers)}{more}</p>'


def _look(visit: Visit, payload: dict[str, Any]) -> None:
    looking = visit.kept(Looking)
    match payload:
        case {"rows": str(use)}:
            looking.use = use
            visit.pages["rows"] = 0
        case {"searching": "rows", "value": str(typed)}:
            looking.search = typed
            visit.pages["rows"] = 0
        case {"keep": str(label)}:
            looking.near_misses.pop(label, None)


def _download(visit: Visit, payload: dict[str, Any]) -> None:
    if payload.get("rows") == "download":
        workspace = visit.workspace
        give(visit, f"{workspace.autosave.wanted.name} texts", ".zip", pack_examples(workspace.experiment))


def _set_cell(visit: Visit, edit: dict[str, Any]) -> None:
    before = visit.workspace.experiment
    visit.workspace.edit(
        lambda e: row_table.set_cell(e, edit["id"], edit["name"], edit["value"]), "editing a cell"
    )
    note_near_misses(visit, before)


def _add_row(visit: Visit, edit: dict[str, Any]) -> None:
    is_test = edit.get("split") == "test"
    visit.workspace.edit(lambda e: row_table.add_blank_row(e, "test" if is_test else "train"), "adding a row")
    looking = visit.kept(Looking)
    looking.use = looking.search = ""
    visit.pages["rows"] = -1


def _questions(near_misses: Mapping[str, str], experiment: Experiment) -> str:
    return "".join(
        markup.message(f'"{typed}" is a new class. Did you mean "{known}"?', "warning")
        + '<p class="actions">'
        + markup.button(f"Yes, use {known}", "edit", "primary", op="rename", label=typed, value=known)
        + markup.button(f"No, keep {typed}", "look", keep=typed)
        + "</p>"
        for typed, known in near_misses.items()
        if {typed, known} <= set(experiment.classes)
    )


def _draw(experiment: Experiment, use: str, search: str, page: int) -> str:
    lines = row_table.lines(experiment)
    if not lines:
        return f'<p class="actions">{markup.button("Add a row", "edit", op="add row")}</p>'
    uses = _uses(experiment)
    listed = [uses.get(line.example.id, "unused") for line in lines]
    use, wanted = use if use in listed else "", search.strip().casefold()
    found = [
        (number, line, own)
        for number, (line, own) in enumerate(zip(lines, listed, strict=True), 1)
        if use in ("", own) and (not wanted or wanted in _searched(line))
    ]
    shown, pager = markup.paged(found, page, "rows", ROWS_PER_PAGE)
    names, chosen = row_table.field_names(experiment), row_table.chosen_columns(experiment)
    texts = [name for name in names if name in row_table.ROLES]
    columns = [*texts, "label", *names[len(texts) :]]
    header = ["Row", *(chosen.get(name) or column_of(name) for name in columns)]
    table = markup.table(header, (_row(*each, columns, texts) for each in shown), "sheet stacks")

    actions = markup.button("Add a row", "edit", op="add row", split=use)
    actions += markup.button("Download the examples", "manage", rows="download")
    if adding.has_plenty(experiment):
        actions += markup.button(f"Fit on {adding.SHOTS} per class, test on the rest", "edit", op="hold out")
    notes = [] if found else ["No row matches."]
    if experiment.is_multi_label:
        notes.append('Put ";" between labels. "none of these" says that no label applies.')
    if "unused" in listed:
        notes.append("Unused rows are kept. They lack a text or a label, or belong to no class.")
    finder = markup.search("Search", search, searching="rows")
    choices = row_table.column_choices(experiment)
    chooser = markup.fold("Which column is which", draw_columns(choices, chosen, "column"))
    return (
        f'<div class="actions">{_filters(listed, use)}{finder}</div>'
        f'{table}<div class="actions foot">{actions}{pager}</div><div>{markup.hint(" ".join(notes))}</div>'
        + (chooser if len(choices) > 2 or experiment.columns != Experiment.columns else "")
    )


def _uses(experiment: Experiment) -> dict[int, str]:
    tests = (*experiment.test, *experiment.off_topic_tests)
    parts = {"example": experiment.train, "test": tests, "to label": experiment.waiting}
    return {example.id: use for use, examples in parts.items() for example in examples}


def _filters(listed: Sequence[str], chosen: str) -> str:
    titles = {use: f"{title} {listed.count(use):,}" for use, title in _USES.items() if use in listed}
    if len(titles) > 1:
        titles = {"": "All", **titles}
    return "".join(
        markup.button(title, "look", "small chosen" if use == chosen else "small", rows=use)
        for use, title in titles.items()
    )


def _searched(line: Line) -> str:
    return "\n".join([line.example.label, *(value for _, value in line.example.row.fields)]).casefold()


def _row(number: int, line: Line, use: str, columns: Sequence[str], texts: Sequence[str]) -> list[str]:
    example = line.example
    delete = markup.button("✕", "edit", "quiet", title=f"Delete row {number}", op="delete", id=example.id)
    note = "" if use == "example" else "random test" if example.origin is Origin.RANDOM else use
    cells = [f'<span class="place">{delete}<small>{number:,} {escape(note)}</small></span>']
    for name in columns:
        value = row_table.label_cell(example) if name == "label" else example.row.get(name) or ""
        is_long = name in texts or "\n" in value or (name == "label" and "; " in value)
        cells.append(
            markup.cell(value, f"{name} of row {number}", is_long, op="cell", id=example.id, name=name)
        )
    return cells
