import pytest

from fewshot_core.methods.baselines import Embedding

from ..support.messages import messages


@pytest.fixture(autouse=True)
def with_the_tiny_sentence_model(no_download):
    pass


@pytest.fixture(scope="package")
def one_label(tiny_model):
    """A fitted method that no test may change."""
    return Embedding(sentence_model=tiny_model).fit(*zip(*messages(120), strict=True))


@pytest.fixture(scope="package")
def several_labels(tiny_model):
    """Like `one_label`, for texts that may have both classes."""
    texts, labels = zip(*messages(120), strict=True)
    return Embedding(sentence_model=tiny_model).fit(texts, [[label] for label in labels])
