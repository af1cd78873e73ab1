"""Takes several tuned models through one forward and one backward pass, each with its own prompts.

A fast GPU spends most of a small training step waiting for launches, and the models share those. Each model
gets the gradients that it would get alone.
"""

import copy
from collections.abc import Sequence
from itertools import count

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from ..prompts.tokenizer import Prompt
from .encoders.shapes import is_small, rounded_up
from .protocols import Delta
from .tuned import TunedModel

# Each must be a number that `rounded_up` leaves as it is, or `_share` would search without end.
_GROUP_SIZES = (4, 3, 2)


def group_size(models: Sequence[TunedModel], prompts_each: int, longest: int) -> int:
    """Return how many of the first models to train at once, given the size of one model's pass.

    Their joint batch stays small. That bounds its memory, and a large one would keep the GPU busy anyway.
    """
    for size in _GROUP_SIZES:
        are_alike = len(models) >= size and all(map(models[0].can_share_pass_with, models[:size]))
        if are_alike and is_small(size * _share(size, prompts_each), longest):
            return size
    return 1


def _share(models: int, most_prompts: int) -> int:
    """Return how many prompts each model gets, such that the layout adds none to their joint batch."""
    return next(share for share in count(most_prompts) if rounded_up(models * share) == models * share)


class Alone:
    """One model in training, with the interface of `SideBySide`."""

    def __init__(self, model: TunedModel) -> None:
        self._model = model
        self.weights = [list(model.delta.parameters.values())]

    def training_states(self, prompts: Sequence[Sequence[Prompt]]) -> list[Tensor]:
        return [self._model.training_states(prompts[0])]

    def backward(self, losses: Sequence[Tensor]) -> None:
        torch.autograd.backward(losses)

    def finish(self) -> None:
        """Do nothing, since `weights` are the model's own."""


class SideBySide:
    """Models in training whose deltas have the same shapes.

    Attributes
    ----------
    weights : for each model, what its optimiser moves. That is one vector, so a step makes few calls.
    """

    def __init__(self, models: Sequence[TunedModel]) -> None:
        self._models = models
        vectors = [parameters_to_vector(model.delta.parameters.values()) for model in models]
        matrix = torch.stack(vectors).detach()
        self._joint = models[0].with_delta(_Stacked(models[0].delta, matrix))
        self.weights = [[matrix[number]] for number in range(len(models))]

    def training_states(self, prompts: Sequence[Sequence[Prompt]]) -> list[Tensor]:
        """Return each model's `training_states` of its own prompts, of which it may have none."""
        share = _share(len(prompts), max(map(len, prompts)))
        filler = next(own[0] for own in prompts if own)
        padded = [prompt for own in prompts for prompt in (*own, *[filler] * (share - len(own)))]
        shares = self._joint.training_states(padded).split(share)
        return [states[: len(own)] for states, own in zip(shares, prompts, strict=True)]

    def backward(self, losses: Sequence[Tensor]) -> None:
        """Give each of `weights` its gradient."""
        torch.autograd.backward(losses)
        gradients = []
        for parameter in self._joint.delta.parameters.values():
            assert parameter.grad is not None
            gradients.append(parameter.grad.flatten(1))
            parameter.grad = None
        for (vector,), gradient in zip(self.weights, torch.cat(gradients, dim=1), strict=True):
            vector.grad = gradient

    @torch.no_grad()
    def finish(self) -> None:
        """Copy the trained weights into the models."""
        for name, stacked in self._joint.delta.parameters.items():
            for model, own in zip(self._models, stacked, strict=True):
                parameter = model.delta.parameters[name]
                parameter.copy_(own.view_as(parameter))


class _Stacked(Delta):
    """Several deltas like `example`, each of which changes an equal share of a batch's rows.

    Its parameters are views of `matrix`, (deltas, values), which has one row for each delta.
    """

    def __init__(self, example: Delta, matrix: Tensor) -> None:
        self._count = len(matrix)
        self.first_layer = example.first_layer
        self.parameters = {}
        start = 0
        for name, parameter in example.parameters.items():
            values = matrix[:, start : start + parameter.numel()]
            # A vector becomes (deltas, 1, width), which is added to each of a share's rows.
            shape = torch.atleast_2d(parameter).shape
            self.parameters[name] = values.unflatten(1, shape).detach().requires_grad_()
            start += parameter.numel()
        replacements = {id(example.parameters[name]): stacked for name, stacked in self.parameters.items()}
        self._delta = copy.deepcopy(example, replacements)

    def touches(self, name: str) -> bool:
        return self._delta.touches(name)

    def adjust(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        by_delta = self._count, -1
        return self._delta.adjust(name, x.unflatten(0, by_delta), y.unflatten(0, by_delta)).flatten(0, 1)
