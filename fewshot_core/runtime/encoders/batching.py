"""Names that the student's network still imports from here."""

from ..memory import explaining_out_of_memory

__all__ = ["explaining_out_of_memory"]
