"""Learning from unlabelled texts: a head is taught Blend's own answers, and evens out their chance errors.

A pool's text is judged by that head as fitted without it, and so by what the texts around it were answered.
N counts examples, P the pool's texts, C classes.
"""

import hashlib
from dataclasses import asdict

import numpy as np
from scipy.special import softmax

from ...core.progress import checkpoint
from ...core.rows import Row, fresh_positions
from ..capabilities import Part
from ..contract import Plan, Tensors, under
from .heads import by_turns, level
from .joint import JointHead, Ridge, vectors_in
from .mix import pile_mix, shift_for
from .sources import Sources

POOL = "unlabelled texts"
MIN_POOL, MAX_POOL = 30, 2000
_ENOUGH_TO_CENTRE = 200  # which is all that a pool does for several labels
# Fewer are read where texts are long.
_MOST_CHARACTERS = 400_000
_MOST_EXAMPLES = 1000
ROUNDS = 3
RIDGE = 1.0
SHARE = 0.5  # of the new head in the answer
SHARPENING = 1.5  # of the answers that it is taught


def sample_pool(plan: Plan) -> list[Row]:
    """Distinct new texts, by a hash, so that an edit of the pool leaves the choice of the others alone."""
    if plan.task.is_pair:  # how two texts relate is not in the vectors that the head reads
        return []
    whole = [row for row in plan.task.pool if all(row.get(name) is not None for name in plan.fields)]
    read = sorted(row.only(plan.fields) for row in whole)
    rows = sorted((read[position] for position in fresh_positions(read, plan.rows)), key=_rank)
    rows = rows[: _ENOUGH_TO_CENTRE if plan.task.is_multi_label else MAX_POOL]
    characters = np.cumsum([len(row.whole_text) for row in rows])
    rows = rows[: max(MIN_POOL, int(np.searchsorted(characters, _MOST_CHARACTERS)))]
    return rows if len(rows) >= MIN_POOL else []


def with_pool(tensors: Tensors, sources: Sources, logits: np.ndarray) -> np.ndarray:
    """`logits` (rows, C), as what was learned from a pool changes them."""
    if not (head := under(tensors, "pool")):
        return logits
    return tensors["kept"] * logits + JointHead(**head).scores(sources) + tensors["mix.shift"]


def pool_part(tensors: Tensors, sources: Sources) -> Part | None:
    """What the pool's head alone says of the one row in `sources`."""
    if not (head := under(tensors, "pool")):
        return None
    return Part(POOL, SHARE, softmax(JointHead(**head).scores(sources)[0] / SHARE + tensors["mix.shift"]))


def learn_pool(
    pool: Sources, logits: np.ndarray, examples: Sources, marks: np.ndarray
) -> dict[str, np.ndarray]:
    """The tensors for `with_pool`, from the pool's `logits` (P, C)."""
    shots = marks.sum(axis=0)
    some = by_turns(marks.argmax(axis=1))[:_MOST_EXAMPLES]
    blocks = vectors_in(pool)
    if len(some):
        blocks = [
            np.vstack([own, other[some]]) for own, other in zip(blocks, vectors_in(examples), strict=True)
        ]

    def taught(logits: np.ndarray) -> np.ndarray:
        shift = shift_for(pile_mix(logits), logits, shots)
        return np.vstack([softmax(SHARPENING * (logits + shift), axis=1), marks[some]])

    first = logits = level(logits)
    targets = taught(first)
    weights = targets @ (1 / (targets.sum(axis=0) + 1))  # every class counts the same, as in the other heads
    weights /= weights.mean()
    ridge, own = Ridge(blocks, RIDGE, weights), weights[: len(first)]
    for _ in range(ROUNDS):
        checkpoint()
        head, left_out = ridge.fit(level(targets))
        favour = np.average(left_out, axis=0, weights=weights)
        scores = left_out[: len(first)] - favour
        strength = SHARE * _spread(first, own) / _spread(scores, own)
        blended = (1 - SHARE) * first + strength * scores
        sharpness = _spread(first, own) / _spread(blended, own)
        logits = sharpness * blended
        targets = taught(logits)

    head = JointHead(
        head.centre, *(sharpness * strength * part for part in (head.slopes, head.biases - favour))
    )
    mix = pile_mix(logits)
    return {f"pool.{part}": value for part, value in asdict(head).items()} | {
        "kept": np.array([sharpness * (1 - SHARE)]),
        "mix.examples": shots / max(shots.sum(), 1),
        "mix.pile": mix,
        "mix.shift": shift_for(mix, logits, shots),
    }


def _rank(row: Row) -> bytes:
    return hashlib.blake2b(ascii(row.key).encode(), digest_size=8).digest()


def _spread(scores: np.ndarray, weights: np.ndarray) -> float:
    return max(float(np.sqrt(np.average((scores**2).mean(axis=1), weights=weights))), 1e-9)
