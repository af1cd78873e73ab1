"""One tab's labelling: a queue of texts that a background job keeps full, so that none waits for a fit."""

import random
import threading
from collections.abc import Sequence
from dataclasses import replace

from ...core.errors import InputError
from ...core.rows import Example, Origin
from ...evaluation.experiment import Experiment
from ...labelling import pool, row_table
from ...labelling.batches import Batch, Offer, drawn_at_random, next_batch
from ...labelling.class_names import known_classes
from ...labelling.grouping import Group
from ...runtime.owner import Priority
from ..jobs import Job
from ..lab import Lab
from .method_run import status_of
from .view import Status
from .workspace import Workspace

_REFILL_BELOW = 12


class LabelQueue:
    """Answers name rows by their ids, so a queue that never offered a row can still take its answer."""

    def __init__(self, lab: Lab, workspace: Workspace) -> None:
        self.workspace = workspace
        self.has_levelled_off = False
        self._lab = lab
        self._lock = threading.RLock()
        self._queue: list[Offer] = []
        self._run: list[Offer] = []  # offered in its place while random rows are wanted
        self._skipped: dict[int, Offer | None] = {}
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
    def classes(self) -> list[str]:
        """In the order of their keys."""
        return list(known_classes(self.workspace.experiment))

    @property
    def status(self) -> Status:
        return status_of(self._job)

    @property
    def groups(self) -> list[Group]:
        """Those of the first batch that are still to be named."""
        return self._unnamed(self._groups)

    @property
    def missed(self) -> list[Group]:
        """Groups that fit no class, as of the latest batch."""
        return self._unnamed(self._missed)

    def offers(self) -> list[Offer]:
        """Those at hand. More are sought in the background once they run low."""
        with self._lock:
            experiment = self.workspace.experiment
            if experiment.descriptions != self._codebook:
                self._codebook = experiment.descriptions
                self._queue, self._job = [], None  # their guesses came from another
            if self._job and self._job.state == "done":
                offered = len(self._queue)
                self._take(self._job.result)
                self._catch_up(experiment)
                self._is_dry = len(self._queue) <= offered and experiment is self._seen_by_job
            elif experiment is not self._seen:  # once for each edit, and not at every refresh
                self._is_dry = False
                self._catch_up(experiment)
            if self._run:
                return list(self._run)
            if len(self._queue) < _REFILL_BELOW and self._job is None and not self._is_dry:
                self._seek(experiment)
            return list(self._queue)

    def label(self, row_id: int, labels: Sequence[str], is_random: bool) -> None:
        """No labels are "none of these". It is saved at once."""

        def change(experiment: Experiment) -> Experiment:
            if unknown := set(labels).difference(known_classes(experiment)):
                raise InputError(f'"{min(unknown):.60}" is not one of the classes. Add it first.')
            return pool.with_answer(experiment, row_id, labels, is_random)

        with self._lock:
            try:
                self.workspace.edit(change, "a label")
            finally:
                self._withdraw(row_id)  # if it failed, a later batch offers it again

    def skip(self, row_id: int) -> None:
        """For as long as this tab is open."""
        with self._lock:
            self._skipped[row_id] = self._withdraw(row_id)

    def name_group(self, ids: Sequence[int], typed: str) -> None:
        self.workspace.edit(lambda e: pool.with_group(e, ids, typed), "naming a group")

    def take_back(self, row_ids: Sequence[int]) -> None:
        """Offer these texts again, first and without their answers."""
        with self._lock:
            taken = set(row_ids)
            again = [offer for row_id in taken if (offer := self._skipped.pop(row_id, None))]
            lines = row_table.lines(self.workspace.experiment)
            answered = [x.example for x in lines if x.example.id in taken and x.example.labels is not None]
            self.workspace.edit(lambda e: pool.put_back(e, taken), "taking a label back")
            again += [Offer(e.labelled(None, Origin.EXAMPLE), e.origin is Origin.RANDOM) for e in answered]
            self._queue[:0] = again
            self._run[:0] = [offer for offer in again if offer.is_random]
            self._seen = None

    def retry(self) -> None:
        with self._lock:
            if self.status.state == "failed":
                self._job = None

    def _withdraw(self, row_id: int) -> Offer | None:
        offer = next((offer for offer in (*self._run, *self._queue) if offer.example.id == row_id), None)
        self._queue = [other for other in self._queue if other.example.id != row_id]
        self._run = [other for other in self._run if other.example.id != row_id]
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
        self._queue = self._still_good(self._queue, experiment)
        self._run = self._still_good(self._run, experiment)[: experiment.wanted_tests]
        wanted = min(experiment.wanted_tests, 2 * _REFILL_BELOW)
        if len(self._run) < min(wanted, _REFILL_BELOW):
            rng = random.Random(f"{experiment.seed} run {len(self._waiting)} {len(self._skipped)}")
            drawn = drawn_at_random(experiment, self._left(self._run), wanted - len(self._run), rng)
            self._run += [Offer(example, is_random=True) for example in drawn]

    def _still_good(self, offers: Sequence[Offer], experiment: Experiment) -> list[Offer]:
        """No text is offered as a test once it is an example, or chosen once it is either."""
        learned, tested = pool.texts_in_use(experiment)
        known = set(known_classes(experiment))
        good: dict[int, Offer] = {}
        chosen, drawn = set[tuple[str, str]](), set[tuple[str, str]]()
        for offer in offers:
            example = self._waiting.get(offer.example.id)
            if example is None or example.id in self._skipped or example.id in good:
                continue
            key = example.row.key
            if key in learned or key in chosen or (not offer.is_random and (key in tested or key in drawn)):
                continue
            (drawn if offer.is_random else chosen).add(key)
            guesses = tuple(label for label in offer.guesses if label in known)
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
