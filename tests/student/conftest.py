import pytest

from .made import student_folder

__all__ = ["student_folder"]


@pytest.fixture(autouse=True)
def with_the_tiny_sentence_model(no_download):
    pass
