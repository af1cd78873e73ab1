"""One tab's labelling: a queue of texts that a background job keeps full, so that none waits for a fit."""

import random
import threading
from collections.abc import Sequence
from dataclasses import replace

from ...core.rows import Example, Origin
from ...evaluation.experiment import Experiment
from ...labelling import pool, rechecking
from ...labelling.batches import Batch, Offer, drawn_at_random, next_batch
from ...labelling.grouping import Group
from ...labelling.rechecking import Recheck
from ...runtime.owner import Priority
from ..jobs import Job
from ..lab import Lab
from .method_run import status_of
from .view import Status
from .workspace import Workspace

_REFILL_BELOW = 12
_RECHECKS_AT_HAND = 24


class LabelQueue:
    """Answers name rows and classes by id, so a queue that never offered a row can still take its answer."""

    def __init__(self, lab: Lab, workspace: Workspace) -> None:
        self.workspace = workspace
        self.has_levelled_off = False
        self._lab = lab
        self._lock = threading.RLock()
        self._queue: list[Offer] = []
        self._run: list[Offer] = []  # offered in place of the queue while random rows are wanted
        self._again: list[Offer] = []  # random rows that were skipped, offered before any other
        self._skipped: dict[int, Offer | None] = {}  # in this tab, by row id
        self._owed: set[int] = set()  # the ids of rows that were answered after having been skipped
        self._waiting: dict[int, Example] = {}  # by id
        self._groups: list[Group] = []
        self._missed: list[Group] = []
        self._job: Job | None = None
        self._batches = 0
        self._codebook = workspace.experiment.descriptions
        self._seen: Experiment | None = None
        self._seen_by_job: Experiment | None = None
        self._is_dry = False  # the last batch found nothing, and nothing has changed since

    @property
    def status(self) -> Status:
        return status_of(self._job)

    @property
    def groups(self) -> list[Group]:
        """The groups of similar texts in the first batch that are still to be named."""
        return self._unnamed(self._groups)

    @property
    def missed(self) -> list[Group]:
        """The groups that fit no class, as of the latest batch."""
        return self._unnamed(self._missed)

    @property
    def at_hand(self) -> list[Offer]:
        """The texts to offer, in order, as of the last `advance`."""
        with self._lock:
            return [*self._again, *(self._run or self._queue)]

    def advance(self) -> None:
        """Take in edits and finished batches, and seek more texts in the background once they run low."""
        with self._lock:
            experiment = self.workspace.experiment
            if experiment.descriptions != self._codebook:
                self._codebook = experiment.descriptions
                self._queue = []  # their guesses came from another codebook
                self._job = None
            if self._job and self._job.state == "done":
                offered = len(self._queue)
                self._take(self._job.result)
                self._catch_up(experiment)
                self._is_dry = len(self._queue) <= offered and experiment is self._seen_by_job
            elif experiment is not self._seen:  # once for each edit, and not at every refresh
                self._is_dry = False
                self._catch_up(experiment)
            is_low = not self._run and len(self._queue) < _REFILL_BELOW
            if is_low and self._job is None and not self._is_dry:
                self._seek(experiment)

    def label(self, row_id: int, class_ids: Sequence[int], is_random: bool) -> None:
        """Save an answer. No classes mean "none of these"."""

        def change(experiment: Experiment) -> Experiment:
            labels = [experiment.class_with_id(class_id).name for class_id in class_ids]
            return pool.with_answer(experiment, row_id, labels, is_random)

        with self._lock:
            if any(example.id == row_id for example in self.workspace.experiment.skipped):
                self._owed.add(row_id)
            try:
                self.workspace.edit(change, "a label")
            finally:
                self._withdraw(row_id)  # if it failed, a later batch offers it again

    def skip(self, row_id: int, is_random: bool = False) -> None:
        """Pass over a text while this tab is open. A random one counts as an error until it is labelled."""
        with self._lock:
            offer = self._skipped[row_id] = self._withdraw(row_id)
            if any(example.id == row_id for example in self.workspace.experiment.skipped):
                self._owed.add(row_id)
            elif is_random or (offer and offer.is_random):
                self.workspace.edit(lambda e: pool.with_skipped(e, row_id), "skipping a text")

    def offer_skipped(self) -> None:
        """Offer the skipped random rows again, before any other."""
        with self._lock:
            for example in self.workspace.experiment.skipped:
                self._skipped.pop(example.id, None)
            self._seen = None

    def name_group(self, ids: Sequence[int], typed: str) -> None:
        self.workspace.edit(lambda e: pool.with_group(e, ids, typed), "naming a group")

    def take_back(self, row_ids: Sequence[int]) -> None:
        """Undo the answers or skips of these texts, and offer them again first."""
        taken = set(row_ids)

        def change(experiment: Experiment) -> Experiment:
            edited = pool.put_back(experiment, taken)
            for row_id in taken & self._owed:
                edited = pool.with_skipped(edited, row_id)
            return edited

        with self._lock:
            again = [offer for row_id in taken if (offer := self._skipped.pop(row_id, None))]
            examples = [x.example for x in self.workspace.experiment.table if x.example.id in taken]
            self.workspace.edit(change, "taking a label back")
            self._owed -= taken
            answered = (e for e in examples if e.labels is not None or e.origin is Origin.RANDOM)
            again += [Offer(e.labelled(None, Origin.EXAMPLE), e.origin is Origin.RANDOM) for e in answered]
            self._queue[:0] = again
            self._run[:0] = [offer for offer in again if offer.is_random]
            self._seen = None

    def rechecks(self) -> list[Recheck]:
        """Return the next yes-or-no questions about classes that came after a row was labelled."""
        return rechecking.rechecks(self.workspace.experiment, _RECHECKS_AT_HAND)

    def recheck(self, row_id: int, class_id: int, applies: bool) -> None:
        self.workspace.edit(lambda e: rechecking.with_recheck(e, row_id, class_id, applies), "a recheck")

    def take_back_recheck(self, row_id: int, class_id: int, earlier_class_ids: Sequence[int]) -> None:
        self.workspace.edit(
            lambda e: rechecking.without_recheck(e, row_id, class_id, earlier_class_ids),
            "taking a recheck back",
        )

    def retry(self) -> None:
        """Seek texts again after a failure."""
        with self._lock:
            if self.status.state == "failed":
                self._job = None

    def _withdraw(self, row_id: int) -> Offer | None:
        offer = next((o for o in (*self._again, *self._run, *self._queue) if o.example.id == row_id), None)
        for offers in (self._again, self._run, self._queue):
            offers[:] = [other for other in offers if other.example.id != row_id]
        self._seen = None
        return offer

    def _take(self, batch: Batch) -> None:
        self._queue += batch.offers
        self._groups = self._groups or batch.groups
        self._missed = batch.missed
        self.has_levelled_off = batch.has_levelled_off
        self._job = None

    def _catch_up(self, experiment: Experiment) -> None:
        self._seen = experiment
        self._waiting = {example.id: example for example in experiment.waiting}
        self._again = [Offer(e, is_random=True) for e in experiment.skipped if e.id not in self._skipped]
        self._queue = self._still_good(self._queue, experiment)
        self._run = self._still_good(self._run, experiment)[: experiment.setup.wanted_tests]
        wanted = min(experiment.setup.wanted_tests, 2 * _REFILL_BELOW)
        if len(self._run) < min(wanted, _REFILL_BELOW):
            rng = random.Random(f"{experiment.seed} run {len(self._waiting)} {len(self._skipped)}")
            drawn = drawn_at_random(experiment, self._left(self._run), wanted - len(self._run), rng)
            self._run += [Offer(example, is_random=True) for example in drawn]

    def _still_good(self, offers: Sequence[Offer], experiment: Experiment) -> list[Offer]:
        """Keep the valid offers: no text is drawn once it is an example, or chosen once it is in use."""
        learned, tested = pool.texts_in_use(experiment)
        good: dict[int, Offer] = {}
        chosen: pool.TextKeys = set()
        drawn: pool.TextKeys = set()
        for offer in offers:
            example = self._waiting.get(offer.example.id)
            if example is None or example.id in self._skipped or example.id in good:
                continue
            key = example.row.key
            if key in learned or key in chosen or (not offer.is_random and (key in tested or key in drawn)):
                continue
            (drawn if offer.is_random else chosen).add(key)
            guesses = tuple(label for label in offer.guesses if label in experiment.class_names)
            good[example.id] = replace(offer, example=example, guesses=guesses)
        return list(good.values())

    def _left(self, offered: Sequence[Offer]) -> list[Example]:
        gone = {*self._skipped, *(offer.example.id for offer in offered)}
        return [example for row_id, example in self._waiting.items() if row_id not in gone]

    def _unnamed(self, groups: Sequence[Group]) -> list[Group]:
        named = {example.id for example in self.workspace.experiment.train if example.labels}
        return [group for group in groups if named.isdisjoint(example.id for example in group.typical)]

    def _seek(self, experiment: Experiment) -> None:
        if not (left := self._left(self._queue)):
            return
        self._batches += 1
        number = self._batches
        self._seen_by_job = experiment
        self._job = self._lab.scheduler.hold(
            ("pool", id(self), number),
            lambda _: next_batch(experiment, left, number),
            Priority.LIVE if number > 1 else Priority.FIT,
            self.workspace.autosave.sessions.owner,
            self,
            lambda: None,
        )
