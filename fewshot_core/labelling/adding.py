"""How newly read examples enter an experiment."""

from contextlib import suppress
from dataclasses import replace

from ..core.errors import InputError
from ..core.rows import Example, Line, Row, Split
from ..core.splits import draw_shots
from ..evaluation.experiment import Experiment
from ..readers import Columns, Reading, align_test, read_examples
from ..readers.columns import available
from ..readers.formats.dispatch import read_table
from . import row_table
from .corrections import with_corrections

SHOTS = 16
# The page scores a sample of a large test set, until told otherwise.
PAGE_TEST_ROWS = 200


def read_like(experiment: Experiment, source: str | bytes, name: str) -> Reading:
    """With the columns that the session has chosen, where the source has them too."""
    (text, text_b, label), has = (
        experiment.columns,
        {column.casefold() for column in column_names(source, name)},
    )
    if {text.casefold(), label.casefold()} <= has:
        with suppress(InputError):
            columns = Columns(text, text_b if experiment.is_pair else "", label)
            return read_examples(source, name=name, columns=columns)
    return read_examples(source, name=name)


def column_names(source: str | bytes, name: str) -> list[str]:
    """Even of a file whose columns cannot be guessed."""
    try:
        table = read_table(source, name)
    except InputError:
        return []
    return [table.name(index) for index in available(table)] if table.has_columns else []


def anew(experiment: Experiment, reading: Reading) -> Experiment:
    """`reading` in place of all the rows. The prompt stays if the task is the same."""
    chosen = reading.chosen
    columns = (chosen.text or "text", chosen.text_b or "text_b", chosen.label or "label")
    emptied = replace(experiment, train=(), test=(), unfinished=(), offshoots={}, limit=PAGE_TEST_ROWS)
    fresh = row_table.add_rows(replace(emptied, columns=columns, namespace=""), "train", reading.rows)
    same = replace(fresh, templates=experiment.templates, label_words=experiment.label_words)
    is_same_task = (fresh.classes, fresh.is_pair) == (experiment.classes, experiment.is_pair)
    return same if is_same_task and not same.problems else fresh.with_default_prompt()


def with_more(experiment: Experiment, reading: Reading, split: Split) -> Experiment:
    """Training rows are added, or relabel the text that is there. Test rows take the place of theirs."""
    is_pair = reading.examples[0].row.text_b is not None
    if experiment.train and is_pair != experiment.is_pair:
        kinds = ("pairs", "single texts") if is_pair else ("single texts", "pairs")
        raise InputError(
            "These are {}, but the examples are {}. Choose other columns, or start a new session.".format(
                *kinds
            )
        )
    if split == "test":
        experiment = row_table.with_lines(
            experiment, [line for line in row_table.lines(experiment) if line.split != split]
        )
    rows = align_test(experiment.train, reading.rows)[0]
    if split == "train":
        shared = [name for name in row_table.field_names(experiment) if rows[0].row.get(name) is not None]
        present = {
            row_table.text_key(x.example.row, shared) for x in row_table.lines(experiment) if x.split == split
        }
        again = [row for row in rows if row.label and row_table.text_key(row.row, shared) in present]
        experiment = with_corrections(experiment, again, fields=shared)
        rows = tuple(row for row in rows if row_table.text_key(row.row, shared) not in present)
    grown = row_table.add_rows(experiment, split, rows)
    return replace(grown, limit=grown.limit or PAGE_TEST_ROWS) if split == "test" else grown


def has_plenty(experiment: Experiment) -> bool:
    """Whether there are far more examples than few-shot methods need."""
    return len(experiment.train) >= 2 * SHOTS * max(2, len(experiment.classes))


def hold_out_the_rest(experiment: Experiment) -> Experiment:
    """Keep 16 examples per class, and add the rest to the test examples."""
    rest = {example.id for example in draw_shots(experiment.train, SHOTS, experiment.seed)[1]}
    moved = [
        Line("test", line.example) if line.example.id in rest else line
        for line in row_table.lines(experiment)
    ]
    return replace(row_table.with_lines(experiment, moved), limit=experiment.limit or PAGE_TEST_ROWS)


def with_label(experiment: Experiment, row: Row, label: str) -> Experiment:
    """`row` as a training example of `label`: relabelled if it is one already, and else added.

    It leaves the test examples, since it would no longer be held out.
    """
    lines = row_table.lines(experiment)
    same = {line.example.id for line in lines if line.example.row.display == row.display}
    kept = [
        Line("train", line.example.labelled(label)) if line.example.id in same else line for line in lines
    ]
    if same:
        return row_table.with_lines(experiment, kept)
    blank = {name: "" for example in experiment.train[:1] for name, _ in example.row.fields}
    return row_table.add_rows(experiment, "train", [Example(Row.of(blank | row.as_dict()), label)])
