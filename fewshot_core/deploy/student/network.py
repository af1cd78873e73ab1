"""The ladder's upper rungs: an encoder learns a teacher's answers, first in a head and then in its layers."""

import random
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from math import ceil

import numpy as np
import torch
import transformers
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from ...core.progress import checkpoint, current_monitor, report, span
from ...core.rows import Row
from ...core.splits import sample_rows
from ...runtime.device import detect_hardware
from ...runtime.encoders.batching import explaining_out_of_memory
from ...runtime.encoders.eight_bit import quantise
from ...runtime.owner import OWNER
from .exported import batches_by_length, token_ids
from .for_transformers import encoder_for_transformers
from .graph import encoder_as_onnx
from .lesson import Lesson
from .pretrained import Pretrained

_WINDOW = 512
_MOST_WINDOWS_TUNED = 4  # of one text in one step, drawn anew each time
_TOKENS_AT_ONCE = 2048
_ROUNDING_TEXTS = 64
_BATCH, _BATCHES_SORTED_TOGETHER = 16, 32
_LAYER_RATE, _HEAD_RATE, _WARM_UP = 1e-4, 1e-3, 0.1
_HEAD_PENALTY = 0.03

Windows = list[np.ndarray]  # one text's token ids


class EncoderStudent:
    """The mean of the last layer over all of a text's windows, centred and scaled, under a linear head."""

    def __init__(self, pretrained: Pretrained) -> None:
        self._tokenizer, self._device = pretrained.tokenizer, detect_hardware().device
        self._encoder = pretrained.encoder.eval()  # dropout costs a CPU more than it gains here
        self._encoder.embeddings.requires_grad_(False)
        config = self._encoder.config
        self._first_position = 0 if config.model_type == "bert" else config.pad_token_id + 1
        self._window = min(_WINDOW, config.max_position_embeddings - self._first_position)

    def learn(self, lesson: Lesson) -> None:
        self._is_multi_label = lesson.is_multi_label
        texts, share = self._windows(lesson.rows), 1 / (1 + 3 * lesson.epochs)
        self._typical = [windows[:1] for windows in sample_rows(texts, _ROUNDING_TEXTS, 0)]
        with OWNER.section(), explaining_out_of_memory():
            self._encoder.to(self._device)
            with span(0.0, share):  # tuning under a random head would first undo what the encoder knows
                weight, bias = lesson.fit_head(self._all_vectors(texts).cpu().numpy(), _HEAD_PENALTY)
            self._head = [
                torch.tensor(part, device=self._device, requires_grad=True)
                for part in (weight.T.copy(), bias)
            ]
            with span(share, 1.0):
                self._tune(texts, lesson)

    def probabilities(self, rows: Sequence[Row]) -> np.ndarray:
        with OWNER.section(), torch.no_grad():
            logits = functional.linear(self._all_vectors(self._windows(rows)), *self._head)
            return (logits.sigmoid() if self._is_multi_label else logits.softmax(dim=1)).cpu().numpy()

    def as_onnx(self) -> bytes:
        layers = self._eight_bit_layers()
        return encoder_as_onnx(
            self._weights(), layers, self._encoder.config, self._window, self._is_multi_label
        )

    def for_transformers(self) -> tuple[dict[str, object], dict[str, np.ndarray]]:
        return encoder_for_transformers(self._weights(), self._encoder.config)

    def _eight_bit_layers(self) -> dict[str, dict[str, np.ndarray]]:
        """Rounded to suit texts like those that were learned."""
        linear = {name: m for name, m in self._encoder.named_modules() if isinstance(m, torch.nn.Linear)}
        moments: dict[str, torch.Tensor] = {}

        def note(name: str, _: object, inputs: tuple[torch.Tensor]) -> None:
            x = inputs[0].flatten(0, 1).cpu().double()
            moments[name] = moments.get(name, 0) + torch.stack([(x**power).sum(dim=0) for power in range(3)])

        layers = {}
        with OWNER.section(), torch.no_grad(), ExitStack() as hooks:
            for name, module in linear.items():
                hooks.enter_context(module.register_forward_pre_hook(partial(note, name)))
            for windows in self._typical:  # one at a time, so that no padding is measured
                self._vectors([windows])
            for name in linear:
                if name.endswith((".key", ".value")):
                    continue
                names = dict.fromkeys(name.replace(".query", part) for part in (".query", ".key", ".value"))
                weight = torch.cat([linear[own].weight for own in names]).cpu()
                bias = torch.cat([linear[own].bias for own in names]).cpu()
                _, mean, square = (moments[name] / moments[name][0]).float()
                parts = quantise(weight, bias, mean, (square - mean**2).clamp(min=0).sqrt())
                layers[name] = {key: tensor.numpy() for key, tensor in parts.items()}
        return layers

    def _weights(self) -> dict[str, np.ndarray]:
        """Under BERT's names. Position 0 is the first token's, which in RoBERTa it is not."""
        with OWNER.section():
            named = {**self._encoder.state_dict(), "head.weight": self._head[0], "head.bias": self._head[1]}
            found = {name: tensor.detach().cpu().numpy() for name, tensor in named.items()}
        positions = "embeddings.position_embeddings.weight"
        return found | {positions: found[positions][self._first_position :][: self._window]}

    def _windows(self, rows: Sequence[Row]) -> list[Windows]:
        """As the exported graph cuts them."""
        step = self._window - 1
        return [
            [np.append(ids[0], ids[start : start + step]) for start in range(1, len(ids), step)]
            for ids in token_ids(self._tokenizer, rows)
        ]

    def _vectors(self, texts: Sequence[Windows]) -> torch.Tensor:
        windows = [torch.from_numpy(window) for text in texts for window in text]
        sums, order = [], []
        for batch in batches_by_length([len(window) for window in windows], _TOKENS_AT_ONCE):
            checkpoint()
            padded = pad_sequence([windows[i] for i in batch], True, -1).to(self._device)
            mask = padded >= 0
            positions = torch.arange(padded.shape[1], device=self._device)[None] + self._first_position
            states = self._encoder(padded * mask, attention_mask=mask.long(), position_ids=positions)
            sums.append((states.last_hidden_state * mask[..., None]).sum(dim=1))
            order += batch
        by_text = torch.cat(sums)[np.argsort(order)].split([len(text) for text in texts])
        totals = torch.stack([own.sum(dim=0) for own in by_text])
        return functional.normalize(totals - totals.mean(dim=1, keepdim=True), dim=1)

    @torch.no_grad()
    def _all_vectors(self, texts: Sequence[Windows]) -> torch.Tensor:
        parts, order = [], list[int]()
        for batch in batches_by_length([_length(text) for text in texts], _TOKENS_AT_ONCE // 4):
            report(len(order) / len(texts))
            parts.append(self._vectors([texts[index] for index in batch]))
            order += batch
        return torch.cat(parts)[np.argsort(order)]

    def _tune(self, texts: Sequence[Windows], lesson: Lesson) -> None:
        layers = list(self._encoder.encoder.parameters())
        steps = lesson.epochs * ceil(len(texts) / _BATCH)
        groups = [{"params": layers, "lr": _LAYER_RATE}, {"params": self._head, "lr": _HEAD_RATE}]
        optimiser = torch.optim.AdamW(groups, weight_decay=0.0, fused=self._device != "mps")
        schedule = transformers.get_linear_schedule_with_warmup(optimiser, round(_WARM_UP * steps), steps)
        targets = torch.tensor(lesson.targets, dtype=torch.float32, device=self._device)
        rng = random.Random(lesson.seed)
        for step, batch in enumerate(_batches(texts, lesson.epochs, rng)):
            report(step / steps)
            drawn = [rng.sample(texts[i], min(len(texts[i]), _MOST_WINDOWS_TUNED)) for i in batch]
            loss = self._add_gradients(drawn, targets[batch])
            torch.nn.utils.clip_grad_norm_(layers, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            current_monitor().losses({"distillation": loss})

    def _add_gradients(self, texts: Sequence[Windows], targets: torch.Tensor) -> float:
        """A few texts at a time where they are long, which bounds the memory."""
        measure = (
            functional.binary_cross_entropy_with_logits if self._is_multi_label else functional.cross_entropy
        )
        total = 0.0
        for part in batches_by_length([_length(text) for text in texts], _TOKENS_AT_ONCE):
            logits = functional.linear(self._vectors([texts[index] for index in part]), *self._head)
            loss = measure(logits, targets[part], reduction="sum") / len(texts)
            loss.backward()
            total += loss.item()
        return total


def _length(text: Windows) -> int:
    return sum(map(len, text))


def _batches(texts: Sequence[Windows], epochs: int, rng: random.Random) -> Iterator[list[int]]:
    """Random, but of like length, since padding costs as much as text."""
    size = _BATCH * _BATCHES_SORTED_TOGETHER
    for _ in range(epochs):
        shuffled = rng.sample(range(len(texts)), len(texts))
        runs = [
            sorted(shuffled[at : at + size], key=lambda i: _length(texts[i]))
            for at in range(0, len(texts), size)
        ]
        batches = [run[at : at + _BATCH] for run in runs for at in range(0, len(run), _BATCH)]
        yield from rng.sample(batches, len(batches))
