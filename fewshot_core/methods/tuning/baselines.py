"""Tuning without contrastive losses: the baselines that ConsPrompt is measured against."""

from collections.abc import Sequence

import numpy as np

from ...core.rows import Row
from ...prompts.tokenizer import Prompt
from ..cloze import GivenWords, Templates
from .method import TunedMethod


class PromptFT(TunedMethod):
    """Prompt-based fine-tuning, as in PET and LM-BFF. Its settings are `ConsPrompt`'s of the same names."""

    _name = "prompt-ft"
    _title = "Prompt-FT"
    _summary = "Tunes the model to fill in the mask on your examples."

    def __init__(
        self,
        templates: Templates = None,
        label_words: GivenWords = None,
        *,
        model: str | None = None,
        revision: str | None = None,
        seed: int = 0,
        preset: str = "quick",
        steps: int | str = "auto",
        batch_size: int = 8,
        learning_rate: float | str = "auto",
        layers: int | str = "auto",
        rank: int = 8,
    ) -> None:
        self.templates, self.label_words = templates, label_words
        self.model, self.revision, self.seed = model, revision, seed
        self.preset, self.steps, self.batch_size = preset, steps, batch_size
        self.learning_rate, self.layers, self.rank = learning_rate, layers, rank


class FineTune(TunedMethod):
    """Ordinary fine-tuning: a new linear head on the first token, with no prompt and no label words."""

    _name = "fine-tune"
    _title = "Fine-tune"
    _summary = "Tunes the model with a new head, the usual way, with no prompt."
    _quick_rate = 7e-4  # a new head has far to go, but at 2e-3 a long training collapses to one class
    _head_reads = 0
    _always_tunes_head = True

    def __init__(
        self,
        *,
        model: str | None = None,
        revision: str | None = None,
        seed: int = 0,
        preset: str = "quick",
        steps: int | str = "auto",
        batch_size: int = 8,
        learning_rate: float | str = "auto",
        layers: int | str = "auto",
        rank: int = 8,
    ) -> None:
        self.model, self.revision, self.seed = model, revision, seed
        self.preset, self.steps, self.batch_size = preset, steps, batch_size
        self.learning_rate, self.layers, self.rank = learning_rate, layers, rank

    def _choose_templates(self, pair: bool) -> str:
        """A template serves for its token budget. `_prompts` takes the mask out again."""
        return "{text}{sep}{text_b}{mask}" if pair else "{text}{mask}"

    def _choose_words(self, pair: bool) -> None:
        return None

    def _prompts(self, rows: Sequence[Row]) -> list[Prompt]:
        return [Prompt(p.tokens[: p.mask] + p.tokens[p.mask + 1 :], mask=0) for p in super()._prompts(rows)]

    def _untrained_head(self) -> tuple[np.ndarray, np.ndarray]:
        weights, biases = self.cloze_.head
        return np.random.default_rng(self.seed_).normal(0, 0.02, weights.shape).astype(np.float32), biases
