import pytest


@pytest.fixture(autouse=True)
def with_the_tiny_sentence_model(no_download):
    pass
