"""A session's pool: its training rows with a text and no label, which are saved and exported with it."""

from collections.abc import Sequence
from dataclasses import replace

from ..core.errors import InputError
from ..core.rows import Example, Line, Row, Split
from ..evaluation.experiment import Experiment
from . import row_table

# A column that marks the texts which belong to no class.
_MARK = ("none of these", "yes")


def waiting(experiment: Experiment) -> list[Example]:
    def is_waiting(example: Example) -> bool:
        fields = dict(example.row.fields)
        is_whole = bool(fields.get("text")) and fields.get("text_b") != ""
        return is_whole and not example.label and _MARK not in example.row.fields

    return [x.example for x in experiment.unfinished if x.split == "train" and is_waiting(x.example)]


def off_topic(experiment: Experiment) -> list[Row]:
    examples = (line.example for line in experiment.unfinished)
    return [example.row for example in examples if _MARK in example.row.fields and not example.label]


def with_texts(experiment: Experiment, rows: Sequence[Row]) -> Experiment:
    if experiment.train and (rows[0].text_b is not None) != experiment.is_pair:
        raise InputError("Pairs and single texts cannot share a session. Start a new one with this file.")
    return row_table.add_rows(experiment, "train", [Example(row, "") for row in rows if row.text])


def with_answer(experiment: Experiment, row_id: int, label: str | None, split: Split) -> Experiment:
    """A `label` of None is "none of these". A row that has left the pool meanwhile is left as it is."""
    place = next((i for i, line in enumerate(experiment.unfinished) if line.example.id == row_id), None)
    if place is None:
        return experiment
    example, others = experiment.unfinished[place].example, list(experiment.unfinished)
    if label is None:
        marked = Row.of(dict((*example.row.fields, _MARK)))
        others[place] = Line("train", replace(example, row=marked))
        return replace(experiment, unfinished=tuple(others))
    del others[place]
    # The pool stays out of the table's checks, which take a while over 50,000 rows.
    labelled = row_table.lines(replace(experiment, unfinished=(Line(split, example.labelled(label)),)))
    return replace(row_table.with_lines(experiment, labelled), unfinished=tuple(others))


def with_group(experiment: Experiment, ids: Sequence[int], typed: str) -> Experiment:
    if label := row_table.class_named(typed, experiment.classes):
        for row_id in ids:
            experiment = with_answer(experiment, row_id, label, "train")
    return experiment


def put_back(experiment: Experiment, example: Example) -> Experiment:
    """`example` as it was in the pool, in place of what has become of it."""
    return row_table.with_lines(
        experiment,
        [Line("train", example) if x.example.id == example.id else x for x in row_table.lines(experiment)],
    )
