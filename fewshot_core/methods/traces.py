"""What a classifier keeps of its examples in place of their texts: enough to tell what is unlike them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from ..core.errors import ModelError
from ..core.keys import digest
from ..core.rows import Row, fresh_positions
from ..core.splits import sample_rows
from ..readers.language import ENGLISH, main_language
from ..runtime import load_sentence_model, present_precision
from ..runtime.languages import MULTILINGUAL_SENTENCE_MODEL
from ..runtime.text_vectors import NO_MODEL, SMALL_SENTENCE_MODEL, default_sentence_model, spelling_vectors

Encode = Callable[[Sequence[str]], np.ndarray]

_MOST_TEXTS = 2000
_WIDEST_SPELLING = 2**14


def trace_key(row: Row) -> str:
    """Tells a copy of a text, without holding the text."""
    return digest(row.key)[:16]


@dataclass(frozen=True, eq=False)
class Traces:
    """The arrays have a row for each different text, or for a sample of 2,000 of them."""

    keys: frozenset[str]  # the `trace_key` of every example
    lengths: np.ndarray  # in characters
    spellings: np.ndarray  # unit vectors
    meanings: np.ndarray  # unit vectors of `model`, or without one the spellings again
    model: str | None  # NO_MODEL where none is wanted, and None where the default could not be had
    revision: str | None = None
    language: str = ENGLISH  # of the examples, as `main_language` gives it
    whole: bool = True  # a classifier of format 1 or 2 reads only the start of a long text

    @classmethod
    def of(
        cls,
        rows: Sequence[Row],
        model: str | None,
        revision: str | None = None,
        encode: Encode | None = None,
        whole: bool = True,
    ) -> Self:
        """`encode` stands in for loading `model`."""
        ordered = sorted(rows, key=lambda row: row.whole_text)
        texts = sample_rows([ordered[i].whole_text for i in fresh_positions(ordered)], _MOST_TEXTS, 0)
        spellings = _vectors(partial(spelling_vectors, whole=whole), texts)
        is_spelled = encode is None and model in (None, NO_MODEL)
        meanings = spellings if is_spelled else _vectors(encode or encoder_of(model, revision, whole), texts)
        lengths = np.array([len(text) for text in texts], np.int64)
        keys = frozenset(map(trace_key, rows))
        return cls(keys, lengths, spellings, meanings, model, revision, main_language(texts), whole)

    def __contains__(self, row: Row) -> bool:
        return trace_key(row) in self.keys

    def as_json(self) -> dict[str, Any]:
        about = {name: getattr(self, name) for name in ("model", "revision", "language", "whole")}
        return {"keys": sorted(self.keys), **about}

    def as_tensors(self) -> dict[str, np.ndarray]:
        """Spellings are nearly all zeros, so only the rest is kept."""
        places = np.flatnonzero(self.spellings)
        tensors = {
            "lengths": self.lengths,
            "spelling_shape": np.array(self.spellings.shape),
            "spelling_places": places.astype(np.int32),
            "spelling_values": self.spellings.ravel()[places],
        }
        return tensors if self.meanings is self.spellings else {**tensors, "meanings": self.meanings}

    @classmethod
    def from_stored(cls, content: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> Self:
        texts, width = tensors["spelling_shape"].tolist()
        if texts > _MOST_TEXTS or width > _WIDEST_SPELLING:
            raise ValueError("the traces of its examples have the wrong shape")
        spellings = np.zeros((texts, width), np.float32)
        np.put(spellings, tensors["spelling_places"], tensors["spelling_values"])
        meanings = tensors.get("meanings", spellings)
        keys = frozenset(content["keys"])
        about = (
            content["model"],
            content["revision"],
            content.get("language", ENGLISH),
            content.get("whole", True),
        )
        return cls(keys, tensors["lengths"], spellings, meanings, *about)


def encoder_of(model: str | None, revision: str | None = None, whole: bool = True) -> Encode:
    """What gives other texts vectors that can be compared with the `meanings` of traces."""
    if model is None or model == NO_MODEL:
        return partial(spelling_vectors, whole=whole)
    loaded = load_sentence_model(model, revision)
    return (loaded.at(present_precision()) if whole else loaded.for_older_fit("float32")).encode


def usual_model(texts: Sequence[str] = ()) -> tuple[str | None, str | None]:
    """The name and revision for a method that has no sentence model of its own."""
    if (name := default_sentence_model(texts)) == NO_MODEL:
        return NO_MODEL, None
    try:
        model = load_sentence_model(name)
    except ModelError:
        if name not in (SMALL_SENTENCE_MODEL, MULTILINGUAL_SENTENCE_MODEL):
            raise
        return None, None  # a classifier that works offline goes on doing so
    return model.name, model.revision


def _vectors(encode: Encode, texts: Sequence[str]) -> np.ndarray:
    """An encoder may refuse an empty list."""
    return np.asarray(encode(texts or [""]), np.float32)[: len(texts)]
