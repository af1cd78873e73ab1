"""What a training minimises: the prompts that each step reads, and its loss on their mask states."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...prompts.tokenizer import Prompt
from ...runtime.gpu.transfers import to_device

# The value to minimise, and its terms by name.
Loss = tuple[Tensor, dict[str, Tensor]]


@dataclass(frozen=True)
class Update:
    """One pass through the model, after which the optimiser moves."""

    prompts: list[Prompt]
    loss: Callable[[Tensor], Loss]  # of the prompts' mask states, (prompts, 2, hidden)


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
    """The cross-entropy at the mask, which subclasses extend or replace. Templates take turns by step."""

    def __init__(self, head: MaskHead, prompts: Sequence[Sequence[Prompt]], targets: np.ndarray) -> None:
        """`prompts` are by template, then by example.

        `targets` are (examples,) columns or, where a text has several labels, (examples, classes) booleans.
        """
        self.head = head
        self.prompts = prompts
        self.targets = targets
        self.views = 1  # the most prompts of each example in one pass

    def updates(self, batch: list[int], template: int) -> list[Update]:
        """Return the passes of one step on the examples that `batch` numbers."""
        return [Update(self.prompts_for(batch, template), partial(self.loss, batch=batch, template=template))]

    def prompts_for(self, batch: list[int], template: int) -> list[Prompt]:
        return [self.prompts[template][example] for example in batch]

    def loss(self, states: Tensor, batch: list[int], template: int) -> Loss:
        """Return the loss on the mask states of `prompts_for`."""
        loss = self.cross_entropy(states, batch, template)
        return loss, {"cross-entropy": loss}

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
