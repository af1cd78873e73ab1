"""A classifier labels a pool, and the smallest student that keeps up with it is trained and exported."""

import io
import json
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import accumulate, pairwise
from os import PathLike
from typing import Any

import numpy as np
import safetensors.numpy

from ...core import deciding
from ...core.errors import InputError, ModelError
from ...core.inputs import Inputs
from ...core.notices import Notice
from ...core.progress import span, stopwatch
from ...core.rows import Example, Origin
from ...evaluation.metrics import Score
from ...methods.traces import Traces, trace_key
from ...runtime import on_zerogpu
from ...runtime.text_vectors import NO_MODEL
from ..classifier import Classifier
from ..held_out import Flaw
from ..measuring import score_of
from ..promise import Promise
from . import folder as names
from . import ladder
from .answering import THRESHOLD, Student, spellings
from .exported import Exported
from .lesson import Lesson, sharpened
from .material import Material
from .model_card import Report, Rung, model_card

EPOCHS = 2
DEFAULT_MAX_ERROR = 0.05
# The texts that tell what is on topic. Any that are this far below the teacher's own bar are not among them.
_MOST_TYPICAL, _FAR_OFF_TOPIC = 300, -1.0
# Guesses for two cores and a small encoder, which only share out the progress bar and give an estimate.
_SECONDS_PER_CHARACTER, _LARGER_IS_SLOWER = 6e-5, 3.5


@dataclass(frozen=True)
class Distilled:
    report: Report
    student: Student

    @property
    def files(self) -> dict[str, bytes]:
        return self.student.as_files(self.student.evidence_)

    def save(self, folder: str | PathLike[str]) -> None:
        self.student.save(folder)

    def as_zip(self) -> bytes:
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for name, part in self.files.items():
                archive.writestr(f"student/{name}", part)
        return content.getvalue()


class Distillation:
    """Checks its input at once. Nothing slow happens before `run`.

    Parameters
    ----------
    teacher : a fitted method, or a `HandOver`, whose rule the student then takes over.
    pool : unlabelled texts. A tenth is held out, to measure agreement.
    test, test_labels : labelled texts that neither has seen, for accuracy and the rule for handing over.
        `test` may instead hold `Example`s, which know how they came by their labels.
    max_error : the rate that this rule is for. Default: the teacher's own, or 0.05.
    student : "linear", a BERT, RoBERTa or XLM-R encoder, or a list of those, smallest first, of which the
        first that stays close to the teacher is taken. Default: linear, all-MiniLM-L6-v2, distilroberta-base.
    epochs : passes in which an encoder's layers are tuned. With 0, only its head is fitted.
    """

    def __init__(
        self,
        teacher: Any,
        pool: Inputs,
        test: Inputs | Sequence[Example] = (),
        test_labels: Iterable[Any] | None = None,
        *,
        max_error: float | None = None,
        student: str | Sequence[str] | None = None,
        epochs: int = EPOCHS,
        seed: int = 0,
    ) -> None:
        if on_zerogpu():  # where one gradient in this process would break every later training
            raise InputError(
                "A student cannot be trained here. Save the classifier, and run `fewshot distill`."
            )
        if not isinstance(epochs, int) or epochs < 0:
            raise InputError(f"There cannot be {epochs!r:.20} epochs. Give a whole number, from 0 up.")
        teacher = teacher if isinstance(teacher, Classifier) else Classifier(teacher)
        self._teacher = teacher = teacher.with_rule(max_error)
        self._epochs, self._seed = epochs, seed
        self._threshold = THRESHOLD if teacher.is_multi_label else None
        self._texts = Material(teacher, pool, test, test_labels, seed)
        self._encoder = ladder.small_encoder(teacher.answerer)
        named = [str(student)] if student and isinstance(student, str | PathLike) else student
        self._rungs = tuple(named or ladder.rungs_with(self._encoder))
        self.warnings = self._texts.warnings
        if teacher.max_error and not self._texts.tests:
            unmeasured = (
                f"With no test rows, at most {100 * teacher.max_error:g}% errors cannot be promised of the "
                "student, so it will hand over every text. Give labelled test rows, drawn at random."
            )
            self.warnings.append(Notice("no-promise", unmeasured))

    def seconds(self) -> tuple[float, float]:
        """Expected for the teacher's labelling, and at most for the student's training."""
        texts = len(self._texts.learned) + len(self._texts.unseen)
        return texts * self._teacher.answerer.seconds_per_text, sum(self._rung_seconds())

    def run(self) -> Distilled:
        ladder.check(self._rungs, self._encoder)  # a bad name fails before the wait
        labelling, training = self.seconds()
        share = 0.95 * labelling / (labelling + training)
        with span(0.0, share, "Labelling the pool"):
            answers = self._teacher.answerer.predict_proba([*self._texts.learned, *self._texts.unseen])
        learned, held_out, tested = np.split(
            answers, np.cumsum([len(self._texts.learned), len(self._texts.held_out)])
        )
        with span(share, 0.95, "Training the student"):
            trained, rung, rungs = self._climb(self._lesson(learned), held_out)
        report = Report(
            teacher=self._teacher.answerer.title,
            student=trained.title,
            encoder=trained.encoder,
            revision=trained.revision,
            pool_texts=len(self._texts.learned),
            examples=len(self._texts.examples),
            held_out=len(self._texts.held_out),
            agreement=rung.agreement,
            export_agreement=rung.export_agreement,
            texts_per_second=rung.texts_per_second,
            megabytes=0.0,
            rungs=tuple(rungs),
            promise=self._teacher.promise_at(self._max_error),  # until the student is there to be measured
            warnings=tuple(self.warnings),
            test_rows=len(self._texts.tests),
            accuracy=rung.accuracy,
            teacher_accuracy=self._accuracy(tested, self._teacher.answerer.threshold_),
            multi_label=self._teacher.is_multi_label,
            pairs=self._teacher.answerer.is_pair,
        )
        with span(0.95, 1.0, "Setting the rule"):
            return self._finished(trained, report, held_out)

    @property
    def _max_error(self) -> float:
        return self._teacher.max_error or DEFAULT_MAX_ERROR

    def _rung_seconds(self) -> list[float]:
        characters = sum(min(len(row.whole_text), 8000) for row in self._texts.learned)
        small = characters * _SECONDS_PER_CHARACTER * (1 + 3 * self._epochs)
        slowness = {ladder.LINEAR: 0.02, self._encoder: 1.0}
        return [1 + small * slowness.get(name, _LARGER_IS_SLOWER) for name in self._rungs]

    def _lesson(self, answers: np.ndarray) -> Lesson:
        teacher = self._teacher
        marks = deciding.as_marks([example.labels or () for example in self._texts.examples], teacher.classes)
        rows = [*self._texts.learned, *(example.row for example in self._texts.examples)]
        targets = np.vstack([sharpened(answers, teacher.answerer.threshold_), marks])
        return Lesson(rows, targets, teacher.is_multi_label, self._epochs, self._seed)

    def _climb(self, lesson: Lesson, teachers: np.ndarray) -> tuple[ladder.Trained, Rung, list[Rung]]:
        """The student that is taken, what it gave, and what all gave that were tried."""
        seconds, tried, best = self._rung_seconds(), list[Rung](), None
        for name, (start, end) in zip(self._rungs, pairwise(accumulate(seconds, initial=0.0)), strict=True):
            is_linear = name == ladder.LINEAR
            with span(start / sum(seconds), end / sum(seconds)):
                try:
                    encoder = self._encoder if is_linear else name
                    trained = ladder.train(
                        encoder, is_linear, lesson, self._teacher.classes, self._texts.unseen
                    )
                except ModelError as error:
                    if best is None:
                        raise
                    self.warnings.append(Notice("rung-left-out", f"A larger student was not tried. {error}"))
                    break
                with span(1.0, 1.0):
                    tried.append(rung := self._measured(trained, teachers))
            is_close = rung.closeness >= ladder.CLOSE_ENOUGH
            if best is None or is_close or rung.closeness > best[1].closeness + ladder.WORTH_ITS_SIZE:
                best = trained, rung
            if is_close:
                break
        assert best
        if best[1].closeness < ladder.CLOSE_ENOUGH:
            behind = (
                f"Where the teacher is sure, this student agrees with it on only {best[1].closeness:.0%}. A "
                "larger pool or a larger --student may close the gap."
            )
            self.warnings.append(Notice("falls-behind", behind))
        return *best, tried

    def _measured(self, trained: ladder.Trained, teachers: np.ndarray) -> Rung:
        model, tokenizer = trained.files[names.MODEL], trained.files[names.TOKENIZER]
        exported = Exported(model, tokenizer)
        exported.run(self._texts.unseen[:1])  # the first call also sets memory aside
        with stopwatch() as watch:
            shipped, _ = exported.run(self._texts.unseen)
        threshold, size = self._teacher.answerer.threshold_, len(self._texts.held_out)
        marks, wanted = deciding.decide(shipped, self._threshold), deciding.decide(teachers, threshold)
        unrounded = deciding.decide(trained.unrounded, self._threshold)
        return Rung(
            student=trained.title,
            agreement=float((marks[:size] == wanted).all(axis=1).mean()),
            closeness=ladder.closeness(marks[:size], wanted, deciding.confidence(teachers, threshold)),
            export_agreement=float((marks == unrounded).all(axis=1).mean()),
            texts_per_second=len(shipped) / watch.seconds,
            megabytes=(len(model) + len(tokenizer)) / 1e6,
            accuracy=self._accuracy(shipped[size:], self._threshold),
        )

    def _accuracy(self, probabilities: np.ndarray, threshold: float | None) -> float | None:
        if not self._texts.tests:
            return None
        score = Score.of(self._teacher.classes, self._texts.tests, probabilities, threshold)
        return score.accuracy if threshold is None else score.micro_f1

    def _finished(self, trained: ladder.Trained, report: Report, teachers: np.ndarray) -> Distilled:
        """With its off-topic check, its rule, its report and its card."""
        teacher, traces = self._teacher, self._traces(trained)
        files = {
            **trained.files,
            names.LABELS: json.dumps(teacher.classes).encode(),
            names.TRACES: safetensors.numpy.save(traces.as_tensors()),
            names.REPORT: json.dumps(asdict(report)).encode(),
        }
        files[names.MANIFEST] = names.manifest_of(
            files,
            classes=teacher.model.classes_.tolist(),
            multi_label=teacher.is_multi_label,
            answers_as_matrix=bool(getattr(teacher.model, "answers_as_matrix_", False)),
            pairs=self._teacher.answerer.is_pair,
            multilingual=teacher.answerer.is_multilingual and trained.is_multilingual,
            traces=traces.as_json(),
            evidence={},
        )
        classifier, promise = self._with_rule(Student(files), teachers)
        files = dict(classifier.as_files())
        report = replace(report, promise=promise, megabytes=sum(map(len, files.values())) / 1e6)
        files[names.REPORT] = json.dumps(asdict(report), indent=1).encode()
        files[names.CARD] = model_card(report, teacher.classes).encode("utf-8", "replace")
        return Distilled(report, Student(files))

    def _traces(self, trained: ladder.Trained) -> Traces:
        """Of held-out texts, since those that it learned from are closer to each other than new ones are."""
        rows = self._texts.held_out[:_MOST_TYPICAL]
        closeness, _ = self._teacher.topic.judge(rows)
        on_topic = [row for row, own in zip(rows, closeness, strict=True) if own > _FAR_OFF_TOPIC]
        rows = on_topic if 2 * len(on_topic) > len(rows) else rows
        _, meanings = Exported(trained.files[names.MODEL], trained.files[names.TOKENIZER]).run(rows)
        taught = self._teacher.answerer.traces()
        keys = taught.keys | set(map(trace_key, self._texts.learned))
        lengths = np.array([len(row.whole_text) for row in rows], np.int64)
        return Traces(keys, lengths, spellings(rows), meanings, NO_MODEL, language=taught.language)

    def _with_rule(self, student: Student, teachers: np.ndarray) -> tuple[Classifier, Promise]:
        """Without test rows, the promise is about the teacher's answers, and the classifier makes none."""
        teacher, scored = self._teacher, self._texts.given_tests
        if not self._texts.tests:
            labels = deciding.decided_labels(teachers, teacher.classes, teacher.answerer.threshold_)
            scored = [
                Example(*pair, origin=Origin.RANDOM)
                for pair in zip(self._texts.held_out, labels, strict=True)
            ]
        classifier = Classifier(
            student, self._max_error if self._texts.tests else teacher.max_error, teacher.off_topic
        )
        held_out = classifier.resting_on(scored, score_of(student, scored)).held_out
        # With their closeness unknown, the threshold holds with the off-topic check and in the card's lines.
        unknown = np.full(len(held_out), np.nan)
        held_out = replace(held_out, answers=replace(held_out.answers, closeness=unknown))
        if self._texts.tests:
            have_chosen = np.isin(held_out.answers.keys, teacher.held_out.answers.keys).any()
            classifier = classifier.with_held_out(
                replace(held_out, rivals=teacher.held_out.rivals if have_chosen else 1)
            )
            return classifier, classifier.promise_at(self._max_error)
        held_out = replace(held_out, source="pool texts", rivals=len(self._rungs))
        promise = classifier.with_held_out(held_out).promise_at(self._max_error)
        return classifier.with_held_out(replace(held_out, own_flaw=Flaw.UNMEASURED, rivals=1)), promise
