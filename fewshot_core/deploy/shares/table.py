"""A table of shares, and how it was made."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from ...core.cells import NONE_OF_THESE, Cell

_HEADER = ("group", "class", "share", "low", "high", "rows", "blank", "checked", "count", "base", "by")


@dataclass(frozen=True)
class Share:
    """A fraction, with the ends of its 95% interval. Those are None where no interval can be given."""

    share: float
    low: float | None
    high: float | None
    count: int  # the rows that carry the label, unweighted and uncorrected


@dataclass(frozen=True)
class ShareGroup:
    group: str | None  # None for the whole file
    rows: int  # that hold an answer
    blank: int  # that are blank or hold a non-answer
    checked: int  # that a person labelled
    shares: Mapping[str, Share]  # by class; empty if the base is 0
    no_class: Share | None  # of the answers that have none of the classes
    base: int  # the rows that the shares are of: `rows`, less any that weigh 0 or cannot be read
    by: str | None  # the grouping that it belongs to

    @property
    def shown(self) -> dict[str | None, Share]:
        """The shares by class, and under None that of no class, if any answer has none."""
        shown: dict[str | None, Share] = dict(self.shares.items())
        if self.no_class and self.no_class.count:
            shown[None] = self.no_class
        return shown

    def share_of(self, label: str | None) -> Share:
        """Return a class's share, or for None that of no class."""
        return self.no_class if label is None and self.no_class else self.shares[label or ""]


@dataclass(frozen=True)
class GroupComparison:
    """Whether the groups of one grouping differ."""

    by: str
    by_month: bool
    differences: tuple[str, ...]  # the classes whose share differs by more than chance
    unconfirmed: tuple[str, ...]  # those whose predictions differ, which the checked rows do not bear out
    summary: str


@dataclass(frozen=True)
class Shares:
    basis: Literal["checked", "examples"]
    method: str  # a few sentences on how the figures were made, and how far they hold
    groups: tuple[ShareGroup, ...]  # the whole file first
    groupings: tuple[GroupComparison, ...]
    warnings: tuple[str, ...]
    weight: str | None = None  # the name of the weights
    non_answers: Mapping[str, int] = field(default_factory=dict)  # how many rows hold each

    @property
    def differences(self) -> tuple[str, ...]:
        """The classes whose share differs by more than chance, in any of the groupings."""
        return tuple(dict.fromkeys(name for each in self.groupings for name in each.differences))

    @property
    def by_month(self) -> bool:
        """Whether the first grouping is by month."""
        return any(each.by_month for each in self.groupings[:1])

    @property
    def comparison(self) -> str:
        """What may be said of the groups, or "" where there are none to compare."""
        return " ".join(each.summary for each in self.groupings if each.summary)

    def groups_by(self, by: str) -> list[ShareGroup]:
        return [group for group in self.groups if group.by == by]

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "differences": self.differences, "by_month": self.by_month}

    def as_rows(self, with_no_class: bool = False) -> list[Sequence[Cell]]:
        """Return a header, and a row for each class in each group."""
        rows: list[Sequence[Cell]] = [_HEADER]
        for group in self.groups:
            shares = dict(group.shares)
            if with_no_class and group.no_class:
                shares[NONE_OF_THESE] = group.no_class
            for name, own in shares.items():
                figures = [None if x is None else round(x, 4) for x in (own.share, own.low, own.high)]
                counts = [group.rows, group.blank, group.checked, own.count, group.base]
                rows.append([group.group or "(all)", name, *figures, *counts, group.by])
        return rows

    def as_sheet(self) -> list[Sequence[Cell]]:
        """Return the table with the share of no class, and below it how to read it and how it was made."""
        weighting = f'Shares are weighted by "{self.weight}".' if self.weight else "Shares are not weighted."
        key = (
            "share is a fraction of base, and low to high is its 95% interval. count is the rows that carry "
            "the label, unweighted and uncorrected. rows hold an answer, blank hold none, and checked were "
            "labelled by a person."
        )
        sentences = (self.method, weighting, key, *(each.summary for each in self.groupings), *self.warnings)
        return [*self.as_rows(with_no_class=True), [], *([sentence] for sentence in sentences if sentence)]
