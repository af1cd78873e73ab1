"""Pasted text and files become examples, with warnings."""

from ..core.rows import Example, Row, count_labels
from .checks import align_test
from .columns import Columns
from .labelled import Reading
from .reader import NoLabels, from_table, read_examples, read_file

__all__ = [
    "Columns",
    "Example",
    "NoLabels",
    "Reading",
    "Row",
    "align_test",
    "count_labels",
    "from_table",
    "read_examples",
    "read_file",
]
