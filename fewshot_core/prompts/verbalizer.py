"""Turns the model's token logits at the mask into one logit per class."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError
from .label_words import LabelWords
from .tokenizer import Tokenizer, Tokens


@dataclass(frozen=True)
class Verbalizer:
    """A word scores the mean of its tokens' logits, and a class the mean of its words' scores."""

    tokens: Tokens  # (V,) every token of every label word
    word_weights: np.ndarray  # (V, words)
    class_weights: np.ndarray  # (words, classes)
    is_long: np.ndarray  # (words,) whether a word has several tokens

    @classmethod
    def build(cls, tokenizer: Tokenizer, label_words: LabelWords) -> "Verbalizer":
        owners = _tokenise(tokenizer, label_words)
        tokens = tuple(sorted({token for word in owners for token in word}))
        place = {token: index for index, token in enumerate(tokens)}
        anagrams = Counter(tuple(sorted(word)) for word in owners)
        word_weights = np.zeros((len(tokens), len(owners)), np.float32)
        for column, word in enumerate(owners):
            # A plain mean could not tell "euro to pound" from "pound to euro".
            ordered = anagrams[tuple(sorted(word))] > 1
            for position, token in enumerate(word):
                word_weights[place[token], column] += 1 / (position + 1) if ordered else 1
        members = np.array([[owner == label for label in label_words] for owner in owners.values()], "f4")
        is_long = np.array([len(word) > 1 for word in owners])
        return cls(tokens, word_weights / word_weights.sum(0), members / members.sum(0), is_long)

    @property
    def weights(self) -> np.ndarray:
        """Each token's weight in each class's logit, (V, classes)."""
        return self.word_weights @ self.class_weights

    def length_bias(self, content_free_logits: np.ndarray) -> np.ndarray:
        """Return biases (classes,) that level long words with one-token ones on an empty text's logits.

        A piece such as "ivation" is never likely at a mask, so a mean of logits would punish a word for its
        length. One-token words get no bias, and score exactly as in the papers.
        """
        scores = content_free_logits @ self.word_weights
        level = (scores if self.is_long.all() else scores[~self.is_long]).mean()
        return np.where(self.is_long, level - scores, 0).astype(np.float32) @ self.class_weights


def _tokenise(tokenizer: Tokenizer, label_words: LabelWords) -> dict[Tokens, str]:
    """Return the class that owns each distinct sequence of tokens."""
    owners: dict[Tokens, str] = {}
    for label, words in label_words.items():
        for word in words:
            tokens = tokenizer.encode_word(word)
            if not tokens or tokenizer.unknown in tokens:
                raise InputError(
                    f'This model cannot spell "{word}", the label word of "{label}". Choose another word, '
                    "or a multilingual model such as FacebookAI/xlm-roberta-base.",
                    "label_words",
                )
            if owners.setdefault(tokens, label) != label:
                raise InputError(
                    f'This model reads the label words of "{owners[tokens]}" and "{label}" as the same '
                    f'word, "{word}". Give each class a different word.',
                    "label_words",
                )
    return owners
