"""Pasted text and files become rows: examples, piles and codebooks, each with warnings."""

from .checks import align_test
from .choices import Alternative, Columns, alternatives_of
from .labelled import Reading
from .reader import NoLabels, from_table, read_examples, read_file
from .table import FileRow, Position

__all__ = [
    "Alternative",
    "Columns",
    "FileRow",
    "NoLabels",
    "Position",
    "Reading",
    "align_test",
    "alternatives_of",
    "from_table",
    "read_examples",
    "read_file",
]
