"""Asks a masked language model to fill in templates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logsumexp, softmax

from ..core.lazy import cached_property
from ..core.rows import Example, Row
from ..prompts.demonstrations import Demonstrations
from ..prompts.label_words import LabelWords
from ..prompts.template import Template
from ..prompts.tokenizer import Prompt
from ..prompts.verbalizer import Verbalizer
from ..prompts.windows import read_pooled
from ..prompts.writer import PromptWriter, Written

if TYPE_CHECKING:
    from ..runtime.model import Backbone

CONTENT_FREE_TEXT = "N/A"
_POOLING_SHARPNESS = 0.5  # saved classifiers depend on it
_Order = tuple[PromptWriter, Row, tuple[Example, ...]]  # what one prompt is written from


def label_word_probabilities(transformed: np.ndarray, weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """KNN-C equation 2. (..., hidden), (hidden, classes), (classes,) -> (..., classes)"""
    return softmax(transformed.astype(np.float64) @ weights + biases, axis=-1)


@dataclass(frozen=True)
class Readout:
    vectors: np.ndarray  # (rows, templates, sets, hidden)
    probabilities: np.ndarray  # (rows, templates, sets, classes)


@dataclass(frozen=True)
class Cloze:
    """Reads rows under every template and every demonstration set (or once, where there is none)."""

    backbone: "Backbone"
    templates: tuple[Template, ...]
    classes: int
    words: LabelWords | None
    demonstrations: Demonstrations | None = None
    cached: bool = False
    in_windows: bool = True  # else a long text is cut, as by classifiers of formats 1 and 2

    @cached_property
    def writers(self) -> list[PromptWriter]:
        return [
            PromptWriter(self.backbone.tokenizer, template, self.words, self.in_windows)
            for template in self.templates
        ]

    @cached_property
    def fields(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for template in self.templates for name in template.fields))

    @cached_property
    def plain(self) -> "Cloze":
        """The same without demonstrations."""
        return replace(self, demonstrations=None)

    @property
    def sets(self) -> int:
        return len(self.demonstrations.sets) if self.demonstrations else 0

    @property
    def content_free_row(self) -> Row:
        return Row.of(dict.fromkeys(self.fields, CONTENT_FREE_TEXT))

    @cached_property
    def head(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights (hidden, classes) and biases (templates, classes). Without words, all classes tie."""
        biases = np.zeros((len(self.writers), self.classes), np.float32)
        if not self.words:
            return np.zeros((self.backbone.width, self.classes), np.float32), biases
        verbalizer = Verbalizer.build(self.backbone.tokenizer, self.words)
        token_weights, token_biases = self.backbone.decoder(verbalizer.tokens)
        if verbalizer.is_long.any():
            blank = [writer.write(self.content_free_row).prompt for writer in self.writers]
            logits = self.backbone.mask_states(blank)[:, 1] @ token_weights.T + token_biases
            biases = np.stack([verbalizer.length_bias(row) for row in logits])
        return token_weights.T @ verbalizer.weights, biases + token_biases @ verbalizer.weights

    def write(self, rows: Sequence[Row]) -> list[Written]:
        """One prompt for each row, template and set, in that order."""
        return [writer.write(row, demos) for writer, row, demos in self._orders(rows)]

    def prompts(self, rows: Sequence[Row]) -> list[Prompt]:
        return [item.prompt for item in self.write(rows)]

    def read(self, rows: Sequence[Row]) -> Readout:
        # Prompts are written as they are read: all the windows of many long texts would fill the memory.
        states = read_pooled(
            self._orders(rows), _windows, partial(self.backbone.mask_states, cached=self.cached), self._pool
        )
        states = states.reshape(-1, len(self.writers), max(1, self.sets), *states.shape[1:])
        weights, biases = self.head
        probabilities = label_word_probabilities(states[..., 1, :], weights, biases[:, None])
        return Readout(states[..., 0, :], probabilities)

    def _pool(self, states: np.ndarray) -> np.ndarray:
        """(windows, 2, hidden) -> (2, hidden). A window counts for more where the label words fit its mask.

        In a plain mean, one deciding passage would be lost among those that have nothing to say.
        """
        weights, biases = self.head
        fit = logsumexp(states[:, 1].astype(np.float64) @ weights + biases.mean(axis=0), axis=1)
        return np.average(states, axis=0, weights=softmax(_POOLING_SHARPNESS * fit)).astype(states.dtype)

    def seconds_per_row(self, rows: Sequence[Row]) -> float:
        return self.tokens_per_row(rows) * self.backbone.seconds_per_token

    def tokens_per_row(self, rows: Sequence[Row]) -> float:
        sample = rows[:: max(1, len(rows) // 16)] or [self.content_free_row]
        windows = (window for order in self._orders(sample) for window in _windows(order))
        tokens = sum(len(window.tokens) - self.cached * window.context for window in windows)
        return tokens / len(sample)

    def _orders(self, rows: Sequence[Row]) -> list[_Order]:
        orders: list[_Order] = []
        for row in rows:
            shown: list[tuple[Example, ...]] = [()]
            if self.demonstrations:
                shown = [self.demonstrations.for_row(n, row.only(self.fields)) for n in range(self.sets)]
            orders += [(writer, row, demos) for writer in self.writers for demos in shown]
        return orders


def _windows(order: _Order) -> tuple[Prompt, ...]:
    writer, row, demos = order
    return writer.write(row, demos).prompt.windows
