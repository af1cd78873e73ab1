"""Offers the texts of a pool that are most worth labelling."""

from collections.abc import Iterable
from typing import Any

from ..core.errors import InputError
from ..core.progress import span
from ..core.rows import fresh_positions
from ..core.splits import sample_rows
from ..methods.inputs import Inputs, as_rows
from ..runtime.text_vectors import vectors_of
from .choosing import choose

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
    texts = [row.whole_text for row in (*known, *(rows[position] for position in waiting))]
    with span(0.0, 0.95, "Reading the pool"):
        vectors = vectors_of(texts)
    with span(0.95, 1.0, "Choosing"):
        return [waiting[index] for index in choose(texts, vectors, names, count, seed)]
