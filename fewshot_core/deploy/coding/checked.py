"""Finds the rows that a person labelled among a file's rows, which are numbered from 0."""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ...core.errors import InputError
from ...core.notices import Notice
from ...core.rows import Example, Row


@dataclass(frozen=True)
class CheckedRows:
    """People's labels for a file. Those whose origin `is_fair` are taken for a random sample of it."""

    own: Mapping[int, Example] = field(default_factory=dict)
    copies: Mapping[int, Example] = field(default_factory=dict)  # other rows with the same text as one
    strangers: Sequence[Example] = ()  # labelled rows that the file does not have
    unanswered: int = 0  # rows that were drawn for the sample, and then skipped or deleted

    @classmethod
    def among(
        cls, rows: Iterable[Row], labelled: Sequence[Example], placed: Mapping[int, Example] | None = None
    ) -> "CheckedRows":
        """Find each of `labelled` by its text. `placed` are those whose numbers are known already."""
        own = dict(placed or {})
        wanted = {example.row.key for example in (*labelled, *own.values()) if not example.row.is_blank}
        with_text: dict[tuple[str, str], dict[int, Row]] = defaultdict(dict)
        for number, row in enumerate(rows if wanted else ()):
            if row.key in wanted and number not in own:
                with_text[row.key][number] = row

        strangers = []
        for key, examples in _by_text(labelled).items():
            strangers += _place(examples, with_text[key], own)
        copies: dict[int, Example] = {}
        for key, examples in _by_text(own.values()).items():
            if len({example.labels for example in examples}) == 1:  # else the label depends on the row
                best_checked = min(examples, key=lambda example: len(example.unchecked))
                copies |= {number: best_checked for number in with_text[key] if number not in own}
        return cls(own, copies, strangers)

    def __bool__(self) -> bool:
        return bool(self.own)

    def get(self, number: int) -> Example | None:
        return self.own.get(number) or self.copies.get(number)

    def classes(self, of_classifier: Sequence[str]) -> list[str]:
        """Return the classifier's classes, followed by any others that people used."""
        used = {name for example in self.own.values() for name in example.labels or ()}
        return [*of_classifier, *sorted(used - set(of_classifier))]

    def refuse_another_file(self) -> list[Notice]:
        """Raise if most labelled rows are not in the file, and return a warning if some are not."""
        if not self.strangers:
            return []
        first = " ".join(self.strangers[0].row.display.split())[:60]
        which = (
            f"{len(self.strangers):,} of the {len(self.strangers) + len(self.own):,} checked rows are not in "
            f'the file, such as "{first}".'
        )
        if len(self.strangers) > len(self.own):
            raise InputError(f"{which} Check rows of the file itself, and leave their texts unchanged.")
        return [Notice("checked-not-in-file", f"{which} They were left out.")]


def _by_text(examples: Iterable[Example]) -> dict[tuple[str, str], list[Example]]:
    found = defaultdict(list)
    for example in examples:
        if not example.row.is_blank:
            found[example.row.key].append(example)
    return found


def _place(examples: Sequence[Example], rows: Mapping[int, Row], own: dict[int, Example]) -> list[Example]:
    """Enter examples of one text in `own`, each under one of `rows`. Return those that are left over.

    A row that agrees in the other columns, such as an id, comes first. Any other is drawn at random, since
    always taking the first would put the sample into the file's first groups.
    """
    numbers = list(rows)
    random.Random(str(numbers[:1])).shuffle(numbers)
    shared = {name for name, _ in examples[0].row.fields} - {"text", "text_b"}
    shared &= {name for number in numbers[:1] for name, _ in rows[number].fields}
    by_other_columns = defaultdict(list)
    for number in numbers:
        by_other_columns[rows[number].only(shared)].append(number)
    unplaced = []
    for example in examples:
        if agreeing := by_other_columns[example.row.only(shared)]:
            own[agreeing.pop()] = example
        else:
            unplaced.append(example)
    free = [number for number in numbers if number not in own]
    own.update(zip(free, unplaced, strict=False))
    return unplaced[len(free) :]
