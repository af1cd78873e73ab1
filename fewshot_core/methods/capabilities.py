"""What only some methods can do. A method inherits those it has, and callers test for the type."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.rows import Example, Row


@dataclass(frozen=True)
class Neighbour:
    index: int  # among the training examples
    example: Example
    distance: float  # to the nearest of its datastore rows
    weight: float  # summed over its rows, averaged over templates and sets


@dataclass(frozen=True)
class Neighbourhood:
    row: Row
    before: tuple[Neighbour, ...]  # by distance alone, in the space as the model gives it
    after: tuple[Neighbour, ...]  # the ones behind the answer
    choices: dict[int, float]  # the weight of each k, where 0 is the language model


@dataclass(frozen=True)
class Space:
    """A datastore with one point per example: training first, then held-out."""

    points: np.ndarray
    purity: float | None  # the share of held-out examples' neighbours that have their label


@dataclass(frozen=True)
class Part:
    """One voice in an answer."""

    name: str
    weight: float
    probabilities: np.ndarray


class NeedsLabelWords:
    """Cannot run until every class has a label word."""


class Tuned:
    """Trains a model, and so waits for the user to ask."""


class SeveralLabels:
    """Learns tasks in which a text has several labels, or none.

    Its answer to those is a probability of its own for each label. It may learn a tensor "threshold".
    """


class LearnsFromDescriptions:
    """Answers for a class that has a description and no example."""


class LearnsFromPool:
    """Learns from unlabelled texts too."""


class Drafts(ABC):
    @abstractmethod
    def draft_settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """What to change in the resolved `settings` for a quick fit, which answers meanwhile."""


class HasLossCurves(ABC):
    @abstractmethod
    def loss_curves(self) -> dict[str, tuple[float, ...]]:
        """Each loss, by training step."""


class HasNeighbours(ABC):
    @property
    @abstractmethod
    def is_regularised(self) -> bool:
        """Whether the second space is a learned one."""

    @abstractmethod
    def neighbourhood(self, row: Row) -> Neighbourhood: ...

    @abstractmethod
    def spaces(self, held_out: Sequence[Example]) -> tuple[Space, Space]:
        """Before and after regularisation. That was trained on the examples, so `held_out` judges it."""

    @abstractmethod
    def uncorrected_answers(self) -> np.ndarray | None:
        """(examples, classes): what the language model alone says of the examples, if it has a say."""


class HasContrasts(ABC):
    @abstractmethod
    def contrasts(self, row: Row) -> tuple[int | None, tuple[int, ...]] | None:
        """By number, the example that `row` was last pulled towards and those it was pushed from."""


class MovesVectors(ABC):
    @abstractmethod
    def vectors(self, rows: Sequence[Row], tuned: bool) -> np.ndarray:
        """(rows, hidden), as the model gives them after tuning, or as it did before."""


class HasSources(ABC):
    @abstractmethod
    def shares(self) -> dict[str, float]:
        """Each source's share of the answer."""


class HasParts(ABC):
    @abstractmethod
    def parts(self, row: Row) -> tuple[Part, ...]:
        """What each of the things that it combines says of `row`."""


class ChecksLabels(ABC):
    @abstractmethod
    def left_out_answers(self) -> np.ndarray:
        """(examples, classes): each example's probabilities under a fit on all the others."""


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
