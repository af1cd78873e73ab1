"""The reader's public names, as docs/reference/inputs.md describes them."""

from .readers import Columns, Reading, read_examples, read_file

__all__ = ["Columns", "Reading", "read_examples", "read_file"]
