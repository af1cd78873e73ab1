"""A source is a file or a pasted text as the user gave it, with the choices made about how to read it."""

from dataclasses import dataclass, field
from typing import Literal

from ...readers import Columns

SourceKind = Literal["examples", "test", "pile"]


@dataclass(frozen=True)
class Source:
    id: int
    name: str
    kind: SourceKind
    columns: Columns  # given back to the reader, these yield the same rows
    content: bytes = field(default=b"", repr=False)  # empty where only the rows were kept
    column_names: tuple[str, ...] = ()  # all of the file's columns, to choose among
