"""A small encoder that learns a teacher's probabilities: first a head on its vectors, then its layers."""

import random
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from tokenizers import Tokenizer
from torch.nn import functional

from ...core.errors import ModelError
from ...core.progress import checkpoint, current_monitor, report, span
from ...core.splits import sample_rows
from ...runtime.device import detect_hardware
from ...runtime.download import find_model
from ...runtime.encoders.batching import explaining_out_of_memory
from ...runtime.owner import OWNER
from .graph import as_onnx

MAX_TOKENS = 128
_RANGE_TEXTS = 64
_BATCH, _BATCHES_SORTED_TOGETHER = 16, 32
_LAYER_RATE, _HEAD_RATE, _WARM_UP = 1e-4, 1e-3, 0.1
_HEAD_PENALTY, _HEAD_ROUNDS = 0.03, 100


class Student:
    """The mean of the last layer, scaled to length 1, under a linear head."""

    def __init__(self, name: str, classes: int) -> None:
        files = find_model(name, None, lambda config: _check_exportable(name, config))
        self.name, self.revision, self._device = name, files.revision, detect_hardware().device
        with OWNER.section(), _loading(name):
            # Its own copy, since it will change. Dropout stays off: it costs a CPU more than it gains here.
            self.encoder = transformers.AutoModel.from_pretrained(
                files.folder, dtype=torch.float32, add_pooling_layer=False, trust_remote_code=False
            )
            self.encoder.eval().to(self._device).embeddings.requires_grad_(False)
            pretrained = transformers.AutoTokenizer.from_pretrained(files.folder, trust_remote_code=False)
            shapes = (classes, self.encoder.config.hidden_size), (classes,)
            self._head = [torch.zeros(shape, device=self._device, requires_grad=True) for shape in shapes]
        self.tokenizer = Tokenizer.from_str(pretrained.backend_tokenizer.to_str())
        self.tokenizer.enable_truncation(MAX_TOKENS)
        self.tokenizer.enable_padding(pad_id=pretrained.pad_token_id, pad_token=pretrained.pad_token)

    def learn(self, texts: Sequence[str], targets: np.ndarray, epochs: int, seed: int) -> None:
        """`targets` are (texts, classes) probabilities."""
        share = 1 / (1 + 3 * epochs)
        with OWNER.section(), explaining_out_of_memory():
            wanted = torch.tensor(targets, dtype=torch.float32, device=self._device)
            with span(0.0, share):
                self._fit_head(self._all_vectors(texts), wanted)
            with span(share, 1.0):
                self._tune(texts, wanted, epochs, seed)

    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        with OWNER.section(), torch.no_grad():
            return functional.linear(self._all_vectors(texts), *self._head).softmax(dim=1).cpu().numpy()

    def export(self, texts: Sequence[str]) -> bytes:
        """As 8-bit ONNX, whose rounding suits texts like these."""
        return as_onnx(
            self._weights(), self._ranges(sample_rows(texts, _RANGE_TEXTS, 0)), self.encoder.config
        )

    def _ranges(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        ranges: dict[str, np.ndarray] = {}

        def note(name: str, _: object, inputs: tuple[torch.Tensor]) -> None:
            ranges[name] = np.maximum(ranges.get(name, 0), inputs[0].abs().amax(dim=(0, 1)).cpu().numpy())

        with OWNER.section(), ExitStack() as hooks:
            for name, module in self.encoder.named_modules():
                if isinstance(module, torch.nn.Linear):
                    hooks.enter_context(module.register_forward_pre_hook(partial(note, name)))
            self._all_vectors(texts)
        return ranges

    def _weights(self) -> dict[str, np.ndarray]:
        """Under BERT's names. Position 0 is the first token's, which in RoBERTa it is not."""
        with OWNER.section():
            named = {**self.encoder.state_dict(), "head.weight": self._head[0], "head.bias": self._head[1]}
            found = {name: tensor.detach().cpu().numpy() for name, tensor in named.items()}
        config, positions = self.encoder.config, "embeddings.position_embeddings.weight"
        first = 0 if config.model_type == "bert" else config.pad_token_id + 1
        return found | {positions: found[positions][first:]}

    def _vectors(self, texts: Sequence[str]) -> torch.Tensor:
        encodings = self.tokenizer.encode_batch(list(texts))
        ids = torch.tensor([encoding.ids for encoding in encodings], device=self._device)
        mask = torch.tensor([encoding.attention_mask for encoding in encodings], device=self._device)
        states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        return functional.normalize((states * mask[..., None]).sum(dim=1), dim=1)

    @torch.no_grad()
    def _all_vectors(self, texts: Sequence[str]) -> torch.Tensor:
        order, parts = self._by_length(texts, range(len(texts))), []
        for start in range(0, len(order), _BATCH):
            checkpoint()
            report(start / len(order))
            parts.append(self._vectors([texts[index] for index in order[start : start + _BATCH]]))
        return torch.cat(parts)[np.argsort(order)]

    def _fit_head(self, vectors: torch.Tensor, wanted: torch.Tensor) -> None:
        """Tuning under a random head would first undo what the encoder knows."""
        optimiser = torch.optim.LBFGS(self._head, max_iter=_HEAD_ROUNDS, line_search_fn="strong_wolfe")

        def loss() -> torch.Tensor:
            checkpoint()
            optimiser.zero_grad()
            value = functional.cross_entropy(functional.linear(vectors, *self._head), wanted)
            value = value + _HEAD_PENALTY / len(vectors) * self._head[0].square().sum()
            value.backward()
            return value

        optimiser.step(loss)

    def _tune(self, texts: Sequence[str], wanted: torch.Tensor, epochs: int, seed: int) -> None:
        layers, steps = list(self.encoder.encoder.parameters()), epochs * ceil(len(texts) / _BATCH)
        groups = [{"params": layers, "lr": _LAYER_RATE}, {"params": self._head, "lr": _HEAD_RATE}]
        optimiser = torch.optim.AdamW(groups, weight_decay=0.0, fused=self._device != "mps")
        schedule = transformers.get_linear_schedule_with_warmup(optimiser, round(_WARM_UP * steps), steps)
        for step, batch in enumerate(self._batches(texts, epochs, random.Random(seed))):
            checkpoint()
            report(step / steps)
            optimiser.zero_grad()
            logits = functional.linear(self._vectors([texts[index] for index in batch]), *self._head)
            (loss := functional.cross_entropy(logits, wanted[batch])).backward()
            torch.nn.utils.clip_grad_norm_(layers, 1.0)
            optimiser.step()
            schedule.step()
            current_monitor().losses({"distillation": loss.item()})

    def _batches(self, texts: Sequence[str], epochs: int, rng: random.Random) -> Iterator[list[int]]:
        """Random, but of like length, since padding costs as much as text."""
        for _ in range(epochs):
            shuffled, size = rng.sample(range(len(texts)), len(texts)), _BATCH * _BATCHES_SORTED_TOGETHER
            runs = [self._by_length(texts, shuffled[at : at + size]) for at in range(0, len(texts), size)]
            batches = [run[at : at + _BATCH] for run in runs for at in range(0, len(run), _BATCH)]
            yield from rng.sample(batches, len(batches))

    def _by_length(self, texts: Sequence[str], positions: Sequence[int]) -> list[int]:
        return sorted(positions, key=lambda position: len(self.tokenizer.encode(texts[position])))


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """Without transformers' report of the unused weights, and with failures in plain words."""
    logging = transformers.logging
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise ModelError(f'"{name}" could not be loaded ({error!s:.200}). Download it again.') from error
    finally:
        logging.set_verbosity(verbosity)


def _check_exportable(name: str, config: dict[str, Any]) -> None:
    is_plain = config.get("hidden_act") == "gelu" and config.get("position_embedding_type") in (
        None,
        "absolute",
    )
    if not (is_plain and config.get("model_type") in ("bert", "roberta", "xlm-roberta")):
        raise ModelError(
            f'"{name}" cannot be a student. Choose a BERT, RoBERTa or XLM-R encoder, such as '
            "sentence-transformers/all-MiniLM-L6-v2."
        )
