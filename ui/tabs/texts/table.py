"""A session's rows as an editable table, a page at a time."""

from collections.abc import Sequence
from typing import Any

from fewshot_core.core.rows import Line, Split, column_of, count_labels
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import row_table

from ...framework import markup
from ...framework.markup import escape

ROWS_PER_PAGE = 25
_ROLE_TITLES = {"text": "Text column", "text_b": "Second text", "label": "Label column"}


def draw_table(experiment: Experiment, split: Split, search: str, page: int) -> str:
    lines = [line for line in row_table.lines(experiment) if line.split == split]
    wanted, names = search.strip().casefold(), row_table.field_names(experiment)
    found = [(number, line) for number, line in enumerate(lines, 1) if wanted in _searched(line)]
    shown, pager = markup.paged(found, page, split, ROWS_PER_PAGE)
    texts = [name for name in names if name in row_table.ROLES]
    columns, chosen = [*texts, "label", *names[len(texts) :]], row_table.chosen_columns(experiment)
    header = ["Row", *(chosen.get(name) or column_of(name) for name in columns), "Delete"]
    add = markup.button("Add a row", "edit", op="add", split=split)
    unfinished = sum(not line.is_finished for line in lines)
    facts = [
        f"{len(found):,} of {markup.count(len(lines), 'row')} match." if wanted else "",
        f"Kept but not used, for lack of a text or a label: {markup.count(unfinished, 'row')}."
        if unfinished
        else "",
    ]
    rows = [_row(number, line, columns, texts) for number, line in shown]
    return f'<div class="actions">{add}{pager}{markup.hint(" ".join(facts).strip())}</div>' + markup.table(
        header, rows, "sheet"
    )


def draw_classes(experiment: Experiment) -> str:
    colours = markup.class_colours(experiment.classes)
    rows = [
        [
            markup.label_tag(label, colours, f"{count:,}"),
            markup.cell(label, f"New name of {label}", op="rename", label=label),
        ]
        for label, count in count_labels(experiment.train).items()
    ]
    about = "Type a new name. The label words follow it. Under another class's name, the two are merged."
    return markup.hint(about) + markup.table(["Class", "Name"], rows, "sheet")


def draw_columns(choices: Sequence[str], chosen: dict[str, str], event: markup.Event, **payload: Any) -> str:
    pickers = (
        markup.choice(
            title,
            {"": "(none)"} | {name: name for name in choices}
            if role == "text_b" or not chosen.get(role)
            else {name: name for name in choices},
            chosen.get(role, ""),
            event,
            role=role,
            **payload,
        )
        for role, title in _ROLE_TITLES.items()
    )
    return f'<div class="actions">{"".join(pickers)}</div>'


def _searched(line: Line) -> str:
    return "\n".join([line.example.label, *(value for _, value in line.example.row.fields)]).casefold()


def _row(number: int, line: Line, columns: Sequence[str], texts: Sequence[str]) -> list[str]:
    example = line.example
    cells = []
    for name in columns:
        value = example.label if name == "label" else example.row.get(name) or ""
        is_long = name in texts or "\n" in value
        cells.append(
            markup.cell(value, f"{name} of row {number}", is_long, op="cell", id=example.id, name=name)
        )
    place = f"<small>{escape(f'{number:,}')}{'' if line.is_finished else ' unused'}</small>"
    return [
        place,
        *cells,
        markup.button("✕", "edit", "quiet", title=f"Delete row {number}", op="delete", id=example.id),
    ]
