"""The contract between a tuned method and the forward pass: what tuning adds to the frozen model."""

from typing import Any, Protocol

from torch import Tensor

# The name by which a delta knows the word embeddings. Their `x` is each token's position in its prompt.
INPUTS = "inputs"


class Delta(Protocol):
    """A trainable change to the frozen model, such as low-rank adapters."""

    parameters: dict[str, Tensor]  # all that is trained and saved
    model: Any = None  # a copy of the whole model that it runs on, or None for the shared weights
    first_layer: int = 0  # it changes nothing below this block
    # Whether `adjust` also works with a leading axis on its rows and on all the parameters.
    is_stackable: bool = False

    def touches(self, name: str) -> bool:
        """Return whether it changes the output of `INPUTS`, or of the linear layer or norm with this name."""
        return False

    def adjust(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        """Return the new output of a layer that turned `x` into `y`, computed in the precision of `y`."""
        return y

    def prefix(self) -> Tensor | None:
        """Return keys and values that every prompt attends to, (layers, 2, tokens, hidden), if it has any."""
        return None
