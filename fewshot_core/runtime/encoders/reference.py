"""Runs any masked language model through transformers' own forward pass."""

import copy
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...core.progress import checkpoint
from ...prompts.tokenizer import Prompt
from ..gpu.transfers import to_device
from ..protocols import INPUTS, Delta
from .attention import without_cudnn_attention
from .shapes import padded


def computing_in(dtype: torch.dtype, device: torch.device) -> AbstractContextManager[Any]:
    """Return the context in which a transformers model's products take this precision."""
    return nullcontext() if dtype == torch.float32 else torch.autocast(device.type, dtype)


class ReferenceEncoder:
    """Runs a copy of the model's modules that shares its weights, so that its hooks affect nobody else."""

    def __init__(self, model: Any, dtype: torch.dtype, dropout: float = 0.0) -> None:
        shared = {id(tensor): tensor for tensor in chain(model.parameters(), model.buffers())}
        self._model = copy.deepcopy(model, shared)
        self._dtype = dtype
        self._call = threading.local()  # a call may give way to another thread's
        self._model.base_model.register_forward_hook(self._keep_masks)
        self._model.get_output_embeddings().register_forward_pre_hook(self._keep_transformed)
        for name, module in self._model.named_modules():
            if isinstance(module, nn.Linear | nn.LayerNorm):
                module.register_forward_hook(partial(self._after_layer, name))
            elif isinstance(module, nn.Dropout):
                module.p = dropout
        self._model.get_input_embeddings().register_forward_hook(self._after_inputs)
        if dropout:
            self._model.train()

    @without_cudnn_attention()
    def encode(self, prompts: Sequence[Prompt], *, delta: Delta | None = None) -> Tensor:
        """Return each mask's last-layer vector and its transform by the head, (prompts, 2, hidden)."""
        device = self._model.device
        config = self._model.config
        most_tokens = getattr(config, "max_position_embeddings", 0) - 2
        tokens = padded([prompt.tokens for prompt in prompts], config.pad_token_id or 0, device, most_tokens)
        is_real = padded([[1] * len(prompt.tokens) for prompt in prompts], 0, device, most_tokens)
        masks = [prompt.mask for prompt in prompts] + [0] * (len(tokens) - len(prompts))
        mask_rows = np.arange(len(tokens)) * tokens.shape[1] + masks
        self._call.mask_rows = to_device(mask_rows, device)
        self._call.delta = delta
        try:
            with computing_in(self._dtype, device):
                self._model(input_ids=tokens, attention_mask=is_real)
            states = torch.stack([self._call.vectors.float(), self._call.transformed.float()], dim=1)
            return states[: len(prompts)]
        finally:
            vars(self._call).clear()

    def _keep_masks(self, _module: nn.Module, _inputs: Any, output: Any) -> Any:
        """Keep only the masks' vectors, so that the head runs on nothing else."""
        self._call.vectors = output.last_hidden_state.flatten(0, 1).index_select(0, self._call.mask_rows)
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
