"""The smallest candidate: a linear model on words and spelling.

A token's features are itself, its runs of letters and its pretrained vector, and a text's are the mean of
its tokens'. So the fitted model folds into one row of scores for each token, which makes it fast. The
vocabulary is the pretrained one, and so adds no word from the user's texts.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, norm
from sklearn.feature_extraction.text import CountVectorizer

from ...core.rows import Row
from .exported import token_ids
from .for_transformers import Described, linear_for_transformers
from .graph import linear_as_onnx
from .lesson import OFF_TOPIC, ON_TOPIC, Lesson
from .pretrained import Pretrained
from .refusal import Refusal, Whitening, centred

_PENALTY = 0.03
_TOPIC_PENALTY = 0.5
_MEANING_WIDTH = 128
_MOST_WEIGHTS = 4_000_000  # bounds the fit's memory where there are many classes
# The scales of the features that tell a text's topic, beside its mean vector of length 1.
_FREQUENCY_SCALE = 4.0
_BREVITY_SCALE = 5.0


class LinearStudent:
    """Each token has a score for each class and one for being on topic, which are averaged over a text."""

    def __init__(self, pretrained: Pretrained) -> None:
        self._pretrained = pretrained

    def learn(self, lesson: Lesson) -> None:
        self._label_mode = lesson.label_mode
        shares = self._shares(lesson.rows)
        taught = shares[: len(lesson.targets)]
        rarity = np.log((1 + taught.shape[0]) / (1 + taught.getnnz(axis=0))) + 1
        rarity[self._pretrained.special_ids] = 0
        meanings = self._token_meanings() * rarity[:, None]
        # Each kind of feature gets a length of about 1, so that one penalty suits all tasks.
        meanings /= max(np.linalg.norm(taught @ meanings, axis=1).mean(), 1e-6)
        self._meanings = meanings.astype(np.float32)
        class_scores, class_bias = self._fit_classes(lesson, taught, rarity)
        topic_scores, topic_bias = self._fit_topic(lesson, shares)
        scores = np.hstack([class_scores, topic_scores]).astype(np.float32)
        self._scores, self._bias = centred(scores, np.append(class_bias, topic_bias), lesson.label_mode)

    def outputs(self, rows: Sequence[Row]) -> np.ndarray:
        """Return (rows, classes + 1) logits, the last of which is for being on topic."""
        return np.asarray(self._shares(rows) @ self._scores + self._bias)

    def vectors(self, rows: Sequence[Row]) -> np.ndarray:
        return np.asarray(self._shares(rows) @ self._meanings)

    def as_onnx(self, refusal: Refusal, whitening: Whitening) -> bytes:
        return linear_as_onnx(self._scores, self._bias, self._meanings, self._label_mode, refusal, whitening)

    def for_transformers(self, refusal: Refusal) -> Described:
        first_token = self._pretrained.tokenizer.encode("").ids[0]
        return linear_for_transformers(*refusal.as_extra_label(self._scores, self._bias), first_token)

    def _fit_classes(
        self, lesson: Lesson, shares: sparse.csr_matrix, rarity: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return (vocabulary, classes) scores and (classes,) biases."""
        spellings = sparse.diags(rarity) @ self._token_spellings(
            shares, _MOST_WEIGHTS // lesson.targets.shape[1]
        )
        spellings = spellings / max(norm(shares @ spellings, axis=1).mean(), 1e-6)
        by_spelling = (shares @ spellings).tocsr()
        by_meaning = shares @ self._meanings
        split = spellings.shape[1]
        features = LinearOperator(
            (shares.shape[0], split + by_meaning.shape[1]),
            matvec=None,
            matmat=lambda weight: by_spelling @ weight[:split] + by_meaning @ weight[split:],
            rmatmat=lambda errors: np.vstack([by_spelling.T @ errors, by_meaning.T @ errors]),
            dtype=float,
        )
        weight, bias = lesson.fit_classes(features, _PENALTY)
        return spellings @ weight[:split] + self._meanings @ weight[split:], bias

    def _fit_topic(self, lesson: Lesson, shares: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
        """Return (vocabulary, 1) scores and a bias for being on topic.

        They come from how common a token is in on-topic and off-topic texts, what it means, and whether it
        is a special token, whose share of a text tells its length.
        """
        is_on = lesson.topics == ON_TOPIC
        is_off = lesson.topics == OFF_TOPIC
        on_counts = shares[is_on].getnnz(axis=0)
        off_counts = shares[is_off].getnnz(axis=0)
        totals = on_counts.sum(), off_counts.sum()
        is_special = np.isin(np.arange(shares.shape[1]), self._pretrained.special_ids)
        fixed = np.hstack([_BREVITY_SCALE * is_special[:, None], self._meanings])

        # A text that is learned from must look as a new one will, so it is left out of its tokens' counts.
        entries = shares.tocoo()
        left_out = _frequency_features(
            on_counts[entries.col] - is_on[entries.row],
            off_counts[entries.col] - is_off[entries.row],
            *totals,
        )
        by_frequency = np.zeros((shares.shape[0], left_out.shape[1]))
        np.add.at(by_frequency, entries.row, entries.data[:, None] * left_out)
        weight, bias = lesson.fit_topic(np.hstack([by_frequency, shares @ fixed]), _TOPIC_PENALTY)
        return np.hstack([_frequency_features(on_counts, off_counts, *totals), fixed]) @ weight, bias

    def _shares(self, rows: Sequence[Row]) -> sparse.csr_matrix:
        """Return (rows, vocabulary): each token's share of each text."""
        tokenizer = self._pretrained.tokenizer
        texts = token_ids(tokenizer, rows)
        lengths = np.array([len(ids) for ids in texts])
        parts = np.repeat(1 / lengths, lengths), np.concatenate(texts), np.append(0, lengths.cumsum())
        shares = sparse.csr_matrix(parts, (len(rows), tokenizer.get_vocab_size()))
        shares.sum_duplicates()
        return shares

    def _token_meanings(self) -> np.ndarray:
        """Return (vocabulary, width): the pretrained token vectors, along their main directions."""
        table = self._pretrained.encoder.embeddings.word_embeddings.weight.detach().numpy()
        table = table[: self._pretrained.tokenizer.get_vocab_size()]
        table = table - table.mean(axis=0)
        _, directions = np.linalg.eigh(table.T @ table)
        return np.asarray(table @ directions[:, -_MEANING_WIDTH:])

    def _token_spellings(self, shares: sparse.csr_matrix, most: int) -> sparse.csr_matrix:
        """Return (vocabulary, features) for up to `most` of the words and runs of letters in `shares`."""
        tokenizer = self._pretrained.tokenizer
        tokens = [tokenizer.id_to_token(number) or "" for number in range(shares.shape[1])]
        runs = CountVectorizer(analyzer=_runs, binary=True, max_features=most)
        runs.fit(tokens[number] for number in np.unique(shares.indices))
        sizes = np.sqrt([len(_runs(token)) for token in tokens])
        return (sparse.diags(1 / sizes) @ runs.transform(tokens)).tocsr()


def _frequency_features(on: np.ndarray, off: np.ndarray, on_total: int, off_total: int) -> np.ndarray:
    """Return (tokens, 3) features, given the numbers of on-topic and of off-topic texts with each token."""
    on_rate = on / max(1, on_total)
    off_rate = off / max(1, off_total)
    familiarity = on / (on + 0.5)
    log_ratio = np.log((on_rate + 1e-4) / (off_rate + 1e-4))
    log_rate = np.log(on_rate + 2e-5) / 3 + 2
    return _FREQUENCY_SCALE * np.stack([familiarity, log_ratio, log_rate], axis=1)


def _runs(token: str) -> list[str]:
    """Return the token whole, and its runs of four characters, which "refund" shares with "refunded"."""
    word = f"<{token.casefold()}>"
    return [word, *(word[start : start + 4] for start in range(len(word) - 3))]
