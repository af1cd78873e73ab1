"""Asks a masked language model to fill in templates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logsumexp, softmax

from ..core.lazy import cached_property
from ..core.progress import span
from ..core.rows import Example, Row
from ..core.soundness import check_answers
from ..prompts.demonstrations import Demonstrations
from ..prompts.label_words import LabelWords
from ..prompts.template import Template
from ..prompts.tokenizer import Prompt
from ..prompts.verbalizer import Verbalizer
from ..prompts.writer import PromptWriter, Written

if TYPE_CHECKING:
    from ..runtime.model import Backbone

CONTENT_FREE_TEXT = "N/A"
_POOLING_SHARPNESS = 0.5  # saved classifiers depend on it
_CHARACTERS_AT_ONCE = 6_000_000  # of all the prompts that are written together
_PROMPT_CHARACTERS = 400  # about what a prompt holds besides its text
_VECTORS_AT_ONCE = 256
_ROWS_A_PART = 256  # fewer would start a GPU sooner, but be tokenised more slowly


def label_word_probabilities(transformed: np.ndarray, weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """Return the softmax over the label words' logits at the mask (KNN-C equation 2).

    Shapes: (..., hidden), (hidden, classes), (classes,) -> (..., classes).
    """
    # Float64 keeps a text's answer independent of its batch. Blocks keep the copies within the CPU's cache.
    vectors = transformed.reshape(-1, len(weights))
    blocks = np.split(vectors, range(_VECTORS_AT_ONCE, len(vectors), _VECTORS_AT_ONCE))
    weights = weights.astype(np.float64)
    logits = np.concatenate([block.astype(np.float64) @ weights for block in blocks])
    return softmax(logits.reshape(*transformed.shape[:-1], -1) + biases, axis=-1)


@dataclass(frozen=True)
class Readout:
    """What the model gives at the mask of each prompt."""

    vectors: np.ndarray  # (rows, templates, sets, hidden)
    probabilities: np.ndarray  # (rows, templates, sets, classes)


@dataclass(frozen=True)
class Cloze:
    """Reads rows under every template and every demonstration set, or once where there is no set."""

    backbone: "Backbone"
    templates: tuple[Template, ...]
    classes: int
    words: LabelWords | None
    demonstrations: Demonstrations | None = None
    cached: bool = False  # whether demonstrations are encoded once, without the text
    in_windows: bool = True  # if not, a long text is truncated
    most_sets: int | None = None  # reads only this many of the demonstration sets

    @cached_property
    def writers(self) -> list[PromptWriter]:
        return [
            PromptWriter(self.backbone.tokenizer, template, self.words, self.in_windows)
            for template in self.templates
        ]

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """The names of a row's fields that the templates read."""
        return tuple(dict.fromkeys(name for template in self.templates for name in template.fields))

    @cached_property
    def plain(self) -> "Cloze":
        """This cloze without its demonstrations."""
        return replace(self, demonstrations=None) if self.demonstrations else self

    @cached_property
    def first_set(self) -> "Cloze":
        """This cloze with its first demonstration set alone."""
        return replace(self, most_sets=1)

    @property
    def sets(self) -> int:
        """The number of demonstration sets, which is 0 without demonstrations."""
        return len(self.demonstrations.sets[: self.most_sets]) if self.demonstrations else 0

    @property
    def content_free_row(self) -> Row:
        return Row.of(dict.fromkeys(self.fields, CONTENT_FREE_TEXT))

    @cached_property
    def head(self) -> tuple[np.ndarray, np.ndarray]:
        """The label words' weights (hidden, classes) and biases (templates, classes), or else zeros."""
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

    def shown_rows(self) -> set[Row]:
        """Return the examples that some prompt shows as a demonstration."""
        if self.demonstrations is None:
            return set()
        return {row for number in range(self.sets) for row in self.demonstrations.shown_in(number)}

    def prompts(self, rows: Sequence[Row]) -> list[Prompt]:
        """Write a prompt for each row, template and set, in that order (KNN-C equation 1)."""
        return self._write(rows)[0]

    def cuts(self, rows: Sequence[Row]) -> Iterator[Written]:
        """Yield those of the rows' prompts that did not fit as they are, with what was cut from each."""
        for start, end in self._groups(rows):
            yield from self._write(rows[start:end])[1]

    def states(self, rows: Sequence[Row]) -> np.ndarray:
        """Return (rows, templates, sets, 2, hidden): each mask's vector before and after the LM head."""
        skips_contexts = self.cached and self.sets > 0
        groups = []
        for start, end in self._groups(rows):
            parts = self._parts(rows[start:end])
            count = (end - start) * self._prompts_a_row
            with span(start / len(rows), end / len(rows)):
                groups.append(self.backbone.mask_states_in_parts(parts, count, skips_contexts, self._pool))
        states = groups[0] if len(groups) == 1 else np.concatenate(groups)
        return states.reshape(-1, len(self.writers), max(1, self.sets), *states.shape[1:])

    def read(self, rows: Sequence[Row]) -> Readout:
        """Run the model on the rows' prompts. A damaged model raises `BrokenFit`."""
        states = self.states(rows)
        weights, biases = self.head
        with np.errstate(invalid="ignore"):
            probabilities = label_word_probabilities(states[..., 1, :], weights, biases[:, None])
        check_answers(probabilities, f'The model "{self.backbone.name}"')
        return Readout(states[..., 0, :], probabilities)

    def seconds_per_row(self, rows: Sequence[Row]) -> float:
        return self.tokens_per_row(rows) * self.backbone.seconds_per_token

    def tokens_per_row(self, rows: Sequence[Row]) -> float:
        """Estimate from a sample of `rows` how many tokens the model reads for one answer."""
        sample = rows[:: max(1, len(rows) // 16)] or [self.content_free_row]
        windows = (window for row in sample for prompt in self.prompts([row]) for window in prompt.windows)
        tokens = sum(window.length(self.cached) for window in windows)
        return tokens / len(sample)

    def _write(self, rows: Sequence[Row]) -> tuple[list[Prompt], list[Written]]:
        """Return what `prompts` and `cuts` give."""
        sets = [self._sets_before(row) for row in rows]
        by_template = [writer.write_uncut(rows, sets) for writer in self.writers]
        prompts = [prompt for of_row in zip(*by_template, strict=True) for own in of_row for prompt in own]
        longest = self.backbone.tokenizer.max_length
        cuts = []
        for place in [place for place, prompt in enumerate(prompts) if prompt.length() > longest]:
            row, within_row = divmod(place, self._prompts_a_row)
            template, number = divmod(within_row, max(1, self.sets))
            cuts.append(self.writers[template].write_long(rows[row], sets[row][number]))
            prompts[place] = cuts[-1].prompt
        return prompts, cuts

    def _pool(self, states: np.ndarray) -> np.ndarray:
        """Average a long text's (windows, 2, hidden) states, weighing each by how well a label word fits it.

        In a plain mean, one deciding passage would be lost among those that have nothing to say.
        """
        weights, biases = self.head
        fit = logsumexp(states[:, 1].astype(np.float64) @ weights + biases.mean(axis=0), axis=1)
        return np.average(states, axis=0, weights=softmax(_POOLING_SHARPNESS * fit)).astype(states.dtype)

    def _groups(self, rows: Sequence[Row]) -> list[tuple[int, int]]:
        """Return the ranges of rows to write at once. Many long texts' prompts would fill the memory."""
        sizes = [_PROMPT_CHARACTERS + _characters(row) for row in rows]
        groups = np.cumsum(sizes) * self._prompts_a_row // _CHARACTERS_AT_ONCE
        starts = np.flatnonzero(np.diff(groups, prepend=-1)).tolist()
        return list(pairwise([*starts, len(rows)]))

    def _parts(self, rows: Sequence[Row]) -> Iterator[tuple[Sequence[int], list[Prompt]]]:
        """Yield the rows' prompts in parts, each with its places among all of them.

        A GPU runs one part's batches while the next part is written. The longest texts come first, so that
        prompts of about one length still meet in a batch.
        """
        each = self._prompts_a_row
        if not self.backbone.hardware.is_gpu:
            yield range(len(rows) * each), self.prompts(rows)
            return
        order = sorted(range(len(rows)), key=lambda number: -_characters(rows[number]))
        for start in range(0, len(rows), _ROWS_A_PART):
            numbers = order[start : start + _ROWS_A_PART]
            places = [number * each + offset for number in numbers for offset in range(each)]
            yield places, self.prompts([rows[number] for number in numbers])

    @property
    def _prompts_a_row(self) -> int:
        return len(self.writers) * max(1, self.sets)

    def _sets_before(self, row: Row) -> Sequence[tuple[Example, ...]]:
        if self.demonstrations is None:
            return ((),)
        return self.demonstrations.sets_for(row.only(self.fields))[: self.most_sets]


def _characters(row: Row) -> int:
    return sum(len(value) for _, value in row.fields)
