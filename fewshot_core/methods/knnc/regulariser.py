"""Feature regularisation (FR): the learned map into the space where neighbours are sought."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch
    from torch import Tensor


class Regulariser:
    """The paper's FR. To try another, subclass this and name it as the `regulariser` of a KNN-C subclass."""

    def learn(
        self,
        keys: "Tensor",
        key_labels: "Tensor",
        queries: "Tensor",
        labels: "Tensor",
        tau: float,
        generator: "torch.Generator",
    ) -> dict[str, "Tensor"]:
        """Return the weights to save, learned from two halves of the examples. Draw from `generator`.

        Vectors are (rows, hidden), on the CPU. Labels are (rows,) class numbers or, where a text has
        several, (rows, classes) booleans.
        """
        from .training import train_fr

        return train_fr(keys, key_labels, queries, labels, tau, generator)

    def apply(self, vectors: "Tensor", weights: Mapping[str, "Tensor"]) -> "Tensor":
        """Map vectors into the learned space. (..., hidden) -> (..., width)"""
        from .equations import regularise

        return regularise(vectors, weights)
