"""A model that was trained to say whether one text follows from another."""

from collections.abc import Sequence
from copy import copy
from functools import lru_cache, partial
from typing import Any

import numpy as np
import tokenizers
import torch
from scipy.special import logsumexp

from ..core.cache import ByteCache
from ..core.errors import ModelError
from ..core.progress import charge, checkpoint
from ..prompts.windows import read_pooled, side_by_side, split_text
from .device import detect_hardware
from .download import ModelFiles, find_model
from .encoders.batching import batch_tokens, run_batches
from .encoders.shapes import padded
from .languages import knows_only_english
from .loading import explaining_failures, without_chatter
from .owner import OWNER

Pair = tuple[str, str]  # a premise and a hypothesis
_MAX_TOKENS = 512
_WINDOW_TOKENS = 248  # two of them fit, with the special tokens and some to spare
_CACHE_BYTES = 64 * 2**20
_VERDICTS = ("entail", "neutral", "contradict")


class EntailmentModel:
    @without_chatter()
    def __init__(self, name: str, files: ModelFiles) -> None:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        self.name, self.revision, self._hardware = name, files.revision, detect_hardware()
        model = AutoModelForSequenceClassification.from_pretrained(
            files.folder, dtype=torch.float32, trust_remote_code=False
        )
        self.is_english_only = knows_only_english(model.config.to_dict())
        self._columns = _verdict_columns(name, model.config.id2label)
        with OWNER.section():
            self._model = model.eval().requires_grad_(False).to(self._hardware.device)
        self.weight_bytes = sum(parameter.nbytes for parameter in model.parameters())
        backend = AutoTokenizer.from_pretrained(files.folder, trust_remote_code=False).backend_tokenizer
        self._tokenizer = tokenizers.Tokenizer.from_str(backend.to_str())
        self._tokenizer.encode_special_tokens = True
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._uncut = tokenizers.Tokenizer.from_str(self._tokenizer.to_str())
        self._uncut.encode_special_tokens = True
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self.max_tokens = _MAX_TOKENS
        self._in_windows = True
        self._known: ByteCache[tuple[np.ndarray, float]] = ByteCache(_CACHE_BYTES)

    def truncating(self) -> "EntailmentModel":
        """Return the model as it reads only the start of a long text."""
        return self.for_older_fit()

    def for_older_fit(self) -> "EntailmentModel":
        """As classifiers of formats 1 and 2 use it: it cuts long texts."""
        older = copy(self)
        older._in_windows = False
        return older

    def judge(self, pairs: Sequence[Pair]) -> tuple[np.ndarray, np.ndarray]:
        """Log-probabilities (pairs, 3) of entailment, neutral and contradiction; vectors (pairs, hidden)."""
        split = lru_cache(2)(self._split)  # a text stands before each of the hypotheses in turn

        def windows_of(pair: Pair) -> Sequence[Any]:
            if not self._in_windows or sum(map(len, pair)) < _MAX_TOKENS // 4:
                return [pair]
            (first, first_size), (second, second_size) = map(split, pair)
            is_long = first_size + second_size + self._uncut.num_special_tokens_to_add(True) > _MAX_TOKENS
            return side_by_side([first, second]) if is_long else [pair]

        judged = read_pooled(pairs, windows_of, self._judge_windows, _pool)
        return judged[:, : len(_VERDICTS)], judged[:, len(_VERDICTS) :]

    def cuts(self, pair: Pair) -> bool:
        return not self._in_windows and len(self._encoding(pair)) >= _MAX_TOKENS

    def _split(self, text: str) -> tuple[list[str], int]:
        """The text's windows, and its tokens in all."""
        text = text.encode("utf-8", "replace").decode().strip()
        ends = [end for _, end in self._uncut.encode(text, add_special_tokens=False).offsets]
        return [text[start:end] for start, end in split_text(text, ends, _WINDOW_TOKENS)], len(ends)

    def _judge_windows(self, pairs: Sequence[Pair]) -> np.ndarray:
        found = {pair: known for pair in pairs if (known := self._known.get(pair)) is not None}
        charge(sum(seconds for _, seconds in found.values()))
        encoded = {pair: self._encoding(pair) for pair in set(pairs) - set(found)}
        missing = sorted(encoded, key=lambda pair: (len(encoded[pair]), pair))
        lengths, room = [len(encoded[pair]) for pair in missing], batch_tokens(self._hardware)
        for index, read, seconds in run_batches(
            self._read, [encoded[p] for p in missing], lengths, room, lengths
        ):
            pair = missing[index]
            found[pair] = read, seconds
            self._known.put(pair, found[pair], read.nbytes + 2 * sum(map(len, pair)))
        return np.stack([found[pair][0] for pair in pairs]).astype(np.float64)

    def _encoding(self, pair: Pair) -> tokenizers.Encoding:
        # Cut first: the tokenizer would keep every combination of the two texts' overflowing parts.
        return self._tokenizer.encode(self._opening(pair[0]), self._opening(pair[1]))

    def _opening(self, text: str) -> str:
        text = text.encode("utf-8", "replace").decode().strip()
        if len(text) < _MAX_TOKENS // 4:
            return text
        alone = self._tokenizer.encode(text, add_special_tokens=False)
        return text[: alone.offsets[-1][1]] if len(alone) >= _MAX_TOKENS else text

    def _read(self, encodings: list[tokenizers.Encoding]) -> torch.Tensor:
        checkpoint()
        config = self._model.config

        def batch(part: str, padding: int = 0) -> torch.Tensor:
            rows = [getattr(encoding, part) for encoding in encodings]
            return padded(rows, padding, self._model.device, _MAX_TOKENS)

        inputs = {
            "input_ids": batch("ids", config.pad_token_id or 0),
            "attention_mask": batch("attention_mask"),
        }
        if getattr(config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = batch("type_ids")
        output = self._model(**inputs, output_hidden_states=True)
        verdicts = output.logits[:, self._columns].log_softmax(dim=1)
        return torch.cat([verdicts, output.hidden_states[-1][:, 0]], dim=1)[: len(encodings)]


def _pool(judged: np.ndarray) -> np.ndarray:
    """The verdicts' probabilities are averaged, not their logarithms, so one telling passage is not lost."""
    verdicts, vectors = np.split(judged, [len(_VERDICTS)], axis=1)
    return np.concatenate([logsumexp(verdicts, axis=0) - np.log(len(judged)), vectors.mean(axis=0)])


def load(name: str, revision: str | None) -> EntailmentModel:
    if known := OWNER.loaded(("entailment", name, revision)):
        return known
    files = find_model(name, revision, lambda config: _check(name, config))
    build = explaining_failures(name)(partial(EntailmentModel, name, files))
    return OWNER.one_copy(("entailment", name, files.revision), build)


def _check(name: str, config: dict[str, Any]) -> None:
    if config.get("is_encoder_decoder"):
        raise ModelError(f'The entailment model "{name}" has a decoder. Choose an encoder, such as RoBERTa.')
    _verdict_columns(name, config.get("id2label", {}))


def _verdict_columns(name: str, labels: dict[Any, str]) -> list[int]:
    columns = [[int(n) for n, label in labels.items() if label.lower().startswith(v)] for v in _VERDICTS]
    if not all(columns):
        raise ModelError(
            f'The model "{name}" does not answer entailment, neutral or contradiction. Choose one that does, '
            "such as FacebookAI/roberta-large-mnli."
        )
    return [found[0] for found in columns]
