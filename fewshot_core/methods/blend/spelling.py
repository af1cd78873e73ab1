"""A text's runs of letters, which catch the telling words that a model's vectors blur."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer

_MAX_CHARACTERS = 2000
# Saved classifiers depend on every one of these settings.
_RUNS = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), n_features=2048)


def spelling_features(texts: Sequence[str]) -> np.ndarray:
    """(texts, 2048): hashed counts of the runs of three to five characters within words."""
    encodable = [text[:_MAX_CHARACTERS].encode("utf-8", "replace").decode() for text in texts]
    return _RUNS.transform(encodable).toarray()
