"""Reads the files that `evaluate` and `distill` are given, by the columns that the classifier remembers."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import InputError
from ..readers import Columns, Reading, read_file
from ..readers.unlabelled import Texts, read_texts

if TYPE_CHECKING:
    from ..deploy.classifier import Classifier


def read_labelled(path: Path, wishes: Columns, classifier: "Classifier") -> Reading:
    return _preferring(classifier, wishes, lambda columns: read_file(path, columns, classifier.classes))


def read_unlabelled(path: Path, wishes: Columns, classifier: "Classifier") -> Texts:
    return _preferring(classifier, wishes, lambda columns: read_texts(path, columns, classifier.classes))


def _preferring(classifier, wishes, read):  # noqa: ANN001, ANN202  # TEMPORARY
    with suppress(InputError):
        earlier = Columns(classifier.columns.get("text"), classifier.columns.get("text_b"))
        return read(Columns(**earlier.as_dict() | wishes.as_dict()))
    return read(wishes)
