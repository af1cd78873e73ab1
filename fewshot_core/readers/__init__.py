"""Reads pasted text and files as examples, unlabelled texts or a codebook. Read in this order:

reader.py, unlabelled.py, streaming.py, codebook.py  the entry points
choices.py, table.py                                 the user's choices, and what every format is read into
decoding.py, formats/, headers.py, grid.py           from bytes to a table
clues.py, columns.py, reshape.py                     which columns hold the text and the labels
labels.py, label_column.py, labelled.py, checks.py   from cells to examples
grouping.py, dates.py, language.py                   groups, weights, months and languages
"""

from .checks import align_test
from .choices import Alternative, Columns, NoSuchColumn, alternatives_of
from .labelled import Reading
from .reader import NoLabels, from_table, read_examples, read_file
from .table import FileRow, Position

__all__ = [
    "Alternative",
    "Columns",
    "FileRow",
    "NoLabels",
    "NoSuchColumn",
    "Position",
    "Reading",
    "align_test",
    "alternatives_of",
    "from_table",
    "read_examples",
    "read_file",
]
