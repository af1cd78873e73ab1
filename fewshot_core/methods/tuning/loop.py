"""The training loop."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...core.progress import current_monitor, report, span
from ...prompts.tokenizer import Prompt
from ...runtime.encoders.batching import explaining_out_of_memory
from ...runtime.owner import OWNER
from ...runtime.tuned import TunedModel

CHECK_EVERY = 100
_WARM_UP_SHARE = 0.1


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    learning_rate: float
    seed: int
    head_rate: float | None = None  # where the head learns at a rate of its own


@dataclass(frozen=True)
class Head:
    weights: Tensor  # (hidden, classes)
    biases: Tensor  # (templates, classes)
    reads: int  # 0 for the last layer's vector, 1 for that vector as the language model's head transforms it

    @classmethod
    def of(cls, weights: np.ndarray, biases: np.ndarray, reads: int, device: str, trainable: bool) -> "Head":
        tensors = (torch.tensor(x, device=device, requires_grad=trainable) for x in (weights, biases))
        return cls(next(tensors), next(tensors), reads)

    def state(self) -> dict[str, np.ndarray]:
        return {f"head.{name}": getattr(self, name).detach().cpu().numpy() for name in ("weights", "biases")}


class Objective:
    """Cross-entropy at the mask (ConsPrompt equations 3 and 4). Templates take turns, a step each."""

    def __init__(
        self, model: TunedModel, head: Head, prompts: Sequence[Sequence[Prompt]], targets: np.ndarray
    ) -> None:
        """`prompts` are by template, then by example.

        `targets` are (examples,) columns or, where a text has several labels, (examples, classes) booleans.
        """
        self.model, self.head, self.prompts, self.targets = model, head, prompts, targets

    def __call__(self, batch: list[int], template: int) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss to minimise, and its terms by name."""
        states = self.model.training_states([self.prompts[template][example] for example in batch])
        loss = self.cross_entropy(states, batch, template)
        return loss, {"cross-entropy": loss}

    def updates(self, batch: list[int], template: int) -> Iterator[tuple[Tensor, dict[str, Tensor]]]:
        """A step's losses. The optimiser moves after each."""
        yield self(batch, template)

    def cross_entropy(self, states: Tensor, batch: list[int], template: int) -> Tensor:
        logits = states[:, self.head.reads] @ self.head.weights + self.head.biases[template]
        targets = torch.as_tensor(self.targets[batch], device=logits.device)
        if targets.dim() == 1:
            return functional.cross_entropy(logits, targets)
        total = functional.binary_cross_entropy_with_logits(logits, targets.to(logits.dtype), reduction="sum")
        return total / len(batch)

    def record(self) -> dict[str, np.ndarray]:
        """Anything about the training that is worth keeping."""
        return {}


@OWNER.section()
@explaining_out_of_memory()
@torch.enable_grad()
def tune(objective: Objective, schedule: Schedule, check: Callable[[], float] | None) -> np.ndarray:
    """Trains the model, and returns the terms of every step's loss, (steps, terms).

    With a `check` on development data, the weights end as they were at its best result.
    """
    head = objective.head
    own = list(objective.model.delta.parameters.values())
    of_head = [p for p in (head.weights, head.biases) if p.requires_grad]
    parameters, rates = own + of_head, (schedule.learning_rate, schedule.head_rate or schedule.learning_rate)
    # A CPU's default update is ten times slower, which counts when all the weights are tuned.
    fused = True if head.weights.is_cpu else None
    optimiser = torch.optim.AdamW([{"params": own}, {"params": of_head}], fused=fused)
    drawn = batches(objective.targets, schedule.batch_size, random.Random(schedule.seed))
    history, best, best_weights = list[dict[str, float]](), -np.inf, list[Tensor]()
    for step, batch in enumerate(islice(drawn, schedule.steps)):
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * _rate_share(step, schedule.steps)
        history.append({})
        for loss, terms in objective.updates(batch, step % len(head.biases)):
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            history[-1] |= {name: term.item() for name, term in terms.items()}
        current_monitor().losses(history[-1])
        report(done := (step + 1) / schedule.steps)
        if check and ((step + 1) % CHECK_EVERY == 0 or done == 1):
            with span(done, done):
                result = check()
            if result > best:
                best, best_weights = result, [p.detach().to("cpu", copy=True) for p in parameters]
    for parameter, weights in zip(parameters, best_weights, strict=False):
        parameter.detach().copy_(weights)
    return np.array([list(terms.values()) for terms in history], np.float32)


def _rate_share(step: int, steps: int) -> float:
    """A linear warm-up, then a linear decay."""
    warm_up = max(1.0, _WARM_UP_SHARE * steps)
    return min(1.0, (step + 1) / warm_up, (steps - step) / max(1.0, steps - warm_up))


def batches(targets: np.ndarray, size: int, rng: random.Random) -> Iterator[list[int]]:
    """Endless batches, filled two examples of a class at a time.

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
