"""The immutable values that carry texts and labels through the engine."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

Split = Literal["train", "test"]

_UNUSED = " (unused)"
_ROLES = ("text", "text_b", "label")
# Zero-width spaces, soft hyphens and byte-order marks come along with copied text, and nobody sees them.
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\u00ad\ufeff"))


def encodable(text: str) -> str:
    """Replace each lone surrogate, which tokenizers and SQLite refuse, with one "?"."""
    return text.encode("utf-8", "replace").decode()


def text_key(text: str) -> str:
    """Return a key that ignores letter case, spacing and Unicode form. A blank text's key is ""."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_INVISIBLE))
    return " ".join(text.casefold().split())


class Origin(StrEnum):
    """How a row came by its labels, which decides whether it counts as part of a random test sample."""

    EXAMPLE = "example"  # given as an example, or as a text still to be labelled
    TEST = "test"  # given as a test
    RANDOM = "random"  # drawn at random from the unlabelled rows, repeats included
    CHOSEN = "chosen"  # picked for labelling, by us or by the user
    CORRECTED = "corrected"  # labelled by someone who had seen a prediction for it
    ACCEPTED = "accepted"  # a prediction that was taken as its label
    MOVED = "moved"  # a test that became an example
    USED_UP = "used-up"  # a test that stayed when others became examples, and so flatters the score
    UNKNOWN = "unknown"  # stored before origins were

    @property
    def is_fair(self) -> bool:
        """Whether such rows are a random sample of the texts that are to be labelled."""
        return self in (Origin.TEST, Origin.RANDOM)


@dataclass(frozen=True, slots=True, order=True)
class Row:
    """One input: `text`, `text_b` for a pair, and any other columns, which a template may name."""

    fields: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, value: str | Mapping[str, str]) -> "Row":
        return cls((("text", value),) if isinstance(value, str) else tuple(sorted(value.items())))

    def get(self, name: str) -> str | None:
        for key, value in self.fields:
            if key == name:
                return value
        return None

    @property
    def text(self) -> str:
        return self.get("text") or ""

    @property
    def text_b(self) -> str | None:
        return self.get("text_b")

    @property
    def display(self) -> str:
        """The text, or both texts of a pair, as one string."""
        return self.text if self.text_b is None else f"{self.text} ⟷ {self.text_b}"

    @property
    def whole_text(self) -> str:
        """The text, or both texts of a pair joined by a space, for a model that takes one text."""
        return self.text if self.text_b is None else f"{self.text} {self.text_b}"

    @property
    def key(self) -> tuple[str, str]:
        """Two rows are the same text when their keys are equal."""
        return text_key(self.text), text_key(self.text_b or "")

    @property
    def is_blank(self) -> bool:
        return not any(self.key)

    @property
    def has_its_texts(self) -> bool:
        """Whether the text is there, and for a pair the second text too."""
        return bool(self.text) and self.text_b != ""

    def only(self, names: Iterable[str]) -> "Row":
        wanted = set(names)
        return Row(tuple(pair for pair in self.fields if pair[0] in wanted))

    def as_dict(self) -> dict[str, str]:
        return dict(self.fields)


@dataclass(frozen=True, slots=True, order=True, init=False)
class Example:
    """A row and its labels: None while it is not labelled yet, () for "none of these", else sorted names."""

    row: Row
    labels: tuple[str, ...] | None
    id: int = field(default=0, compare=False, repr=False)  # within a session, through every edit; 0 is none
    origin: Origin = field(default=Origin.EXAMPLE, repr=False)
    # Classes that were added after the row was labelled. Nobody has said yet whether they apply to it.
    unchecked: tuple[str, ...] = field(default=(), repr=False)

    def __init__(
        self,
        row: Row,
        labels: str | Iterable[str] | None,
        id: int = 0,
        origin: Origin = Origin.EXAMPLE,
        unchecked: tuple[str, ...] = (),
    ) -> None:
        """Take `labels` as one name, several names, or None or "" for a row that is not labelled yet."""
        if isinstance(labels, str):
            labels = [labels] if labels else None
        object.__setattr__(self, "row", row)
        object.__setattr__(self, "labels", None if labels is None else tuple(sorted(set(labels))))
        object.__setattr__(self, "id", id)
        object.__setattr__(self, "origin", origin)
        object.__setattr__(self, "unchecked", unchecked)

    @property
    def label(self) -> str:
        """The row's one label, or "" without any. Several are joined, which is only for showing them."""
        return "; ".join(self.labels or ())

    @property
    def is_by_person(self) -> bool:
        """Whether the row has labels that a person gave, as opposed to none or an accepted prediction."""
        return self.labels is not None and self.origin is not Origin.ACCEPTED

    def labelled(self, labels: str | Iterable[str] | None, origin: Origin | None = None) -> "Example":
        """Return this row under new labels, which count as checked against every present class."""
        return Example(self.row, labels, self.id, origin or self.origin)


@dataclass(frozen=True, slots=True)
class Line:
    """A row of a session's table, with where it came from. It may still lack a text or a label."""

    split: Split
    example: Example
    source: int = 0  # the id of the file that it came from; 0 is none
    position: tuple[str, int] = ("", 0)  # its sheet and row number in that file

    def holding(self, example: Example, split: Split | None = None) -> "Line":
        """Return this line with a changed example, and optionally in the other split."""
        return Line(split or self.split, example, self.source, self.position)


def field_of(column: str) -> str:
    """Return the field name for an extra column, so that one named "text" or "label" does not clash."""
    return column + _UNUSED if column in _ROLES else column


def column_of(name: str) -> str:
    """Return the column name behind a field name that `field_of` made."""
    return column if (column := name.removesuffix(_UNUSED)) in _ROLES else name


def count_labels(examples: Iterable[Example]) -> dict[str, int]:
    """Count the examples of each class, with the classes in sorted order."""
    return dict(sorted(Counter(label for example in examples for label in example.labels or ()).items()))


def fresh_positions(rows: Sequence[Row], known: Iterable[Row] = ()) -> list[int]:
    """Return the position of the first copy of each text that is neither blank nor `known`."""
    seen = {("", ""), *(row.key for row in known)}
    positions = []
    for position, row in enumerate(rows):
        if (key := row.key) not in seen:
            seen.add(key)
            positions.append(position)
    return positions
