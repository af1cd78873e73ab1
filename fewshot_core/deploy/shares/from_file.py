"""What a file gives its table of shares: groups and weights from its columns, and its checked rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ...core.rows import Example
from ...methods.traces import trace_key
from ...readers import Columns, read_file
from ...readers.grouping import Groups, groups_of, weights_of
from ...readers.streaming import TextStream
from ..classifier import Classifier
from .counting import check_columns, count_shares
from .table import Shares
from .tally import Tally, find_in_pile


@dataclass(frozen=True)
class Breakdown:
    groups: Groups | None = None
    weights: Sequence[float] | None = None

    @classmethod
    def of(cls, texts: TextStream, by: str | None, weight: str | None) -> Self:
        """Refuses a bad column before any text is labelled."""
        groups = groups_of(texts, by) if by else None
        weights = weights_of(texts, weight) if weight else None
        check_columns(texts.count, groups.of_rows if groups else None, weights)
        return cls(groups, weights)

    def shares(
        self, classifier: Classifier, tally: Tally, checked: Sequence[Example], warnings: Sequence[str] = ()
    ) -> Shares:
        if groups := self.groups:
            found = count_shares(classifier, tally, checked, groups.of_rows, self.weights, groups.names)
            found = replace(found, by_month=groups.are_months, warnings=(*groups.warnings, *found.warnings))
        else:
            found = count_shares(classifier, tally, checked, weights=self.weights)
        return replace(found, warnings=(*warnings, *found.warnings))


def read_checked(
    path: Path, columns: Columns, classifier: Classifier, pile: TextStream
) -> tuple[list[Example], list[str]]:
    """With the reader's warnings. Rows of another pile are refused before any text is labelled."""
    columns = replace(columns, multi_label=classifier.is_multi_label or None)
    reading = read_file(path, columns, classifier.classes)
    checked = classifier.as_spelled(reading.rows)
    find_in_pile([trace_key(entry.row) for entry in pile.entries()], checked)
    return checked, list(reading.warnings)
