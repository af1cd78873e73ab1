"""What was measured of a student, as report.json has it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from ..promise import Promise

LINEAR = "linear"


@dataclass(frozen=True)
class Candidate:
    """What one kind of student gave."""

    student: str
    agreement: float  # with the teacher, on the held-out texts
    closeness: float  # the same on those that the teacher is surest of
    export_agreement: float  # with itself, before it was rounded to 8 bits
    texts_per_second: float
    megabytes: float  # of the files that answer
    accuracy: float | None  # on the test rows, which decide nothing
    refusals: float | None = None  # the share of held-out texts on other subjects that it refuses


@dataclass(frozen=True)
class Report:
    """The figures of a distillation. docs/reference/commands/distill.md explains each."""

    teacher: str
    student: str
    encoder: str  # for a linear student, the one whose vocabulary it has
    revision: str
    pool_texts: int  # that it learned from
    examples: int
    held_out: int
    agreement: float
    export_agreement: float
    texts_per_second: float
    megabytes: float  # of its folder
    rungs: tuple[Candidate, ...]
    promise: Promise  # about the test rows' labels or, where there are none, the teacher's
    warnings: tuple[str, ...]
    test_rows: int
    accuracy: float | None  # with several labels, micro-F1
    teacher_accuracy: float | None
    multi_label: bool
    pairs: bool
    max_tokens: int | None = None  # where a student of format 1 cuts a text
    # The shares "caught" of other subjects and "lost" of good texts, and the same with "teacher_" before.
    off_topic: Mapping[str, float] | None = None

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        """Read a report of format 3 or later."""
        candidates = tuple(Candidate(**candidate) for candidate in content["rungs"])
        return cls(**{**content, "rungs": candidates, "promise": Promise.from_json(content["promise"])})

    def figures(self) -> dict[str, str]:
        """Return the main figures as text, by their titles."""
        accuracy = "Not measured: there were no test rows"
        if self.test_rows:
            accuracy = (
                f"{self.accuracy:.1%} of {self.test_rows:,} test rows (teacher: {self.teacher_accuracy:.1%})"
            )
        figures = {
            "Model": self.student,
            "Agreement with the teacher": f"{self.agreement:.1%} of {self.held_out:,} held-out texts",
            self._measure: accuracy,
        }
        if shares := self.off_topic:
            figures["Texts on other subjects refused"] = (
                "{caught:.0%} (teacher: {teacher_caught:.0%})".format(**shares)
            )
            figures["Good texts refused"] = "{lost:.1%} (teacher: {teacher_lost:.1%})".format(**shares)
        running = next(candidate.megabytes for candidate in self.rungs if candidate.student == self.student)
        return figures | {
            "Same label as before rounding to 8 bits": f"{self.export_agreement:.1%}",
            "Speed": f"{self.texts_per_second:,.0f} texts per second, on the CPU that exported it",
            "Size": f"{running:.1f} MB, and {self.megabytes:.1f} MB with the copy for transformers",
        }

    def candidates_table(self) -> tuple[list[str], list[list[str]]]:
        """Return a table's header, and a row for each kind of student that was tried."""
        header = ["Tried", "Agreement", "Where the teacher is sure", "Other subjects refused"]
        header += [self._measure, "Texts per second", "MB"]
        return header, [
            [
                f"{tried.student} (chosen)" if tried.student == self.student else tried.student,
                f"{tried.agreement:.1%}",
                f"{tried.closeness:.1%}",
                "not measured" if tried.refusals is None else f"{tried.refusals:.0%}",
                "not measured" if tried.accuracy is None else f"{tried.accuracy:.1%}",
                f"{tried.texts_per_second:,.0f}",
                f"{tried.megabytes:.1f}",
            ]
            for tried in self.rungs
        ]

    @property
    def rule(self) -> str:
        """Sentences on when a person should be asked."""
        return describe_promise(self.promise)

    @property
    def _measure(self) -> str:
        return "Micro-F1" if self.multi_label else "Accuracy"


BY_TEACHER = "texts that the teacher labelled"  # the source of a guarantee that has no test rows


def describe_promise(promise: Promise) -> str:
    """Return the sentences that state a student's threshold and guarantee."""
    sentences = [promise.summary]
    if promise.threshold:
        sentences.insert(0, f"Ask a person unless the confidence is above {promise.threshold:.6f}.")
    if promise.source in (BY_TEACHER, "pool texts"):  # as format 3 called them
        sentences.append(
            "With no test rows, an error here is a departure from the teacher, whose own errors add to it. "
            "So `fewshot predict` and `fewshot serve` guarantee no rate for this model."
        )
    return " ".join(sentences)
