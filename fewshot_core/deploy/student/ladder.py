"""The kinds of student, smallest first, and how to tell that one keeps up with its teacher."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.progress import span
from ...core.rows import Row
from ...runtime.languages import (
    MULTILINGUAL_SENTENCE_MODEL,
    calls_for_multilingual,
    knows_only_english,
    listed_models,
)
from ...runtime.text_vectors import NO_MODEL, SMALL_SENTENCE_MODEL, default_sentence_model
from ..answerer import Answerer
from .folder import MODEL, TOKENIZER
from .lesson import Lesson

LINEAR = "linear"
_LARGER_ENCODER = "distilbert/distilroberta-base"
# Where the teacher is least sure it is often wrong, and a student that departs from it there loses nothing.
_SURER_SHARE = 0.75
CLOSE_ENOUGH = 0.96
WORTH_ITS_SIZE = 0.01  # what a larger student must add to its closeness


@dataclass(frozen=True)
class Trained:
    title: str
    encoder: str
    revision: str
    files: dict[str, bytes]
    unrounded: np.ndarray  # its probabilities for some texts, before it was rounded to 8 bits
    is_multilingual: bool


def small_encoder(teacher: Answerer) -> str:
    name = default_sentence_model()
    if name not in (NO_MODEL, SMALL_SENTENCE_MODEL):
        return name
    is_english = not teacher.is_multilingual and not calls_for_multilingual(teacher.traces().language)
    return SMALL_SENTENCE_MODEL if is_english else MULTILINGUAL_SENTENCE_MODEL


def rungs_with(encoder: str) -> tuple[str, ...]:
    """The larger one reads only English, and is not downloaded against a user's choice or a host's list."""
    is_allowed = _LARGER_ENCODER in (listed_models() or [_LARGER_ENCODER])
    if encoder == SMALL_SENTENCE_MODEL and is_allowed:
        return LINEAR, encoder, _LARGER_ENCODER
    return LINEAR, encoder


def check(rungs: Sequence[str], encoder: str) -> None:
    """Finds the first one's model. The others are downloaded only if they turn out to be needed."""
    from .pretrained import find_encoder

    find_encoder(encoder if rungs[0] == LINEAR else rungs[0])


def train(
    encoder: str, is_linear: bool, lesson: Lesson, classes: Sequence[str], unseen: Sequence[Row]
) -> Trained:
    """A linear student takes only the vocabulary of `encoder`."""
    from .for_transformers import as_files
    from .linear import LinearStudent
    from .network import EncoderStudent
    from .pretrained import Pretrained

    pretrained = Pretrained(encoder)
    student = LinearStudent(pretrained) if is_linear else EncoderStudent(pretrained)
    with span(0.0, 0.9):
        student.learn(lesson)
    with span(0.9, 1.0):
        unrounded = student.probabilities(unseen)
    with span(1.0, 1.0):
        files = {MODEL: student.as_onnx(), TOKENIZER: pretrained.tokenizer_file()}
    files |= as_files(student.for_transformers(), classes, lesson.is_multi_label, pretrained.pad_token)
    title = LINEAR if is_linear else pretrained.title
    # A linear student knows only the words that it met.
    is_multilingual = not is_linear and not knows_only_english(pretrained.encoder.config.to_dict())
    return Trained(title, pretrained.title, pretrained.revision, files, unrounded, is_multilingual)


def closeness(students: np.ndarray, teachers: np.ndarray, confidences: np.ndarray) -> float:
    """Micro-F1 between their marks, on the texts that the teacher is surest of. For one label, agreement."""
    surer = confidences >= np.quantile(confidences, 1 - _SURER_SHARE)
    students, teachers = students[surer], teachers[surer]
    marks = students.sum() + teachers.sum()
    return float(2 * (students & teachers).sum() / marks) if marks else 1.0
