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
class Recipe:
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
    choices: dict[int, float]  # the mean weight of each k, where 0 is the language model


def train(
    vectors: np.ndarray,
    language_model: np.ndarray,
    targets: np.ndarray,
    halves: Halves,
    recipe: Recipe,
    seed: int,
) -> dict[str, np.ndarray]:
    """(examples, sets, hidden), (examples, sets, classes), (examples,) -> FR's and ANS's weights.

    Where a text has several labels, `targets` are (examples, classes) booleans, and there is no ANS.
    """
    generator = torch.Generator().manual_seed(seed)
    keys = torch.tensor(vectors - vectors.mean(axis=0) if recipe.center else vectors)
    labels = torch.tensor(targets)[:, None].repeat_interleave(keys.shape[1], dim=1)
    learned: dict[str, Parameters] = {}

    def rows(values: Tensor, examples: list[int]) -> Tensor:
        return values[examples].flatten(0, 1)

    if recipe.use_fr:
        stored = halves.first + halves.alone
        with span(0.0, 0.6):
            learned["fr"] = recipe.regulariser.learn(
                rows(keys, stored),
                rows(labels, stored),
                rows(keys, halves.second),
                rows(labels, halves.second),
                recipe.tau,
                generator,
            )
        keys = recipe.regulariser.apply(keys, learned["fr"]).detach()
    if recipe.use_ans:
        stored = halves.second + halves.alone
        store = Datastore(rows(keys, stored), rows(labels, stored), recipe.classes)
        answers = rows(torch.tensor(language_model, dtype=torch.float32), halves.first)
        with span(0.6, 1.0):
            learned["ans"] = train_ans(
                store,
                rows(keys, halves.first),
                answers,
                rows(labels, halves.first),
                recipe.tau,
                recipe.use_lm,
                generator,
                recipe.k_max,
            )
    return {
        f"{part}.{name}": value.detach().numpy() for part in learned for name, value in learned[part].items()
    }


class Calibrator:
    def __init__(self, tensors: Mapping[str, np.ndarray], targets: np.ndarray, recipe: Recipe) -> None:
        self._recipe = recipe
        self._vectors = tensors["vectors"]
        if len(self._vectors) != len(targets):
            raise ValueError("the datastore does not match the examples")
        self._sets = self._vectors.shape[1]
        self._offsets = self._vectors.mean(axis=0) if recipe.center else np.float32(0)
        self._fr, self._ans = (
            {name: torch.tensor(value) for name, value in under(tensors, part).items()}
            for part in ("fr", "ans")
        )
        self._marks = targets if targets.ndim == 2 else None
        # With several labels a text, there is no class to weigh a neighbour's vote by.
        classes = targets if self._marks is None else np.zeros(len(targets), int)
        self._labels = torch.tensor(classes).repeat_interleave(self._sets)
        self._store = self._datastore(regularised=True)

    def probabilities(self, vectors: np.ndarray, language_model: np.ndarray) -> np.ndarray:
        """(rows, sets, hidden), (rows, sets, classes) -> (rows, classes), the mean over the sets."""
        if self._marks is not None:
            voters = self.retrieval(vectors)
            votes = np.einsum("qk,qkc->qc", voters.weights, self._marks[voters.examples])
            return votes.reshape(len(vectors), self._sets, -1).mean(axis=1).clip(0, 1)
        recipe, found = self._recipe, self._search(vectors)
        answers = torch.tensor(language_model, dtype=torch.float32).flatten(0, 1)
        if recipe.use_ans:
            distributions = self._store.choice_distributions(found, answers, recipe.tau, recipe.k_max)
            mixed = aggregate(self._choice_weights(found), distributions)
        else:
            mixed = interpolate(self._store.distribution(found, recipe.k, recipe.tau), answers, recipe.lam)
        return mixed.unflatten(0, (-1, self._sets)).mean(dim=1).numpy()

    def points(self, vectors: np.ndarray | None, regularised: bool) -> np.ndarray:
        """(rows, width): each row's mean over the sets. None stands for the examples themselves."""
        return self._project(self._vectors if vectors is None else vectors, regularised).mean(dim=1).numpy()

    def retrieval(self, vectors: np.ndarray) -> Retrieval:
        """The neighbours behind `probabilities`."""
        recipe, found = self._recipe, self._search(vectors)
        if recipe.use_ans:
            choices = dict(
                zip(ans_choices(recipe.k_max), self._choice_weights(found).T[:, :, None], strict=True)
            )
        else:
            choices = {0: torch.tensor(recipe.lam), recipe.k: torch.tensor(1 - recipe.lam)}
        parts = [share * self._store.weights(found, k, recipe.tau) for k, share in choices.items() if k]
        shares = {k: float(share.mean()) for k, share in choices.items()}
        return self._describe(found, torch.stack(parts).sum(dim=0), shares)

    def plain_retrieval(self, vectors: np.ndarray, regularised: bool) -> Retrieval:
        """Equation 4 alone, in the space before or after FR."""
        recipe, store = self._recipe, self._store if regularised else self._raw_store
        found = store.search(self._project(vectors, regularised).flatten(0, 1), recipe.k)
        return self._describe(found, store.weights(found, recipe.k, recipe.tau), {recipe.k: 1.0})

    @cached_property
    def _raw_store(self) -> Datastore:
        return self._datastore(regularised=False)

    def _datastore(self, regularised: bool) -> Datastore:
        keys = self._project(self._vectors, regularised).flatten(0, 1)
        return Datastore(keys, self._labels, self._recipe.classes)

    def _project(self, vectors: np.ndarray, regularised: bool) -> Tensor:
        centred = torch.from_numpy(vectors - self._offsets)
        if regularised and self._recipe.use_fr:
            return self._recipe.regulariser.apply(centred, self._fr)
        return centred

    def _search(self, vectors: np.ndarray) -> Found:
        queries = self._project(vectors, regularised=True).flatten(0, 1)
        return self._store.search(queries, self._recipe.k_max if self._recipe.use_ans else self._recipe.k)

    def _choice_weights(self, found: Found) -> Tensor:
        return choice_weights(padded_inputs(found, self._recipe.k_max), self._ans, self._recipe.use_lm)

    def _describe(self, found: Found, weights: Tensor, choices: dict[int, float]) -> Retrieval:
        examples = found.rows.numpy() // self._sets
        return Retrieval(examples, found.squared_distances.sqrt().numpy(), weights.numpy(), choices)
