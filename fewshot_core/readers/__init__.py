"""Pasted text and files become examples, with warnings."""

from ..core.rows import Example, Row, count_labels
from .checks import align_test
from .columns import Columns
from .labelled import Reading
from .language import language_hint
from .reader import from_table, read_examples, read_file

__all__ = [
    "Columns",
    "Example",
    "Reading",
    "Row",
    "align_test",
    "count_labels",
    "from_table",
    "language_hint",
    "read_examples",
    "read_file",
]
