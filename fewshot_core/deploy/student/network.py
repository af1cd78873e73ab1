"""The larger candidates: an encoder learns a teacher's answers in a head, and then in its layers."""

import random
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial

import numpy as np
import torch
from torch.nn import functional

from ...core.progress import checkpoint, report, span
from ...core.rows import Row
from ...core.splits import sample_rows
from ...runtime.device import detect_hardware
from ...runtime.encoders.attention import without_cudnn_attention
from ...runtime.encoders.eight_bit import quantise
from ...runtime.encoders.runner import Runner
from ...runtime.gpu.transfers import to_device
from ...runtime.memory import explaining_out_of_memory
from ...runtime.owner import OWNER
from ...runtime.training import LossLog, Optimiser
from .answering import SUBJECT
from .exported import batches_by_length, padded, token_ids
from .for_transformers import Described, encoder_for_transformers
from .graph import encoder_as_onnx
from .lesson import Lesson
from .pretrained import Pretrained
from .refusal import Refusal, Whitening, centred

_WINDOW = 512
_MOST_WINDOWS_TUNED = 4  # of one text in one step, drawn anew each time
_TOKENS_AT_ONCE = 2048
_ROUNDING_TEXTS = 64
_BATCH = 16
_BATCHES_SORTED_TOGETHER = 32
_LAYER_RATE = 1e-4
_HEAD_RATE = 1e-3
_WARM_UP = 0.1
_HEAD_PENALTY = 0.03
_TOPIC_PENALTY = 0.05
_TOPIC_LOSS_WEIGHT = 0.5

Windows = list[np.ndarray]  # one text's token ids


class EncoderStudent:
    """The mean of the last layer over all of a text's windows, centred and scaled, under a linear head."""

    def __init__(self, pretrained: Pretrained) -> None:
        self._tokenizer = pretrained.tokenizer
        self._hardware = detect_hardware()
        self._device = self._hardware.device
        self._encoder = pretrained.encoder.eval()  # dropout costs a CPU more than it gains here
        config = self._encoder.config
        self._encoder.embeddings.requires_grad_(False)
        self._first_position = 0 if config.model_type == "bert" else config.pad_token_id + 1
        self._window = min(_WINDOW, config.max_position_embeddings - self._first_position)

    def learn(self, lesson: Lesson) -> None:
        self._label_mode = lesson.label_mode
        texts = self._windows(lesson.rows)
        self._typical = [
            windows[0] for windows in sample_rows(texts[: len(lesson.targets)], _ROUNDING_TEXTS, 0)
        ]
        head_share = 1 / (1 + 3 * lesson.epochs)
        with OWNER.section(), explaining_out_of_memory():
            self._encoder.to(self._device)
            with span(0.0, head_share):  # tuning under a random head would first undo what the encoder knows
                vectors = self._all_vectors(texts)
                class_weight, class_bias = lesson.fit_classes(vectors[: len(lesson.targets)], _HEAD_PENALTY)
                topic_weight, topic_bias = lesson.fit_topic(vectors, _TOPIC_PENALTY)
            parts = np.hstack([class_weight, topic_weight]), np.append(class_bias, topic_bias)
            head = [torch.tensor(part, device=self._device, requires_grad=True) for part in parts]
            with span(head_share, 1.0):
                self._tune(texts, lesson, head)
            weight, bias = (part.detach().cpu().numpy() for part in head)
        self._weight, self._bias = centred(weight, bias, lesson.label_mode)

    def outputs(self, rows: Sequence[Row]) -> np.ndarray:
        """Return (rows, classes + 1) logits, the last of which is for being on topic."""
        return np.asarray(self.vectors(rows) @ self._weight + self._bias)

    def vectors(self, rows: Sequence[Row]) -> np.ndarray:
        return self._all_vectors(self._windows(rows))

    def as_onnx(self, refusal: Refusal, whitening: Whitening) -> bytes:
        return encoder_as_onnx(
            {**self._weights(), "head.weight": self._weight, "head.bias": self._bias},
            self._eight_bit_layers(),
            self._encoder.config,
            self._label_mode,
            refusal,
            whitening,
        )

    def for_transformers(self, refusal: Refusal) -> Described:
        head = refusal.as_extra_label(self._weight, self._bias)
        return encoder_for_transformers(self._weights(), *head, self._encoder.config)

    def _eight_bit_layers(self) -> dict[str, dict[str, np.ndarray]]:
        """Return the linear layers in 8 bits, rounded to suit texts like those that were learned."""
        linear = {name: m for name, m in self._encoder.named_modules() if isinstance(m, torch.nn.Linear)}
        moments: dict[str, torch.Tensor] = {}

        def note(name: str, _: object, inputs: tuple[torch.Tensor]) -> None:
            x = inputs[0].flatten(0, 1).cpu().double()
            moments[name] = moments.get(name, 0) + torch.stack([(x**power).sum(dim=0) for power in range(3)])

        layers = {}
        with OWNER.section(), torch.no_grad(), ExitStack() as hooks:
            for name, module in linear.items():
                hooks.enter_context(module.register_forward_pre_hook(partial(note, name)))
            for window in self._typical:  # one at a time, so that no padding is measured
                self._vectors([[window]])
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
        """Return the encoder's weights under BERT's names, with one window's positions counted from 0."""
        with OWNER.section():
            found = {name: tensor.cpu().numpy() for name, tensor in self._encoder.state_dict().items()}
        positions = "embeddings.position_embeddings.weight"
        return found | {positions: found[positions][self._first_position :][: self._window]}

    def _windows(self, rows: Sequence[Row]) -> list[Windows]:
        """Cut each text into windows as the exported graph does."""
        step = self._window - 1
        return [
            [np.append(ids[0], ids[start : start + step]) for start in range(1, len(ids), step)]
            for ids in token_ids(self._tokenizer, rows)
        ]

    def _all_vectors(self, texts: Sequence[Windows]) -> np.ndarray:
        return Runner(self._vectors, self._hardware, length=_length, is_padded=True).run(texts)

    @without_cudnn_attention()
    def _vectors(self, texts: Sequence[Windows]) -> torch.Tensor:
        """Return (texts, width) unit vectors, through which gradients reach the layers."""
        windows = [window for text in texts for window in text]
        sums = []
        order: list[int] = []
        for batch in batches_by_length([len(window) for window in windows], _TOKENS_AT_ONCE):
            checkpoint()
            ids, mask = (
                to_device(part, self._device) for part in padded([windows[index] for index in batch])
            )
            positions = torch.arange(ids.shape[1], device=self._device)[None] + self._first_position
            states = self._encoder(ids, attention_mask=mask.long(), position_ids=positions).last_hidden_state
            sums.append((states * mask[..., None]).sum(dim=1))
            order += batch
        in_order = torch.cat(sums)[to_device(np.argsort(order), self._device)]
        totals = torch.stack([own.sum(dim=0) for own in in_order.split([len(text) for text in texts])])
        return functional.normalize(totals - totals.mean(dim=1, keepdim=True), dim=1)

    def _tune(self, texts: Sequence[Windows], lesson: Lesson, head: list[torch.Tensor]) -> None:
        # All the layers are tuned. With the lower half frozen, a student lost about two points.
        layers = list(self._encoder.encoder.parameters())
        optimiser = Optimiser([(layers, _LAYER_RATE), (head, _HEAD_RATE)], weight_decay=0.0)
        log = LossLog(SUBJECT)
        targets = _targets(lesson)
        rng = random.Random(lesson.seed)
        batches = list(_batches(texts, lesson.epochs, rng))
        for step, batch in enumerate(batches):
            report(step / len(batches))
            drawn = [rng.sample(texts[i], min(len(texts[i]), _MOST_WINDOWS_TUNED)) for i in batch]
            log.add({"distillation": self._add_gradients(drawn, targets[batch], head)})
            torch.nn.utils.clip_grad_norm_(layers, 1.0)
            progress = (step + 0.5) / len(batches)
            optimiser.step(min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP)))
        log.finish()

    def _add_gradients(
        self, texts: Sequence[Windows], targets: np.ndarray, head: list[torch.Tensor]
    ) -> torch.Tensor:
        """Backpropagate a batch's loss and return it. Long texts go a few at a time, which bounds memory."""
        class_loss = getattr(functional, self._label_mode.torch_loss)
        losses = []
        for part in batches_by_length([_length(text) for text in texts], _TOKENS_AT_ONCE):
            logits = self._vectors([texts[index] for index in part]) @ head[0] + head[1]
            own = to_device(targets[part], self._device)
            class_weights, topic_weights, topics = own[:, :3].T
            of_classes = (
                class_loss(logits[:, :-1], own[:, 3:], reduction="none").reshape(len(part), -1).sum(dim=1)
            )
            of_topic = functional.binary_cross_entropy_with_logits(logits[:, -1], topics, reduction="none")
            loss = (class_weights @ of_classes + topic_weights @ of_topic) / len(texts)
            loss.backward()
            losses.append(loss.detach())
        return torch.stack(losses).sum()


def _targets(lesson: Lesson) -> np.ndarray:
    """Return for each row the weights of its two losses, then its topic target, then its class targets."""
    without_classes = len(lesson.rows) - len(lesson.targets)
    columns = [
        np.arange(len(lesson.rows)) < len(lesson.targets),
        _TOPIC_LOSS_WEIGHT * lesson.topic_weights,
        np.nan_to_num(lesson.topics),
        np.pad(lesson.targets, ((0, without_classes), (0, 0))),
    ]
    return np.column_stack(columns).astype(np.float32)


def _length(text: Windows) -> int:
    return sum(map(len, text))


def _batches(texts: Sequence[Windows], epochs: int, rng: random.Random) -> Iterator[list[int]]:
    """Yield random batches of texts of like length, since padding costs as much as text."""
    size = _BATCH * _BATCHES_SORTED_TOGETHER
    for _ in range(epochs):
        shuffled = rng.sample(range(len(texts)), len(texts))
        runs = [
            sorted(shuffled[at : at + size], key=lambda i: _length(texts[i]))
            for at in range(0, len(texts), size)
        ]
        batches = [run[at : at + _BATCH] for run in runs for at in range(0, len(run), _BATCH)]
        yield from rng.sample(batches, len(batches))
