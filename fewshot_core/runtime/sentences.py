"""Sentence vectors. Models like BERT take the fast forward pass, and the rest sentence-transformers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import tokenizers
import torch

from ..core.progress import Monitor, monitoring, uncharged
from ..core.rows import encodable
from ..prompts.tokenizer import Prompt, private_copy
from ..prompts.windows import Span, direction, read_pooled, split_text
from .device import detect_hardware
from .download import ModelFiles
from .encoders.calibration import fast_encoder
from .encoders.fast import FastEncoder
from .encoders.runner import Runner
from .encoders.weights import read_weights
from .loading import explaining_failures, without_chatter
from .owner import OWNER
from .sentence_files import find_sentence_model
from .sentence_recipe import MAX_TOKENS, read_recipe
from .vocabulary import read_vocabulary

_CACHE_BYTES = 64 * 2**20
_SPARE_TOKENS = 4  # a window that is tokenised by itself may start or end with other pieces
_REDUCED_PRECISIONS = ("int8", "float16")


@dataclass(frozen=True, slots=True)
class _Sentence:
    text: str
    prompt: Prompt


class SentenceModel:
    """A sentence-transformers model in one precision, with a cache of the texts that it has read."""

    def __init__(self, name: str, files: ModelFiles, precision: str, truncates: bool) -> None:
        self.name = name
        self.revision = files.revision
        self._files = files
        self._truncates = truncates
        self._hardware = replace(detect_hardware(), precision=precision)
        self.weight_bytes = 0
        self._encoder: FastEncoder | None = None
        self._whole: Any = None  # the model as sentence-transformers runs it, where the fast pass cannot
        recipe = read_recipe(name, files.folder)
        self._recipe = recipe.as_published() if truncates else recipe
        self.is_english_only = recipe.is_english_only
        self._weights = read_weights(files.folder) if self._recipe.is_followed else None
        if self._weights and (vocabulary := read_vocabulary(files.folder)):
            backend = vocabulary.backend
            with OWNER.section():
                self._recipe = self._recipe.to(self._hardware.device)
            positions = self._weights.config["max_position_embeddings"] - self._weights.first_position
            self.max_tokens = min(recipe.max_tokens, positions)
            self.precision = precision
            self.weight_bytes = self._weights.bytes_in(precision)
        else:
            self._weights = None
            backend, self.max_tokens = self._load_whole()
            self.precision = "float32"
        self._tokenizer = private_copy(backend)
        if recipe.lowers_case:
            kept = filter(None, [tokenizers.normalizers.Lowercase(), self._tokenizer.normalizer])
            self._tokenizer.normalizer = tokenizers.normalizers.Sequence(list(kept))
        self._room = self.max_tokens - self._tokenizer.num_special_tokens_to_add(False)
        self._prefix_tokens = len(self._prompt("").tokens) - 1 if self._recipe.prefix else 0
        self._runner = Runner(
            self._read,
            self._hardware,
            length=lambda sentence: len(sentence.prompt.tokens),
            prepare=self._tokenised,
            read_in_float32=lambda sentences: self.at("float32")._read(sentences),
            cache_bytes=_CACHE_BYTES,
        )

    def at(self, precision: str) -> "SentenceModel":
        """Return the model in 8 bits or float16 where that is asked for and possible, or else in float32."""
        wanted = precision if precision in _REDUCED_PRECISIONS and self._weights else "float32"
        if wanted == self.precision:
            return self
        return _one_copy(self.name, self._files, wanted, self._truncates)

    def truncating(self) -> "SentenceModel":
        """Return a copy that truncates long texts, and adds no prefix that the model's files do not name."""
        return _one_copy(self.name, self._files, "float32", truncates=True).at(self.precision)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return unit vectors, (texts, width). A long text's is the direction of its windows' mean."""
        return read_pooled(texts, self._windows, self._unit_vectors, direction)

    def spans(self, text: str) -> list[Span]:
        """Return the windows in which `text` is read."""
        if self._truncates or not self._is_long(text):
            return [(0, len(text))]
        ends = [end for _, end in self._pieces(text).offsets]
        room = self._room - len(self._pieces(self._recipe.prefix)) - _SPARE_TOKENS
        return split_text(text, ends, max(1, room))

    def cuts(self, text: str) -> bool:
        """Return whether the end of this text goes unread."""
        return self._truncates and self._is_long(text)

    def clear_cache(self) -> None:
        self._runner.clear_cache()

    def _is_long(self, text: str) -> bool:
        text = self._recipe.prefix + text.strip()
        # No token is shorter than one byte, and few characters take more than four tokens.
        surely_fits = len(text) < (self._room if text.isascii() else self._room // 4)
        return not surely_fits and len(self._pieces(text)) > self._room

    def _windows(self, text: str) -> list[str]:
        return [text[start:end] for start, end in self.spans(text)]

    def _unit_vectors(self, texts: list[str]) -> np.ndarray:
        vectors = self._runner.run(texts)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-12))

    def _pieces(self, text: str) -> tokenizers.Encoding:
        return self._tokenizer.encode(encodable(text), add_special_tokens=False)

    def _prompt(self, text: str) -> Prompt:
        return self._tokenised([text])[0].prompt

    def _tokenised(self, texts: list[str]) -> list[_Sentence]:
        prefixed = [encodable(self._recipe.prefix + text.strip()) for text in texts]
        encodings = self._tokenizer.encode_batch_fast(prefixed, add_special_tokens=False)
        sentences = []
        for text, pieces in zip(texts, encodings, strict=True):
            pieces.truncate(self._room)
            sentences.append(_Sentence(text, Prompt(tuple(self._tokenizer.post_process(pieces).ids), mask=0)))
        return sentences

    def _read(self, sentences: list[_Sentence]) -> torch.Tensor:
        if self._whole is not None:
            texts = [encodable(sentence.text) for sentence in sentences]
            prefix = self._recipe.prefix or None
            return self._whole.encode(
                texts, prompt=prefix, convert_to_tensor=True, show_progress_bar=False
            ).float()
        pooling = partial(self._recipe.pool, prefix_tokens=self._prefix_tokens)
        return self._fast_encoder().pooled([sentence.prompt for sentence in sentences], pooling)

    def _fast_encoder(self) -> FastEncoder:
        """Return the forward pass, building it and moving the weights to the device at first use."""
        if self._encoder is None:
            assert self._weights
            # Unmonitored, so that no other thread is let in to build a second one.
            with uncharged(), monitoring(Monitor()):
                self._encoder = fast_encoder(
                    self._weights.to(self._hardware.device),
                    self._hardware,
                    self.revision,
                    lambda text: self._prompt(text.format("good")),
                )
        return self._encoder

    def _load_whole(self) -> tuple[tokenizers.Tokenizer, int]:
        """Load the model with sentence-transformers, and return its tokenizer and its limit in tokens."""
        with without_chatter():
            from sentence_transformers import SentenceTransformer

            self._whole = SentenceTransformer(
                str(self._files.folder),
                device="cpu",
                trust_remote_code=False,
                model_kwargs={"use_kernels": False},
            )
        with OWNER.section():
            self._whole.to(self._hardware.device)
        self.weight_bytes = sum(parameter.nbytes for parameter in self._whole.parameters())
        # Where a tokenizer states no limit, RoBERTa's 514 positions are taken for one: two too many.
        limit = min(self._whole.max_seq_length or MAX_TOKENS, MAX_TOKENS)
        if hasattr(self._whole.tokenizer, "backend_tokenizer"):
            self._whole.max_seq_length = limit
            return self._whole.tokenizer.backend_tokenizer, limit
        return self._whole.tokenizer, limit  # static embeddings have a plain tokenizer, and no limit to set


def load(name: str, revision: str | None) -> SentenceModel:
    """Return the process's one float32 copy of a sentence model, downloading it if need be."""
    known = OWNER.loaded(("sentences", name, revision, "float32", False))
    return known or _one_copy(name, find_sentence_model(name, revision), "float32", truncates=False)


def _one_copy(name: str, files: ModelFiles, precision: str, truncates: bool) -> SentenceModel:
    build = explaining_failures(name)(partial(SentenceModel, name, files, precision, truncates))
    return OWNER.one_copy(("sentences", name, files.revision, precision, truncates), build)
