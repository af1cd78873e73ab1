"""The runtime's seams: what reads prompts, and what a tuned method adds to the frozen model."""

from collections.abc import Sequence
from typing import Any, Protocol

from torch import Tensor

from ..prompts.tokenizer import Prompt

# The word embeddings, as a delta knows them. Their `x` is each token's place in its prompt.
INPUTS = "inputs"


class Delta(Protocol):
    parameters: dict[str, Tensor]  # all that is trained and saved
    model: Any = None  # a copy of the whole model that it runs on, or None for the shared weights
    first_layer: int = 0  # it changes nothing below this block

    def touches(self, name: str) -> bool:
        """Whether it changes the output of `INPUTS`, or of the linear layer or norm with this module name."""
        return False

    def adjust(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        """The new output of a layer that it touches, which turned `x` into `y`."""
        return y

    def prefix(self) -> Tensor | None:
        """Keys and values that every prompt attends to from `first_layer` up: (layers, 2, tokens, hidden)."""
        return None


class Encoder(Protocol):
    def encode(self, prompts: Sequence[Prompt], *, delta: Delta | None = None) -> Tensor:
        """(prompts, 2, hidden): each mask's last-layer vector, and that vector as the head transforms it.

        Logits are the second times `Backbone.decoder`.
        """
