"""Any masked language model, through transformers' own forward pass."""

import copy
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from ...core.progress import checkpoint
from ...prompts.tokenizer import Prompt
from ..protocols import INPUTS, Delta
from .shapes import padded


class ReferenceEncoder:
    """Runs a copy of the model's modules that shares its weights, so that hooks touch nobody else."""

    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        shared = {id(tensor): tensor for tensor in chain(model.parameters(), model.buffers())}
        self._model = copy.deepcopy(model, shared)
        self._dtype = dtype
        self._call = threading.local()  # a call may give way to another thread's
        self._model.base_model.register_forward_hook(self._keep_masks)
        self._model.get_output_embeddings().register_forward_pre_hook(self._keep_transformed)
        for name, module in self._model.named_modules():
            if isinstance(module, nn.Linear | nn.LayerNorm):
                module.register_forward_hook(partial(self._after_layer, name))
        self._model.get_input_embeddings().register_forward_hook(self._after_inputs)

    def encode(self, prompts: Sequence[Prompt], *, delta: Delta | None = None) -> Tensor:
        device = self._model.device
        config = self._model.config
        longest = getattr(config, "max_position_embeddings", 0) - 2
        tokens = padded([prompt.tokens for prompt in prompts], config.pad_token_id or 0, device, longest)
        real = padded([[1] * len(prompt.tokens) for prompt in prompts], 0, device, longest)
        self._call.masks = [prompt.mask for prompt in prompts] + [0] * (len(tokens) - len(prompts))
        self._call.delta = delta
        with nullcontext() if self._dtype == torch.float32 else torch.autocast(device.type, self._dtype):
            self._model(input_ids=tokens, attention_mask=real)
        return torch.stack([self._call.vectors.float(), self._call.transformed.float()], dim=1)[
            : len(prompts)
        ]

    def _keep_masks(self, _module: nn.Module, _inputs: Any, output: Any) -> Any:
        """The head then runs at the masks alone."""
        self._call.vectors = output.last_hidden_state[range(len(self._call.masks)), self._call.masks]
        output.last_hidden_state = self._call.vectors[:, None]
        return output

    def _keep_transformed(self, _module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        self._call.transformed = inputs[0][:, 0]

    def _after_inputs(self, module: nn.Module, _inputs: Any, y: Tensor) -> Tensor:
        return self._after_layer(INPUTS, module, (torch.arange(y.shape[1], device=y.device),), y)

    def _after_layer(self, name: str, _module: nn.Module, inputs: tuple[Tensor, ...], y: Tensor) -> Tensor:
        checkpoint()
        delta = self._call.delta
        return delta.adjust(name, inputs[0], y).to(y.dtype) if delta and delta.touches(name) else y
