"""The training loop that every tuned method shares."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...core.progress import checkpoint, report, span
from ...prompts.tokenizer import Prompt
from ...runtime.gpu.transfers import to_device
from ...runtime.memory import explaining_out_of_memory
from ...runtime.owner import OWNER
from ...runtime.training import LossLog, Optimiser, seeded_dropout
from ...runtime.tuned import TunedModel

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
class MaskHead:
    """The linear layer that turns a mask vector into one logit per class."""

    weights: Tensor  # (hidden, classes)
    biases: Tensor  # (templates, classes)
    reads: int  # 0 for the last layer's vector, 1 for that vector as the language model's head transforms it

    @classmethod
    def of(
        cls, weights: np.ndarray, biases: np.ndarray, reads: int, device: str, trainable: bool
    ) -> "MaskHead":
        return cls(
            torch.tensor(weights, device=device, requires_grad=trainable),
            torch.tensor(biases, device=device, requires_grad=trainable),
            reads,
        )

    def state(self) -> dict[str, np.ndarray]:
        return {f"head.{name}": getattr(self, name).detach().cpu().numpy() for name in ("weights", "biases")}


class Objective:
    """What a training minimises: by default, the cross-entropy at the mask. Templates take turns by step."""

    def __init__(
        self, model: TunedModel, head: MaskHead, prompts: Sequence[Sequence[Prompt]], targets: np.ndarray
    ) -> None:
        """`prompts` are by template, then by example.

        `targets` are (examples,) columns or, where a text has several labels, (examples, classes) booleans.
        """
        self.model = model
        self.head = head
        self.prompts = prompts
        self.targets = targets

    def __call__(self, batch: list[int], template: int) -> tuple[Tensor, dict[str, Tensor]]:
        """Return the loss to minimise, and its terms by name."""
        states = self.model.training_states([self.prompts[template][example] for example in batch])
        loss = self.cross_entropy(states, batch, template)
        return loss, {"cross-entropy": loss}

    def updates(self, batch: list[int], template: int) -> Iterator[tuple[Tensor, dict[str, Tensor]]]:
        """Yield the losses of one step. The optimiser moves after each."""
        yield self(batch, template)

    def cross_entropy(self, states: Tensor, batch: list[int], template: int) -> Tensor:
        """Return the label words' loss at the mask (ConsPrompt equation 3 and ConsPrompt equation 4)."""
        logits = states[:, self.head.reads] @ self.head.weights + self.head.biases[template]
        targets = self.targets_on_device(batch)
        if targets.dim() == 1:
            return functional.cross_entropy(logits, targets)
        total = functional.binary_cross_entropy_with_logits(logits, targets.to(logits.dtype), reduction="sum")
        return total / len(batch)

    def targets_on_device(self, batch: list[int]) -> Tensor:
        return to_device(self.targets[batch], self.head.weights.device)

    def record(self) -> dict[str, np.ndarray]:
        """Return anything about the training that should be saved with the model."""
        return {}


@OWNER.section()
@explaining_out_of_memory()
@torch.enable_grad()
def tune(
    objective: Objective, schedule: Schedule, check: Callable[[], float] | None, title: str
) -> np.ndarray:
    """Train the model, and return the terms of every step's loss, (steps, terms).

    With a `check` on development data, the weights end as they were at its best result. `title` names the
    method in the message for a training that diverges.
    """
    head = objective.head
    of_delta = list(objective.model.delta.parameters.values())
    of_head = [tensor for tensor in (head.weights, head.biases) if tensor.requires_grad]
    parameters = of_delta + of_head
    groups = [(of_delta, schedule.learning_rate), (of_head, schedule.head_rate or schedule.learning_rate)]
    optimiser = Optimiser(groups, _WEIGHT_DECAY)
    log = LossLog(title)

    def take_step(step: int, batch: list[int]) -> None:
        step_terms: dict[str, Tensor] = {}
        for loss, terms in objective.updates(batch, step % len(head.biases)):
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, _LARGEST_GRADIENT_NORM)
            optimiser.step(_rate_share(step, schedule.steps))
            step_terms |= {name: term.detach() for name, term in terms.items()}
            del loss, terms  # a CUDA graph cannot be recorded while autograd's record of this pass lives
        log.add(step_terms)

    drawn = batches(objective.targets, schedule.batch_size, random.Random(schedule.seed))
    best_result = -np.inf
    best_weights: list[Tensor] = []
    with seeded_dropout(schedule.seed, head.weights.device.type):
        for step, batch in enumerate(islice(drawn, schedule.steps)):
            checkpoint()
            take_step(step, batch)
            done = (step + 1) / schedule.steps
            report(done)
            if check and ((step + 1) % CHECK_EVERY == 0 or done == 1):
                with span(done, done):
                    result = check()
                if result > best_result:
                    best_result = result
                    best_weights = [parameter.detach().to("cpu", copy=True) for parameter in parameters]
    for parameter, weights in zip(parameters, best_weights, strict=False):
        parameter.detach().copy_(weights)
    return log.finish()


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
