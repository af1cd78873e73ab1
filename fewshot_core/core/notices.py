"""Warnings that a program can tell apart without reading their words."""

from collections.abc import Iterable
from typing import Self


class Notice(str):
    """A sentence for the user, which is a plain string wherever it is shown or stored.

    Notices about the same matter share a `kind`: a short name in lower case, such as "repeated-texts".
    """

    kind: str

    def __new__(cls, kind: str, sentence: str) -> Self:
        notice = super().__new__(cls, sentence)
        notice.kind = kind
        return notice

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        return type(self), (self.kind, str(self))


def kind_of(sentence: str) -> str:
    """Return a notice's kind. A plain string, such as a plug-in's note or a stored one, is its own kind."""
    return sentence.kind if isinstance(sentence, Notice) else sentence


def one_of_each_kind(sentences: Iterable[str]) -> list[str]:
    """Return the first notice of each kind, in order."""
    first: dict[str, str] = {}
    for sentence in sentences:
        first.setdefault(kind_of(sentence), sentence)
    return list(first.values())
