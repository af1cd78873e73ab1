"""How newly read rows enter an experiment. Adding never replaces a label, and never doubles a row."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ..core.errors import InputError
from ..core.rows import Example, Line, Origin, Row, Split
from ..core.splits import draw_shots
from ..evaluation.experiment import Experiment, given_as_test
from ..methods.registry import base_of
from ..readers import Columns, Reading, read_examples
from ..readers.columns import available
from ..readers.formats.dispatch import read_table
from . import row_table, used_up
from .class_names import known_classes, respelled

SHOTS = 16
# The page scores a sample of a large test set, until told otherwise.
PAGE_TEST_ROWS = 200


@dataclass(frozen=True)
class Addition:
    """What adding some rows would do."""

    new: list[Example]
    completed: list[Line]  # rows of the session that get a label which they lacked, or a known origin
    conflicts: list[Example]  # rows of the session, under the other labels that the source has for them
    repeated: int  # rows that the session has already, and that stay as they are

    @property
    def summary(self) -> str:
        said = [f"Added: {len(self.new) + len(self.completed):,}."]
        if self.repeated:
            said.append(f"In the session already: {self.repeated:,}.")
        if self.conflicts:
            said.append(f"Labelled otherwise in the session, and left so: {len(self.conflicts):,}.")
        return " ".join(said)


def read_like(experiment: Experiment, source: str | bytes, name: str) -> Reading:
    """With the columns that the session has chosen, where the source has them too."""
    text, text_b, label = experiment.columns
    has = {column.casefold() for column in column_names(source, name)}
    known = known_classes(experiment)
    guessed = Columns(multi_label=experiment.is_multi_label or None)
    if {text.casefold(), label.casefold()} <= has:
        with suppress(InputError):
            chosen = replace(guessed, text=text, text_b=text_b if experiment.is_pair else "", label=label)
            return read_examples(source, name=name, columns=chosen, classes=known)
    return read_examples(source, name=name, columns=guessed, classes=known)


def column_names(source: str | bytes, name: str) -> list[str]:
    """Even of a file whose columns cannot be guessed."""
    try:
        table = read_table(source, name)
    except InputError:
        return []
    return [table.name(index) for index in available(table)] if table.has_columns else []


def emptied(experiment: Experiment) -> Experiment:
    """The start of a new session. Only the ticks carry over: they are in plain sight."""
    methods = tuple(name for name in experiment.methods if name == base_of(name))
    return Experiment(methods=methods, limit=PAGE_TEST_ROWS)


def anew(experiment: Experiment, reading: Reading) -> Experiment:
    chosen = reading.chosen
    columns = (chosen.text or "text", chosen.text_b or "text_b", chosen.label or "label")
    return with_more(replace(emptied(experiment), columns=columns), reading, "train").with_default_prompt()


def with_more(experiment: Experiment, reading: Reading, split: Split) -> Experiment:
    if reading.is_multi_label:
        experiment = replace(experiment, is_multi_label=True)
    grown = with_rows(experiment, reading.rows, split)
    return replace(grown, limit=grown.limit or PAGE_TEST_ROWS) if split == "test" else grown


def with_rows(experiment: Experiment, rows: Sequence[Example], split: Split) -> Experiment:
    if not rows:
        return experiment
    experiment = row_table.settled(experiment)
    check_kind(experiment, rows[0].row)
    table = row_table.lines(experiment)
    if split == "train":
        rows, tests = used_up.noted(rows, [line.example for line in table if line.split == "test"])
        experiment = row_table.with_changed(experiment, (Line("test", test) for test in tests))
    else:
        rows = used_up.noted(experiment.train, rows)[1]
    found = addition(experiment, rows, split)
    return row_table.add_rows(row_table.with_changed(experiment, found.completed), split, found.new)


def addition(experiment: Experiment, rows: Sequence[Example], split: Split) -> Addition:
    rows = respelled(rows, known_classes(experiment))
    # A test that copies an example is kept, so that the scoreboard can say so.
    present = [
        line
        for line in row_table.lines(experiment)
        if split in ("train", line.split)
        or line.example.labels is None
        or line.example.origin is Origin.MOVED
    ]
    copies = _copies_among(present, rows)
    completed, differing = [], []
    for place, line in copies.items():
        given, own = rows[place], line.example
        if given.labels is None:
            continue
        if own.labels is None:
            whole = replace(given, row=Row.of(given.row.as_dict() | own.row.as_dict()), id=own.id)
            completed.append(Line(split, given_as_test(whole) if split == "test" else whole))
        elif own.labels != given.labels:
            differing.append(own.labelled(given.labels))
        elif own.origin is Origin.UNKNOWN and split == line.split == "test":
            completed.append(Line(split, replace(own, origin=given_as_test(given).origin)))
    new = [row for place, row in enumerate(rows) if place not in copies]
    return Addition(new, completed, differing, len(copies) - len(completed) - len(differing))


def check_kind(experiment: Experiment, row: Row) -> None:
    is_pair = row.text_b is not None
    if (experiment.train or experiment.test or experiment.unfinished) and is_pair != experiment.is_pair:
        these, those = ("pairs", "single texts") if is_pair else ("single texts", "pairs")
        raise InputError(
            f"These are {these}, but the examples are {those}. Choose other columns, or start a new session."
        )


def has_plenty(experiment: Experiment) -> bool:
    """Whether there are far more examples than few-shot methods need."""
    return len(experiment.train) >= 2 * SHOTS * max(2, len(experiment.classes))


def hold_out_the_rest(experiment: Experiment) -> Experiment:
    """Keep 16 examples per class, and add the rest to the test examples."""
    rest = draw_shots(experiment.train, SHOTS, experiment.seed)[1]
    held_out = row_table.with_changed(experiment, (Line("test", example) for example in rest))
    return replace(held_out, limit=experiment.limit or PAGE_TEST_ROWS)


def with_label(experiment: Experiment, row: Row, label: str | Sequence[str]) -> Experiment:
    """`row` as an example with that label, or those labels: relabelled if it is there, and else added.

    If it is a test, it moves, and the tests that are left are used up.
    """
    key, table = row.key, row_table.lines(experiment)
    same = [line for line in table if line.example.row.key == key]
    if not same:
        blank = dict.fromkeys(row_table.field_names(experiment), "")
        added = Example(Row.of(blank | row.as_dict()), label, origin=Origin.CORRECTED)
        return row_table.add_rows(experiment, "train", [added])
    same = [line for line in same if line.example.labels is not None] or same[:1]
    moves = any(line.split == "test" for line in same)
    left = [Line("test", used_up.used_up(line.example)) for line in table if moves and line.split == "test"]
    origin = Origin.MOVED if moves else Origin.CORRECTED
    return row_table.with_changed(
        experiment, [*left, *(Line("train", line.example.labelled(label, origin)) for line in same)]
    )


def _copies_among(present: Sequence[Line], rows: Sequence[Example]) -> dict[int, Line]:
    """By place in `rows`, the present row that has its text and agrees in every column that both have.

    Each stands for one, so a file's own repeats are kept.
    """
    names = {name for example in rows for name, _ in example.row.fields} - {"text", "text_b"}
    keys = [example.row.key for example in rows]
    counts = Counter(keys)
    # By text and shared columns, and then by labels.
    waiting: dict[Hashable, dict[Hashable, list[Line]]] = defaultdict(lambda: defaultdict(list))
    layouts, own_keys = set(), set()
    for line in reversed(present):
        row = line.example.row
        own_keys.add(key := row.key)
        if key in counts:
            shared = row.only(names).fields
            layouts.add(tuple(name for name, _ in shared))
            waiting[key, shared][line.example.labels].append(line)
    # A frequent text is in every sample of a pile. In one that is mostly new, it is no second copy.
    is_another_sample = 2 * len(own_keys & counts.keys()) < min(len(own_keys), len(counts))

    found: dict[int, Line] = {}
    for any_labels in (False, True):
        for place, (example, key) in enumerate(zip(rows, keys, strict=True)):
            if place in found or key not in own_keys or (is_another_sample and counts[key] > 1):
                continue
            stacks = (
                stack
                for layout in sorted(layouts)
                for labels, stack in waiting.get((key, example.row.only(layout).fields), {}).items()
                if any_labels or labels == example.labels
            )
            if stack := next(filter(None, stacks), None):
                found[place] = stack.pop()
    return dict(sorted(found.items()))
