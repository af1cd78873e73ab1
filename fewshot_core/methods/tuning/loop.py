"""The training loop that every tuned method shares."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice

import numpy as np
import torch
from torch import Tensor

from ...core.progress import checkpoint, map_in_spans, span
from ...prompts.tokenizer import Prompt
from ...runtime.memory import explaining_out_of_memory
from ...runtime.owner import OWNER
from ...runtime.side_by_side import Alone, SideBySide, group_size
from ...runtime.training import LossLog, Optimiser, seeded_dropout
from ...runtime.tuned import TunedModel
from .objective import Objective, Update

CHECK_EVERY = 100
_WARM_UP_SHARE = 0.1
_WEIGHT_DECAY = 0.01
_LARGEST_GRADIENT_NORM = 1.0


@dataclass(frozen=True)
class Schedule:
    """How long and how fast a model is trained."""

    steps: int
    batch_size: int
    learning_rate: float
    seed: int
    head_rate: float | None = None  # where the head learns at a rate of its own


@dataclass(frozen=True)
class Training:
    """A model to train, and how.

    With a `check` on development data, the weights end as they were at its best result. `title` names the
    method in the message for a training that diverges.
    """

    model: TunedModel
    objective: Objective
    schedule: Schedule
    title: str
    check: Callable[[], float] | None = None


@OWNER.section()
@explaining_out_of_memory()
@torch.enable_grad()
def tune(trainings: Sequence[Training]) -> list[np.ndarray]:
    """Train the models, and return the terms of every step's loss for each, (steps, terms).

    Those that can share their passes are trained side by side, and the others one after another.
    """
    groups = []
    waiting = list(trainings)
    while waiting:
        size = _group_size(waiting)
        groups.append(waiting[:size])
        del waiting[:size]
    return list(chain.from_iterable(map_in_spans(_tune_group, groups)))


def _group_size(trainings: Sequence[Training]) -> int:
    """Return how many of the first trainings to run side by side."""
    prompts = [prompt for own in trainings for prompt in chain.from_iterable(own.objective.prompts)]
    # A check needs a model's own weights, and a long text's windows make the models' shares unequal.
    if any(own.check for own in trainings) or any(prompt.later for prompt in prompts):
        return 1
    prompts_each = max(own.objective.views * own.schedule.batch_size for own in trainings)
    return group_size([own.model for own in trainings], prompts_each, max(map(Prompt.length, prompts)))


def _tune_group(trainings: Sequence[Training]) -> list[np.ndarray]:
    first = trainings[0]
    models = SideBySide([own.model for own in trainings]) if len(trainings) > 1 else Alone(first.model)
    trainers = list(map(_Trainer, trainings, models.weights))
    steps = max(own.schedule.steps for own in trainings)
    with seeded_dropout(first.schedule.seed, first.objective.head.weights.device.type):
        for step in range(steps):
            checkpoint()
            active = [trainer for trainer in trainers if step < trainer.steps]
            for updates in zip(*(trainer.updates(step) for trainer in active), strict=True):
                _take_pass(models, trainers, dict(zip(active, updates, strict=True)))
                for trainer in active:
                    trainer.move(step)
            done = (step + 1) / steps
            with span(done, done):
                for trainer in active:
                    trainer.end_step(step)
    losses = [trainer.finish() for trainer in trainers]
    models.finish()
    return losses


def _take_pass(
    models: Alone | SideBySide, trainers: list["_Trainer"], updates: dict["_Trainer", Update]
) -> None:
    """Compute the gradients of each trainer that has an update.

    Autograd's record of the pass ends with this function. No CUDA graph can be recorded while it lives.
    """
    prompts = [updates[trainer].prompts if trainer in updates else [] for trainer in trainers]
    states = dict(zip(trainers, models.training_states(prompts), strict=True))
    models.backward([trainer.loss(update, states[trainer]) for trainer, update in updates.items()])


class _Trainer:
    """One training under way: its batches, its optimiser, its losses so far and its best weights."""

    def __init__(self, training: Training, of_model: list[Tensor]) -> None:
        schedule = training.schedule
        head = training.objective.head
        of_head = [tensor for tensor in (head.weights, head.biases) if tensor.requires_grad]
        groups = [(of_model, schedule.learning_rate), (of_head, schedule.head_rate or schedule.learning_rate)]
        self.steps = schedule.steps
        self._objective = training.objective
        self._check = training.check
        self._parameters = of_model + of_head
        self._optimiser = Optimiser(groups, _WEIGHT_DECAY)
        self._batches = batches(training.objective.targets, schedule.batch_size, random.Random(schedule.seed))
        self._log = LossLog(training.title)
        self._terms: dict[str, Tensor] = {}
        self._best_result = -np.inf
        self._best_weights: list[Tensor] = []

    def updates(self, step: int) -> list[Update]:
        template = step % len(self._objective.head.biases)
        return self._objective.updates(next(self._batches), template)

    def loss(self, update: Update, states: Tensor) -> Tensor:
        """Return the value to minimise, and note its terms for the log."""
        loss, terms = update.loss(states)
        self._terms |= {name: term.detach() for name, term in terms.items()}
        return loss

    def move(self, step: int) -> None:
        torch.nn.utils.clip_grad_norm_(self._parameters, _LARGEST_GRADIENT_NORM)
        self._optimiser.step(_rate_share(step, self.steps))

    def end_step(self, step: int) -> None:
        """Log the step's losses, and keep the weights if a check is due and finds them the best so far."""
        self._log.add(self._terms)
        is_due = (step + 1) % CHECK_EVERY == 0 or step + 1 == self.steps
        if self._check and is_due and (result := self._check()) > self._best_result:
            self._best_result = result
            self._best_weights = [parameter.detach().to("cpu", copy=True) for parameter in self._parameters]

    def finish(self) -> np.ndarray:
        """Go back to the best weights, if there were checks, and return every step's losses."""
        for parameter, weights in zip(self._parameters, self._best_weights, strict=False):
            parameter.detach().copy_(weights)
        return self._log.finish()


def _rate_share(step: int, steps: int) -> float:
    """Return the share of the learning rate for a step: a linear warm-up, then a linear decay."""
    warm_up = max(1.0, _WARM_UP_SHARE * steps)
    return min(1.0, (step + 1) / warm_up, (steps - step) / max(1.0, steps - warm_up))


def batches(targets: np.ndarray, size: int, rng: random.Random) -> Iterator[list[int]]:
    """Yield batches without end, filled two examples of a class at a time.

    So every anchor can have a positive however many classes there are, and a small class is seen as
    often as a large one.
    """

    def pairs_forever(members: list[int]) -> Iterator[list[int]]:
        while True:
            order = rng.sample(members, len(members))
            order += order[: len(order) % 2]  # the odd one out pairs with the first
            yield from (order[start : start + 2] for start in range(0, len(order), 2))

    if targets.ndim == 1:
        groups = [targets == column for column in range(targets.max() + 1)]
    else:
        groups = [*targets.T, ~targets.any(axis=1)]
    pairs = [pairs_forever(np.flatnonzero(group).tolist()) for group in groups if group.any()]
    classes = chain.from_iterable(rng.sample(pairs, len(pairs)) for _ in count())
    while True:
        drawn = [example for of_class in islice(classes, (size + 1) // 2) for example in next(of_class)]
        yield list(dict.fromkeys(drawn[:size]))
