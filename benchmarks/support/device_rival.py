"""Plain transformers, given every help, as the rival that a device is timed against."""

import time
from collections.abc import Sequence

import numpy as np
import torch
import transformers
from torch.nn import functional

from fewshot_core.prompts.tokenizer import Prompt
from fewshot_core.runtime.device import Hardware
from fewshot_core.runtime.encoders.attention import without_cudnn_attention
from fewshot_core.runtime.encoders.shapes import as_padded_array

BATCH = 256
_PADDING = 1


class Transformers:
    """`AutoModel` without a head, in bfloat16 where the device has it, on ready prompts sorted by length.

    cuDNN's attention is off for it too, since that plans for half a second at each new shape.
    """

    def __init__(self, folder: str, hardware: Hardware) -> None:
        self.precision = hardware.training_precision
        dtype = getattr(torch, self.precision)
        model = transformers.AutoModel.from_pretrained(
            folder, dtype=dtype, add_pooling_layer=False, use_kernels=False
        )
        self._model = model.to(hardware.device).requires_grad_(False)

    @torch.inference_mode()
    def mask_vectors(self, prompts: Sequence[Prompt]) -> np.ndarray:
        """Return each mask's last-layer vector, (prompts, hidden)."""
        order = np.argsort([len(prompt.tokens) for prompt in prompts])
        parts = [
            self._at_masks([prompts[number] for number in order[start : start + BATCH]])
            for start in range(0, len(order), BATCH)
        ]
        return torch.cat(parts).float().cpu().numpy()[np.argsort(order)]

    def step_seconds(self, prompts: Sequence[Prompt], layers: int, steps: int) -> float:
        """Return the median time of a step that tunes the top layers on one batch, with a cross-entropy."""
        tuned = self._model.encoder.layer[-layers:].requires_grad_()
        optimiser = torch.optim.AdamW(tuned.parameters(), 0.0, fused=self._model.device.type != "mps")
        targets = torch.zeros(len(prompts), dtype=torch.long, device=self._model.device)
        seconds = []
        for _ in range(steps):
            started = time.perf_counter()
            loss = functional.cross_entropy(self._at_masks(prompts), targets)
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()
            loss.item()
            seconds.append(time.perf_counter() - started)
        tuned.requires_grad_(False)
        return float(np.median(seconds))

    @without_cudnn_attention()
    def _at_masks(self, prompts: Sequence[Prompt]) -> torch.Tensor:
        shape = len(prompts), max(len(prompt.tokens) for prompt in prompts)
        array = as_padded_array([prompt.tokens for prompt in prompts], _PADDING, shape)
        tokens = torch.from_numpy(array).to(self._model.device)
        states = self._model(input_ids=tokens, attention_mask=tokens != _PADDING).last_hidden_state
        return states[range(len(prompts)), [prompt.mask for prompt in prompts]]
