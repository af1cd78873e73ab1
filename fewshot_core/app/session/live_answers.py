"""Answers the text in the query box with every fitted method, and keeps each method's latest answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ...core.rows import Row
from ...evaluation.scoring import Fit
from ...methods.capabilities import HasNeighbours, Neighbourhood
from ...runtime.owner import OWNER, Priority
from ..jobs import Holdings, Job
from .query import answer
from .view import Answer


@dataclass(frozen=True, eq=False)
class Answerer:
    """A fitted method that is to answer, under the name of its card."""

    name: str
    fit_key: str
    fit: Fit


class LiveAnswers:
    """One job answers the current text. A new text drops that job, which stops at the model's next layer."""

    def __init__(self, jobs: Holdings, on_answers: Callable[[], None]) -> None:
        self._jobs = jobs
        self._on_answers = on_answers
        self.job: Job | None = None
        self.latest: Mapping[str, Answer] = {}  # by method; replaced whole, so a reader needs no lock
        self._neighbourhoods: Mapping[str, tuple[str, Neighbourhood | None]] = {}  # each with its fit's key

    @property
    def is_running(self) -> bool:
        return self.job is not None and self.job.state == "running"

    def neighbourhood(self, name: str, fit_key: str) -> Neighbourhood | None:
        """Return the neighbours behind a method's latest final answer, if this very fit gave that answer."""
        answered_by, found = self._neighbourhoods.get(name, ("", None))
        return found if answered_by == fit_key else None

    def advance(self, query: Row, answerers: list[Answerer]) -> bool:
        """Start answering `query` unless that is under way, and return whether every answer is final."""
        key = ("answer", id(self), query, *((each.name, each.fit_key) for each in answerers))
        self.job = self._jobs.want(key, lambda job: self._answer(job, query, answerers), Priority.LIVE)
        return self.job.state == "done"

    def _answer(self, job: Job, query: Row, answerers: list[Answerer]) -> None:
        with OWNER.section():
            for each in sorted(answerers, key=lambda each: each.fit.method.plan_.passes):
                job.checkpoint()
                self._publish(job, {each: answer(each.fit, each.fit_key, query)})

    def _publish(self, job: Job, answers: Mapping[Answerer, Answer]) -> None:
        neighbourhoods = {
            each.name: (each.fit_key, each.fit.method.neighbourhood(found.row) if found.label else None)
            for each, found in answers.items()
            if isinstance(each.fit.method, HasNeighbours) and not found.is_provisional
        }
        job.checkpoint()  # a later text may have taken over
        self._neighbourhoods = {**self._neighbourhoods, **neighbourhoods}
        self.latest = {**self.latest, **{each.name: found for each, found in answers.items()}}
        self._on_answers()
