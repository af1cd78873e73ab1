"""A fitted method labels a pool, and a small student learns from that and is exported."""

import io
import json
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ...core.errors import InputError
from ...core.files import write_whole
from ...core.progress import span, stopwatch
from ...core.rows import Example, fresh_positions
from ...core.splits import sample_rows
from ...methods.base import Method
from ...methods.inputs import Inputs, as_rows
from ...runtime import full_name, on_zerogpu
from ...runtime.text_vectors import NO_MODEL, SMALL_SENTENCE_MODEL, default_sentence_model
from ..handover import HandOver, as_examples
from ..promise import HeldOut, promise
from .model_card import Report, model_card

ENOUGH_TEXTS, FEWEST_TEXTS = 2000, 5
EPOCHS = 2
DEFAULT_MAX_ERROR = 0.05
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 1000
# A guess for two cores, which only shares out the progress bar and gives the first estimate.
_SECONDS_PER_CHARACTER = 6e-5


@dataclass(frozen=True)
class Distilled:
    report: Report
    files: dict[str, bytes]

    def save(self, folder: str | PathLike[str]) -> None:
        write_whole({Path(folder) / name: content for name, content in self.files.items()})

    def as_zip(self) -> bytes:
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for name, part in self.files.items():
                archive.writestr(f"student/{name}", part)
        return content.getvalue()


class Distillation:
    """Checks its input at once. Nothing slow happens before `run`.

    Parameters
    ----------
    teacher : a fitted method of single texts.
    pool : unlabelled texts. A tenth is held out, to measure agreement.
    test, test_labels : labelled texts that neither has seen, for accuracy and the rule for handing over.
    max_error : the rate that this rule is for. Default: the teacher's own, or 0.05.
    student : a BERT, RoBERTa or XLM-R encoder. Default: FEWSHOT_SENTENCE_MODEL, or all-MiniLM-L6-v2.
    epochs : passes in which its layers are tuned. With 0, only its head is fitted.
    """

    def __init__(
        self,
        teacher: Method,
        pool: Inputs,
        test: Inputs = (),
        test_labels: Iterable[Any] = (),
        *,
        max_error: float | None = None,
        student: str | None = None,
        epochs: int = EPOCHS,
        seed: int = 0,
    ) -> None:
        check_is_fitted(teacher)
        if on_zerogpu():  # where one gradient in this process would break every later training
            raise InputError(
                "A student cannot be trained here. Save the classifier, and run `fewshot distill`."
            )
        _check_reads_one_text(teacher)
        if not isinstance(epochs, int) or epochs < 0:
            raise InputError(f"There cannot be {epochs!r:.20} epochs. Give a whole number, from 0 up.")
        if (student := student or default_sentence_model()) == NO_MODEL:
            student = SMALL_SENTENCE_MODEL
        self._teacher, self._student, self._epochs, self._seed = teacher, student, epochs, seed
        self._max_error = HandOver(teacher, max_error).max_error or DEFAULT_MAX_ERROR
        taught, given = (
            [example.row for example in teacher.examples_],
            as_examples(teacher, test, test_labels),
        )
        self._test = [given[i] for i in fresh_positions([example.row for example in given], taught)]
        rows = [row.only(["text"]) for row in as_rows(pool)]
        fresh = fresh_positions(rows, [*taught, *(example.row for example in self._test)])
        self._texts = [_encodable(rows[position].text) for position in fresh]
        if len(fresh) < FEWEST_TEXTS:
            raise InputError(
                f"The pool has {len(fresh)} different texts that are not labelled already: too few to "
                f"learn from. Give about {ENOUGH_TEXTS:,}."
            )
        self.warnings: list[str] = []
        if len(fresh) < (1 - _HELD_OUT_SHARE) * ENOUGH_TEXTS:
            self.warnings.append(
                f"The pool has only {len(fresh):,} different unlabelled texts, of {len(rows):,} rows. With "
                f"fewer than about {ENOUGH_TEXTS:,}, the student may fall well short of its teacher."
            )
        if repeated := len(given) - len(self._test):
            self.warnings.append(
                f"Test rows that repeat an example or each other are left out: {repeated:,}."
            )

    def seconds(self) -> tuple[float, float]:
        """Expected for the teacher's labelling, and for the student's training."""
        teacher, characters = self._teacher, sum(min(len(text), 600) for text in self._texts)
        labelling = (len(self._texts) + len(self._test)) * teacher.cost(teacher.plan_).row
        return labelling, 1 + characters * _SECONDS_PER_CHARACTER * (1 + 3 * self._epochs)

    def run(self) -> Distilled:
        from .exported import Exported
        from .network import MAX_TOKENS, Student

        teacher, texts, count = self._teacher, self._texts, len(self._texts)
        student = Student(full_name(self._student), len(teacher.classes_))  # a bad name fails before the wait
        size = min(_MOST_HELD_OUT, max(2, round(_HELD_OUT_SHARE * count)))
        held_out = list(sample_rows(range(count), size, self._seed))
        learned = sorted(set(range(count)) - set(held_out))
        tested = [_encodable(example.row.text) for example in self._test]

        share = 0.95 * (seconds := self.seconds())[0] / sum(seconds)
        with span(0.0, share, "Labelling the pool"):
            answers = teacher.predict_proba(texts + tested)
        with span(share, 0.95, "Training the student"):
            examples = [_encodable(example.row.text) for example in teacher.examples_]
            targets = np.vstack([_sharpened(answers[learned]), np.eye(answers.shape[1])[teacher.targets_]])
            student.learn([texts[i] for i in learned] + examples, targets, self._epochs, self._seed)
        with span(0.95, 1.0, "Exporting"):
            model, tokenizer = student.export([texts[i] for i in learned]), student.tokenizer.to_str()
            exported, unseen = Exported(model, tokenizer), [texts[i] for i in held_out] + tested
            exported.probabilities(unseen[:1])  # the first call also prepares the weights
            with stopwatch() as watch:
                shipped = exported.probabilities(unseen)
            in_torch = student.probabilities(unseen).argmax(axis=1)

        agrees = shipped[:size].argmax(axis=1) == answers[held_out].argmax(axis=1)
        evidence = _held_out("pool texts", shipped[:size], agrees)
        labels = json.dumps(teacher.class_names_)
        files = {"model.onnx": model, "tokenizer.json": tokenizer.encode(), "labels.json": labels.encode()}
        report = Report(
            teacher=teacher.description.title,
            student=Path(student.name).name
            if Path(student.name).is_dir()
            else student.name,  # paths are private
            revision=student.revision,
            max_tokens=MAX_TOKENS,
            pool_texts=len(learned),
            examples=len(examples),
            held_out=size,
            agreement=float(agrees.mean()),
            export_agreement=float(np.mean(shipped.argmax(axis=1) == in_torch)),
            texts_per_second=len(unseen) / watch.seconds,
            megabytes=sum(map(len, files.values())) / 1e6,
            promise=promise(evidence, self._max_error),
            warnings=tuple(self.warnings),
        )
        if self._test:
            report = self._tested(report, shipped[size:], answers[count:])
        files["report.json"] = json.dumps(asdict(report), indent=1).encode()
        files["README.md"] = model_card(report, teacher.class_names_).encode("utf-8", "replace")
        return Distilled(report, files)

    def _tested(self, report: Report, students: np.ndarray, teachers: np.ndarray) -> Report:
        correct = _is_right(students, self._teacher.class_names_, self._test)
        return replace(
            report,
            test_rows=len(correct),
            accuracy=float(correct.mean()),
            teacher_accuracy=float(_is_right(teachers, self._teacher.class_names_, self._test).mean()),
            promise=promise(_held_out("test examples", students, correct), self._max_error),
        )


def _check_reads_one_text(teacher: Method) -> None:
    plan = teacher.plan_
    if plan.task.is_pair:
        raise InputError(
            "This classifier reads pairs of texts, and a student reads one. Deploy the classifier itself, "
            "with `fewshot predict` or `fewshot_core.load`."
        )
    if others := sorted(set(plan.fields) - {"text", "text_b"}):
        raise InputError(
            f'This classifier\'s template reads the column "{others[0]}", and a student reads the text '
            "alone. Fit it again with a template that has only {text}."
        )


def _sharpened(probabilities: np.ndarray) -> np.ndarray:
    """At half the temperature. With many classes, a teacher's doubt would drown its answer."""
    return probabilities**2 / (probabilities**2).sum(axis=1, keepdims=True)


def _is_right(probabilities: np.ndarray, classes: Sequence[str], test: Sequence[Example]) -> np.ndarray:
    return np.array(classes)[probabilities.argmax(axis=1)] == [example.label for example in test]


def _held_out(source: str, probabilities: np.ndarray, correct: np.ndarray) -> HeldOut:
    return HeldOut(source, tuple(probabilities.max(axis=1).tolist()), tuple(correct.tolist()))


def _encodable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()
