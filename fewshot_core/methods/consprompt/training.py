"""The ConsPrompt training loop."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice

import numpy as np
import torch
from torch.nn import functional

from ...backbone.batching import explaining_out_of_memory
from ...backbone.tokenizer import Prompt
from ...backbone.tuned import TunedModel
from ...progress import current_monitor, report
from .losses import contrastive_loss, joint_loss
from .sampling import choose_samples

LOSS_NAMES = ("cross-entropy", "batch-level", "prompt-level")
_WARM_UP_SHARE = 0.1


@dataclass(frozen=True)
class Lesson:
    """What there is to learn from."""

    prompts: Sequence[Sequence[Prompt]]  # [template][example]; an added template comes last
    targets: np.ndarray  # (examples,)
    sentences: np.ndarray  # (examples, width), of length 1
    weights: np.ndarray  # (hidden, classes)
    biases: np.ndarray  # (the user's templates, classes)


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    learning_rate: float
    sampling: str
    filter_ratio: float
    t: float
    a: float
    tau: float
    seed: int


@explaining_out_of_memory()
@torch.enable_grad()
def tune(model: TunedModel, lesson: Lesson, schedule: Schedule) -> np.ndarray:
    """Trains `model`, and returns the three losses of every step, (steps, 3)."""
    parameters = list(model.adapters.parameters.values())
    optimiser = torch.optim.AdamW(parameters, lr=schedule.learning_rate)
    rng = random.Random(schedule.seed)
    warm_up = max(1.0, _WARM_UP_SHARE * schedule.steps)
    history = []
    for step, batch in enumerate(islice(batches(lesson.targets, schedule.batch_size, rng), schedule.steps)):
        template = step % len(lesson.biases)
        other = rng.choice([number for number in range(len(lesson.prompts)) if number != template])
        losses = _losses(model, lesson, schedule, batch, template, other)
        optimiser.zero_grad()
        joint_loss(*losses, schedule.t, schedule.a).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        scale = min((step + 1) / warm_up, (schedule.steps - step) / max(1.0, schedule.steps - warm_up))
        optimiser.param_groups[0]["lr"] = schedule.learning_rate * min(1.0, scale)
        optimiser.step()
        history.append([loss.item() for loss in losses])
        current_monitor().losses(dict(zip(LOSS_NAMES, history[-1], strict=True)))
        report((step + 1) / schedule.steps)
    model.end_training()
    return np.array(history, np.float32)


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

    pairs = [pairs_forever(np.flatnonzero(targets == c).tolist()) for c in range(targets.max() + 1)]
    classes = chain.from_iterable(rng.sample(pairs, len(pairs)) for _ in count())
    while True:
        drawn = [example for of_class in islice(classes, (size + 1) // 2) for example in next(of_class)]
        yield list(dict.fromkeys(drawn[:size]))


def _losses(
    model: TunedModel, lesson: Lesson, schedule: Schedule, batch: list[int], template: int, other: int
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    views = (template, other) if schedule.a else (template,)
    states = model.training_states([lesson.prompts[view][example] for view in views for example in batch])
    vectors, transformed, other_vectors = (
        states[: len(batch), 0],
        states[: len(batch), 1],
        states[len(batch) :, 0],
    )

    targets = lesson.targets[batch]
    logits = transformed @ states.new_tensor(lesson.weights) + states.new_tensor(lesson.biases[template])
    cross_entropy = functional.cross_entropy(logits, torch.as_tensor(targets, device=logits.device))

    similarity = lesson.sentences[batch] @ lesson.sentences[batch].T
    same_label, itself = targets[:, None] == targets, np.eye(len(batch), dtype=bool)

    def level(candidates: torch.Tensor, allowed: np.ndarray) -> torch.Tensor:
        samples = choose_samples(similarity, same_label, allowed, schedule.sampling, schedule.filter_ratio)
        return contrastive_loss(vectors, candidates, samples, schedule.tau)

    prompt_level = level(other_vectors, np.ones_like(itself)) if schedule.a else states.new_zeros(())
    return cross_entropy, level(vectors, ~itself), prompt_level
