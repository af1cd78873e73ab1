"""Learns from unlabelled texts: a head is taught Blend's own answers, and evens out their chance errors.

Each unlabelled text is judged by that head as fitted without it, and so by the answers to the texts around
it. N counts examples, P unlabelled texts, C classes.
"""

import hashlib
from dataclasses import asdict

import numpy as np
from scipy.special import softmax

from ...core.progress import checkpoint
from ...core.rows import Row, fresh_positions
from ...core.splits import by_turns
from ..capabilities import Part
from ..contract import Plan, Tensors, under
from .codebook import described_logits
from .features import DESCRIPTIONS, NamedFeatures
from .heads import MIN_TEXTS_TO_MIX, level
from .joint import vector_inputs, vectors_in
from .mix import estimate_mix, shift_for
from .ridge import JointHead, Ridge

POOL = "unlabelled texts"
MIN_POOL = 30
MAX_POOL = 2000
_ENOUGH_TO_CENTRE = 200  # which is all that unlabelled texts do for several labels
# Fewer are read where texts are long.
_MOST_CHARACTERS = 400_000
_MOST_EXAMPLES = 1000
ROUNDS = 3
RIDGE = 1.0
SHARE = 0.5  # of the new head in the answer, at most
# That head is weaker than the inputs' own, so it pays only as far as the texts outnumber the examples.
TEXTS_AN_EXAMPLE = 2
# From chance (0) to certainty (1): the confidence below which answers teach nothing, and from which fully.
UNSURE = 0.45
SURE = 0.7
SHARPENING = 1.5  # of the answers that it is taught


def sample_pool(plan: Plan) -> list[Row]:
    """Return the unlabelled texts to learn from: distinct ones that are no examples, or none if too few.

    They are chosen by a hash, so that editing one text leaves the choice of the others alone.
    """
    if plan.task.is_pair:  # how two texts relate is not in the vectors that the head reads
        return []
    whole = [row for row in plan.task.pool if all(row.get(name) is not None for name in plan.fields)]
    read = sorted(row.only(plan.fields) for row in whole)
    rows = sorted((read[position] for position in fresh_positions(read, plan.rows)), key=_rank)
    rows = rows[: _ENOUGH_TO_CENTRE if plan.task.is_multi_label else MAX_POOL]
    characters = np.cumsum([len(row.whole_text) for row in rows])
    rows = rows[: max(MIN_POOL, int(np.searchsorted(characters, _MOST_CHARACTERS)))]
    return rows if len(rows) >= MIN_POOL else []


def pool_terms(tensors: Tensors, inputs: NamedFeatures) -> tuple[float, np.ndarray | None]:
    """Return the factor on the examples' logits, and the (rows, C) logits that the taught head adds."""
    if not (head := under(tensors, "pool")):
        return 1.0, None
    return float(tensors["kept"][0]), JointHead(**head).scores(vectors_in(inputs))


def with_pool(tensors: Tensors, inputs: NamedFeatures, logits: np.ndarray) -> np.ndarray:
    """Add the head that unlabelled texts taught, if there is one, to (rows, C) `logits`."""
    kept, added = pool_terms(tensors, inputs)
    return logits if added is None else kept * logits + added


def with_mix(tensors: Tensors, logits: np.ndarray) -> np.ndarray:
    """Shift `logits` towards the classes that are common among the unlabelled texts."""
    return logits + tensors.get("mix.shift", 0)


def pool_part(tensors: Tensors, inputs: NamedFeatures) -> Part | None:
    """Return what the taught head alone answers to the one row in `inputs`."""
    _, added = pool_terms(tensors, inputs)
    if added is None:
        return None
    share = float(tensors["pool share"][0])
    return Part(POOL, share, softmax(with_mix(tensors, added[0] / share)))


def learn_pool(
    pool: NamedFeatures, logits: np.ndarray, examples: NamedFeatures, marks: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the tensors for `with_pool` and `with_mix`, given the unlabelled texts' (P, C) `logits`."""
    shots = marks.sum(axis=0)
    logits = level(logits)
    # The mix is judged once, before the head is added: each would feed the other's errors.
    mix = estimate_mix(logits)
    shift = shift_for(mix, logits, shots)
    tensors = {"mix.examples": shots / max(shots.sum(), 1), "mix.pile": mix, "mix.shift": shift}
    reliability = _reliability(logits)
    if DESCRIPTIONS in pool:  # one or two examples a class make the answers less sure, but no worse
        reliability = max(reliability, _reliability(described_logits(pool, len(mix))))
    news = len(logits) / (len(logits) + TEXTS_AN_EXAMPLE * len(marks))
    if not (share := SHARE * reliability * news):
        return tensors
    blocks = vectors_in(pool)
    some = by_turns(marks.argmax(axis=1))[:_MOST_EXAMPLES]
    if len(some):
        is_rare = (marks[some] @ shots < MIN_TEXTS_TO_MIX)[:, None]
        for number, found in enumerate(vector_inputs(examples)):
            added = found.values[some]
            if found.is_spelling:  # a rare class's weights must not spell out its examples
                added = np.where(is_rare, blocks[number].mean(axis=0), added)
            blocks[number] = np.vstack([blocks[number], added])
    return tensors | _teach_head(blocks, logits, shift, marks[some], share)


def _teach_head(
    blocks: list[np.ndarray], first: np.ndarray, shift: np.ndarray, marks: np.ndarray, share: float
) -> dict[str, np.ndarray]:
    """Fit the head on Blend's own answers in a few rounds, and return its tensors.

    `blocks` has the unlabelled rows, whose logits are `first`, and then the examples, which have `marks`.
    """

    def taught(logits: np.ndarray) -> np.ndarray:
        return np.vstack([softmax(SHARPENING * (logits + shift), axis=1), marks])

    targets = taught(first)
    weights = targets @ (1 / (targets.sum(axis=0) + 1))  # every class counts the same, as in the other heads
    weights /= weights.mean()
    ridge = Ridge(blocks, RIDGE, weights)
    own = weights[: len(first)]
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
    """Return from 0 to 1 how fit these answers are to teach: unsure ones would teach their errors."""
    confidence = softmax(logits, axis=1).max(axis=1).mean()
    above_chance = np.interp(confidence, [1 / logits.shape[1], 1], [0, 1])
    return float(np.interp(above_chance, [UNSURE, SURE], [0, 1]))


def _rank(row: Row) -> bytes:
    return hashlib.blake2b(ascii(row.key).encode(), digest_size=8).digest()


def _spread(scores: np.ndarray, weights: np.ndarray) -> float:
    return max(float(np.sqrt(np.average((scores**2).mean(axis=1), weights=weights))), 1e-9)
