"""The immutable values that carry texts and labels through the engine."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

Split = Literal["train", "test"]

_UNUSED = " (unused)"
_ROLES = ("text", "text_b", "label")


@dataclass(frozen=True, slots=True, order=True)
class Row:
    """One input: `text`, `text_b` for a pair, and any other columns, which a template may name."""

    fields: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, value: str | Mapping[str, str]) -> "Row":
        return cls((("text", value),) if isinstance(value, str) else tuple(sorted(value.items())))

    def get(self, name: str) -> str | None:
        return next((value for key, value in self.fields if key == name), None)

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

    def only(self, names: Iterable[str]) -> "Row":
        wanted = set(names)
        return Row(tuple(pair for pair in self.fields if pair[0] in wanted))

    def as_dict(self) -> dict[str, str]:
        return dict(self.fields)


@dataclass(frozen=True, slots=True, order=True)
class Example:
    row: Row
    label: str
    id: int = field(default=0, compare=False, repr=False)  # within a session, through every edit; 0 is none


@dataclass(frozen=True, slots=True)
class Line:
    """A row of a session's table. It may still lack a text or a label."""

    split: Split
    example: Example

    @property
    def is_finished(self) -> bool:
        return bool(self.example.label and self.example.row.text) and self.example.row.text_b != ""


def field_of(column: str) -> str:
    """The field for a column that plays no role, though it may be named like one."""
    return column + _UNUSED if column in _ROLES else column


def column_of(name: str) -> str:
    return column if (column := name.removesuffix(_UNUSED)) in _ROLES else name


def count_labels(examples: Iterable[Example]) -> dict[str, int]:
    """Examples per class, in the sorted order that classes have everywhere."""
    return dict(sorted(Counter(example.label for example in examples).items()))
