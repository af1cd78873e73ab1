"""Offers the texts of a pool that are most worth labelling."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.progress import span
from ..core.rows import Row
from ..core.splits import sample_rows
from ..explain.choosing import choose
from ..explain.topic import spelling_vectors
from ..methods.inputs import Inputs, as_rows
from ..runtime import load_sentence_model
from .handover import NO_MODEL, default_sentence_model, whole_text

# A random part of a large pool has the same clusters, and is read in a minute.
SAMPLE, _SAMPLE_PER_TEXT = 3000, 8


def suggest(
    pool: Inputs,
    count: int = 20,
    labelled: Inputs = (),
    labels: Iterable[Any] = (),
    *,
    seed: int = 0,
    sample: int | None = None,
    at_random: bool = False,
) -> list[int]:
    """Positions in `pool` of up to `count` texts to label next. None is empty, a repeat or `labelled`.

    They are chosen among `sample` texts. Chosen texts are no fair sample: score on ones drawn `at_random`.
    """
    known, names = as_rows(labelled), [str(label) for label in labels]
    if len(known) != len(names):
        raise InputError(f"There are {len(known)} texts and {len(names)} labels. Give one label per text.")
    if not isinstance(count, int) or count < 1:
        raise InputError(f"The count is {count!r:.20}. Ask for a whole number of texts, from 1 up.")
    rows = as_rows(pool)
    waiting = fresh_positions(rows, known)
    if at_random or count >= len(waiting):
        return list(sample_rows(waiting, count, seed))
    waiting = list(sample_rows(waiting, max(count, sample or max(SAMPLE, _SAMPLE_PER_TEXT * count)), seed))
    texts = [whole_text(row) for row in (*known, *(rows[position] for position in waiting))]
    with span(0.0, 0.95, "Reading the pool"):
        vectors = vectors_of(texts)
    with span(0.95, 1.0, "Choosing"):
        return [waiting[index] for index in choose(texts, vectors, names, count, seed)]


def vectors_of(texts: Sequence[str]) -> np.ndarray:
    name = default_sentence_model()
    return spelling_vectors(texts) if name == NO_MODEL else load_sentence_model(name).encode(texts)


def fresh_positions(rows: Sequence[Row], known: Iterable[Row]) -> list[int]:
    """Of the first copy of each text that is not `known`, whatever its case and spacing."""

    def key(row: Row) -> str:
        return " ".join(whole_text(row).casefold().split())

    seen, positions = {"", *map(key, known)}, []
    for position, text in enumerate(map(key, rows)):
        if text not in seen:
            seen.add(text)
            positions.append(position)
    return positions
