"""A snapshot of a workspace: all that the page shows, as immutable values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ...core.cells import labels_cell
from ...core.errors import Field
from ...core.lazy import cached_property
from ...core.notices import kind_of, one_of_each_kind
from ...core.rows import Row
from ...evaluation.experiment import Experiment
from ...evaluation.metrics import Score
from ...evaluation.scoreboard import Scoreboard
from ...explain.maps import Map
from ...methods.blend.mix import ClassMix
from ...methods.capabilities import Neighbourhood
from ..lab import ModelInUse
from .reasons import Reasons

Step = Literal["fit", "score"]
State = Literal["pending", "waiting", "running", "done", "failed", "skipped", "stopped", "interrupted"]


@dataclass(frozen=True)
class Status:
    """The state of a job, such as fitting or scoring a method.

    A "waiting" job needs the user to start it, and a "pending" one needs an earlier step to end. A "skipped"
    one does not apply to this task, which is no error.
    """

    state: State = "pending"
    message: str = ""  # the stage while running, and the cause once failed or skipped
    fraction: float = 0.0
    seconds: float = 0.0  # expected from now


@dataclass(frozen=True)
class Answer:
    """One fitted method's prediction for one text."""

    row: Row
    fit_key: str
    probabilities: Mapping[str, float]  # empty where the text could not be read; `notes` then say why
    seconds: float
    notes: tuple[str, ...]
    labels: tuple[str, ...] | None = None  # None without an answer, and () for none of the classes
    is_provisional: bool = False  # it used only the first demonstration set, and is being refined

    @property
    def label(self) -> str:
        """The labels as one string, which is empty only where there is no answer."""
        return labels_cell(self.labels)

    def is_for(self, row: Row, fit_key: str) -> bool:
        """Return whether this is that fit's answer to that text."""
        return self.row == row and self.fit_key == fit_key


@dataclass(frozen=True)
class Card:
    """All that the page shows of one ticked method: its jobs, its score and its answer to the query."""

    name: str
    title: str
    summary: str
    tunes_model: bool
    has_datastore: bool
    fit: Status = Status()
    scoring: Status = Status()
    score: Score | None = None
    first_score: Score | None = None  # of the quick fit, until there is a `score`
    answer: Answer | None = None
    is_answering: bool = False  # `answer` is for an earlier text
    is_out_of_date: bool = False  # `answer` is from an earlier fit
    is_draft: bool = False  # `answer` is from a quick fit, which stands in for the full one
    fit_key: str = ""
    caption: str = ""
    saved_bytes: int = 0
    model_bytes: int = 0
    notes: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    shares: Mapping[str, float] = field(default_factory=dict)
    mix: ClassMix | None = None
    losses: Mapping[str, tuple[float, ...]] = field(default_factory=dict)

    @property
    def is_unfinished(self) -> bool:
        """Whether a score is on its way without the user doing anything."""
        step = self.scoring if self.fit.state == "done" else self.fit
        return self.score is None and step.state in ("pending", "running")


@dataclass(frozen=True)
class PromptText:
    """A prompt as the model reads it, cut into the parts that the page colours."""

    demonstrations: str
    before_mask: str
    mask: str
    after_mask: str


@dataclass(frozen=True)
class Preview:
    """The prompts for the query, and how each class's label words are tokenised."""

    prompts: tuple[PromptText, ...] = ()  # one per template, with the first demonstration set
    word_tokens: Mapping[str, tuple[tuple[str, ...], ...]] = field(default_factory=dict)
    sets: int = 0
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Finding:
    """The state and result of an analysis that the user asked for. Each has its own type of `result`."""

    number: int
    status: Status
    result: Any
    is_out_of_date: bool
    subject: str = ""
    fit: tuple[str, str] | None = None


@dataclass(frozen=True)
class View:
    """All that the page shows of a workspace at one moment."""

    name: str
    session_id: int | None
    experiment: Experiment
    query: Row | None  # None while the box is empty, or either box of a pair
    is_off_topic: bool  # the query, by the check that a saved classifier makes
    model: ModelInUse | None
    loading: Status
    problems: Mapping[Field, str]
    cards: tuple[Card, ...]
    preview: Preview | None
    map: Map | None
    mapping: Status
    mapped: str  # the method whose datastore the maps show
    uses_fr: bool
    neighbourhood: Neighbourhood | None
    reasons: Mapping[str, Reasons]
    findings: Mapping[str, Finding]
    notice: str
    is_saved: bool
    is_behind: bool  # the session was changed or deleted in another tab
    undoable: str  # the latest edit, in words
    fits: Mapping[str, str]  # each method's latest fit, ticked or not
    records_version: int  # grows whenever something is saved
    is_busy: bool

    @property
    def is_answering(self) -> bool:
        return any(card.is_answering for card in self.cards)

    @property
    def is_refining(self) -> bool:
        """Whether some card shows a provisional answer."""
        return any(card.answer and card.answer.is_provisional for card in self.cards)

    @property
    def cautions(self) -> list[str]:
        """The fits' notes that matter too much to stay folded in their cards."""
        return one_of_each_kind(
            n for card in self.cards for n in card.notes if kind_of(n) == "too-few-examples"
        )

    @cached_property
    def scoreboard(self) -> Scoreboard:
        scores = {card.name: card.score for card in self.cards if card.score}
        return Scoreboard(scores, [card.name for card in self.cards if card.is_unfinished])

    @property
    def best(self) -> Card | None:
        """The recommended method's card. There is none while any card is unfinished."""
        return next((card for card in self.cards if card.name == self.scoreboard.recommended), None)

    @property
    def leader(self) -> Card | None:
        """The card with the best score so far, whether or not its method is recommended."""
        return next((card for card in self.cards if card.name == self.scoreboard.leader), None)

    @property
    def statuses(self) -> list[Status]:
        return [
            self.loading,
            *(step for card in self.cards for step in (card.fit, card.scoring)),
            self.mapping,
        ]
