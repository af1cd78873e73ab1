"""Shows a fitted method's prompts, and the words that its model would put in the blank."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ...core.errors import InputError, Unsuited
from ...core.inputs import as_rows
from ...core.rows import Row
from ...prompts.tokenizer import Prompt
from ...runtime.owner import OWNER
from ..contract import Plan

Text = str | Mapping[str, Any] | Row


class PromptViews:
    """The part of `Method` that looks inside a prompt. Without one, its methods raise `Unsuited`."""

    plan_: Plan

    @property
    def demonstration_sets_(self) -> int:
        """How many demonstration sets the fit shows the model before a text, which may be none."""
        check_is_fitted(self)
        return self.plan_.cloze.sets if self.plan_.prompting else 0

    def prompts_for(self, text: Text) -> list[str]:
        """Return the prompts as the model reads them, special tokens included.

        There is one for each template and demonstration set, in that order, and for each window of a long
        text.
        """
        row = self._prompted_row(text)
        tokenizer = self.plan_.cloze.backbone.tokenizer
        prompts = self.prompts(self.plan_, [row])
        return [tokenizer.decode(window.tokens) for prompt in prompts for window in prompt.windows]

    def top_words(self, text: Text, count: int = 10, *, tuned: bool = True) -> list[tuple[str, float]]:
        """Return the words that the model would put in the blank, likeliest first, with their probabilities.

        A probability is one token's share of the whole vocabulary, averaged over the prompts. For a method
        that trains the model, `tuned=False` gives the words from before the training.
        """
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(
                f'The count of words cannot be "{count}". Use a whole number from 1 up.', "query"
            )
        probabilities = self.blank_probabilities(text, tuned=tuned).mean(axis=0)
        tokenizer = self.plan_.cloze.backbone.tokenizer
        words: dict[str, float] = {}
        for token in np.argsort(-probabilities, kind="stable").tolist():
            word = tokenizer.decode((token,)).strip()
            if word and not tokenizer.is_special(token):
                # A word may be two tokens, with and without a space before it. The likelier stands for it.
                words.setdefault(word, float(probabilities[token]))
            if len(words) == count:
                break
        return list(words.items())

    def blank_probabilities(self, text: Text, *, tuned: bool = True) -> np.ndarray:
        """Return (prompts, vocabulary): the model's probability of every token in each prompt's blank."""
        row = self._prompted_row(text)
        backbone = self.plan_.cloze.backbone
        prompt = self.prompts(self.plan_, [row])[0]
        if prompt.tokens[prompt.mask] != backbone.tokenizer.mask:
            raise Unsuited(f"{type(self).__name__} has no blank to fill. Use a method with a template.")
        with OWNER.section():
            return backbone.word_probabilities(self.blank_states(row, tuned))

    def prompts(self, plan: Plan, rows: Sequence[Row]) -> list[Prompt]:
        """Return the prompts' tokens, by row, then by template, then by demonstration set."""
        return plan.cloze.prompts(rows)

    def blank_states(self, row: Row, tuned: bool) -> np.ndarray:
        """Return (prompts, hidden): each mask's vector as the model's output layer takes it."""
        return self.plan_.cloze.states([row])[0, :, :, 1].reshape(-1, self.plan_.cloze.backbone.width)

    def _prompted_row(self, text: Text) -> Row:
        check_is_fitted(self)
        if self.plan_.prompting is None:
            raise Unsuited(f"{type(self).__name__} has no cloze prompt. Use a method with a template.")
        return as_rows([text])[0]
