"""The next texts to offer in Label: chosen ones to learn from, and ones drawn at random to test on."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..core.rows import Example
from ..evaluation.experiment import Experiment, in_fixed_shuffle
from ..prompts.library import meaning_of
from ..runtime.text_vectors import vectors_of
from . import grouping, pool
from .choosing import choose, guess
from .grouping import Group
from .suggesting import SAMPLE

CHOSEN = 8  # texts of each batch
DRAWN = 2
_READ_PER_BATCH = 300  # more texts each time, up to SAMPLE
_FEWEST_TESTS = 20


@dataclass(frozen=True)
class Offer:
    example: Example
    is_random: bool  # and so it becomes a test, since chosen texts are no random sample
    guesses: tuple[str, ...] = ()  # none for a test, whose label a guess would sway


@dataclass(frozen=True)
class Batch:
    offers: list[Offer]
    groups: list[Group]  # of all the unlabelled texts, in the first batch
    missed: list[Group]  # of the texts that fit no class
    has_levelled_off: bool


def drawn_at_random(
    experiment: Experiment, left: Sequence[Example], count: int, rng: random.Random
) -> list[Example]:
    """Draw rows that copy no example. Each is as likely as any other, so a frequent text may come twice."""
    learned = pool.texts_in_use(experiment)[0]
    return list(islice((e for e in rng.sample(left, len(left)) if e.row.key not in learned), count))


def next_batch(experiment: Experiment, left: Sequence[Example], number: int) -> Batch:
    """Make batch `number`. Each reads a few hundred more texts than the last, whose vectors are cached."""
    rng = random.Random(f"{experiment.seed} {number} {len(left)}")
    times = 2 if number == 1 else 1  # enough to last while the next batch is sought
    drawn = drawn_at_random(experiment, left, min(times * DRAWN, len(left) * DRAWN // (CHOSEN + DRAWN)), rng)
    candidates = _candidates(experiment, left, drawn, min(SAMPLE, _READ_PER_BATCH * number))
    if not candidates:
        return Batch([Offer(example, is_random=True) for example in drawn], [], [], False)

    train = experiment.train
    described = list(experiment.descriptions)
    strays = [x.example for x in experiment.table if x.split == "train" and x.example.labels == ()]
    codebook = [f"{meaning_of(name)}. {text}".strip(". ") for name, text in experiment.descriptions.items()]
    parts = [[e.row.whole_text for e in part] for part in (train, candidates, strays, experiment.scored)]
    vectors = vectors_of([text for texts in (*parts, codebook) for text in texts])
    of_train, of_pool, of_strays, of_tests, of_codebook = np.split(vectors, np.cumsum(list(map(len, parts))))
    if described:  # descriptions share a manner of their own, which says nothing of a class
        of_codebook = of_codebook - of_codebook.mean(axis=0) + of_pool.mean(axis=0)

    labels = [example.labels or () for example in train]
    known = np.vstack([of_train, of_codebook])
    known_labels = [*labels, *((name,) for name in described)]
    chosen = choose(
        parts[0] + parts[1], np.vstack([of_train, of_pool]), labels, times * CHOSEN, experiment.seed
    )
    guesses = guess(known, known_labels, of_pool[chosen], experiment.is_multi_label)
    offers = [Offer(candidates[index], False, own) for index, own in zip(chosen, guesses, strict=True)]
    for example in drawn:
        offers.insert(rng.randint(min(2, len(offers)), len(offers)), Offer(example, is_random=True))

    groups = grouping.groups(candidates, of_pool, experiment.seed) if number == 1 else []
    of_unnamed = np.vstack([of_pool, of_strays])
    missed = grouping.missed([*candidates, *strays], of_unnamed, known, known_labels, experiment.seed)
    return Batch(offers, groups, missed, _has_levelled_off(experiment, of_train, of_tests))


def _candidates(
    experiment: Experiment, left: Sequence[Example], drawn: Collection[Example], count: int
) -> list[Example]:
    """Return up to `count` different texts, none of which is an example or a test."""
    seen = set.union(*pool.texts_in_use(experiment), {example.row.key for example in drawn})
    found: list[Example] = []
    for example in in_fixed_shuffle(left):
        if len(found) == count:
            break
        if (key := example.row.key) not in seen:
            seen.add(key)
            found.append(example)
    return found


def _has_levelled_off(experiment: Experiment, of_train: np.ndarray, of_tests: np.ndarray) -> bool:
    """Whether the later half of the labels gained nothing on the tests."""
    labels = [example.labels or () for example in experiment.train]
    truths = [example.labels for example in experiment.scored]
    if len(truths) < _FEWEST_TESTS or len(labels) < 8 * max(2, len(experiment.classes)):
        return False

    def right_after(count: int) -> int:
        guesses = guess(of_train[:count], labels[:count], of_tests, experiment.is_multi_label)
        return sum(guessed == truth for guessed, truth in zip(guesses, truths, strict=True))

    return right_after(len(labels)) <= right_after(len(labels) // 2)
