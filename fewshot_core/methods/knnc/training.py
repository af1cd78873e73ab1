"""Trains feature regularisation (FR) and adaptive neighbour selection (ANS) on two halves of the examples."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ...core.progress import checkpoint, report
from ...runtime.device import detect_hardware
from ...runtime.gpu.graphs import Replays, can_replay
from ...runtime.gpu.transfers import to_device
from ...runtime.owner import OWNER
from ...runtime.training import Optimiser
from .datastore import Datastore, Found
from .equations import K_MAX, aggregate, ans_choices, regularise, selection_inputs, selection_logits

WIDTH = 32
FR_WIDTH_PER_CLASS = 4  # 32 dimensions crowd dozens of classes; the paper has at most 6
LEARNING_RATE = 1e-3
BATCH = 64
EPOCHS = 30
MAX_KEYS_PER_STEP = 2048
_ALL = slice(None)

Parameters = dict[str, Tensor]


@dataclass(frozen=True)
class Halves:
    """The examples' numbers in two halves. FR has `first` as keys and `second` as queries, ANS the reverse.

    The only example of a class is `alone`: always a key, and never a query, which it could not answer.
    """

    first: list[int]
    second: list[int]
    alone: list[int]


def split_halves(texts: Sequence[Hashable], targets: Sequence[int], seed: int) -> Halves:
    """Halve each class by example. Copies of a text stay together, so that none is its own neighbour."""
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


@OWNER.section()
def train_fr(
    keys: Tensor, key_labels: Tensor, queries: Tensor, labels: Tensor, tau: float, generator: torch.Generator
) -> Parameters:
    """Maximise each query's probability of its label under KNN-C equation 4, with every key as a neighbour.

    With only the nearest k, a query that has no right neighbour would give no gradient.
    """
    has_several = labels.dim() == 2
    classes = labels.shape[1] if has_several else int(key_labels.max()) + 1
    width = max(WIDTH, FR_WIDTH_PER_CLASS * classes)
    start = dict(zip(("weight", "bias"), _layer(keys.shape[1], width, generator), strict=True))
    strata = torch.zeros(len(labels), dtype=torch.long) if has_several else labels
    log_votes = torch.zeros(len(keys)) if has_several else -torch.bincount(key_labels)[key_labels].log()
    device = _training_device()
    keys, key_labels, queries, labels, log_votes = (
        to_device(tensor, device) for tensor in (keys, key_labels, queries, labels, log_votes)
    )

    def draw_keys() -> tuple[Tensor, ...]:
        sample = torch.randperm(len(keys), generator=generator)[:MAX_KEYS_PER_STEP]
        return (to_device(sample, device),) if len(sample) < len(keys) else ()

    def loss(fr: Parameters, batch: Tensor, sample: Tensor | slice = _ALL) -> Tensor:
        near = regularise(queries[batch], fr)
        far = regularise(keys[sample], fr)
        squared_distances = near.square().sum(1)[:, None] + far.square().sum(1) - 2 * near @ far.T
        scores = -squared_distances / tau + log_votes[sample]
        if has_several:
            votes = (scores.softmax(dim=1) @ key_labels[sample].float()).clamp(1e-6, 1 - 1e-6)
            return -torch.where(labels[batch], votes, 1 - votes).log().sum(dim=1)
        is_right = labels[batch, None] == key_labels[sample]
        log_weights = scores.log_softmax(dim=1).masked_fill(~is_right, -1e4)
        return -log_weights.logsumexp(dim=1) * is_right.any(dim=1)

    return _minimise(loss, start, strata, generator, draw_keys)


@OWNER.section()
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
    """Minimise the cross-entropy of the answer that KNN-C equation 7 gives."""
    found = store.search(queries, k_max)
    layers = (*_layer(2 * k_max, WIDTH, generator), *_layer(WIDTH, len(ans_choices(k_max)), generator))
    start = dict(zip(("weight1", "bias1", "weight2", "bias2"), layers, strict=True))
    distributions = store.choice_distributions(found, language_model, tau, k_max)
    # Only the right class's probability enters the loss.
    of_right_class = distributions.take_along_dim(labels[:, None, None], dim=2)
    of_right_class = to_device(of_right_class, _training_device())
    inputs = to_device(padded_inputs(found, k_max), _training_device())

    def loss(ans: Parameters, batch: Tensor) -> Tensor:
        mixed = aggregate(choice_weights(inputs[batch], ans, use_lm), of_right_class[batch])
        return -mixed[:, 0].clamp(min=1e-9).log()

    return _minimise(loss, start, labels, generator)


def padded_inputs(found: Found, k_max: int = K_MAX) -> Tensor:
    """Return ANS's inputs for exactly `k_max` neighbours. In a smaller datastore the last one repeats."""
    columns = torch.arange(k_max).clamp(max=found.rows.shape[1] - 1)
    return selection_inputs(found.squared_distances[:, columns], found.labels[:, columns])


def choice_weights(inputs: Tensor, ans: Parameters, use_lm: bool) -> Tensor:
    """Return the weight of each choice of k (KNN-C equation 6). (Q, 2K) -> (Q, choices)"""
    logits = selection_logits(inputs, ans)
    if not use_lm:
        logits = logits.masked_fill(torch.arange(logits.shape[1], device=logits.device) == 0, -torch.inf)
    return torch.softmax(logits, dim=1)


def _layer(inputs: int, outputs: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Start a linear layer as torch does, but from our own generator: all threads share the global one."""
    weight, bias = (
        (torch.rand(shape, generator=generator) * 2 - 1) / math.sqrt(inputs)
        for shape in ((outputs, inputs), (outputs,))
    )
    return weight, bias


def _training_device() -> str:
    """Return where to train. The steps are so small that a GPU wins only by replaying them as graphs."""
    device = detect_hardware().device
    return device if can_replay(device) else "cpu"


@torch.enable_grad()
def _minimise(
    loss: Callable[..., Tensor],
    start: Parameters,
    labels: Tensor,
    generator: torch.Generator,
    draw: Callable[[], tuple[Tensor, ...]] = tuple,
) -> Parameters:
    """Return the parameters after Adam has minimised `loss(parameters, batch, *draw())`.

    That gives one value per query of a batch. Every class in `labels` weighs the same in their mean.
    """
    device = _training_device()
    importance = 1 / torch.bincount(labels)[labels]
    importance = to_device(importance / importance.mean(), device)
    # All the parameters lie in one tensor, so that a step has one gradient and one update.
    values = to_device(torch.cat([tensor.flatten() for tensor in start.values()]), device)
    sizes = [tensor.numel() for tensor in start.values()]

    def by_name(flat: Tensor) -> Parameters:
        return {
            name: part.view(start[name].shape) for name, part in zip(start, flat.split(sizes), strict=True)
        }

    def gradient(batch: Tensor, *drawn: Tensor) -> Tensor:
        current = values.detach().requires_grad_()
        mean_loss = (loss(by_name(current), batch, *drawn) * importance[batch]).mean()
        return torch.autograd.grad(mean_loss, current)[0]

    optimiser = Optimiser([([values], LEARNING_RATE)], weight_decay=0.0)
    replays = Replays()
    for epoch in range(EPOCHS):
        for batch in to_device(torch.randperm(len(labels), generator=generator), device).split(BATCH):
            checkpoint()
            values.grad = replays.run(gradient, batch, *draw())
            optimiser.step()
        report((epoch + 1) / EPOCHS)
    return {name: tensor.clone() for name, tensor in by_name(values.cpu()).items()}
