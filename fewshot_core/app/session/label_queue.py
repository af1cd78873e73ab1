"""One tab's labelling: a queue of texts that a background job keeps full, so that none waits for a fit."""

import random
import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from ...core.errors import InputError
from ...core.limits import MAX_CLASSES, MAX_LABEL_WORD_CHARACTERS
from ...core.rows import Example, Split, fresh_positions
from ...evaluation.experiment import Experiment
from ...labelling import pool
from ...labelling.choosing import choose, groups, guess
from ...labelling.suggesting import SAMPLE
from ...readers.labels import label_key
from ...runtime.owner import Priority
from ...runtime.text_vectors import vectors_of
from ..jobs import Job
from ..lab import Lab
from .method_run import status_of
from .view import Status
from .workspace import Workspace

# Of each batch. The one drawn at random becomes a test example, since chosen texts are no fair sample.
CHOSEN, DRAWN = 8, 2
_REFILL_BELOW = 12
_READ_PER_BATCH = 300  # more texts each time, up to SAMPLE
_FEWEST_TESTS = 20
_GROUPS, _SHOWN_OF_A_GROUP = 8, 3

_tickets = count(1)


@dataclass(frozen=True)
class Offer:
    example: Example
    split: Split
    guess: str
    ticket: int = 0  # names this one offering of it


@dataclass(frozen=True)
class Group:
    share: float  # of the texts that were read
    typical: tuple[Example, ...]


@dataclass(frozen=True)
class Batch:
    offers: list[Offer]
    groups: list[Group]
    has_levelled_off: bool


class LabelQueue:
    def __init__(self, lab: Lab, workspace: Workspace) -> None:
        self._lab, self.workspace, self._lock = lab, workspace, threading.RLock()
        self._queue: list[Offer] = []
        self._answered: list[tuple[Offer, bool]] = []  # and whether it was only skipped
        self._named: list[str] = list(workspace.experiment.classes)
        self._job: Job | None = None
        self._batches = self.off_topic = 0
        self._counted: Experiment | None = None
        self.waiting: dict[int, Example] = {}  # by id, as of the last `offers`, like `off_topic`
        self.has_levelled_off = False
        self._groups: list[Group] = []

    @property
    def classes(self) -> list[str]:
        """In the order that they came in, so that a class keeps its key."""
        experiment = self.workspace.experiment
        used = (example.label for example in (*experiment.train, *experiment.test))
        self._named = list(dict.fromkeys([*self._named, *used]))
        return self._named

    @property
    def status(self) -> Status:
        return status_of(self._job)

    @property
    def groups(self) -> list[Group]:
        """Those of the first batch that are still to be named."""
        return [group for group in self._groups if all(e.id in self.waiting for e in group.typical)]

    def name_classes(self, typed: str) -> None:
        known = {label_key(name): name for name in self.classes}
        for name in (" ".join(part.split()) for part in typed.encode("utf-8", "replace").decode().split(",")):
            if len(name) > MAX_LABEL_WORD_CHARACTERS or len(known) >= MAX_CLASSES:
                raise InputError(
                    f"Use at most {MAX_CLASSES} names of {MAX_LABEL_WORD_CHARACTERS} characters."
                )
            if name:
                known.setdefault(label_key(name), name)
        self._named = list(known.values())

    def offers(self) -> list[Offer]:
        """Those at hand. More are sought in the background once they run low."""
        with self._lock:
            experiment = self.workspace.experiment
            if self._job and self._job.state == "done":
                self._queue += [replace(offer, ticket=next(_tickets)) for offer in self._job.result.offers]
                self._groups = self._groups or self._job.result.groups
                self.has_levelled_off, self._job = self._job.result.has_levelled_off, None
            if experiment is not self._counted:  # once for each edit, and not at every refresh
                self._counted, self.waiting = experiment, {e.id: e for e in pool.waiting(experiment)}
                self.off_topic = len(pool.off_topic(experiment))
            left = dict(self.waiting)
            self._queue = [offer for offer in self._queue if left.pop(offer.example.id, None)]
            for offer, was_skipped in self._answered:
                if was_skipped:
                    left.pop(offer.example.id, None)
            if left and len(self._queue) < _REFILL_BELOW and self._job is None:
                self._seek(experiment, left.values())
            return list(self._queue)

    def answer(self, ticket: int, label: str | None, skip: bool = False) -> None:
        """A `label` of None is "none of these". It is saved at once."""
        with self._lock:
            if (offer := next((offer for offer in self._queue if offer.ticket == ticket), None)) is None:
                return
            self._queue.remove(offer)  # if this fails, a later batch offers it again
            if not skip:
                if label not in (None, *self.classes):
                    raise InputError("That is not one of the classes. Add it first.")
                self.workspace.edit(
                    lambda e: pool.with_answer(e, offer.example.id, label, offer.split), "a label"
                )
            self._answered.append((offer, skip))

    def undo(self) -> None:
        """Offer the last text again, without its answer."""
        with self._lock:
            if self._answered:
                offer = self._answered.pop()[0]
                self.workspace.edit(lambda e: pool.put_back(e, offer.example), "taking a label back")
                self._queue.insert(0, replace(offer, ticket=next(_tickets)))

    def retry(self) -> None:
        with self._lock:
            self._job = None if self.status.state == "failed" else self._job

    def _seek(self, experiment: Experiment, left: Collection[Example]) -> None:
        number = self._batches = self._batches + 1
        self._job = self._lab.scheduler.hold(
            ("pool", id(self), number),
            lambda _: next_batch(experiment, list(left), number),
            Priority.LIVE if number > 1 else Priority.FIT,
            self.workspace.autosave.sessions.owner,
            self,
            lambda: None,
        )


def next_batch(experiment: Experiment, left: Sequence[Example], number: int) -> Batch:
    """Each reads a few hundred more of the pool than the last, whose vectors are cached."""
    rng = random.Random(f"{experiment.seed} {number} {len(left)}")
    times = 2 if number == 1 else 1  # enough to last while the next batch is sought
    drawn = rng.sample(left, min(times * DRAWN, len(left) * DRAWN // (CHOSEN + DRAWN)))
    # Shuffled, the same way each time.
    order = sorted(left, key=lambda example: example.id * 2654435761 % 2**32)
    read = order[: min(SAMPLE, _READ_PER_BATCH * number)]
    train, test = experiment.train, experiment.test
    fresh = fresh_positions([e.row for e in read], [e.row for e in (*train, *test, *drawn)])
    candidates = [read[position] for position in fresh] or [e for e in read if e not in drawn]
    texts = [example.row.whole_text for example in (*train, *candidates, *drawn, *experiment.scored)]
    vectors, labels, end = vectors_of(texts), [e.label for e in train], len(train) + len(candidates)
    guesses = guess(vectors, labels)
    chosen = choose(texts[:end], vectors[:end], labels, times * CHOSEN, experiment.seed)
    offers = [Offer(candidates[index], "train", guesses[len(train) + index]) for index in chosen]
    for example, guessed in zip(drawn, guesses[end:], strict=False):
        offers.insert(rng.randint(min(2, len(offers)), len(offers)), Offer(example, "test", guessed))
    count = min(_GROUPS, len(candidates) // (2 * _SHOWN_OF_A_GROUP)) if number == 1 else 0
    found = groups(vectors[len(train) : end], count, _SHOWN_OF_A_GROUP, experiment.seed) if count > 1 else []
    named = [Group(share, tuple(candidates[index] for index in typical)) for share, typical in found]
    return Batch(offers, named, _has_levelled_off(vectors, labels, [e.label for e in experiment.scored]))


def _has_levelled_off(vectors: np.ndarray, labels: Sequence[str], truths: Sequence[str]) -> bool:
    """Whether the later half of the labels gained nothing on the test examples, whose vectors come last."""
    if len(truths) < _FEWEST_TESTS or len(labels) < 8 * len(set(labels)):
        return False
    earlier, now = (
        np.mean(np.array(guess(vectors, labels[:end])[-len(truths) :]) == truths)
        for end in (len(labels) // 2, len(labels))
    )
    return bool(now <= earlier)
