"""Label words that the model itself finds typical of each class."""

from collections.abc import Sequence

import numpy as np

from .tokenizer import Tokenizer

SUGGESTIONS = 6


def suggest_words(
    log_probabilities: np.ndarray, classes: Sequence[str], tokenizer: Tokenizer
) -> dict[str, tuple[str, ...]]:
    """Suggest label words from each class's mean log-probabilities at the mask, (classes, vocabulary).

    A word scores its probability in the class times its log odds against its next likeliest class. So it
    must both fit the mask and tell the class apart.
    """
    second, first = np.sort(log_probabilities, axis=0)[-2:]
    suggested = {}
    for label, own in zip(classes, log_probabilities, strict=True):
        merit = np.exp(own) * (own - np.where(own == first, second, first))
        words: dict[str, str] = {}
        for token in np.argsort(-merit)[: 10 * SUGGESTIONS].tolist():
            word = tokenizer.decode((token,)).strip()
            if merit[token] > 0 and word.isalpha() and tokenizer.encode_word(word) == (token,):
                words.setdefault(word.casefold(), word)
        suggested[label] = tuple(words.values())[:SUGGESTIONS]
    return suggested
