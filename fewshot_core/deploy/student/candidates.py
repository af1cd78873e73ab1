"""The kinds of student that are tried, smallest first, and how to tell that one keeps up with its teacher."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.manifest import MODEL, TOKENIZER
from ...core.progress import span
from ...core.rows import Row
from ...core.soundness import check_answers
from ...core.splits import sample_rows
from ...runtime.languages import (
    MULTILINGUAL_SENTENCE_MODEL,
    calls_for_multilingual,
    knows_only_english,
    listed_models,
)
from ...runtime.text_vectors import NO_MODEL, SMALL_SENTENCE_MODEL, default_sentence_model
from ..answerer import Answerer
from .answering import SUBJECT
from .lesson import ON_TOPIC, Lesson
from .refusal import Refusal, Whitening
from .report import LINEAR, Candidate

LARGER_ENCODER = "distilbert/distilroberta-base"
# Where the teacher is least sure it is often wrong, and a student that departs from it there loses nothing.
_SURER_SHARE = 0.75
CLOSE_ENOUGH = 0.96
# A student may refuse this much less of the other subjects than its teacher. They are too few to ask more.
REFUSAL_SLACK = 0.1
WORTH_ITS_SIZE = 0.01  # by which a larger student must be better
_TEXTS_FOR_WHITENING = 256


@dataclass(frozen=True)
class TrainedStudent:
    """A candidate with its exported files."""

    title: str
    encoder: str
    revision: str
    files: dict[str, bytes]
    unrounded: np.ndarray  # its probabilities for the unseen texts, before it was rounded to 8 bits
    is_multilingual: bool


def small_encoder(teacher: Answerer) -> str:
    """Return the name of the small sentence model that suits the teacher's language."""
    name = default_sentence_model()
    if name not in (NO_MODEL, SMALL_SENTENCE_MODEL):
        return name
    is_english = not teacher.is_multilingual and not calls_for_multilingual(teacher.traces().language)
    return SMALL_SENTENCE_MODEL if is_english else MULTILINGUAL_SENTENCE_MODEL


def candidates_with(encoder: str) -> tuple[str, ...]:
    """Return the default candidates, given the small encoder.

    The larger one reads only English, and is not downloaded against a user's choice or a host's list.
    """
    is_allowed = LARGER_ENCODER in (listed_models() or [LARGER_ENCODER])
    if encoder == SMALL_SENTENCE_MODEL and is_allowed:
        return LINEAR, encoder, LARGER_ENCODER
    return LINEAR, encoder


def check(names: Sequence[str], encoder: str) -> None:
    """Find the first candidate's model. The others are downloaded only if they turn out to be needed."""
    from .pretrained import find_encoder

    find_encoder(encoder if names[0] == LINEAR else names[0])


def train(
    encoder: str,
    is_linear: bool,
    lesson: Lesson,
    classes: Sequence[str],
    unseen: Sequence[Row],
    is_typical: np.ndarray,
) -> TrainedStudent:
    """Train and export one candidate. A linear one takes only the vocabulary of `encoder`.

    `is_typical` marks those of the `unseen` texts on which the threshold of its off-topic check is set.
    """
    from .for_transformers import as_files
    from .linear import LinearStudent
    from .network import EncoderStudent
    from .pretrained import Pretrained

    mode = lesson.label_mode
    pretrained = Pretrained(encoder)
    student = LinearStudent(pretrained) if is_linear else EncoderStudent(pretrained)
    with span(0.0, 0.88):
        student.learn(lesson)
    with span(0.88, 0.96):
        outputs = student.outputs(unseen)
    check_answers(outputs, SUBJECT)
    refusal = Refusal.set_on(outputs[is_typical], mode)
    on_topic = [row for row, topic in zip(lesson.rows, lesson.topics, strict=True) if topic == ON_TOPIC]
    with span(0.96, 1.0):
        whitening = Whitening.fitted(student.vectors(sample_rows(on_topic, _TEXTS_FOR_WHITENING, 0)))
    with span(1.0, 1.0):
        files = {MODEL: student.as_onnx(refusal, whitening), TOKENIZER: pretrained.tokenizer_file()}
    files |= as_files(student.for_transformers(refusal), classes, mode, pretrained.pad_token)
    return TrainedStudent(
        title=LINEAR if is_linear else pretrained.title,
        encoder=pretrained.title,
        revision=pretrained.revision,
        files=files,
        unrounded=mode.probabilities(refusal.class_logits(outputs)),
        # A linear student knows only the words that it met.
        is_multilingual=not is_linear and not knows_only_english(pretrained.encoder.config.to_dict()),
    )


def closeness(students: np.ndarray, teachers: np.ndarray, confidences: np.ndarray) -> float:
    """Return the micro-F1 between a student's and a teacher's labels, where the teacher is surest.

    Both are (texts, classes) booleans. With one label a text, this is their agreement.
    """
    is_sure = confidences >= np.quantile(confidences, 1 - _SURER_SHARE)
    students = students[is_sure]
    teachers = teachers[is_sure]
    marks = students.sum() + teachers.sum()
    return float(2 * (students & teachers).sum() / marks) if marks else 1.0


def shortfall(candidate: Candidate, teacher_refusals: float) -> float:
    """Return how far a candidate is from keeping up, in its answers and its refusals together. 0 is close."""
    in_refusals = teacher_refusals - REFUSAL_SLACK - (candidate.refusals or 0.0)
    return max(0.0, CLOSE_ENOUGH - candidate.closeness) + max(0.0, in_refusals)
