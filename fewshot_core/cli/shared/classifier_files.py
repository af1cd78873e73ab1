"""Reads the files that `evaluate` and `distill` are given, by the columns that the classifier remembers."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ...readers import Columns, Reading, read_file
from ...readers.unlabelled import Texts, read_texts

if TYPE_CHECKING:
    from ...deploy.classifier import Classifier

T = TypeVar("T")


def read_labelled(path: Path, wishes: Columns, classifier: "Classifier") -> Reading:
    return _by_own_columns(classifier, wishes, lambda columns: read_file(path, columns, classifier.classes))


def read_unlabelled(path: Path, wishes: Columns, classifier: "Classifier") -> Texts:
    return _by_own_columns(classifier, wishes, lambda columns: read_texts(path, columns, classifier.classes))


def _by_own_columns(classifier: "Classifier", wishes: Columns, read: Callable[[Columns], T]) -> T:
    from ...deploy.coding.reading import preferring

    text_b = classifier.columns.get("text_b") if classifier.answerer.is_pair else ""
    return preferring([Columns(classifier.columns.get("text"), text_b)], wishes, read)
