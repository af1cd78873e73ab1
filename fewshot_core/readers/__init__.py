"""Pasted text and files become rows: examples, piles and codebooks, each with warnings."""

from .checks import align_test
from .columns import Columns
from .labelled import Reading
from .reader import NoLabels, from_table, read_examples, read_file

__all__ = ["Columns", "NoLabels", "Reading", "align_test", "from_table", "read_examples", "read_file"]
