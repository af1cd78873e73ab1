"""A model that was trained to say whether one text follows from another."""

from collections.abc import Sequence
from copy import copy
from functools import lru_cache, partial
from typing import Any

import numpy as np
import tokenizers
import torch
from scipy.special import logsumexp

from ..core.errors import ModelError
from ..core.rows import encodable
from ..prompts.tokenizer import private_copy
from ..prompts.windows import read_pooled, side_by_side, split_text
from .device import detect_hardware
from .download import ModelFiles, find_model
from .encoders.reference import computing_in
from .encoders.runner import Runner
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
    """A classifier of text pairs into entailment, neutral and contradiction, run through transformers."""

    @without_chatter()
    def __init__(self, name: str, files: ModelFiles) -> None:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        self.name = name
        self.revision = files.revision
        hardware = detect_hardware()
        model = AutoModelForSequenceClassification.from_pretrained(
            files.folder, dtype=torch.float32, trust_remote_code=False, use_kernels=False
        )
        self.is_english_only = knows_only_english(model.config.to_dict())
        self._columns = _verdict_columns(name, model.config.id2label)
        with OWNER.section():
            self._model = model.eval().requires_grad_(False).to(hardware.device)
        self.weight_bytes = sum(parameter.nbytes for parameter in model.parameters())
        backend = AutoTokenizer.from_pretrained(files.folder, trust_remote_code=False).backend_tokenizer
        self._uncut = private_copy(backend)
        self._uncut.encode_special_tokens = True
        self._tokenizer = private_copy(backend)
        self._tokenizer.encode_special_tokens = True
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self.max_tokens = _MAX_TOKENS
        self._in_windows = True
        is_halved = hardware.is_gpu and hardware.dtype == torch.float16
        self._runner = Runner(
            partial(self._read, dtype=torch.float16 if is_halved else torch.float32),
            hardware,
            length=len,
            prepare=lambda pairs: [self._encoding(pair) for pair in pairs],
            is_padded=True,
            read_in_float32=partial(self._read, dtype=torch.float32),
            cache_bytes=_CACHE_BYTES,
        )

    def truncating(self) -> "EntailmentModel":
        """Return a copy that truncates long texts, in place of reading them in windows."""
        other = copy(self)
        other._in_windows = False
        return other

    def judge(self, pairs: Sequence[Pair]) -> tuple[np.ndarray, np.ndarray]:
        """Return the three verdicts' log-probabilities (pairs, 3), and the pairs' vectors (pairs, hidden)."""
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
        """Return whether the end of either text goes unread."""
        return not self._in_windows and len(self._encoding(pair)) >= _MAX_TOKENS

    def _split(self, text: str) -> tuple[list[str], int]:
        """Return the text's windows, and how many tokens it has in all."""
        text = encodable(text).strip()
        ends = [end for _, end in self._uncut.encode(text, add_special_tokens=False).offsets]
        return [text[start:end] for start, end in split_text(text, ends, _WINDOW_TOKENS)], len(ends)

    def _judge_windows(self, pairs: Sequence[Pair]) -> np.ndarray:
        return self._runner.run(pairs).astype(np.float64)

    def _encoding(self, pair: Pair) -> tokenizers.Encoding:
        # Cut first: the tokenizer would keep every combination of the two texts' overflowing parts.
        return self._tokenizer.encode(self._opening(pair[0]), self._opening(pair[1]))

    def _opening(self, text: str) -> str:
        text = encodable(text).strip()
        if len(text) < _MAX_TOKENS // 4:
            return text
        alone = self._tokenizer.encode(text, add_special_tokens=False)
        return text[: alone.offsets[-1][1]] if len(alone) >= _MAX_TOKENS else text

    def _read(self, encodings: list[tokenizers.Encoding], dtype: torch.dtype) -> torch.Tensor:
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
        with computing_in(dtype, self._model.device):
            output = self._model(**inputs, output_hidden_states=True)
        verdicts = torch.stack([output.logits[:, column] for column in self._columns], dim=1).float()
        vectors = output.hidden_states[-1][:, 0].float()
        return torch.cat([verdicts.log_softmax(dim=1), vectors], dim=1)[: len(encodings)]


def _pool(judged: np.ndarray) -> np.ndarray:
    """Average the windows' probabilities, not their logarithms, so that one telling passage is not lost."""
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
