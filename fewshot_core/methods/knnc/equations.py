"""Equations 4 to 8 of the KNN-C paper. Q counts queries, K neighbours, C classes."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

K_MAX = 16


def ans_choices(k_max: int) -> tuple[int, ...]:
    """Return the values of k that ANS weighs. 0 is the language model."""
    return (*range(0, k_max, 4), k_max)


def neighbour_weights(squared_distances: Tensor, labels: Tensor, votes: Tensor, tau: float) -> Tensor:
    """Weigh neighbours by exp(-d²/tau), normalised (KNN-C equation 4). (Q, K), (Q, K), (C,) -> (Q, K)

    `votes` weighs each class's neighbours. Equal classes have equal votes, which is the paper's case.
    """
    return torch.softmax(-squared_distances / tau + votes.log()[labels], dim=-1)


def knn_distribution(weights: Tensor, labels: Tensor, classes: int) -> Tensor:
    """Sum the neighbours' weights by class (KNN-C equation 4). (Q, K), (Q, K) -> (Q, C)"""
    return weights.new_zeros(len(weights), classes).scatter_add(1, labels, weights)


def interpolate(knn: Tensor, language_model: Tensor, lam: float) -> Tensor:
    """Mix the neighbours' answer with the language model's (KNN-C equation 5). (Q, C), (Q, C) -> (Q, C)"""
    return (1 - lam) * knn + lam * language_model


def selection_inputs(squared_distances: Tensor, labels: Tensor) -> Tensor:
    """Return ANS's input [d, c]: distances, and running counts of distinct labels (KNN-C equation 6).

    (Q, K), (Q, K) -> (Q, 2K)
    """
    seen_earlier = (labels[:, :, None] == labels[:, None, :]).tril(diagonal=-1).any(dim=-1)
    return torch.cat([squared_distances.sqrt(), (~seen_earlier).cumsum(dim=-1)], dim=-1)


def selection_logits(inputs: Tensor, ans: Mapping[str, Tensor]) -> Tensor:
    """Apply ANS's two layers (KNN-C equation 6, before its softmax). (Q, 2K) -> (Q, choices)"""
    hidden = functional.relu(functional.linear(inputs, ans["weight1"], ans["bias1"]))
    return functional.linear(hidden, ans["weight2"], ans["bias2"])


def aggregate(choice_weights: Tensor, distributions: Tensor) -> Tensor:
    """Sum the answers of all choices of k by ANS's weights (KNN-C equation 7).

    Choice 0 is the language model. (Q, choices), (Q, choices, C) -> (Q, C)
    """
    return (choice_weights[:, :, None] * distributions).sum(dim=1)


def regularise(vectors: Tensor, fr: Mapping[str, Tensor]) -> Tensor:
    """Apply feature regularisation, ReLU(Wh + b) (KNN-C equation 8). (..., hidden) -> (..., width)"""
    return functional.relu(functional.linear(vectors, fr["weight"], fr["bias"]))
