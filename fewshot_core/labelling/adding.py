"""How newly read rows enter an experiment. Adding never replaces a label, and never doubles a row."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from ..core.errors import InputError
from ..core.rows import Example, Line, Origin, Row, Split, field_of
from ..core.splits import draw_shots
from ..evaluation.experiment import Experiment, Source, given_as_test
from ..methods.registry import base_of
from ..readers import Reading
from ..readers.unlabelled import Texts
from . import row_table, used_up
from .class_names import respelled

SHOTS = 16
# The page scores a sample of a large test set, until told otherwise.
PAGE_TEST_ROWS = 200


@dataclass(frozen=True)
class Addition:
    """What adding some rows would do."""

    new: list[Line]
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


def emptied(experiment: Experiment) -> Experiment:
    """Return the start of a new session, to which only the ticked methods carry over."""
    methods = tuple(name for name in experiment.methods if name == base_of(name))
    return Experiment.of(methods=methods, limit=PAGE_TEST_ROWS)


def lines_from(source: Source, read: Reading | Texts) -> list[Line]:
    """Return the rows that were read from a source, each with its position in it."""
    split: Split = "test" if source.kind == "test" else "train"
    examples = read.rows if isinstance(read, Reading) else [unlabelled(row) for row in read.rows]
    placed = zip(examples, read.positions, strict=True)
    return [Line(split, example, source.id, position) for example, position in placed]


def unlabelled(row: Row) -> Example:
    """Return a text to label. A column of its own named "label" must not pass for the table's."""
    if row.get("label") is not None:
        row = Row.of({field_of(name) if name == "label" else name: value for name, value in row.fields})
    return Example(row, None)


def with_file(experiment: Experiment, source: Source, read: Reading | Texts) -> Experiment:
    """Add the rows that were read from a file, and the file as their source unless it brings nothing."""
    same = (known for known in experiment.sources if replace(source, id=known.id, name=known.name) == known)
    source = next(same, replace(source, id=experiment.last_ids.source + 1))
    if isinstance(read, Reading) and read.is_multi_label:
        experiment = experiment.with_setup(is_multi_label=True)
    grown = with_lines_of(experiment, lines_from(source, read))
    if grown == experiment:
        return experiment
    if source.columns.text and not any(known.columns.text for known in experiment.sources):
        grown = grown.with_setup(text_columns=(source.columns.text, source.columns.text_b or None))
    return grown.with_source(source)


def with_rows(experiment: Experiment, rows: Sequence[Example], split: Split) -> Experiment:
    """Add rows that come from no file, unless the session has them already."""
    return with_lines_of(experiment, [Line(split, example) for example in rows])


def with_lines_of(experiment: Experiment, lines: Sequence[Line]) -> Experiment:
    """Add lines, which are all examples or all tests, unless the session has them already."""
    if not lines:
        return experiment
    check_kind(experiment, lines[0].example.row)
    rows: Sequence[Example] = [line.example for line in lines]
    if lines[0].split == "train":
        test_lines = [line for line in experiment.table if line.split == "test"]
        rows, tests = used_up.noted(rows, [line.example for line in test_lines])
        experiment = row_table.with_changed(experiment, map(Line.holding, test_lines, tests))
    else:
        rows = used_up.noted(experiment.train, rows)[1]
    found = addition(experiment, list(map(Line.holding, lines, rows)))
    completed = {line.example.id: line for line in found.completed}
    present = (completed.get(line.example.id, line) for line in experiment.table)
    return row_table.with_lines(experiment, [*present, *row_table.with_new_ids(experiment, found.new)])


def addition(experiment: Experiment, lines: Sequence[Line]) -> Addition:
    """Compare lines, which are all examples or all tests, with the rows that the session has."""
    split = lines[0].split if lines else "train"
    rows = respelled((line.example for line in lines), experiment.class_names)
    # A test that copies an example is kept, so that the scoreboard can say so.
    present = [
        line
        for line in experiment.table
        if split in ("train", line.split)
        or line.example.labels is None
        or line.example.origin is Origin.MOVED
    ]
    copies = _copies_among(present, rows)
    mentioned = {label for example in rows for label in example.labels or ()}
    completed: list[Line] = []
    conflicts: list[Example] = []
    for place, line in copies.items():
        given = rows[place]
        if given.labels is None:
            continue
        if line.example.labels not in (None, given.labels):
            conflicts.append(line.example.labelled(given.labels))
        elif (whole := _completed(line, given, split, mentioned)) != line:
            completed.append(whole)
    new = [lines[place].holding(row) for place, row in enumerate(rows) if place not in copies]
    return Addition(new, completed, conflicts, len(copies) - len(completed) - len(conflicts))


def check_kind(experiment: Experiment, row: Row) -> None:
    """Refuse a pair among single texts, or a single text among pairs."""
    is_pair = row.text_b is not None
    if experiment.table and is_pair != experiment.is_pair:
        these, those = ("pairs", "single texts") if is_pair else ("single texts", "pairs")
        raise InputError(
            f"These are {these}, but the examples are {those}. Choose other columns, or start a new session."
        )


def has_plenty(experiment: Experiment) -> bool:
    """Whether there are far more examples than few-shot methods need."""
    return len(experiment.train) >= 2 * SHOTS * max(2, len(experiment.classes))


def hold_out_the_rest(experiment: Experiment) -> Experiment:
    """Keep 16 examples per class, and add the rest to the test examples."""
    rest = {example.id for example in draw_shots(experiment.train, SHOTS, experiment.seed)[1]}
    tests = (x.holding(given_as_test(x.example), "test") for x in experiment.table if x.example.id in rest)
    return row_table.with_changed(experiment, tests).with_setup(limit=experiment.limit or PAGE_TEST_ROWS)


def with_label(experiment: Experiment, row: Row, label: str | Sequence[str]) -> Experiment:
    """Make `row` an example with that label, or those labels: relabel it if it is there, and else add it.

    If it is a test, it moves, and the tests that are left are no longer a random sample.
    """
    key = row.key
    same = [line for line in experiment.table if line.example.row.key == key]
    if not same:
        blank = dict.fromkeys(row_table.field_names(experiment), "")
        added = Example(Row.of(blank | row.as_dict()), label, origin=Origin.CORRECTED)
        return row_table.add_rows(experiment, "train", [added])
    same = [line for line in same if line.example.labels is not None] or same[:1]
    moves = any(line.split == "test" for line in same)
    left = [x.holding(used_up.used_up(x.example)) for x in experiment.table if moves and x.split == "test"]
    origin = Origin.MOVED if moves else Origin.CORRECTED
    learned = [line.holding(line.example.labelled(label, origin), "train") for line in same]
    return row_table.with_changed(experiment, [*left, *learned])


def _completed(line: Line, given: Example, split: Split, mentioned: set[str]) -> Line:
    """Give a row what its copy in a file knows better. `mentioned` are the classes which that file uses."""
    own = line.example
    if own.labels is None:
        whole = replace(given, row=Row.of(given.row.as_dict() | own.row.as_dict()), id=own.id)
        if own.origin is Origin.RANDOM:  # it was drawn and skipped, so it stays in the random sample
            return line.holding(replace(whole, origin=Origin.RANDOM))
        return line.holding(given_as_test(whole) if split == "test" else whole, split)
    if own.origin is Origin.UNKNOWN and split == line.split == "test":
        own = replace(own, origin=given_as_test(given).origin)
    return line.holding(replace(own, unchecked=tuple(x for x in own.unchecked if x not in mentioned)))


def _copies_among(present: Sequence[Line], rows: Sequence[Example]) -> dict[int, Line]:
    """Map places in `rows` to the present row that has the same text and agrees in every shared column.

    Each present row stands for only one, so a file's own repeats are kept.
    """
    names = {name for example in rows for name, _ in example.row.fields} - {"text", "text_b"}
    keys = [example.row.key for example in rows]
    counts = Counter(keys)
    # By text and shared columns, and then by labels.
    waiting: dict[Hashable, dict[Hashable, list[Line]]] = defaultdict(lambda: defaultdict(list))
    layouts = set()
    own_keys = set()
    for line in reversed(present):
        row = line.example.row
        own_keys.add(key := row.key)
        if key in counts:
            shared = row.only(names).fields
            layouts.add(tuple(name for name, _ in shared))
            waiting[key, shared][line.example.labels].append(line)
    # A frequent text is in every sample of a file. In a sample that is mostly new, it is no second copy.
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
