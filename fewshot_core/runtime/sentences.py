"""Sentence vectors, from sentence-transformers."""

import threading
from collections.abc import Sequence

import numpy as np

from ..core.cache import ByteCache
from ..core.progress import charge, checkpoint, report, stopwatch
from .batching import explaining_out_of_memory
from .device import detect_hardware
from .download import ModelFiles, find_model
from .loading import loading_quietly
from .owner import OWNER

_BATCH = 8
_MAX_TOKENS = 512
_CACHE_BYTES = 64 * 2**20


class SentenceModel:
    def __init__(self, name: str, files: ModelFiles) -> None:
        self.name, self.revision = name, files.revision
        with loading_quietly(name):
            from sentence_transformers import SentenceTransformer  # takes seconds, and is seldom needed

            self._encoder = SentenceTransformer(str(files.folder), device="cpu", trust_remote_code=False)
            with OWNER.section():
                self._encoder.to(detect_hardware().device)
        # Where a tokenizer states no limit, RoBERTa's 514 positions are taken for one: two too many.
        self.max_tokens = self._encoder.max_seq_length = min(self._encoder.max_seq_length or 0, _MAX_TOKENS)
        self._vectors: ByteCache[tuple[np.ndarray, float]] = ByteCache(_CACHE_BYTES)
        self._lock = threading.Lock()  # every call sets options on the one tokenizer

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, width), each of length 1."""
        found = {text: known for text in texts if (known := self._vectors.get(text)) is not None}
        charge(sum(seconds for _, seconds in found.values()))
        missing = sorted(set(texts) - set(found), key=lambda text: (len(text), text))
        for start in range(0, len(missing), _BATCH):
            checkpoint()
            report(start / len(missing))
            batch = missing[start : start + _BATCH]
            with OWNER.section(), explaining_out_of_memory(), self._lock, stopwatch() as watch:
                vectors = self._encoder.encode(
                    _safe(batch), normalize_embeddings=True, show_progress_bar=False
                )
            for text, vector in zip(batch, vectors, strict=True):
                found[text] = vector.astype(np.float32), watch.seconds / len(batch)
                self._vectors.put(text, found[text], vector.nbytes + 2 * len(text))
        return np.stack([found[text][0] for text in texts])

    def cuts(self, text: str) -> bool:
        if len(text) < self.max_tokens // 4:
            return False
        with self._lock:
            tokens = self._encoder.tokenizer(_safe([text]), truncation=True, max_length=self.max_tokens + 1)
        return len(tokens["input_ids"][0]) > self.max_tokens


def load(name: str, revision: str | None) -> SentenceModel:
    files = find_model(name, revision)
    return OWNER.one_copy(("sentences", name, files.revision), lambda: SentenceModel(name, files))


def _safe(texts: Sequence[str]) -> list[str]:
    return [text.encode("utf-8", "replace").decode() for text in texts]
