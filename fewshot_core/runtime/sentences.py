"""Sentence vectors. The usual models take the packed forward pass, and the rest sentence-transformers."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
import torch

from ..core.cache import ByteCache
from ..core.progress import Monitor, charge, checkpoint, monitoring, uncharged
from ..prompts.tokenizer import Prompt
from .device import detect_hardware
from .download import ModelFiles, find_sentence_model
from .encoders.batching import batch_tokens, run_batches
from .encoders.calibration import eight_bit_encoder
from .encoders.packed import PackedEncoder
from .encoders.weights import read_weights
from .loading import explaining_failures, without_chatter
from .owner import OWNER
from .vocabulary import read_vocabulary

_MAX_TOKENS = 512
_CACHE_BYTES = 64 * 2**20
_MEAN_POOLING = {"pooling_mode_mean_tokens", "pooling_mode"}


class SentenceModel:
    def __init__(self, name: str, files: ModelFiles, precision: str = "float32") -> None:
        self.name, self.revision, self._files = name, files.revision, files
        self._hardware = replace(detect_hardware(), precision=precision)
        self._vectors: ByteCache[tuple[np.ndarray, float]] = ByteCache(_CACHE_BYTES)
        self._encode: Callable[[list[Any]], torch.Tensor] | None = None
        self._weights = read_weights(files.folder) if (limit := _plain_limit(files.folder)) else None
        if self._weights and (vocabulary := read_vocabulary(files.folder)):
            positions = self._weights.config["max_position_embeddings"] - self._weights.first_position
            backend, limit = vocabulary.backend, min(limit, positions)
        else:
            backend, limit = self._load_whole()
        self.precision, self.max_tokens = precision if self._weights else "float32", min(limit, _MAX_TOKENS)
        on_disk = sum(path.stat().st_size for path in files.folder.glob("*.safetensors"))
        self.weight_bytes = self._weights.bytes_in(self.precision) if self._weights else on_disk
        self._tokenizer = tokenizers.Tokenizer.from_str(backend.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self.max_tokens)

    def at(self, precision: str) -> "SentenceModel":
        """In 8 bits where that is asked for, and else in float32."""
        wanted = "int8" if precision == "int8" and self._weights else "float32"
        return self if wanted == self.precision else _one_copy(self.name, self._files, wanted)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, width), each of length 1."""
        found = {text: known for text in texts if (known := self._vectors.get(text)) is not None}
        charge(sum(seconds for _, seconds in found.values()))
        if missing := sorted(set(texts) - set(found), key=lambda text: (len(text), text)):
            prompts = [self._prompt(text) for text in missing]
            inputs = prompts if self._weights else [_encodable(text) for text in missing]
            lengths = [len(prompt.tokens) for prompt in prompts]
            room, padded = batch_tokens(self._hardware), lengths if self._hardware.is_gpu else None
            for index, mean, seconds in run_batches(self._encoder(), inputs, lengths, room, padded):
                text = missing[index]
                found[text] = mean / max(np.linalg.norm(mean), np.float32(1e-12)), seconds
                self._vectors.put(text, found[text], mean.nbytes + 2 * len(text))
        return np.stack([found[text][0] for text in texts])

    def cuts(self, text: str) -> bool:
        return len(text) >= self.max_tokens // 4 and bool(
            self._tokenizer.encode(_encodable(text)).overflowing
        )

    def _prompt(self, text: str) -> Prompt:
        return Prompt(tuple(self._tokenizer.encode(_encodable(text).strip()).ids), mask=0)

    def _encoder(self) -> Callable[[list[Any]], torch.Tensor]:
        with uncharged(), OWNER.section(), monitoring(Monitor()):
            if self._encode is None and self._weights:
                weights = self._weights.to(self._hardware.device)
                self._encode = (
                    eight_bit_encoder(weights, self.revision, lambda text: self._prompt(text.format("good")))
                    if self.precision == "int8"
                    else PackedEncoder(weights, torch.float32)
                ).encode_means
        assert self._encode
        return self._encode

    def _load_whole(self) -> tuple[tokenizers.Tokenizer, int]:
        with without_chatter():
            from sentence_transformers import SentenceTransformer

            whole = SentenceTransformer(str(self._files.folder), device="cpu", trust_remote_code=False)
        with OWNER.section():
            whole.to(self._hardware.device)
        # Where a tokenizer states no limit, RoBERTa's 514 positions are taken for one: two too many.
        whole.max_seq_length = min(whole.max_seq_length or _MAX_TOKENS, _MAX_TOKENS)

        def encode(texts: list[str]) -> torch.Tensor:
            checkpoint()
            return whole.encode(texts, convert_to_tensor=True, show_progress_bar=False).float()

        self._weights, self._encode = None, encode
        return getattr(whole.tokenizer, "backend_tokenizer", whole.tokenizer), whole.max_seq_length


def load(name: str, revision: str | None) -> SentenceModel:
    known = OWNER.loaded(("sentences", name, revision, "float32"))
    return known or _one_copy(name, find_sentence_model(name, revision), "float32")


def _one_copy(name: str, files: ModelFiles, precision: str) -> SentenceModel:
    build = explaining_failures(name)(partial(SentenceModel, name, files, precision))
    return OWNER.one_copy(("sentences", name, files.revision, precision), build)


def _plain_limit(folder: Path) -> int:
    """The most tokens that the model reads, or 0 where it does more than average its last layer."""

    def read(name: str) -> Any:
        return json.loads(path.read_text(encoding="utf-8")) if (path := folder / name).is_file() else {}

    options = read("sentence_bert_config.json")
    if modules := read("modules.json"):
        kinds = [module["type"].rpartition(".")[2] for module in modules]
        if kinds not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
            return 0
        pooling = read(f"{modules[1]['path']}/config.json")
        modes = {name for name, value in pooling.items() if name.startswith("pooling_mode") and value}
        is_mean = bool(modes) and modes <= _MEAN_POOLING and pooling.get("pooling_mode", "mean") == "mean"
        has_prompt = read("config_sentence_transformers.json").get("default_prompt_name")
        if not is_mean or has_prompt or options.get("do_lower_case") or modules[0]["path"]:
            return 0
    return int(
        options.get("max_seq_length") or read("tokenizer_config.json").get("model_max_length", _MAX_TOKENS)
    )


def _encodable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()
