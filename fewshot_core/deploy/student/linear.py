"""The ladder's first rung: a linear model on words and spelling.

A token's features are itself, its runs of letters and its pretrained vector, and a text's are the mean of
its tokens'. So the fitted model folds into one row of scores for each token, which makes it fast. The
vocabulary is the pretrained one, and so holds no word from the user's texts.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, norm
from scipy.special import expit, softmax
from sklearn.feature_extraction.text import CountVectorizer

from ...core.rows import Row
from .exported import token_ids
from .for_transformers import linear_for_transformers
from .graph import linear_as_onnx
from .lesson import Lesson
from .pretrained import Pretrained

_PENALTY = 0.03
_MEANING_WIDTH = 128
_MOST_WEIGHTS = 4_000_000  # bounds the fit's memory where there are many classes


class LinearStudent:
    def __init__(self, pretrained: Pretrained) -> None:
        self._pretrained = pretrained

    def learn(self, lesson: Lesson) -> None:
        self._is_multi_label = lesson.is_multi_label
        shares = self._shares(lesson.rows)
        texts_with = shares.getnnz(axis=0)
        self._familiarity = (texts_with / (texts_with + 0.5)).astype(np.float32)
        rarity = np.log((1 + len(lesson.rows)) / (1 + texts_with)) + 1
        rarity[self._pretrained.special_ids] = 0
        self._meanings = (self._token_meanings() * rarity[:, None]).astype(np.float32)
        written = sparse.diags(rarity) @ self._token_spellings(
            shares, _MOST_WEIGHTS // lesson.targets.shape[1]
        )

        # Either kind of feature gets a length of about 1, so that one penalty suits all tasks.
        written = written / max(norm(shares @ written, axis=1).mean(), 1e-6)
        meant = self._meanings / max(np.linalg.norm(shares @ self._meanings, axis=1).mean(), 1e-6)
        by_spelling, by_meaning, split = (shares @ written).tocsr(), shares @ meant, written.shape[1]
        features = LinearOperator(
            (len(lesson.rows), split + meant.shape[1]),
            matvec=None,
            matmat=lambda weight: by_spelling @ weight[:split] + by_meaning @ weight[split:],
            rmatmat=lambda errors: np.vstack([by_spelling.T @ errors, by_meaning.T @ errors]),
            dtype=float,
        )
        weight, self._bias = lesson.fit_head(features, _PENALTY)
        self._scores = (written @ weight[:split] + meant @ weight[split:]).astype(np.float32)

    def probabilities(self, rows: Sequence[Row]) -> np.ndarray:
        logits = self._shares(rows) @ self._scores + self._bias
        return expit(logits) if self._is_multi_label else softmax(logits, axis=1)

    def as_onnx(self) -> bytes:
        return linear_as_onnx(
            self._scores, self._bias, self._meanings, self._familiarity, self._is_multi_label
        )

    def for_transformers(self) -> tuple[dict[str, object], dict[str, np.ndarray]]:
        return linear_for_transformers(self._scores, self._bias)

    def _shares(self, rows: Sequence[Row]) -> sparse.csr_matrix:
        """(rows, vocabulary) each token's share of each text."""
        tokenizer = self._pretrained.tokenizer
        texts = token_ids(tokenizer, rows)
        lengths = np.array([len(ids) for ids in texts])
        parts = np.repeat(1 / lengths, lengths), np.concatenate(texts), np.append(0, lengths.cumsum())
        shares = sparse.csr_matrix(parts, (len(rows), tokenizer.get_vocab_size()))
        shares.sum_duplicates()
        return shares

    def _token_meanings(self) -> np.ndarray:
        """(vocabulary, width) the pretrained token vectors, along their main directions."""
        table = self._pretrained.encoder.embeddings.word_embeddings.weight.detach().numpy()
        table = table[: self._pretrained.tokenizer.get_vocab_size()]
        table = table - table.mean(axis=0)
        _, directions = np.linalg.eigh(table.T @ table)
        return table @ directions[:, -_MEANING_WIDTH:]

    def _token_spellings(self, shares: sparse.csr_matrix, most: int) -> sparse.csr_matrix:
        """(vocabulary, features) for the words and runs of letters that the lesson has."""
        tokenizer = self._pretrained.tokenizer
        tokens = [tokenizer.id_to_token(number) or "" for number in range(shares.shape[1])]
        runs = CountVectorizer(analyzer=_runs, binary=True, max_features=most)
        runs.fit(tokens[number] for number in np.unique(shares.indices))
        sizes = np.sqrt([len(_runs(token)) for token in tokens])
        return (sparse.diags(1 / sizes) @ runs.transform(tokens)).tocsr()


def _runs(token: str) -> list[str]:
    """The token whole, and its runs of four characters, which "refund" shares with "refunded"."""
    word = f"<{token.casefold()}>"
    return [word, *(word[start : start + 4] for start in range(len(word) - 3))]
