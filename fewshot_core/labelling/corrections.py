"""The second week: a labelled file comes back with a column of corrections."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from ..core.errors import InputError
from ..core.rows import Example, Line, Row
from ..evaluation.experiment import Experiment
from ..prompts.label_words import name_some
from ..readers import Columns
from ..readers.columns import choose_columns
from ..readers.formats.dispatch import read_table
from ..readers.labelled import field_columns
from ..readers.labels import label_key, merge_spellings
from . import row_table

_CORRECTION = re.compile(r"(correct(ions?|ed)?|fix(ed)?)([\W_]*(label|class))?", re.IGNORECASE)
_ANSWER = re.compile(r"(prediction|confidence|off_topic|handed_over)(_\d+)?", re.IGNORECASE)
_AGREEING = ("ok", "okay", "correct", "right", "yes", "true", "✓", "✔")
_DISAGREEING = ("wrong", "incorrect", "no", "false", "x", "?")
_CLOSE = 0.8


@dataclass(frozen=True)
class Corrections:
    checked: tuple[Example, ...]  # rows where a person wrote a label, or agreed with the prediction
    accepted: tuple[Example, ...]  # rows left blank, under their prediction, unless they were handed over
    warnings: tuple[str, ...]


def correction_column(names: Iterable[str]) -> str | None:
    return next((name for name in names if _CORRECTION.fullmatch(name.strip())), None)


def read_corrections(
    source: str | bytes, name: str, classes: Collection[str], columns: Columns
) -> Corrections:
    table = read_table(source, name, columns.names)
    if (column := columns.label or correction_column(table.header)) is None:
        raise InputError(
            'There is no column of corrections. Add one named "correction", with the right labels.'
        )
    choice = choose_columns(table, replace(columns, label=column))
    assert choice.label is not None
    # A file that was labelled twice has the later answers last.
    answers = {found[1].lower(): i for i, n in enumerate(table.header) if (found := _ANSWER.fullmatch(n))}
    fields = {n: i for n, i in field_columns(table, choice).items() if not _ANSWER.fullmatch(n)}
    typed = [" ".join(record.cells[choice.label].split()) for record in table.records]
    known, spellings = {label_key(label): label for label in classes}, merge_spellings(filter(None, typed))[0]
    checked, accepted, refused = [], [], 0
    for record, written in zip(table.records, typed, strict=True):
        row, key = Row.of({n: record.cells[i] for n, i in fields.items()}), label_key(written)
        cells = {kind: label_key(record.cells[i]) for kind, i in answers.items()}
        predicted = known.get(cells.get("prediction", ""))
        if not row.text:
            continue
        if key in known or (written and key not in (*_AGREEING, *_DISAGREEING)):
            checked.append(Example(row, known.get(key, spellings[written])))
        elif predicted and key in _AGREEING:
            checked.append(Example(row, predicted))
        elif written:
            refused += 1
        elif predicted and "true" not in (cells.get("handed_over"), cells.get("off_topic")):
            accepted.append(Example(row, predicted))
    unnamed = [
        f"{refused:,} of the corrections name no class, and were left out. Write the right label there."
    ]
    return Corrections(tuple(checked), tuple(accepted), (*table.warnings, *unnamed * bool(refused)))


def with_corrections(
    experiment: Experiment, examples: Iterable[Example], replacing: bool = True, fields: Sequence[str] = ()
) -> Experiment:
    """A row that is there already takes its new label, if `replacing` or it had none. The others are added.

    Rows are the same when their `fields` are: by default, those that the methods read.
    """
    fields = fields or experiment.fields
    given = {row_table.text_key(example.row, fields): example for example in examples}
    table, present = row_table.lines(experiment), set()
    for place, line in enumerate(table):
        present.add(key := row_table.text_key(line.example.row, fields))
        if key in given and (replacing or not line.example.label):
            table[place] = Line(line.split, line.example.labelled(given[key].label))
    new = [example for key, example in given.items() if key not in present]
    if new and experiment.train and (new[0].row.text_b is not None) != experiment.is_pair:
        raise InputError(
            "Pairs and single texts cannot share a session. Use the file that this one labelled."
        )
    return row_table.add_rows(row_table.with_lines(experiment, table), "train", new)


def near_misses(labels: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """The new classes that may be slips of the keyboard, each with the known class that it is close to."""

    def letters(label: str) -> str:
        return re.sub(r"[\W_]", "", label_key(label))

    def digits(label: str) -> list[str]:
        return re.findall(r"\d+", label)

    found = {}
    for label in sorted(set(labels) - set(known)):
        others = {letters(name): name for name in known if digits(name) == digits(label)}  # "tier 2" is meant
        if close := get_close_matches(letters(label), others, 1, _CLOSE):
            found[label] = others[close[0]]
    return found


def summary(before: Experiment, after: Experiment) -> str:
    earlier = {line.example.id: line.example.label for line in row_table.lines(before)}
    pairs = [(earlier.get(line.example.id, ""), line.example.label) for line in row_table.lines(after)]
    relabelled, added = (
        sum(bool(old) and old != new for old, new in pairs),
        sum(not old and bool(new) for old, new in pairs),
    )
    classes = sorted(set(after.classes) - set(before.classes))
    return (
        f"Examples relabelled: {relabelled:,}. Added: {added:,}."
        + f" New classes: {name_some(classes)}." * bool(classes)
    )
