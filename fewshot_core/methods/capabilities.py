"""What only some methods can do. A method inherits those it has, and callers test for the type."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.rows import Example, Row

if TYPE_CHECKING:
    from .contract import Learned, Plan


@dataclass(frozen=True)
class Neighbour:
    """A training example that is near a text."""

    index: int  # among the training examples
    example: Example
    distance: float  # to the nearest of its datastore rows
    weight: float  # summed over its rows, averaged over templates and sets


@dataclass(frozen=True)
class Neighbourhood:
    """The steps of KNN-C's answer to one text, which is the sum of `choices[k] * votes[k]` over k."""

    row: Row
    before: tuple[Neighbour, ...]  # by distance alone, in the space as the model gives it
    after: tuple[Neighbour, ...]  # the ones behind the answer
    choices: dict[int, float]  # the weight of each k, where 0 is the language model
    votes: dict[int, np.ndarray]  # (classes,) what each k answers, averaged over prompts as it is weighed
    language_model: np.ndarray | None  # (classes,) ICL's answer, where label words give one
    vote_before: np.ndarray  # (classes,) equation 4 with the setting k, before FR
    vote_after: np.ndarray  # (classes,) the same after FR


@dataclass(frozen=True)
class Space:
    """A datastore with one point per example: training first, then held-out."""

    points: np.ndarray
    purity: float | None  # the share of held-out examples' neighbours that have their label


@dataclass(frozen=True)
class Part:
    """One of the things that a method combines, with its weight and its own answer."""

    name: str
    weight: float
    probabilities: np.ndarray


class NeedsLabelWords:
    """Marks a method that cannot run until every class has a label word."""


class Tuned:
    """Marks a method that trains a model, and so waits for the user to ask."""


class SeveralLabels:
    """Marks a method that learns tasks in which a text has several labels, or none.

    Its answer to those is a probability of its own for each label. It may learn a tensor "threshold".
    """


class LearnsFromDescriptions:
    """Marks a method that answers for a class that has a description and no example."""


class LearnsFromPool:
    """Marks a method that learns from unlabelled texts too."""


class AnswersEarly(ABC):
    """A method that averages over demonstration sets, and so can give a provisional answer from the first."""

    @abstractmethod
    def first_set_answer(self, rows: Sequence[Row]) -> np.ndarray:
        """Return (rows, classes) probabilities as `answer` does, from the first demonstration set alone."""


class Drafts(ABC):
    @abstractmethod
    def draft_settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return what to change in the resolved `settings` for a quick fit that answers meanwhile."""


class TrainsSideBySide(ABC):
    """A method whose fits on several tasks, such as a cross-validation's folds, can share a GPU's passes."""

    @abstractmethod
    def suits_side_by_side(self, plan: "Plan") -> bool:
        """Return whether such fits train a model, and are small enough to be held at once."""

    @abstractmethod
    def learn_side_by_side(self, plans: Sequence["Plan"]) -> list["Learned"]:
        """Return what `learn` does for each plan."""


class HasLossCurves(ABC):
    @abstractmethod
    def loss_curves(self) -> dict[str, tuple[float, ...]]:
        """Return each loss by training step, under the loss's name."""


class HasNeighbours(ABC):
    """A method that answers from a text's nearest training examples."""

    @property
    @abstractmethod
    def is_regularised(self) -> bool:
        """Return whether neighbours are sought in a learned space, and not among the model's own vectors."""

    @abstractmethod
    def neighbourhood(self, row: Row) -> Neighbourhood:
        """Return the nearest examples of `row`, and the steps from them to the answer."""

    @abstractmethod
    def spaces(self, held_out: Sequence[Example]) -> tuple[Space, Space]:
        """Return the spaces before and after regularisation, with their purity on `held_out` examples."""

    @abstractmethod
    def uncorrected_answers(self) -> np.ndarray | None:
        """Return the language model's own (examples, classes) answers, or None if it gives none."""


class HasContrasts(ABC):
    @abstractmethod
    def contrasts(self, row: Row) -> tuple[int | None, tuple[int, ...]] | None:
        """Return the numbers of the example that `row` was last pulled towards, and of its negatives."""


class MovesVectors(ABC):
    @abstractmethod
    def vectors(self, rows: Sequence[Row], tuned: bool) -> np.ndarray:
        """Return the (rows, hidden) mask vectors after tuning, or as they were before it."""


class HasSources(ABC):
    """A method that adds up several weighted inputs."""

    @abstractmethod
    def shares(self) -> dict[str, float]:
        """Return each input's share of the total weight, by its name."""

    @abstractmethod
    def contributions(self, row: Row) -> dict[str, np.ndarray]:
        """Return what each input adds to the (classes,) logits of `row`, by its name.

        The link function of their sum, `label_mode_.probabilities`, is the answer.
        """


class HasParts(ABC):
    @abstractmethod
    def parts(self, row: Row) -> tuple[Part, ...]:
        """Return the answer to `row` of each of the things that the method combines."""


class ChecksLabels(ABC):
    @abstractmethod
    def left_out_answers(self) -> np.ndarray:
        """Return (examples, classes): each example's probabilities under a fit on all the others."""


CAPABILITIES: dict[str, type] = {
    "needs-label-words": NeedsLabelWords,
    "tuned": Tuned,
    "several-labels": SeveralLabels,
    "descriptions": LearnsFromDescriptions,
    "pool": LearnsFromPool,
    "loss-curves": HasLossCurves,
    "neighbours": HasNeighbours,
    "contrasts": HasContrasts,
    "moves-vectors": MovesVectors,
    "sources": HasSources,
    "parts": HasParts,
    "checks-labels": ChecksLabels,
}
