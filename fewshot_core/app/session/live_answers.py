"""Answers the text in the query box with every fitted method, and keeps each method's latest answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ...core.rows import Row
from ...evaluation.scoring import Fit
from ...methods.capabilities import HasNeighbours, Neighbourhood
from ...methods.together import JointAnswer, answer_together
from ...runtime.owner import OWNER, Priority
from ..jobs import Holdings, Job
from .query import answer_from
from .view import Answer


@dataclass(frozen=True)
class FittedCard:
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

    def advance(self, query: Row, cards: list[FittedCard]) -> bool:
        """Start answering `query` unless that is under way, and return whether every answer is final."""
        key = ("answer", id(self), query, *((each.name, each.fit_key) for each in cards))
        self.job = self._jobs.want(key, lambda job: self._answer(job, query, cards), Priority.LIVE)
        return self.job.state == "done"

    def _answer(self, job: Job, query: Row, cards: list[FittedCard]) -> None:
        """Tell the page once when every method has a first answer, and again when all are final."""
        with OWNER.section():
            due = [each for each in cards if not self._has_final_answer(each, query)]
            replies = answer_together([each.fit.method for each in due], query)
            for count, reply in enumerate(replies, 1):
                self._keep(job, due[reply.index], query, reply)
                if count == len(due):
                    self._on_answers()
        self._on_answers()

    def _has_final_answer(self, card: FittedCard, query: Row) -> bool:
        found = self.latest.get(card.name)
        return bool(found and found.is_for(query, card.fit_key) and not found.is_provisional)

    def _keep(self, job: Job, card: FittedCard, query: Row, reply: JointAnswer) -> None:
        """Keep a reply as its card's latest answer, with the neighbours if it is final."""
        method = card.fit.method
        found = answer_from(reply, method, card.fit_key, query)
        neighbourhood = None
        if isinstance(method, HasNeighbours) and reply.is_final and found.label:
            neighbourhood = method.neighbourhood(query)
        job.checkpoint()  # a later text may have taken over
        if reply.is_final:
            self._neighbourhoods = {**self._neighbourhoods, card.name: (card.fit_key, neighbourhood)}
        self.latest = {**self.latest, card.name: found}
