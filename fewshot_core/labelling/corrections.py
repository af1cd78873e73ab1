"""A labelled file comes back with a column of corrections."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from ..core.errors import InputError
from ..core.notices import Notice
from ..core.rows import Example, Line, Origin, Row, text_key
from ..evaluation.experiment import Experiment
from ..prompts.label_words import name_some
from ..readers import Columns
from ..readers.columns import choose_columns
from ..readers.formats.dispatch import read_table
from ..readers.labelled import field_columns
from ..readers.labels import label_key
from ..readers.table import Table, places, quoted
from . import adding, row_table, used_up
from .class_names import labels_typed
from .typed_over import is_our_output, typed_over, was_written

_CORRECTION = re.compile(r"(correct(ions?|ed)?|fix(ed)?)([\W_]*(labels?|class))?", re.IGNORECASE)
_ANSWER = re.compile(r"(prediction|confidence|off_topic|handed_over|labelled_by)(_\d+)?", re.IGNORECASE)
_AGREEING = ("ok", "okay", "correct", "right", "agree", "yes", "y", "true", "✓", "✔", "✅", "👍")
_OF_NO_CLASS = ("none", "no class", "no label", "off topic", "off-topic", "off_topic")
_NAMING_NOTHING = (
    *("wrong", "incorrect", "no", "n", "false", "x"),
    *("n/a", "#n/a", "na", "nan", "null", "skip", "skipped", "unsure", "not sure", "tbd", "todo"),
)
_SPELLED_OUT = {"y": "yes", "n": "no"}
_CLOSE = 0.8
_NOT_REMEMBERED = (
    "This file holds predictions that this session did not write, so those that were typed over cannot be "
    'told from the rest. Put the right labels in a column named "correction", or read it as examples.'
)

_Labels = tuple[str, ...] | None
_Identity = tuple[object, ...]


@dataclass(frozen=True)
class Corrections:
    checked: tuple[Example, ...]  # rows where a person wrote labels, or agreed with the prediction
    accepted: tuple[Example, ...]  # rows left blank, under their prediction, unless sent for review
    warnings: tuple[str, ...]


def correction_column(names: Iterable[str]) -> str | None:
    """Return the first name, such as "correction" or "fixed label", that marks a column of corrections."""
    return next((name for name in names if _CORRECTION.fullmatch(name.strip())), None)


def read_corrections(
    source: Path | str | bytes,
    name: str,
    experiment: Experiment,
    columns: Columns,
    new_classes: Collection[str] = (),
    written: Collection[bytes] | None = None,
) -> Corrections:
    """Read the corrections in a file that we labelled.

    `new_classes` are meant as classes, though they may look like verdicts such as "skip". With the digests of
    what was `written`, cells that were typed over count too, and the file needs no column of corrections.
    """
    table = read_table(source, name, wishes=columns)
    column = columns.label or correction_column(table.header)
    if column is None and (written is None or not is_our_output(table.header)):
        raise InputError(
            'There is no column of corrections. Add one named "correction", with the right labels.'
        )
    answers = _our_columns(table.header)
    choice = choose_columns(table, replace(columns, label=column or table.header[answers["prediction"]]))
    assert choice.label is not None
    ours = {index for index, title in enumerate(table.header) if _ANSWER.fullmatch(title)}
    ours.update(answers.values())
    meanings = _Meanings(experiment, new_classes)
    truth = _column_of_truths(table, {choice.label, *ours}, meanings)
    fields = {name: at for name, at in field_columns(table, choice).items() if at not in ours and at != truth}

    checked: dict[int, Example] = {}
    accepted: list[Example] = []
    tests: list[Row] = []
    unclear: list[int] = []
    is_remembered = False
    for record in table.records:
        row = Row.of({name: record.cells[index] for name, index in fields.items()})
        if row.is_blank:
            continue
        if truth is not None and record.cells[truth]:
            tests.append(row)
        answer = {kind: record.cells[index] for kind, index in answers.items()}
        predicted = meanings.of_prediction(answer.get("prediction", ""))
        is_remembered = is_remembered or was_written(row, written or ())
        typed = record.cells[choice.label] if column else ""
        if not typed and (typed := typed_over(row, answer, written or ())) == answer.get("prediction"):
            predicted = None  # it is gone, so "ok" says nothing
        if not typed:
            if predicted is not None and not _was_handed_over(answer):
                accepted.append(Example(row, predicted, origin=Origin.ACCEPTED))
            continue
        try:
            labels = meanings.of_correction(typed, predicted)
        except InputError as error:
            raise InputError(f"The correction on {table.unit} {record.place}: {error}") from error
        if labels is None:
            unclear.append(record.place)
        else:
            checked[record.place] = Example(row, labels, origin=Origin.CORRECTED)
    _check_agreement(checked, experiment.fields, table.unit)

    warnings = list(table.warnings)
    if unclear:
        sentence = (
            f"{len(unclear):,} of the corrections name no class, and were left out: "
            f"{places(table.unit, unclear)}. Write the right label there."
        )
        warnings.append(Notice("unclear-corrections", sentence))
    if column is None and not is_remembered:
        warnings.append(Notice("unknown-predictions", _NOT_REMEMBERED))
    mark = _marking_moved(experiment, tests, checked.values())
    return Corrections(tuple(map(mark, checked.values())), tuple(map(mark, accepted)), tuple(warnings))


def _our_columns(header: Sequence[str]) -> dict[str, int]:
    """Find the columns that we added, by their plain names. A file labelled twice has the later ones last."""
    found = {}
    for index, title in enumerate(header):
        if match := _ANSWER.fullmatch(title):
            found[match[1].lower()] = index
            # A column named "label" is ours only beside "labelled_by". Otherwise it is the user's.
            if match[1].lower() == "labelled_by" and (label := f"label{match[2] or ''}") in header:
                found["label"] = header.index(label)
    return found


def with_corrections(experiment: Experiment, examples: Iterable[Example]) -> Experiment:
    """Apply corrections. A text that is labelled already takes a correction, but never a mere prediction.

    A test stays a test. Any other text becomes an example, once, however many unlabelled copies it has.
    """
    given = {_identity(example.row, experiment.fields): example for example in examples}
    if given:
        adding.check_kind(experiment, next(iter(given.values())).row)
    copies: dict[_Identity, list[Line]] = defaultdict(list)
    for line in experiment.table:
        copies[_identity(line.example.row, experiment.fields)].append(line)
    changed: list[Line] = []
    new: list[Example] = []
    for identity, example in given.items():
        labelled = [line for line in copies[identity] if line.example.labels is not None]
        if not copies[identity]:
            new.append(example)
        elif not labelled:
            columns = set(example.row.fields)
            own = max(copies[identity], key=lambda line: len(columns.intersection(line.example.row.fields)))
            row = Row.of(own.example.row.as_dict() | example.row.only([used_up.COLUMN]).as_dict())
            answered = replace(example, row=row, id=own.example.id)
            # A skipped random row stays in the test sample, unless its label is a mere prediction.
            if own.example.origin is not Origin.RANDOM:
                changed.append(own.holding(answered, "train"))
            elif example.is_by_person:
                changed.append(own.holding(replace(answered, origin=Origin.RANDOM)))
        elif example.origin is not Origin.ACCEPTED:
            changed += [_corrected(line, example) for line in labelled]
    by_id = {line.example.id: line for line in changed}
    added = row_table.with_new_ids(experiment, (Line("train", example) for example in new))
    return row_table.with_lines(experiment, [*(by_id.get(x.example.id, x) for x in experiment.table), *added])


def near_misses(labels: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Map each new class that may be a slip of the keyboard to the known class that it is close to."""

    def letters(label: str) -> str:
        return re.sub(r"[\W_]", "", label_key(label)) or label

    def numbers(label: str) -> list[int]:
        """Return the signed numbers: "tier 2" is no slip for "tier 1", and "1" is none for "-1"."""
        return [int(found) for found in re.findall(r"(?:(?<!\w)-)?\d+", label.replace("−", "-"))]

    found = {}
    for label in sorted(set(labels) - set(known)):
        others = {letters(name): name for name in known if numbers(name) == numbers(label)}
        if close := get_close_matches(letters(label), others, 1, _CLOSE):
            found[label] = others[close[0]]
    return found


def summary(before: Experiment, after: Experiment) -> str:
    """Say how many rows and which classes an edit relabelled or added."""
    earlier = {line.example.id: line.example.labels for line in before.table}
    pairs = [(earlier.get(line.example.id), line.example.labels) for line in after.table]
    relabelled = sum(old is not None and old != new for old, new in pairs)
    added = sum(old is None and new is not None for old, new in pairs)
    said = f"Examples relabelled: {relabelled:,}. Added: {added:,}."
    classes = sorted(set(after.classes) - set(before.classes))
    return f"{said} New classes: {name_some(classes)}." if classes else said


class _Meanings:
    """Interprets what people write beside a prediction. A class's own name always means that class."""

    def __init__(self, experiment: Experiment, new_classes: Collection[str]) -> None:
        self._meant = set(map(label_key, new_classes))
        self._is_multi_label = experiment.is_multi_label
        self._known = experiment.class_names
        self._keys = set(map(label_key, self._known))
        self._spellings = set(self._known)  # and the new classes so far
        self._read: dict[str, _Labels] = {}

    def of_prediction(self, cell: str) -> _Labels:
        """Return the labels in a cell, or None unless each is a known class."""
        if cell not in self._read:
            try:
                labels = labels_typed(cell, self._known, self._is_multi_label)
            except InputError:
                labels = None
            self._read[cell] = labels if set(labels or ()) <= set(self._known) else None
        return self._read[cell]

    def of_correction(self, cell: str, predicted: _Labels) -> _Labels:
        """Return the labels that a correction means, or None where it names no class."""
        if (labels := self.of_prediction(cell)) is not None:
            return labels
        key = label_key(cell).rstrip("!\ufe0f")
        if key in self._meant:
            return self._of_new_classes(cell)
        if _SPELLED_OUT.get(key) in self._keys:  # the class, or a verdict on the prediction?
            return None
        if key in _AGREEING:
            return predicted
        if key in _OF_NO_CLASS:
            return ()
        is_tick = key in ("0", "1") and not any(re.search(r"\d", name) for name in self._known)
        if key in _NAMING_NOTHING or is_tick or not re.search(r"[^\W_]", key):
            return None
        return self._of_new_classes(cell)

    def _of_new_classes(self, cell: str) -> _Labels:
        labels = labels_typed(cell, self._spellings, self._is_multi_label)
        self._spellings.update(labels or ())
        return labels


def _column_of_truths(table: Table, taken: Collection[int], meanings: _Meanings) -> int | None:
    """Find a column of the file's own, most of whose cells name classes."""
    for index in range(len(table.header)):
        cells = [] if index in taken else [cell for cell in table.column(index) if cell][:50]
        if 2 * sum(len(cell) < 500 and bool(meanings.of_prediction(cell)) for cell in cells) > len(cells):
            return index
    return None


def _marking_moved(
    experiment: Experiment, tests: Sequence[Row], checked: Iterable[Example]
) -> Callable[[Example], Example]:
    """Return a function that stamps a row if it is one of `tests`, which came with true labels."""
    learned = {example.row.key for example in experiment.train}
    held_out = {row.key for row in tests} - learned
    gone = learned | {example.row.key for example in checked}
    left = used_up.fingerprint(row for row in tests if row.key not in gone)
    return lambda example: used_up.stamped(example, left) if example.row.key in held_out else example


def _was_handed_over(answer: Mapping[str, str]) -> bool:
    return "true" in (label_key(answer.get(flag, "")) for flag in ("handed_over", "off_topic"))


def _check_agreement(checked: Mapping[int, Example], fields: Sequence[str], unit: str) -> None:
    first: dict[_Identity, int] = {}
    for place, example in checked.items():
        earlier = first.setdefault(_identity(example.row, fields), place)
        if checked[earlier].labels != example.labels:
            one, other = (quoted(row_table.label_cell(each)) for each in (checked[earlier], example))
            raise InputError(
                f"One text has two different corrections, {one} and {other}, on "
                f"{places(unit, [earlier, place])}. Keep the right one."
            )


def _identity(row: Row, fields: Sequence[str]) -> _Identity:
    """Return what makes two rows the same: the text, and any other column that a template reads."""
    return row.key, *(text_key(row.get(name) or "") for name in fields if name not in row_table.ROLES)


def _corrected(line: Line, correction: Example) -> Line:
    example = line.example
    keeps_origin = (
        line.split == "test" or example.origin is Origin.MOVED or example.labels == correction.labels
    )
    return line.holding(example.labelled(correction.labels, None if keeps_origin else Origin.CORRECTED))
