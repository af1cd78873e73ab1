"""A session's rows as an editable table, a page at a time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fewshot_core.app.session.view import View
from fewshot_core.core.rows import Example, Origin, column_of
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import adding, corrections, row_table, sources
from fewshot_core.store.archive import pack_examples

from ...framework import html
from ...framework.downloads import give
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Panel, Updates, Wiring, display

ROWS_PER_PAGE = 15
_USES = {
    "example": "Examples",
    "test": "Tests",
    "to label": "To label",
    "skipped": "Skipped",
    "unused": "Unused",
}


@dataclass
class _Filters:
    """Which rows a visit is listing, and the questions that its edits have raised."""

    use: str = ""  # one of `_USES`, or "" for all
    search: str = ""
    near_misses: dict[str, str] = field(default_factory=dict)  # new classes, and the known ones they are like


class _ListedRow(NamedTuple):
    number: int  # in the whole table, from 1
    example: Example
    use: str


class TablePanel(Panel):
    def __init__(self) -> None:
        self._message = display("table-message")
        self._table = display("rows")

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "texts":
            return {}
        experiment = view.experiment
        filters = visit.kept(_Filters)
        shown = filters.use, filters.search, visit.pages.get("rows", 0)
        return {
            self._message: visit.messages.get("table", "") + _questions(filters.near_misses, experiment),
            self._table: Lazy((experiment, shown), lambda: _draw(experiment, *shown)),
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.command("cell", _set_cell, "table")
        wiring.command("add row", _add_row, "table")
        wiring.edit("delete", lambda e, id: row_table.delete_rows(e, [id]), ["id"], "deleting a row", "table")
        wiring.edit("hold out", adding.hold_out_the_rest, [], "holding out the rest", "table")
        wiring.on("look", _look)
        wiring.on("manage", _download)


def note_near_misses(visit: Visit, before: Experiment) -> None:
    """Have the page ask about each class that is new since `before` and looks like a misspelt old one."""
    found = corrections.near_misses(visit.workspace.experiment.classes, before.classes)
    visit.kept(_Filters).near_misses |= found


def _look(visit: Visit, payload: dict[str, Any]) -> None:
    filters = visit.kept(_Filters)
    match payload:
        case {"rows": str(use)}:
            filters.use = use
            visit.pages["rows"] = 0
        case {"searching": "rows", "value": str(typed)}:
            filters.search = typed
            visit.pages["rows"] = 0
        case {"keep": str(label)}:
            filters.near_misses.pop(label, None)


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
    filters = visit.kept(_Filters)
    filters.use = filters.search = ""
    visit.pages["rows"] = -1


def _questions(near_misses: Mapping[str, str], experiment: Experiment) -> html.Markup:
    """Ask, of each new class that looks like a known one, whether it is a misspelling."""
    parts = []
    for typed, known in near_misses.items():
        if {typed, known} <= set(experiment.classes):
            class_id = experiment.class_named(typed).id
            yes = html.button(
                f"Yes, use {known}", "edit", "primary", op="rename", class_id=class_id, value=known
            )
            parts.append(html.message(f'"{typed}" is a new class. Did you mean "{known}"?', "warning"))
            parts.append(html.actions(yes, html.button(f"No, keep {typed}", "look", keep=typed)))
    return html.join(parts)


def _draw(experiment: Experiment, use: str, search: str, page: int) -> html.Markup:
    """Draw one page of the rows that have this `use` and match `search`, with the controls."""
    if not experiment.table:
        return html.actions(html.button("Add a row", "edit", op="add row"))
    rows = _listed_rows(experiment)
    counts = Counter(row.use for row in rows)
    use = use if use in counts else ""
    wanted = search.strip().casefold()
    found = [row for row in rows if use in ("", row.use) and (not wanted or wanted in _searched(row.example))]
    shown, pager = html.paged(found, page, "rows", ROWS_PER_PAGE)

    names = row_table.field_names(experiment)
    texts = [name for name in names if name in row_table.ROLES]
    columns = [*texts, "label", *names[len(texts) :]]
    table = html.table(
        ["Row", *_column_titles(experiment, columns)],
        (_cells(row, columns, texts) for row in shown),
        "sheet stacks",
        ids=[row.example.id for row in shown],
    )
    notes = [] if found else ["No row matches."]
    if experiment.is_multi_label:
        notes.append('Put ";" between labels. "none of these" says that no label applies.')
    if "unused" in counts:
        notes.append("Unused rows are kept. They lack a text or a label, are non-answers, or have no class.")
    return html.fill(
        '{filters}{table}<div class="actions foot">{buttons}{pager}</div>{notes}',
        filters=html.actions(*_filters(counts, use), html.search("Search", search, searching="rows")),
        table=table,
        buttons=html.join(_buttons(experiment, use)),
        pager=pager,
        notes=html.hint(" ".join(notes)),
    )


def _listed_rows(experiment: Experiment) -> list[_ListedRow]:
    parts = {
        "example": experiment.train,
        "test": experiment.all_tests,
        "to label": experiment.waiting,
        "skipped": experiment.skipped,
    }
    uses = {example.id: use for use, examples in parts.items() for example in examples}
    return [
        _ListedRow(number, line.example, uses.get(line.example.id, "unused"))
        for number, line in enumerate(experiment.table, 1)
    ]


def _column_titles(experiment: Experiment, columns: Sequence[str]) -> list[str]:
    """Name each column as the session's files do, where they all agree."""
    chosen = [sources.chosen_columns(experiment, source.id) for source in experiment.sources]
    titles = []
    for name in columns:
        in_files = {each[name] for each in chosen if name in each}
        titles.append(in_files.pop() if len(in_files) == 1 else column_of(name))
    return titles


def _buttons(experiment: Experiment, use: str) -> list[html.Markup]:
    buttons = [
        html.button("Add a row", "edit", op="add row", split=use),
        html.button("Download the examples", "manage", rows="download"),
    ]
    if adding.has_plenty(experiment):
        buttons.append(
            html.button(f"Fit on {adding.SHOTS} per class, test on the rest", "edit", op="hold out")
        )
    return buttons


def _filters(counts: Mapping[str, int], chosen: str) -> list[html.Markup]:
    titles = {use: f"{title} {counts[use]:,}" for use, title in _USES.items() if use in counts}
    if len(titles) > 1:
        titles = {"": "All", **titles}
    return [
        html.button(title, "look", "small chosen" if use == chosen else "small", rows=use)
        for use, title in titles.items()
    ]


def _searched(example: Example) -> str:
    """Return all of a row's text that a search looks in."""
    return "\n".join([example.label, *(value for _, value in example.row.fields)]).casefold()


def _cells(row: _ListedRow, columns: Sequence[str], texts: Sequence[str]) -> list[html.Markup]:
    number, example, use = row
    delete = html.button("✕", "edit", "quiet", title=f"Delete row {number}", op="delete", id=example.id)
    note = "random test" if use == "test" and example.origin is Origin.RANDOM else use.removeprefix("example")
    cells = [html.fill('<span class="place">{}<small>{:,} {}</small></span>', delete, number, note)]
    for name in columns:
        value = row_table.label_cell(example) if name == "label" else example.row.get(name) or ""
        is_long = name in texts or "\n" in value or (name == "label" and "; " in value)
        cells.append(
            html.cell(value, f"{name} of row {number}", is_long, op="cell", id=example.id, name=name)
        )
    return cells
