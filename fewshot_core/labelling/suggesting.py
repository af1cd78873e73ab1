"""Offers the unlabelled texts that are most worth labelling."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.inputs import Inputs, as_rows
from ..core.non_answers import NonAnswers
from ..core.progress import span
from ..core.rows import fresh_positions
from ..core.splits import sample_rows
from ..runtime.text_vectors import vectors_of
from .choosing import choose

# A random part of many texts has the same clusters, and is read in a minute.
SAMPLE = 3000
_SAMPLE_PER_TEXT = 8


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
    """Return the positions in `pool` of up to `count` texts to label next.

    None is blank, a non-answer such as "N/A", or `labelled`. They are different texts, chosen among `sample`.
    Chosen texts are no random sample: score on ones drawn `at_random`, among which a frequent text may come
    more than once. A text of `labelled` has one label, a list of them, or None, NaN or "" for none yet.
    """
    given = as_rows(labelled)
    names = [_labels_of(label) for label in labels]
    if len(given) != len(names):
        raise InputError(f"There are {len(given)} texts and {len(names)} labels. Give one label per text.")
    if not isinstance(count, int) or count < 1:
        raise InputError(f"The count is {count!r:.20}. Ask for a whole number of texts, from 1 up.")
    rows = as_rows(pool)
    known = [row for row, own in zip(given, names, strict=True) if own is not None]
    non_answers = NonAnswers()
    unwanted = [*known, *(row for row in rows if row in non_answers)]
    if at_random:
        excluded = {row.key for row in unwanted}
        return list(sample_rows([at for at, row in enumerate(rows) if row.key not in excluded], count, seed))
    waiting = fresh_positions(rows, unwanted)
    if count >= len(waiting):
        return waiting
    waiting = list(sample_rows(waiting, max(count, sample or max(SAMPLE, _SAMPLE_PER_TEXT * count)), seed))
    texts = [row.whole_text for row in (*known, *(rows[position] for position in waiting))]
    with span(0.0, 0.95, "Reading the texts"):
        vectors = vectors_of(texts)
    with span(0.95, 1.0, "Choosing"):
        chosen = choose(texts, vectors, [own for own in names if own is not None], count, seed)
    return [waiting[index] for index in chosen]


def _labels_of(label: Any) -> tuple[str, ...] | None:
    if isinstance(label, np.ndarray) and label.ndim and label.dtype.kind in "biuf":  # a row of 0 and 1
        return tuple(map(str, np.flatnonzero(label)))
    if isinstance(label, Iterable) and not isinstance(label, str):
        return tuple(map(str, label))
    # pandas' NA cannot be compared, so it is known by its spelling.
    is_missing = label is None or str(label).strip() in ("", "<NA>") or label != label
    return None if is_missing else (str(label),)
