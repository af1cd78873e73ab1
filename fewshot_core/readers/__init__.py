"""Pasted text and files become examples, with warnings."""

from fewshot_core.core.rows import Example, Row, count_labels
from fewshot_core.readers.checks import align_test
from fewshot_core.readers.columns import Columns
from fewshot_core.readers.labelling import Reading
from fewshot_core.readers.language import language_hint
from fewshot_core.readers.reader import from_table, read_examples, read_file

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
