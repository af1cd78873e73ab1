"""Changes how one source is read: which columns hold its texts and labels, or any other of its choices."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..core.errors import InputError
from ..core.rows import Example, Line, Origin, Row, Split, column_of, count_labels, field_of
from ..evaluation.experiment import Experiment, Source
from ..readers import Columns, Reading, from_table, read_examples
from ..readers.unlabelled import Texts, read_texts
from . import adding, classes, row_table
from .class_names import respelled
from .row_table import ROLES

_AS_READ = (Origin.EXAMPLE, Origin.TEST)  # the origins of rows whose labels came with a file

ByPosition = dict[tuple[str, int], Example]


def source_ids(experiment: Experiment) -> list[int]:
    """Return the ids of the sources whose columns can be chosen. Rows that came from none have the id 0."""
    has_loose_rows = any(not line.source for line in experiment.table)
    return [*([0] if has_loose_rows else []), *(source.id for source in experiment.sources)]


def chosen_columns(experiment: Experiment, source_id: int) -> dict[str, str]:
    """Return a source's columns by role. Single texts have no "text_b", and unlabelled ones no "label"."""
    if not source_id:
        return {role: role for role in ROLES if role != "text_b" or experiment.is_pair}
    source = experiment.source_with_id(source_id)
    chosen = {
        "text": source.columns.text or "text",
        "text_b": source.columns.text_b or ("text_b" if experiment.is_pair else ""),
        "label": source.columns.label or ("" if source.kind == "pile" else "label"),
    }
    return {role: column for role, column in chosen.items() if column}


def column_choices(experiment: Experiment, source_id: int) -> list[str]:
    """Return the names of all of a source's columns, with the chosen ones first."""
    rows = (line.example.row for line in experiment.table if line.source == source_id)
    fields = sorted({name for row in rows for name, _ in row.fields}.difference(ROLES))
    in_file = experiment.source_with_id(source_id).column_names if source_id else ()
    chosen = chosen_columns(experiment, source_id).values()
    return list(dict.fromkeys([*chosen, *in_file, *map(column_of, fields)]))


def choose_column(experiment: Experiment, source_id: int, role: str, column: str) -> Experiment:
    """Give a role to another column of one source. Cells that the user has edited move with their column.

    A column that had another role changes places. "" ends a pair, or says that there are no labels yet.
    Texts are pairs in all sources or in none, so beginning or ending a pair reaches the others too.
    """
    if role not in ROLES or column not in ("", *column_choices(experiment, source_id)):
        raise InputError("That file has no such column. Choose another.")
    edited = _with_column(experiment, source_id, role, column)
    if role == "text_b" and bool(column) != experiment.is_pair:
        for other in source_ids(experiment):
            if other != source_id:
                edited = _with_column(edited, other, role, column)
    return edited


def with_columns_of(experiment: Experiment, earlier: Source) -> Experiment:
    """Give a source the text and label columns that it had `earlier`."""
    then = chosen_columns(experiment.with_source(earlier), earlier.id)
    for role in ROLES:
        experiment = _with_column(experiment, earlier.id, role, then.get(role, ""))
    return experiment


def reread(experiment: Experiment, source_id: int, columns: Columns) -> Experiment:
    """Read a source again with other choices, such as another sheet. What the user did to its rows stays."""
    source = experiment.source_with_id(source_id)
    if not source.content:
        raise InputError(f'Only the rows of "{source.name}" were kept, so add the file again to reread it.')
    earlier = {line.position: line.example for line in adding.lines_from(source, _read(experiment, source))}
    kind = "examples" if source.kind == "pile" and columns.label else source.kind
    read = _read(experiment, replace(source, kind=kind, columns=columns))
    source = replace(source, kind=kind, columns=read.chosen, column_names=read.columns)
    fresh = adding.lines_from(source, read)
    unmoved = {x.position for x in fresh if x.position in earlier and _same_text(x, earlier[x.position])}

    shared = _shared_rows(experiment, source_id, earlier)
    deleted = unmoved - experiment.lines_of(source_id).keys() - shared.keys()
    kept = []
    for line in _without_labels_from(shared.values(), experiment):
        if line.source != source_id:
            kept.append(line)
        elif not _is_as_read(line.example, earlier.get(line.position)):
            # A row with the user's work keeps its position only if the same text still stands there.
            kept.append(line if line.position in unmoved else Line(line.split, line.example))
    taken = deleted | {line.position for line in kept if line.source == source_id}

    edited = row_table.with_lines(experiment, kept)
    if isinstance(read, Reading) and read.is_multi_label:
        edited = edited.with_setup(is_multi_label=True)
    elif columns.multi_label is False:
        edited = classes.with_several_labels(edited, False)
    edited = adding.with_lines_of(edited, [line for line in fresh if line.position not in taken])
    return _settling_text_columns(_dropping_unused_classes(edited, experiment), source).with_source(source)


def _read(experiment: Experiment, source: Source) -> Reading | Texts:
    if source.kind == "pile":
        return read_texts(source.content, source.columns, experiment.classes, name=source.name)
    known = experiment.class_names
    return read_examples(source.content, name=source.name, columns=source.columns, classes=known)


def _same_text(line: Line, example: Example) -> bool:
    return line.example.row.key == example.row.key


def _shared_rows(experiment: Experiment, source_id: int, read: ByPosition) -> ByPosition:
    """Return those of a source's rows, as `read`, that were not added because the session had them."""
    own = experiment.lines_of(source_id)
    elsewhere = {line.example.row.key for line in experiment.table if line.source != source_id}
    return {at: example for at, example in read.items() if at not in own and example.row.key in elsewhere}


def _without_labels_from(shared: Iterable[Example], experiment: Experiment) -> list[Line]:
    """Return the table without the labels that these rows gave to the texts of an unlabelled source."""
    given = {(example.row.key, example.label.casefold()) for example in shared if example.labels is not None}
    unlabelled = {source.id for source in experiment.sources if source.kind == "pile"}

    def was_given(line: Line) -> bool:
        example = line.example
        is_from_a_file = example.labels is not None and example.origin in _AS_READ
        return (
            is_from_a_file
            and line.source in unlabelled
            and (example.row.key, example.label.casefold()) in given
        )

    return [
        line.holding(line.example.labelled(None, Origin.EXAMPLE), "train") if was_given(line) else line
        for line in experiment.table
    ]


def _with_shared_rows_reread(edited: Experiment, before: Experiment, source: Source) -> Experiment:
    """Bring in anew the rows that a source shares with others, since no line of its own holds their cells."""
    earlier = before.source_with_id(source.id)
    read = {line.position: line.example for line in adding.lines_from(earlier, _read(before, earlier))}
    if not (shared := _shared_rows(before, source.id, read)):
        return edited
    fresh = [line for line in adding.lines_from(source, _read(before, source)) if line.position in shared]
    bare = row_table.with_lines(edited, _without_labels_from(shared.values(), edited))
    return adding.with_lines_of(bare, fresh)


def _is_as_read(example: Example, read: Example | None) -> bool:
    if read is None or example.origin not in _AS_READ:
        return False
    return example.row == read.row and example.label.casefold() == read.label.casefold()


def _with_column(experiment: Experiment, source_id: int, role: str, column: str) -> Experiment:
    before = chosen_columns(experiment, source_id)
    after = {other: before.get(role, "") if held == column else held for other, held in before.items()}
    after = {each: held for each, held in {**after, role: column}.items() if held}
    if after == before:
        return experiment
    if "text" not in after:
        raise InputError("The text needs a column of its own. Choose another.")
    if "label" not in after and _source_of(experiment, source_id).kind == "test":
        raise InputError("Tests need a column of labels. Choose another.")

    own = [line for line in experiment.table if line.source == source_id]
    source = _with_roles(_source_of(experiment, source_id), after)
    moved = _moved(own, before, after, experiment)
    edited = row_table.with_changed(experiment, (replace(line, source=source.id) for line in moved))
    # While a pair begins or ends, the sources differ in kind, and no row can be added.
    if source.content and len(own) < len(experiment.table) and ("text_b" in before) == ("text_b" in after):
        edited = _with_shared_rows_reread(edited, experiment, source)
    edited = _dropping_unused_classes(edited, experiment).with_source(source)
    return edited if role == "label" else _settling_text_columns(edited, source)


def _source_of(experiment: Experiment, source_id: int) -> Source:
    """Return the source with that id, or for rows that came from no file a new one to hold the choice."""
    if source_id:
        return experiment.source_with_id(source_id)
    return Source(experiment.last_ids.source + 1, "Your rows", "examples", Columns())


def _with_roles(source: Source, roles: dict[str, str]) -> Source:
    columns = replace(
        source.columns, text=roles["text"], text_b=roles.get("text_b", ""), label=roles.get("label")
    )
    if "label" not in roles:
        return replace(source, kind="pile", columns=columns)
    return replace(source, kind="examples" if source.kind == "pile" else source.kind, columns=columns)


def _moved(
    lines: Sequence[Line], before: dict[str, str], after: dict[str, str], experiment: Experiment
) -> list[Line]:
    """Rebuild each row from its cells by column name, under the new roles."""
    changes_labels = after.get("label") != before.get("label")
    rows = []
    for line in lines:
        cells = {before.get(name) or column_of(name): value for name, value in line.example.row.fields}
        if "label" in before:
            cells[before["label"]] = row_table.label_cell(line.example)
        rows.append(cells)
    typed = [cells.pop(after["label"], "") if "label" in after else "" for cells in rows]
    labels = _labels_in(typed, experiment) if changes_labels else [line.example.labels for line in lines]

    moved = []
    for line, cells, own in zip(lines, rows, labels, strict=True):
        texts = {role: cells.pop(column, "") for role, column in after.items() if role != "label"}
        row = Row.of({field_of(name): value for name, value in cells.items()} | texts)
        # A label given in the session has no column to move to if the file had none for labels.
        has_no_column = "label" not in before and line.example.labels is not None
        if changes_labels and not has_no_column:
            split: Split = line.split if "label" in after else "train"
            origin = line.example.origin if "label" in after else Origin.EXAMPLE
            moved.append(line.holding(replace(line.example.labelled(own, origin), row=row), split))
        else:
            moved.append(line.holding(replace(line.example, row=row)))
    return moved


def _labels_in(cells: Sequence[str], experiment: Experiment) -> list[tuple[str, ...] | None]:
    """Read a column of labels as the reader would, refusals included."""
    if not any(cells):
        return [None] * len(cells)
    numbered = [[str(place), cell] for place, cell in enumerate(cells)]
    reading = from_table(["text", "label"], numbered, experiment.is_multi_label)
    return [example.labels for example in respelled(reading.rows, experiment.class_names)]


def _dropping_unused_classes(edited: Experiment, before: Experiment) -> Experiment:
    """Remove the classes that went with the labels of a source, and keep their label words for later."""
    used_before, used_now = (count_labels(line.example for line in each.table) for each in (before, edited))
    gone = [name for name in used_before if name not in used_now and name not in edited.descriptions]
    words = {name: edited.label_words[name] for name in gone if name in edited.label_words}
    return classes.without_classes(edited, gone).with_label_words(words)


def _settling_text_columns(experiment: Experiment, source: Source) -> Experiment:
    return experiment.with_setup(text_columns=(source.columns.text or "text", source.columns.text_b or None))
