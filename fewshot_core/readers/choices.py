"""The choices that decide how a file is read, and the one way to offer another reading."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

from ..core.errors import InputError
from ..core.notices import Notice


@dataclass(frozen=True, slots=True)
class Columns:
    """The choices on how to read a file. None is guessed. A column is a name or a number from 1."""

    text: str | None = None
    text_b: str | None = None  # "" says that the texts are not pairs
    label: str | None = None  # or several, as "Theme 1 + Theme 2"
    multi_label: bool | None = None  # whether a text may have several labels
    blank_labels: Literal["unlabelled", "none"] | None = None  # what a row without any label means
    sheet: str | None = None  # a workbook's sheet, by name
    header_row: int | None = None  # counted from 1; 0 says that there is no header
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.blank_labels not in (None, "unlabelled", "none"):
            raise InputError(f'Blank labels mean "unlabelled" or "none", not "{self.blank_labels}".')

    @property
    def names(self) -> frozenset[str]:
        """The columns that were chosen by name, casefolded."""
        given = (self.text, self.text_b, self.label, *(self.label or "").split(" + "))
        return frozenset(name.strip().casefold() for name in given if name and not name.strip().isdecimal())

    def as_dict(self) -> dict[str, Any]:
        """Return the choices that were made, as JSON values. `Columns(**choices)` restores them."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def for_another_file(self) -> "Columns":
        """Return these choices without those that hold for one file alone."""
        return replace(self, sheet=None, header_row=None, encoding=None)


GUESS = Columns()


@dataclass(frozen=True)
class Alternative:
    """Another way to read a file: a caption for its button, and the fields of `Columns` that it sets."""

    caption: str
    changes: Mapping[str, Any]

    def applied_to(self, chosen: Columns) -> Columns:
        if self.changes.keys() & {"sheet", "header_row", "encoding"}:  # the columns' names change with these
            chosen = replace(chosen, text=None, text_b=None, label=None)
        return replace(chosen, **self.changes)


class DoubtfulReading(Notice):
    """A warning that the file could also be read in other ways."""

    alternatives: tuple[Alternative, ...] = ()

    def offering(self, *alternatives: Alternative) -> Self:
        self.alternatives = alternatives
        return self


class UnclearReading(InputError):
    """A refusal to guess. The file can be read once one of the alternatives is chosen."""

    def __init__(self, message: str, alternatives: Sequence[Alternative] = ()) -> None:
        super().__init__(message)
        self.alternatives = tuple(alternatives)


class NoSuchColumn(InputError):
    """The file lacks a column or a sheet that was asked for."""


def alternatives_of(message: object) -> tuple[Alternative, ...]:
    """Return the other readings that a warning or an error offers, if any."""
    return getattr(message, "alternatives", ())


SEVERAL_LABELS = Alternative("Several labels a text", {"multi_label": True})
ONE_LABEL = Alternative("One label a text", {"multi_label": False})
