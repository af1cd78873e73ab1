"""The immutable values that carry texts and labels through the engine."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass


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
        return Row(tuple(field for field in self.fields if field[0] in wanted))

    def as_dict(self) -> dict[str, str]:
        return dict(self.fields)


@dataclass(frozen=True, slots=True, order=True)
class Example:
    row: Row
    label: str


def count_labels(examples: Iterable[Example]) -> dict[str, int]:
    """Examples per class, in the sorted order that classes have everywhere."""
    return dict(sorted(Counter(example.label for example in examples).items()))
