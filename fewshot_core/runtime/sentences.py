"""Sentence vectors. BERT's kin take the packed forward pass, and the rest sentence-transformers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import tokenizers
import torch

from ..core.cache import ByteCache
from ..core.progress import Monitor, charge, checkpoint, monitoring, uncharged
from ..prompts.tokenizer import Prompt
from ..prompts.windows import Span, direction, read_pooled, split_text
from .device import detect_hardware
from .download import ModelFiles, find_sentence_model
from .encoders.batching import batch_tokens, run_batches
from .encoders.calibration import eight_bit_encoder
from .encoders.packed import PackedEncoder
from .encoders.weights import Weights, read_weights
from .loading import explaining_failures, without_chatter
from .owner import OWNER
from .sentence_recipe import MAX_TOKENS, read_recipe
from .vocabulary import read_vocabulary

_CACHE_BYTES = 64 * 2**20
_SPARE_TOKENS = 4  # a window that is tokenised by itself may start or end with other pieces


class SentenceModel:
    def __init__(self, name: str, files: ModelFiles, precision: str, is_for_older_fit: bool) -> None:
        self.name, self.revision, self._files = name, files.revision, files
        self._is_for_older_fit = is_for_older_fit
        self._hardware = replace(detect_hardware(), precision=precision)
        self._vectors: ByteCache[tuple[np.ndarray, float]] = ByteCache(_CACHE_BYTES)
        self._encode: Callable[[list[Any]], torch.Tensor] | None = None
        recipe = read_recipe(name, files.folder)
        self._recipe = recipe.of_older_fit() if is_for_older_fit else recipe
        self.is_english_only = recipe.is_english_only
        self._weights = read_weights(files.folder) if self._recipe.is_followed else None
        if self._weights and (vocabulary := read_vocabulary(files.folder)):
            positions = self._weights.config["max_position_embeddings"] - self._weights.first_position
            backend, self.max_tokens = vocabulary.backend, min(recipe.max_tokens, positions)
        else:
            backend, self.max_tokens = self._load_whole()
        self.precision = precision if self._weights else "float32"
        on_disk = sum(path.stat().st_size for path in files.folder.glob("*.safetensors"))
        self.weight_bytes = self._weights.bytes_in(self.precision) if self._weights else on_disk
        self._tokenizer = tokenizers.Tokenizer.from_str(backend.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        if recipe.lowers_case:
            kept = filter(None, [tokenizers.normalizers.Lowercase(), self._tokenizer.normalizer])
            self._tokenizer.normalizer = tokenizers.normalizers.Sequence(list(kept))
        self._room = self.max_tokens - self._tokenizer.num_special_tokens_to_add(False)

    def at(self, precision: str) -> "SentenceModel":
        """In 8 bits where that is asked for, and else in float32."""
        wanted = "int8" if precision == "int8" and self._weights else "float32"
        if wanted == self.precision:
            return self
        return _one_copy(self.name, self._files, wanted, self._is_for_older_fit)

    def truncating(self) -> "SentenceModel":
        """Return the model as it reads only the start of a long text, and adds no prefix of its own."""
        return self.for_older_fit(self.precision)

    def for_older_fit(self, precision: str) -> "SentenceModel":
        """As classifiers of formats 1 and 2 use it: it cuts long texts, and adds no prefix of its own."""
        return _one_copy(self.name, self._files, "float32", is_for_older_fit=True).at(precision)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, width), each of length 1. A long text's is the direction of its windows' mean."""
        found = {text: known for text in texts if (known := self._vectors.get(text)) is not None}
        charge(sum(seconds for _, seconds in found.values()))
        if missing := sorted(set(texts) - set(found), key=lambda text: (len(text), text)):
            for text, read in zip(
                missing, read_pooled(missing, self._windows, self._read, _pool), strict=True
            ):
                vector, seconds = read[:-1].copy(), float(read[-1])
                found[text] = vector, seconds
                self._vectors.put(text, found[text], vector.nbytes + 2 * len(text))
        return np.stack([found[text][0] for text in texts])

    def spans(self, text: str) -> list[Span]:
        """The windows in which `text` is read."""
        if self._is_for_older_fit or not self._is_long(text):
            return [(0, len(text))]
        ends = [end for _, end in self._pieces(text).offsets]
        return split_text(
            text, ends, max(1, self._room - len(self._pieces(self._recipe.prefix)) - _SPARE_TOKENS)
        )

    def cuts(self, text: str) -> bool:
        return self._is_for_older_fit and self._is_long(text)

    def _is_long(self, text: str) -> bool:
        text = self._recipe.prefix + text.strip()
        return len(text) >= self._room // 4 and len(self._pieces(text)) > self._room

    def _windows(self, text: str) -> list[str]:
        return [text[start:end] for start, end in self.spans(text)]

    def _read(self, windows: list[str]) -> np.ndarray:
        """(windows, width + 1): unit vectors, and the seconds that each took."""
        prompts = [self._prompt(text) for text in windows]
        inputs = prompts if self._weights else [_encodable(text) for text in windows]
        lengths = [len(prompt.tokens) for prompt in prompts]
        room, padded = batch_tokens(self._hardware), lengths if self._hardware.is_gpu else None
        batches = run_batches(self._encoder(), inputs, lengths, room, padded)
        return np.stack(
            [np.append(direction(vector[None]), np.float32(seconds)) for _, vector, seconds in batches]
        )

    def _pieces(self, text: str) -> tokenizers.Encoding:
        return self._tokenizer.encode(_encodable(text), add_special_tokens=False)

    def _prompt(self, text: str) -> Prompt:
        pieces = self._pieces(self._recipe.prefix + text.strip())
        pieces.truncate(self._room)
        return Prompt(tuple(self._tokenizer.post_process(pieces).ids), mask=0)

    def _encoder(self) -> Callable[[list[Any]], torch.Tensor]:
        with uncharged(), OWNER.section(), monitoring(Monitor()):
            if self._encode is None and self._weights:
                self._encode = self._packed(self._weights.to(self._hardware.device))
        assert self._encode
        return self._encode

    def _packed(self, weights: Weights) -> Callable[[list[Prompt]], torch.Tensor]:
        if self.precision == "int8":
            encoder = eight_bit_encoder(
                weights, self.revision, lambda text: self._prompt(text.format("good"))
            )
        else:
            encoder = PackedEncoder(weights, torch.float32)
        recipe = self._recipe
        prefix_tokens = len(self._prompt("").tokens) - 1 if recipe.prefix else 0

        def encode(prompts: list[Prompt]) -> torch.Tensor:
            return torch.stack(
                [recipe.pool(states, prefix_tokens) for states in encoder.last_states(prompts)]
            )

        return encode

    def _load_whole(self) -> tuple[tokenizers.Tokenizer, int]:
        with without_chatter():
            from sentence_transformers import SentenceTransformer

            whole = SentenceTransformer(str(self._files.folder), device="cpu", trust_remote_code=False)
        with OWNER.section():
            whole.to(self._hardware.device)
        # Where a tokenizer states no limit, RoBERTa's 514 positions are taken for one: two too many.
        limit = whole.max_seq_length = min(whole.max_seq_length or MAX_TOKENS, MAX_TOKENS)
        prefix = self._recipe.prefix or None

        def encode(texts: list[str]) -> torch.Tensor:
            checkpoint()
            return whole.encode(texts, prompt=prefix, convert_to_tensor=True, show_progress_bar=False).float()

        self._weights, self._encode = None, encode
        return getattr(whole.tokenizer, "backend_tokenizer", whole.tokenizer), limit


def load(name: str, revision: str | None) -> SentenceModel:
    known = OWNER.loaded(("sentences", name, revision, "float32", False))
    return known or _one_copy(name, find_sentence_model(name, revision), "float32", is_for_older_fit=False)


def _one_copy(name: str, files: ModelFiles, precision: str, is_for_older_fit: bool) -> SentenceModel:
    build = explaining_failures(name)(partial(SentenceModel, name, files, precision, is_for_older_fit))
    return OWNER.one_copy(("sentences", name, files.revision, precision, is_for_older_fit), build)


def _pool(reads: np.ndarray) -> np.ndarray:
    return np.append(direction(reads[:, :-1]), reads[:, -1].sum())


def _encodable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()
