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
from .codebook import described_logits
from .heads import by_turns, level
from .joint import JointHead, Ridge, vectors_in
from .mix import pile_mix, shift_for
from .sources import DESCRIPTIONS, Sources

POOL = "unlabelled texts"
MIN_POOL, MAX_POOL = 30, 2000
_ENOUGH_TO_CENTRE = 200  # which is all that a pool does for several labels
# Fewer are read where texts are long.
_MOST_CHARACTERS = 400_000
_MOST_EXAMPLES = 1000
ROUNDS = 3
RIDGE = 1.0
SHARE = 0.5  # of the new head in the answer, at most
# That head is weaker than the sources' own, so it pays only as far as the pool outweighs the examples.
TEXTS_AN_EXAMPLE = 2
# From chance (0) to certainty (1): the confidence below which answers teach nothing, and from which fully.
UNSURE, SURE = 0.45, 0.7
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
    """`logits` (rows, C), with the say of the head that a pool taught."""
    if head := under(tensors, "pool"):
        return tensors["kept"] * logits + JointHead(**head).scores(sources)
    return logits


def with_mix(tensors: Tensors, logits: np.ndarray) -> np.ndarray:
    return logits + tensors.get("mix.shift", 0)


def pool_part(tensors: Tensors, sources: Sources) -> Part | None:
    """What the pool's head alone says of the one row in `sources`."""
    if not (head := under(tensors, "pool")):
        return None
    share = float(tensors["pool share"][0])
    return Part(POOL, share, softmax(JointHead(**head).scores(sources)[0] / share + tensors["mix.shift"]))


def learn_pool(
    pool: Sources, logits: np.ndarray, examples: Sources, marks: np.ndarray
) -> dict[str, np.ndarray]:
    """The tensors for `with_pool`, from the pool's `logits` (P, C)."""
    shots, logits = marks.sum(axis=0), level(logits)
    # The mix is judged once, before the head has a say: each would feed the other's errors.
    mix = pile_mix(logits)
    shift = shift_for(mix, logits, shots)
    tensors = {"mix.examples": shots / max(shots.sum(), 1), "mix.pile": mix, "mix.shift": shift}
    reliability = _reliability(logits)
    if DESCRIPTIONS in pool:  # one or two examples a class make the answers less sure, but no worse
        reliability = max(reliability, _reliability(described_logits(pool, len(mix))))
    news = len(logits) / (len(logits) + TEXTS_AN_EXAMPLE * len(marks))
    if not (share := SHARE * reliability * news):
        return tensors
    blocks, some = vectors_in(pool), by_turns(marks.argmax(axis=1))[:_MOST_EXAMPLES]
    if len(some):
        blocks = [np.vstack([a, b[some]]) for a, b in zip(blocks, vectors_in(examples), strict=True)]
    return tensors | _teach_head(blocks, logits, shift, marks[some], share)


def _teach_head(
    blocks: list[np.ndarray], first: np.ndarray, shift: np.ndarray, marks: np.ndarray, share: float
) -> dict[str, np.ndarray]:
    """`blocks` has the pool's rows, whose logits are `first`, and then the examples', which have `marks`."""

    def taught(logits: np.ndarray) -> np.ndarray:
        return np.vstack([softmax(SHARPENING * (logits + shift), axis=1), marks])

    targets = taught(first)
    weights = targets @ (1 / (targets.sum(axis=0) + 1))  # every class counts the same, as in the other heads
    weights /= weights.mean()
    ridge, own = Ridge(blocks, RIDGE, weights), weights[: len(first)]
    for _ in range(ROUNDS):
        checkpoint()
        head, left_out = ridge.fit(level(targets))
        favour = np.average(left_out, axis=0, weights=weights)
        scores = left_out[: len(first)] - favour
        strength = share * _spread(first, own) / _spread(scores, own)
        blended = (1 - share) * first + strength * scores
        sharpness = _spread(first, own) / _spread(blended, own)  # the answers stay as confident as they were
        targets = taught(sharpness * blended)

    strength *= sharpness
    head = JointHead(head.centre, strength * head.slopes, strength * (head.biases - favour))
    tensors = {f"pool.{part}": value for part, value in asdict(head).items()}
    return tensors | {"pool share": np.array([share]), "kept": np.array([sharpness * (1 - share)])}


def _reliability(logits: np.ndarray) -> float:
    """Answers that are often wrong teach a head their errors."""
    confidence = softmax(logits, axis=1).max(axis=1).mean()
    above_chance = np.interp(confidence, [1 / logits.shape[1], 1], [0, 1])
    return float(np.interp(above_chance, [UNSURE, SURE], [0, 1]))


def _rank(row: Row) -> bytes:
    return hashlib.blake2b(ascii(row.key).encode(), digest_size=8).digest()


def _spread(scores: np.ndarray, weights: np.ndarray) -> float:
    return max(float(np.sqrt(np.average((scores**2).mean(axis=1), weights=weights))), 1e-9)
