"""KNN-C for one template: from mask vectors and the language model's answer to the calibrated answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from ...core.lazy import cached_property
from ...core.progress import span
from ..contract import under
from .datastore import Datastore, Found
from .equations import K_MAX, aggregate, ans_choices, interpolate
from .regulariser import Regulariser
from .training import Halves, Parameters, choice_weights, padded_inputs, train_ans


@dataclass(frozen=True)
class CalibratorSettings:
    """KNN-C's settings, with every "auto" resolved."""

    classes: int
    k: int
    tau: float
    lam: float
    use_fr: bool
    use_ans: bool
    use_lm: bool
    center: bool
    k_max: int = K_MAX
    regulariser: Regulariser = field(default_factory=Regulariser)


@dataclass(frozen=True)
class Retrieval:
    """The neighbours of some queries, one query per row and set. Arrays are (queries, neighbours)."""

    examples: np.ndarray
    distances: np.ndarray
    weights: np.ndarray  # each neighbour's share of the answer; the rest is the language model's


def train(
    vectors: np.ndarray,
    language_model: np.ndarray,
    targets: np.ndarray,
    halves: Halves,
    settings: CalibratorSettings,
    seed: int,
) -> dict[str, np.ndarray]:
    """Train FR and then ANS, and return their weights.

    `vectors` are (examples, sets, hidden), `language_model` (examples, sets, classes) and `targets`
    (examples,). With several labels a text, `targets` are (examples, classes) booleans, and there is no ANS.
    """
    generator = torch.Generator().manual_seed(seed)
    keys = torch.tensor(vectors - vectors.mean(axis=0) if settings.center else vectors)
    labels = torch.tensor(targets)[:, None].repeat_interleave(keys.shape[1], dim=1)
    learned: dict[str, Parameters] = {}

    def rows(values: Tensor, examples: list[int]) -> Tensor:
        return torch.from_numpy(values.numpy()[examples]).flatten(0, 1)

    if settings.use_fr:
        stored = halves.first + halves.alone
        with span(0.0, 0.6):
            learned["fr"] = settings.regulariser.learn(
                rows(keys, stored),
                rows(labels, stored),
                rows(keys, halves.second),
                rows(labels, halves.second),
                settings.tau,
                generator,
            )
        keys = settings.regulariser.apply(keys, learned["fr"]).detach()
    if settings.use_ans:
        stored = halves.second + halves.alone
        store = Datastore(rows(keys, stored), rows(labels, stored), settings.classes)
        answers = rows(torch.tensor(language_model, dtype=torch.float32), halves.first)
        with span(0.6, 1.0):
            learned["ans"] = train_ans(
                store,
                rows(keys, halves.first),
                answers,
                rows(labels, halves.first),
                settings.tau,
                settings.use_lm,
                generator,
                settings.k_max,
            )
    return {
        f"{part}.{name}": value.detach().numpy() for part in learned for name, value in learned[part].items()
    }


class Calibrator:
    """One template's datastore, FR and ANS.

    Its methods take mask vectors (rows, sets, hidden) and the language model's answers (rows, sets,
    classes). Those may hold only the first few of the fit's demonstration sets.
    """

    def __init__(
        self, tensors: Mapping[str, np.ndarray], targets: np.ndarray, settings: CalibratorSettings
    ) -> None:
        self._settings = settings
        self._vectors = tensors["vectors"]
        if len(self._vectors) != len(targets):
            raise ValueError("the datastore does not match the examples")
        self._sets = self._vectors.shape[1]
        self._offsets = self._vectors.mean(axis=0) if settings.center else np.zeros_like(self._vectors[0])
        self._fr = {name: torch.tensor(value) for name, value in under(tensors, "fr").items()}
        self._ans = {name: torch.tensor(value) for name, value in under(tensors, "ans").items()}
        self._marks = torch.tensor(targets, dtype=torch.float32) if targets.ndim == 2 else None
        # With several labels a text, there is no class to weigh a neighbour's vote by.
        classes = targets if self._marks is None else np.zeros(len(targets), int)
        self._labels = torch.tensor(classes).repeat_interleave(self._sets)
        self._store = self._datastore(regularised=True)

    @property
    def choices(self) -> tuple[int, ...]:
        """The numbers of neighbours that the answer mixes, where 0 is the language model."""
        return ans_choices(self._settings.k_max) if self._settings.use_ans else (0, self._settings.k)

    def probabilities(self, vectors: np.ndarray, language_model: np.ndarray) -> np.ndarray:
        """Return the (rows, classes) answers of equation 7, or without ANS of equation 5."""
        found = self._search(vectors)
        votes = self._choice_votes(found, language_model)
        if self._settings.use_ans:
            mixed = aggregate(self._choice_weights(found), votes)
        else:
            mixed = interpolate(votes[:, 1], votes[:, 0], self._settings.lam)
        return _mean_over_sets(mixed, len(vectors)).clip(0, 1)

    def terms(self, vectors: np.ndarray, language_model: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each choice's weight (rows, choices), and its weighted vote (rows, choices, classes).

        The weighted votes add up to `probabilities`.
        """
        found = self._search(vectors)
        weights = self._choice_weights(found)
        weighted = weights[:, :, None] * self._choice_votes(found, language_model)
        return _mean_over_sets(weights, len(vectors)), _mean_over_sets(weighted, len(vectors))

    def plain_vote(self, vectors: np.ndarray, regularised: bool) -> np.ndarray:
        """Return the (rows, classes) vote of equation 4 alone, in the space before or after FR."""
        store, found = self._plain_search(vectors, regularised)
        return _mean_over_sets(self._vote(store, found, self._settings.k), len(vectors))

    def points(self, vectors: np.ndarray | None, regularised: bool) -> np.ndarray:
        """Return (rows, width): each row's mean vector over the sets. None stands for the examples."""
        return self._project(self._vectors if vectors is None else vectors, regularised).mean(dim=1).numpy()

    def retrieval(self, vectors: np.ndarray) -> Retrieval:
        """Return the neighbours behind `probabilities`, each with its share of the answer."""
        found = self._search(vectors)
        shares = self._choice_weights(found)
        by_choice = [
            shares[:, [column]] * self._store.weights(found, k, self._settings.tau)
            for column, k in enumerate(self.choices)
            if k
        ]
        return self._describe(found, torch.stack(by_choice).sum(dim=0))

    def plain_retrieval(self, vectors: np.ndarray, regularised: bool) -> Retrieval:
        """Return the neighbours behind `plain_vote`."""
        store, found = self._plain_search(vectors, regularised)
        return self._describe(found, store.weights(found, self._settings.k, self._settings.tau))

    @cached_property
    def _raw_store(self) -> Datastore:
        return self._datastore(regularised=False)

    def _datastore(self, regularised: bool) -> Datastore:
        keys = self._project(self._vectors, regularised).flatten(0, 1)
        return Datastore(keys, self._labels, self._settings.classes)

    def _project(self, vectors: np.ndarray, regularised: bool) -> Tensor:
        centred = torch.from_numpy(vectors - self._offsets[: vectors.shape[1]])
        if regularised and self._settings.use_fr:
            return self._settings.regulariser.apply(centred, self._fr)
        return centred

    def _search(self, vectors: np.ndarray) -> Found:
        queries = self._project(vectors, regularised=True).flatten(0, 1)
        return self._store.search(queries, self.choices[-1])

    def _plain_search(self, vectors: np.ndarray, regularised: bool) -> tuple[Datastore, Found]:
        store = self._store if regularised else self._raw_store
        return store, store.search(self._project(vectors, regularised).flatten(0, 1), self._settings.k)

    def _vote(self, store: Datastore, found: Found, k: int) -> Tensor:
        if self._marks is None:
            return store.distribution(found, k, self._settings.tau)
        weights = store.weights(found, k, self._settings.tau)
        return (weights[:, :, None] * self._marks[found.rows // self._sets]).sum(dim=1)

    def _choice_votes(self, found: Found, language_model: np.ndarray) -> Tensor:
        """Return (queries, choices, classes): what each of `choices` would answer by itself."""
        answers = torch.tensor(language_model, dtype=torch.float32).flatten(0, 1)
        return torch.stack([self._vote(self._store, found, k) if k else answers for k in self.choices], 1)

    def _choice_weights(self, found: Found) -> Tensor:
        """Return (queries, choices): the weights of equation 6, or without ANS lambda and 1 - lambda."""
        settings = self._settings
        if not settings.use_ans:
            return torch.tensor([settings.lam, 1 - settings.lam]).expand(len(found.rows), 2)
        return choice_weights(padded_inputs(found, settings.k_max), self._ans, settings.use_lm)

    def _describe(self, found: Found, weights: Tensor) -> Retrieval:
        examples = found.rows.numpy() // self._sets
        return Retrieval(examples, found.squared_distances.sqrt().numpy(), weights.numpy())


def _mean_over_sets(by_query: Tensor, rows: int) -> np.ndarray:
    return by_query.unflatten(0, (rows, -1)).mean(dim=1).numpy()
