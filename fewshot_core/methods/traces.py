"""The off-topic check's features: what a classifier keeps of its examples in place of their texts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from ..core.deciding import as_marks
from ..core.errors import ModelError
from ..core.keys import digest
from ..core.resources import bundled
from ..core.rows import Example, Row, fresh_positions
from ..core.splits import sample_rows
from ..readers.language import ENGLISH, main_language
from ..runtime import load_sentence_model, present_precision
from ..runtime.languages import MULTILINGUAL_SENTENCE_MODEL
from ..runtime.text_vectors import NO_MODEL, SMALL_SENTENCE_MODEL, default_sentence_model, spelling_vectors

Encode = Callable[[Sequence[str]], np.ndarray]

_MOST_TEXTS = 2000
_WIDEST_SPELLING = 2**14
_RUN_BITS = 16
_SCRAMBLER = np.uint32(2654435761)  # Knuth's multiplicative hash
# A run of characters is kept only if this many examples have it, so that none points to a single text.
_LEAST_TEXTS_WITH_RUN = 2
_ARRAYS = ("lengths", "meanings", "marks", "common_runs", "familiarities", "background")
_BACKGROUND_STEP = 3  # every third of the texts on other subjects does as well as all


def trace_key(row: Row) -> str:
    """Return a digest by which copies of a text are recognised without holding the text."""
    return digest(row.key)[:16]


@dataclass(frozen=True, eq=False)
class Traces:
    """The digests of the texts that a model learned from, and their language. A student has no more.

    Attributes
    ----------
    model, revision : the sentence model of a subclass's vectors. It is NO_MODEL where none is wanted, and
        None where the default could not be loaded.
    """

    keys: frozenset[str]
    language: str = ENGLISH
    model: str | None = NO_MODEL
    revision: str | None = None

    @staticmethod
    def of_examples(
        examples: Sequence[Example], model: str | None, revision: str | None = None
    ) -> "ExampleTraces":
        """Compute the features of labelled examples, with the sentence model `model`."""
        sample = _distinct_sample(examples)
        texts = [example.row.whole_text for example in sample]
        groups = [example.labels or ("",) for example in sample]  # texts without a label are a group too
        runs = [character_runs(text) for text in texts]
        texts_with = np.zeros(2**_RUN_BITS, int)
        for own in runs:
            texts_with[np.unique(own)] += 1
        has_model = bool(texts) and model not in (None, NO_MODEL)
        both = [*texts, *other_subject_texts()[::_BACKGROUND_STEP]]
        vectors = encoder_of(model, revision)(both) if has_model else np.zeros((len(both), 0))
        return ExampleTraces(
            keys=frozenset(trace_key(example.row) for example in examples),
            language=main_language(texts),
            model=model,
            revision=revision,
            lengths=np.array([len(text) for text in texts], np.int64),
            meanings=np.asarray(vectors[: len(texts)], np.float32),
            background=np.asarray(vectors[len(texts) :], np.float16),
            marks=as_marks(groups, sorted({name for own in groups for name in own})),
            common_runs=np.flatnonzero(texts_with >= _LEAST_TEXTS_WITH_RUN).astype(np.uint16),
            familiarities=np.array([(texts_with[own] > _LEAST_TEXTS_WITH_RUN).mean() for own in runs]),
        )

    @staticmethod
    def from_stored(content: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> "Traces":
        """Read what `as_json` and `as_tensors` gave, in any released format."""
        common = {
            "keys": frozenset(content["keys"]),
            "language": content.get("language", ENGLISH),
            "model": content["model"],
            "revision": content["revision"],
        }
        if "spelling_shape" in tensors:
            return OlderTraces.from_tensors(tensors, whole=content.get("whole", True), **common)
        if not tensors:
            return Traces(**common)
        arrays: dict[str, Any] = {name: tensors[name] for name in _ARRAYS}
        return ExampleTraces(**common, **arrays)

    def __contains__(self, row: Row) -> bool:
        return trace_key(row) in self.keys

    def as_json(self) -> dict[str, Any]:
        return {
            "keys": sorted(self.keys),
            "model": self.model,
            "revision": self.revision,
            "language": self.language,
        }

    def as_tensors(self) -> dict[str, np.ndarray]:
        return {}


@dataclass(frozen=True, eq=False, kw_only=True)
class ExampleTraces(Traces):
    """A method's features. Most have a row for each different example, up to 2,000."""

    lengths: np.ndarray  # in characters
    meanings: np.ndarray  # unit vectors of the sentence model; without one, they have no columns
    marks: np.ndarray  # (examples, classes) booleans
    common_runs: np.ndarray  # the `character_runs` that several examples have, pooled
    familiarities: np.ndarray  # the share of each example's runs that are common among the others
    background: np.ndarray  # as `meanings`, of texts on other subjects

    def as_tensors(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in _ARRAYS}


@dataclass(frozen=True, eq=False, kw_only=True)
class OlderTraces(Traces):
    """The features of formats 1 to 3, from which words can be recovered. They are read, and never begun."""

    lengths: np.ndarray
    spellings: np.ndarray  # a unit vector of each text's runs of characters
    meanings: np.ndarray  # unit vectors of the sentence model, or without one the spellings again
    whole: bool  # formats 1 and 2 read only the start of a long text

    @classmethod
    def of(cls, examples: Sequence[Example], model: str | None, revision: str | None, whole: bool) -> Self:
        """Compute the features of an older classifier that was saved with all its texts."""
        texts = [example.row.whole_text for example in _distinct_sample(examples)]
        spellings = _vectors(partial(spelling_vectors, whole=whole), texts)
        has_model = model not in (None, NO_MODEL)
        return cls(
            keys=frozenset(trace_key(example.row) for example in examples),
            language=main_language(texts),
            model=model,
            revision=revision,
            lengths=np.array([len(text) for text in texts], np.int64),
            spellings=spellings,
            meanings=_vectors(encoder_of(model, revision, whole), texts) if has_model else spellings,
            whole=whole,
        )

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, np.ndarray], **rest: Any) -> Self:
        texts, width = tensors["spelling_shape"].tolist()
        if texts > _MOST_TEXTS or width > _WIDEST_SPELLING:
            raise ValueError("the features of its examples have the wrong shape")
        spellings = np.zeros((texts, width), np.float32)
        np.put(spellings, tensors["spelling_places"], tensors["spelling_values"])
        meanings = tensors.get("meanings", spellings)
        return cls(lengths=tensors["lengths"], spellings=spellings, meanings=meanings, **rest)

    def as_json(self) -> dict[str, Any]:
        return {**super().as_json(), "whole": self.whole}

    def as_tensors(self) -> dict[str, np.ndarray]:
        places = np.flatnonzero(self.spellings)  # nearly all of the values are zero
        tensors = {
            "lengths": self.lengths,
            "spelling_shape": np.array(self.spellings.shape),
            "spelling_places": places.astype(np.int32),
            "spelling_values": self.spellings.ravel()[places],
        }
        return tensors if self.meanings is self.spellings else {**tensors, "meanings": self.meanings}


def other_subject_texts() -> list[str]:
    """Return the model-written texts on many subjects that ship with the package."""
    lines = bundled("other_subjects.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def character_runs(text: str) -> np.ndarray:
    """Return a 16-bit hash of every run of one to three characters. Saved classifiers depend on these."""
    spaced = f" {' '.join(text.split())} "
    characters = np.frombuffer(spaced.encode("utf-32-le", "replace"), "<u4")
    runs = [characters * _SCRAMBLER]
    for offset in (1, 2):
        runs.append((runs[-1][:-1] ^ characters[offset:]) * _SCRAMBLER)
    return np.concatenate(runs) >> (32 - _RUN_BITS)


def encoder_of(model: str | None, revision: str | None = None, whole: bool = True) -> Encode:
    """Return the function that gives other texts vectors which can be compared with `meanings`."""
    if model is None or model == NO_MODEL:
        return partial(spelling_vectors, whole=whole)
    loaded = load_sentence_model(model, revision)
    return (loaded.at(present_precision()) if whole else loaded.truncating()).encode


def usual_model(texts: Sequence[str] = ()) -> tuple[str | None, str | None]:
    """Return the name and revision of the sentence model for a method that has none of its own."""
    if (name := default_sentence_model(texts)) == NO_MODEL:
        return NO_MODEL, None
    try:
        model = load_sentence_model(name)
    except ModelError:
        if name not in (SMALL_SENTENCE_MODEL, MULTILINGUAL_SENTENCE_MODEL):
            raise
        return None, None  # a classifier that works offline goes on doing so
    return model.name, model.revision


def _distinct_sample(examples: Sequence[Example]) -> Sequence[Example]:
    """Return the examples without repeats, in an order that does not depend on the one given."""
    ordered = sorted(examples, key=lambda example: example.row.whole_text)
    fresh = fresh_positions([example.row for example in ordered])
    return sample_rows([ordered[position] for position in fresh], _MOST_TEXTS, 0)


def _vectors(encode: Encode, texts: Sequence[str]) -> np.ndarray:
    """Encode texts as float32, also when there are none, which an encoder may refuse."""
    return np.asarray(encode(texts or [""]), np.float32)[: len(texts)]
