"""A classifier labels unlabelled texts, and the smallest student that keeps up with it is trained."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import accumulate, compress, pairwise
from os import PathLike
from typing import Any

import numpy as np

from ...core import manifest as names
from ...core.deciding import LabelMode
from ...core.errors import InputError, ModelError
from ...core.inputs import Inputs
from ...core.notices import Notice
from ...core.progress import span, stopwatch
from ...core.rows import Example, Origin, Row
from ...core.soundness import BrokenFit, check_not_collapsed
from ...evaluation.metrics import Score
from ...methods.traces import Traces, trace_key
from ...runtime import on_zerogpu
from ..classifier import Classifier, as_classifier
from ..held_out import Flaw
from ..measuring import score_of
from ..rule import Rule
from . import candidates
from .answering import SUBJECT, Student, with_manifest
from .candidates import TrainedStudent
from .exported import CLOSENESS, VECTORS, Exported
from .lesson import Lesson
from .material import Material
from .model_card import DEFAULT_MAX_ERROR, model_card, stated_promise
from .refusal import usual_likeness
from .report import BY_TEACHER, LINEAR, Candidate, Report
from .teaching import TeacherAnswers

EPOCHS = 2
# Guesses for two cores and a small encoder, which only share out the progress bar and give an estimate.
_SECONDS_PER_CHARACTER = 6e-5
_LARGER_IS_SLOWER = 3.5


@dataclass(frozen=True)
class Distilled:
    """A trained student, with what was measured of it."""

    report: Report
    student: Student

    @property
    def files(self) -> dict[str, bytes]:
        return dict(Classifier.of(self.student).as_files())

    def save(self, folder: str | PathLike[str]) -> None:
        self.student.save(folder)


class Distillation:
    """Trains a small, fast model on a classifier's answers. It checks its input at once, and `run` is slow.

    Parameters
    ----------
    teacher : a fitted method, or a `HandOver`, whose review rule the student then takes over.
    pool : unlabelled texts. A tenth is held out, to measure agreement.
    test, test_labels : labelled texts that neither has seen, for accuracy and the error-rate guarantee.
        `test` may instead hold `Example`s, which know how they came by their labels.
    max_error : the rate of that guarantee. Default: the teacher's own, or 0.05.
    student : "linear", a BERT, RoBERTa or XLM-R encoder, or a list of those, smallest first, of which the
        first that stays close to the teacher is taken. Default: linear, all-MiniLM-L6-v2, distilroberta-base.
    epochs : passes in which an encoder's upper layers are tuned. With 0, only its head is fitted.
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
                "A model cannot be distilled here. Save the classifier, and run `fewshot distill`."
            )
        if not isinstance(epochs, int) or epochs < 0:
            raise InputError(f"There cannot be {epochs!r:.20} epochs. Give a whole number, from 0 up.")
        self._teacher = teacher = as_classifier(teacher).with_rule(max_error)
        self._epochs = epochs
        self._seed = seed
        self._label_mode = LabelMode.of(teacher.is_multi_label)
        self._texts = Material(teacher, pool, test, test_labels, seed)
        self._encoder = candidates.small_encoder(teacher.answerer)
        named = [str(student)] if student and isinstance(student, str | PathLike) else student
        self._candidates = tuple(named or candidates.candidates_with(self._encoder))
        self.warnings = self._texts.warnings
        if teacher.max_error and not self._texts.tests:
            unmeasured = (
                f"With no test rows, at most {100 * teacher.max_error:g}% errors cannot be guaranteed of the "
                "distilled model, so it will send every text for review. Give test rows, drawn at random."
            )
            self.warnings.append(Notice("no-promise", unmeasured))

    def seconds(self) -> tuple[float, float]:
        """Return the expected seconds for the teacher's labelling, and at most for the student's training."""
        texts = len(self._texts.learned) + len(self._texts.held_out) + len(self._texts.test_rows)
        return texts * self._teacher.answerer.seconds_per_text, sum(self._candidate_seconds())

    def run(self) -> Distilled:
        candidates.check(self._candidates, self._encoder)  # a bad name fails before the wait
        labelling, training = self.seconds()
        share = 0.95 * labelling / (labelling + training)
        with span(0.0, share, "Labelling the unlabelled texts"):
            teachers = TeacherAnswers.ask(self._teacher, self._texts)
        with span(share, 0.95, "Training the distilled model"):
            trained, chosen, tried = self._choose(
                teachers.lesson(self._texts, self._epochs, self._seed), teachers
            )
        with span(0.95, 1.0, "Setting the review rule"):
            return self._finished(trained, chosen, tried, teachers)

    def _candidate_seconds(self) -> list[float]:
        characters = sum(
            min(len(row.whole_text), 8000) for row in (*self._texts.learned, *self._texts.others)
        )
        small = characters * _SECONDS_PER_CHARACTER * (1 + 1.5 * self._epochs)
        slowness = {LINEAR: 0.02, self._encoder: 1.0}
        return [1 + small * slowness.get(name, _LARGER_IS_SLOWER) for name in self._candidates]

    def _choose(
        self, lesson: Lesson, teachers: TeacherAnswers
    ) -> tuple[TrainedStudent, Candidate, list[Candidate]]:
        """Try the candidates in turn. Return the one that is taken, its figures, and those of all tried."""
        seconds = self._candidate_seconds()
        ends = [end / sum(seconds) for end in accumulate(seconds, initial=0.0)]
        tried: list[Candidate] = []
        best = None
        least_shortfall = np.inf
        for name, (start, end) in zip(self._candidates, pairwise(ends), strict=True):
            try:
                with span(start, end):
                    trained, candidate = self._try(name, lesson, teachers)
            except (ModelError, BrokenFit) as error:
                if best is None:
                    raise
                self.warnings.append(Notice("candidate-left-out", f"A larger model was left out. {error}"))
                break
            tried.append(candidate)
            shortfall = candidates.shortfall(candidate, teachers.refusals)
            if not shortfall or shortfall < least_shortfall - candidates.WORTH_ITS_SIZE:
                best = trained, candidate
                least_shortfall = shortfall
            if not shortfall:
                break
        assert best
        self._warn_if_behind(best[1], teachers.refusals)
        return *best, tried

    def _try(self, name: str, lesson: Lesson, teachers: TeacherAnswers) -> tuple[TrainedStudent, Candidate]:
        """Train one candidate, and measure its exported graph."""
        mode = self._label_mode
        unseen = [*self._texts.held_out, *self._texts.test_rows]
        is_whole = self._texts.is_read_whole(unseen)
        is_typical = np.append(teachers.held_out_are_typical, self._texts.has_class) & is_whole
        encoder = self._encoder if name == LINEAR else name
        trained = candidates.train(encoder, name == LINEAR, lesson, self._teacher.classes, unseen, is_typical)
        model = trained.files[names.MODEL]
        tokenizer = trained.files[names.TOKENIZER]
        exported = Exported(model, tokenizer, passage_rule=self._texts.passage_rule)
        with span(1.0, 1.0):
            _, of_others = exported.run(self._texts.held_out_others)  # the first call also sets memory aside
            with stopwatch() as watch:
                shipped, _ = exported.run(unseen)
        size = len(self._texts.held_out)
        marks = mode.decide(shipped)
        wanted = teachers.held_out.label_mode.decide(teachers.held_out.probabilities)
        check_not_collapsed(shipped[:size], wanted, mode, SUBJECT)
        return trained, Candidate(
            student=trained.title,
            agreement=float((marks[:size] == wanted).all(axis=1).mean()),
            closeness=candidates.closeness(marks[:size], wanted, teachers.held_out.confidences),
            export_agreement=float((marks == mode.decide(trained.unrounded)).all(axis=1)[is_whole].mean()),
            texts_per_second=len(shipped) / watch.seconds,
            megabytes=(len(model) + len(tokenizer)) / 1e6,
            accuracy=self._accuracy(shipped[size:], mode),
            refusals=float((of_others[:, 0] < 0).mean()),
        )

    def _warn_if_behind(self, chosen: Candidate, teacher_refusals: float) -> None:
        cure = "More unlabelled texts or a larger --student may close the gap."
        if chosen.closeness < candidates.CLOSE_ENOUGH:
            behind = f"Where the teacher is sure, this model agrees with it on only {chosen.closeness:.0%}."
            self.warnings.append(Notice("falls-behind", f"{behind} {cure}"))
        if (chosen.refusals or 0.0) < teacher_refusals - candidates.REFUSAL_SLACK:
            behind = (
                f"This model refuses {chosen.refusals:.0%} of texts on other subjects, and its teacher "
                f"{teacher_refusals:.0%}."
            )
            self.warnings.append(Notice("refuses-less", f"{behind} {cure}"))

    def _accuracy(self, probabilities: np.ndarray, mode: LabelMode) -> float | None:
        """Return the score on the test rows. With one label a text, those of no class are left out."""
        is_scored = self._texts.has_class | mode.is_multi_label
        if not is_scored.any():
            return None
        tests = list(compress(self._texts.tests, is_scored))
        return Score.of(self._teacher.classes, tests, probabilities[is_scored], mode.threshold).value

    def _finished(
        self,
        trained: TrainedStudent,
        chosen: Candidate,
        tried: Sequence[Candidate],
        teachers: TeacherAnswers,
    ) -> Distilled:
        """Give the chosen student its manifest, its review rule, its report and its card."""
        teacher = self._teacher
        manifest = self._manifest(trained)
        files = {
            **trained.files,
            names.LABELS: json.dumps(teacher.classes).encode(),
            names.REPORT: json.dumps({"texts_per_second": chosen.texts_per_second}).encode(),
        }
        classifier = self._with_rule(Student(with_manifest(files, manifest)), teachers, len(tried))
        manifest["evidence"] = classifier.rule.as_json()
        report = Report(
            teacher=teacher.answerer.title,
            student=trained.title,
            encoder=trained.encoder,
            revision=trained.revision,
            pool_texts=len(self._texts.learned_whole),
            examples=len(self._texts.examples),
            held_out=len(self._texts.held_out),
            agreement=chosen.agreement,
            export_agreement=chosen.export_agreement,
            texts_per_second=chosen.texts_per_second,
            megabytes=sum(map(len, with_manifest(files, manifest).values())) / 1e6,
            rungs=tuple(tried),
            promise=stated_promise(classifier.rule),
            warnings=tuple(self.warnings),
            test_rows=len(self._texts.tests),
            accuracy=chosen.accuracy,
            teacher_accuracy=self._accuracy(teachers.tests.probabilities, teachers.tests.label_mode),
            multi_label=teacher.is_multi_label,
            pairs=teacher.answerer.is_pair,
            off_topic={"caught": chosen.refusals or 0.0, "teacher_caught": teachers.refusals}
            | self._lost(classifier, teachers),
        )
        files[names.REPORT] = json.dumps(asdict(report), indent=1).encode()
        card = model_card(report, teacher.classes, classifier.rule, self._texts.passage_rule is not None)
        files[names.CARD] = card.encode("utf-8", "replace")
        return Distilled(report, Student(with_manifest(files, manifest)))

    def _manifest(self, trained: TrainedStudent) -> dict[str, Any]:
        teacher = self._teacher
        taught = teacher.answerer.traces()
        traces = Traces(taught.keys | set(map(trace_key, self._texts.learned_whole)), taught.language)
        exported = Exported(trained.files[names.MODEL], trained.files[names.TOKENIZER], [VECTORS])
        _, on_topic = exported.run(self._texts.held_out)
        _, others = exported.run(self._texts.held_out_others)
        rule = self._texts.passage_rule
        return {
            **{name: values.tolist() for name, values in (rule.as_tensors() if rule else {}).items()},
            "classes": teacher.model.classes_.tolist(),
            "multi_label": teacher.is_multi_label,
            "answers_as_matrix": bool(getattr(teacher.model, "answers_as_matrix_", False)),
            "pairs": teacher.answerer.is_pair,
            "multilingual": teacher.answerer.is_multilingual and trained.is_multilingual,
            "inner_outputs": [CLOSENESS, VECTORS],
            "usual_likeness": usual_likeness(on_topic, others),
            "traces": traces.as_json(),
            "evidence": {},
        }

    def _with_rule(self, student: Student, teachers: TeacherAnswers, tried: int) -> Classifier:
        """Measure the student. Without test rows that is against the teacher, and guarantees nothing."""
        taught = self._teacher.rule
        rule = Rule(taught.max_error, taught.min_confidence, taught.off_topic, columns=taught.columns)
        classifier = Classifier.of(student, rule)
        if not self._texts.tests:
            pairs = zip(self._texts.held_out, teachers.held_out.labels, strict=True)
            scored = [Example(row, labels, origin=Origin.RANDOM) for row, labels in pairs]
            held_out = classifier.resting_on(scored, score_of(student, scored), tried).held_out
            return classifier.with_held_out(replace(held_out, source=BY_TEACHER, own_flaw=Flaw.UNMEASURED))
        scored = self._texts.given_tests
        held_out = classifier.resting_on(scored, score_of(student, scored)).held_out
        if np.isin(held_out.answers.keys, taught.held_out.answers.keys).any():
            # These rows chose the teacher, and the random rows that they lack are missing here too.
            unanswered = (1.0,) * len(taught.held_out.unanswered)
            held_out = replace(held_out, rivals=taught.held_out.rivals, unanswered=unanswered)
        return classifier.with_held_out(held_out).with_rule(taught.max_error or DEFAULT_MAX_ERROR)

    def _lost(self, classifier: Classifier, teachers: TeacherAnswers) -> dict[str, float]:
        """Return the shares of good texts that each refuses: of test rows with a class, or else held out."""
        rows: list[Row] = self._texts.held_out
        of_teacher = teachers.held_out.off_topic
        if self._texts.has_class.any():
            rows = list(compress(self._texts.test_rows, self._texts.has_class))
            of_teacher = teachers.tests.off_topic[self._texts.has_class]
        return {
            "lost": float(classifier.decide(rows).off_topic.mean()),
            "teacher_lost": float(of_teacher.mean()),
        }
