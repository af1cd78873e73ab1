"""The reader's public names, as docs/inputs.md describes them."""

from .core.rows import Example, Row, count_labels
from .readers import Columns, Reading, align_test, from_table, language_hint, read_examples, read_file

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
