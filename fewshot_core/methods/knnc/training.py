"""Trains feature regularisation (FR) and adaptive neighbour selection (ANS) on two halves of the examples."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

from ...core.progress import checkpoint, report
from ...runtime.owner import OWNER
from .datastore import Datastore, Found
from .equations import K_MAX, aggregate, ans_choices, regularise, selection_inputs, selection_logits

WIDTH = 32
FR_WIDTH_PER_CLASS = 4  # 32 dimensions crowd dozens of classes; the paper has at most 6
LEARNING_RATE = 1e-3
BATCH = 64
EPOCHS = 30
MAX_KEYS_PER_STEP = 2048
_ADAM: dict[str, Any] = {"lr": LEARNING_RATE, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}
_ADAM |= {"amsgrad": False, "maximize": False}

Parameters = dict[str, Tensor]


@dataclass(frozen=True)
class Halves:
    """Example numbers. FR has `first` as keys and `second` as queries, and ANS the reverse.

    The only example of a class is `alone`: always a key, and never a query, which it could not answer.
    """

    first: list[int]
    second: list[int]
    alone: list[int]


def split_halves(texts: Sequence[Hashable], targets: Sequence[int], seed: int) -> Halves:
    """By example and by class. Copies of a text stay together, so that none is its own neighbour."""
    copies: dict[Hashable, list[int]] = defaultdict(list)
    for number, text in enumerate(texts):
        copies[text].append(number)
    by_class: dict[int, list[list[int]]] = defaultdict(list)
    for numbers in copies.values():
        by_class[targets[numbers[0]]].append(numbers)
    rng = random.Random(seed)
    halves = Halves([], [], [])
    for _, groups in sorted(by_class.items()):
        rng.shuffle(groups)
        for position, numbers in enumerate(groups):
            (halves.alone if len(groups) == 1 else halves.second if position % 2 else halves.first).extend(
                numbers
            )
    return halves


def train_fr(
    keys: Tensor, key_labels: Tensor, queries: Tensor, labels: Tensor, tau: float, generator: torch.Generator
) -> Parameters:
    """Maximises equation 4's probability of each query's label, with every key as a neighbour.

    With only the nearest k, a query that has no right neighbour would give no gradient.
    """
    has_several = labels.dim() == 2
    classes = labels.shape[1] if has_several else int(key_labels.max()) + 1
    width = max(WIDTH, FR_WIDTH_PER_CLASS * classes)
    fr = dict(zip(("weight", "bias"), _layer(keys.shape[1], width, generator), strict=True))

    def closeness(batch: Tensor) -> tuple[Tensor, Tensor]:
        """-d²/tau from each query to a sample of the keys, and that sample."""
        sample = torch.randperm(len(keys), generator=generator)[:MAX_KEYS_PER_STEP]
        near, far = regularise(queries[batch], fr), regularise(keys[sample], fr)
        squared = near.square().sum(1)[:, None] + far.square().sum(1) - 2 * near @ far.T
        return -squared / tau, sample

    def loss_of_several(batch: Tensor) -> Tensor:
        scores, sample = closeness(batch)
        votes = (scores.softmax(dim=1) @ key_labels[sample].float()).clamp(1e-6, 1 - 1e-6)
        return -torch.where(labels[batch], votes, 1 - votes).log().sum(dim=1)

    if has_several:
        return _minimise(loss_of_several, fr, torch.zeros(len(labels), dtype=torch.long), generator)
    log_votes = -torch.bincount(key_labels)[key_labels].log()

    def loss(batch: Tensor) -> Tensor:
        scores, sample = closeness(batch)
        log_weights = torch.log_softmax(scores + log_votes[sample], dim=1)
        right = labels[batch, None] == key_labels[sample]
        return -log_weights.masked_fill(~right, -1e4).logsumexp(dim=1) * right.any(dim=1)

    return _minimise(loss, fr, labels, generator)


def train_ans(
    store: Datastore,
    queries: Tensor,
    language_model: Tensor,
    labels: Tensor,
    tau: float,
    use_lm: bool,
    generator: torch.Generator,
    k_max: int = K_MAX,
) -> Parameters:
    """Minimises the cross-entropy of equation 7."""
    found = store.search(queries, k_max)
    distributions = store.choice_distributions(found, language_model, tau, k_max)
    layers = (*_layer(2 * k_max, WIDTH, generator), *_layer(WIDTH, len(ans_choices(k_max)), generator))
    ans = dict(zip(("weight1", "bias1", "weight2", "bias2"), layers, strict=True))

    inputs = padded_inputs(found, k_max)

    def loss(batch: Tensor) -> Tensor:
        mixed = aggregate(choice_weights(inputs[batch], ans, use_lm), distributions[batch])
        return -mixed.gather(1, labels[batch, None])[:, 0].clamp(min=1e-9).log()

    return _minimise(loss, ans, labels, generator)


def padded_inputs(found: Found, k_max: int = K_MAX) -> Tensor:
    """ANS takes exactly `k_max` neighbours. In a smaller datastore the last one repeats."""
    columns = torch.arange(k_max).clamp(max=found.rows.shape[1] - 1)
    return selection_inputs(found.squared_distances[:, columns], found.labels[:, columns])


def choice_weights(inputs: Tensor, ans: Parameters, use_lm: bool) -> Tensor:
    """Equation 6. (Q, 2K) -> (Q, choices)"""
    unavailable = torch.tensor([choice == 0 and not use_lm for choice in range(len(ans["bias2"]))])
    return torch.softmax(selection_logits(inputs, ans).masked_fill(unavailable, -torch.inf), dim=1)


def _layer(inputs: int, outputs: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """As torch starts a linear layer, but from our own generator: the global one is shared by all threads."""
    weight, bias = (
        ((torch.rand(shape, generator=generator) * 2 - 1) / math.sqrt(inputs)).requires_grad_()
        for shape in ((outputs, inputs), (outputs,))
    )
    return weight, bias


@OWNER.section()
@torch.enable_grad()
def _minimise(
    loss: Callable[[Tensor], Tensor], parameters: Parameters, labels: Tensor, generator: torch.Generator
) -> Parameters:
    """`loss` gives one value per query of a batch. Every class weighs the same in their mean."""
    importance = 1 / torch.bincount(labels)[labels]
    importance /= importance.mean()
    # The function, since the class takes two seconds to import torch's compiler.
    values = list(parameters.values())
    means, squares = ([torch.zeros_like(value) for value in values] for _ in range(2))
    steps = [torch.zeros(()) for _ in values]
    for epoch in range(EPOCHS):
        for batch in torch.randperm(len(labels), generator=generator).split(BATCH):
            checkpoint()
            gradients = torch.autograd.grad((loss(batch) * importance[batch]).mean(), values)
            with torch.no_grad():
                adam(values, list(gradients), means, squares, [], steps, **_ADAM)
        report((epoch + 1) / EPOCHS)
    return {name: value.detach() for name, value in parameters.items()}
