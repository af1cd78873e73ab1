"""What the prompt-based methods share: a backbone, templates, label words and demonstrations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import softmax

from ..core.errors import InputError
from ..core.rows import Example, Row
from ..prompts.demonstrations import Demonstrations
from ..prompts.label_words import LabelWords, check_label_words, name_some
from ..prompts.library import default_label_words, likeliest_kind
from ..prompts.template import Template, parse_templates
from ..prompts.verbalizer import Verbalizer
from ..prompts.writer import PromptWriter, Written, budget_notes
from ..readers import language_hint
from ..runtime import load_backbone
from .base import Method

if TYPE_CHECKING:
    from ..runtime.model import Backbone

Templates = str | Sequence[str] | None
GivenWords = Mapping[Any, str | Sequence[str]] | None

CONTENT_FREE_TEXT = "N/A"


def label_word_probabilities(transformed: np.ndarray, weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """KNN-C equation 2. (..., hidden), (hidden, classes), (classes,) -> (..., classes)"""
    return softmax(transformed.astype(np.float64) @ weights + biases, axis=-1)


@dataclass(frozen=True)
class Readout:
    vectors: np.ndarray  # (rows, templates, sets, hidden)
    probabilities: np.ndarray  # (rows, templates, sets, classes)


class Cloze:
    """Reads rows under every template and every demonstration set (or once, where there is none)."""

    def __init__(
        self, backbone: "Backbone", templates: Sequence[Template], classes: int, words: LabelWords | None
    ) -> None:
        self.backbone = backbone
        self.writers = [PromptWriter(backbone.tokenizer, template, words) for template in templates]
        self.fields = tuple(dict.fromkeys(name for template in templates for name in template.fields))
        self.demonstrations: Demonstrations | None = None
        self.cached = False
        self._classes = classes
        self._verbalizer = Verbalizer.build(backbone.tokenizer, words) if words else None

    @property
    def sets(self) -> int:
        return len(self.demonstrations.sets) if self.demonstrations else 0

    @property
    def content_free_row(self) -> Row:
        return Row.of(dict.fromkeys(self.fields, CONTENT_FREE_TEXT))

    @cached_property
    def head(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights (hidden, classes) and biases (templates, classes). Without words, all classes tie."""
        biases = np.zeros((len(self.writers), self._classes), np.float32)
        if (verbalizer := self._verbalizer) is None:
            return np.zeros((self.backbone.width, self._classes), np.float32), biases
        token_weights, token_biases = self.backbone.decoder(verbalizer.tokens)
        if verbalizer.is_long.any():
            blank = [writer.write(self.content_free_row).prompt for writer in self.writers]
            logits = self.backbone.mask_states(blank)[:, 1] @ token_weights.T + token_biases
            biases = np.stack([verbalizer.length_bias(row) for row in logits])
        return token_weights.T @ verbalizer.weights, biases + token_biases @ verbalizer.weights

    def write(self, rows: Sequence[Row]) -> list[Written]:
        """One prompt for each row, template and set, in that order."""
        written = []
        for row in rows:
            shown: list[tuple[Example, ...]] = [()]
            if self.demonstrations:
                shown = [self.demonstrations.for_row(n, row.only(self.fields)) for n in range(self.sets)]
            written += [writer.write(row, demos) for writer in self.writers for demos in shown]
        return written

    def read(self, rows: Sequence[Row]) -> Readout:
        prompts = [item.prompt for item in self.write(rows)]
        states = self.backbone.mask_states(prompts, self.cached)
        states = states.reshape(-1, len(self.writers), max(1, self.sets), *states.shape[1:])
        weights, biases = self.head
        probabilities = label_word_probabilities(states[..., 1, :], weights, biases[:, None])
        return Readout(states[..., 0, :], probabilities)

    def seconds_per_row(self, rows: Sequence[Row]) -> float:
        sample = rows[:: max(1, len(rows) // 16)]
        prompts = [item.prompt for item in self.write(sample)]
        tokens = fmean(len(prompt.tokens) - self.cached * prompt.context for prompt in prompts)
        return tokens * len(prompts) / len(sample) * self.backbone.seconds_per_token


class ClozeMethod(Method):
    """A method that asks a masked language model to fill in a template."""

    templates: Templates
    label_words: GivenWords
    model: str | None
    revision: str | None

    _needs_label_words = True

    def _prepare(self, examples: tuple[Example, ...], classes: np.ndarray) -> None:
        super()._prepare(examples, classes)
        pair = examples[0].row.text_b is not None
        templates = parse_templates(self._choose_templates(pair))
        for template in templates:
            for example in examples:
                template.check_fields(example.row)
        self.templates_ = [template.source for template in templates]
        self.label_words_ = self._choose_words(pair)
        backbone = load_backbone(self.model, self.revision)
        self.model_, self.revision_ = backbone.name, backbone.revision
        self.cloze_ = Cloze(backbone, templates, len(classes), self.label_words_)
        self.rows_ = [example.row.only(self.cloze_.fields) for example in examples]
        if pair and "text_b" not in self.cloze_.fields:
            self.notes_.append("The examples are pairs, but no template has {text_b}, so it is not read.")
        if backbone.is_english_only and language_hint([example.row.text for example in examples]):
            self.notes_.append(
                f"These texts do not look English, and {backbone.name} knows only English. Switch to "
                "FacebookAI/xlm-roberta-base, with a template and label words in the texts' language."
            )

    def _fixed_order(self) -> list[int]:
        """An order for training, so that the order of the caller's rows changes nothing."""
        return sorted(range(len(self.rows_)), key=lambda i: (self.rows_[i], self.targets_[i]))

    def _choose_templates(self, pair: bool) -> str | Sequence[str]:
        return (
            likeliest_kind(self.class_names_, pair).templates[0] if self.templates is None else self.templates
        )

    def _choose_words(self, pair: bool) -> LabelWords | None:
        if self.label_words is not None:
            return check_label_words(self.label_words, self.class_names_)
        words = default_label_words(self.class_names_, pair)
        if all(words.values()):
            return check_label_words(words, self.class_names_)
        if not self._needs_label_words:
            return None
        nameless = [label for label, found in words.items() if not found]
        raise InputError(
            f"A class named {name_some(nameless, 3)} tells the model nothing. Give every class a label "
            'word that says what it means, such as "great" or "billing".',
            "label_words",
        )

    def _probabilities(self, rows: Sequence[Row]) -> np.ndarray:
        return self.cloze_.read(rows).probabilities.mean(axis=(1, 2))

    def _fields(self) -> tuple[str, ...]:
        return self.cloze_.fields

    def _notes_for(self, rows: Sequence[Row], subject: str) -> tuple[str, ...]:
        return budget_notes((item for row in rows for item in self.cloze_.write([row])), subject)

    def _passes(self) -> int:
        return len(self.templates_) * max(1, self.cloze_.sets)

    def _estimate_seconds(self) -> tuple[float, float]:
        return 0.0, self.cloze_.seconds_per_row(self.rows_)
