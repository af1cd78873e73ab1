"""A table of shares, and how it was made."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from ...core.cells import Cell


@dataclass(frozen=True)
class Share:
    """Fractions. The ends of the 95% interval are None where none can be given."""

    share: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Group:
    group: str | None  # None for the whole pile
    rows: int  # that have a text, which the shares are of
    blank: int
    checked: int
    shares: Mapping[str, Share]


@dataclass(frozen=True)
class Shares:
    basis: Literal["checked", "examples"]
    method: str  # a few sentences on how the figures were made, and how far they hold
    groups: tuple[Group, ...]  # the whole pile first
    differences: tuple[str, ...]  # the classes whose share differs between groups by more than chance
    warnings: tuple[str, ...]
    by_month: bool = False

    @property
    def comparison(self) -> str:
        """What may be said of the groups, or "" where there are none to compare."""
        if len(self.groups) < 3:
            return ""
        tested = [g for g in self.groups[1:] if any(own.low is not None for own in g.shares.values())]
        if len(tested) < 2:
            return "Without intervals, the groups cannot be compared. Check more random rows."
        if self.differences:
            names = ", ".join(self.differences)
            return f"These differ between the groups by more than chance would explain: {names}."
        return "No share differs between the groups by more than chance would explain."

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def as_rows(self) -> list[list[Cell]]:
        """With a header."""
        rows: list[list[Cell]] = [["group", "class", "share", "low", "high", "rows", "blank", "checked"]]
        for group in self.groups:
            for name, own in group.shares.items():
                figures = (None if x is None else round(x, 4) for x in (own.share, own.low, own.high))
                rows.append([group.group or "(all)", name, *figures, group.rows, group.blank, group.checked])
        return rows

    def as_sheet(self) -> list[list[Cell]]:
        """The table, with its method below it."""
        sentences = (self.method, self.comparison, *self.warnings)
        below: list[list[Cell]] = [[sentence] for sentence in sentences if sentence]
        return [*self.as_rows(), [], *below]
