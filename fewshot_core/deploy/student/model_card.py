"""What was measured of a student, and the page that says so beside its files."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from ..promise import Promise
from .ladder import LINEAR

_CODE = """\
import os; os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is on by default
import json, numpy as np, onnxruntime, tokenizers
session = onnxruntime.InferenceSession("model.onnx")
tokenizer, labels = tokenizers.Tokenizer.from_file("tokenizer.json"), json.load(open("labels.json"))
texts = {texts}
batch = tokenizer.encode_batch(texts)
ids, mask = np.array([t.ids for t in batch], np.int64), np.array([t.attention_mask for t in batch], np.int64)
(probabilities,) = session.run(None, {{"input_ids": ids, "attention_mask": mask}})
for text, row in zip(texts, probabilities):
    print(text, {answer}, "handled" if float({confidence}) > {threshold!r} else "ask a person")
"""
_TEXTS = ["A text to classify.", "And another."]
_ONE_LABEL = {"answer": "labels[row.argmax()]", "confidence": "row.max()"}
_SEVERAL_LABELS = {
    "answer": "[labels[i] for i in np.flatnonzero(row >= 0.5)]",
    "confidence": "np.maximum(row, 1 - row).prod()",
}


@dataclass(frozen=True)
class Rung:
    """What one kind of student gave."""

    student: str
    agreement: float  # with the teacher, on the held-out texts
    closeness: float  # the same on those that the teacher is surest of, which decides among the rungs
    export_agreement: float  # with itself, before it was rounded to 8 bits
    texts_per_second: float
    megabytes: float  # of the files that answer
    accuracy: float | None  # on the test rows, which decide nothing


@dataclass(frozen=True)
class Report:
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
    rungs: tuple[Rung, ...]
    promise: Promise  # about the test rows' labels or, where there are none, the teacher's
    warnings: tuple[str, ...]
    test_rows: int
    accuracy: float | None  # with several labels, micro-F1
    teacher_accuracy: float | None
    multi_label: bool
    pairs: bool
    max_tokens: int | None = None  # the first release's students cut a text there

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        """Of a student of this release."""
        rungs = tuple(Rung(**rung) for rung in content["rungs"])
        return cls(**{**content, "rungs": rungs, "promise": Promise(**content["promise"])})

    def figures(self) -> dict[str, str]:
        accuracy = "Not measured: there were no test rows"
        if self.test_rows:
            accuracy = (
                f"{self.accuracy:.1%} of {self.test_rows:,} test rows (teacher: {self.teacher_accuracy:.1%})"
            )
        running = next(rung.megabytes for rung in self.rungs if rung.student == self.student)
        return {
            "Student": self.student,
            "Agreement with the teacher": f"{self.agreement:.1%} of {self.held_out:,} held-out texts",
            self._measure: accuracy,
            "Same label as before rounding to 8 bits": f"{self.export_agreement:.1%}",
            "Speed": f"{self.texts_per_second:,.0f} texts per second, on the CPU that exported it",
            "Size": f"{running:.1f} MB, and {self.megabytes:.1f} MB with the copy for transformers",
        }

    def ladder(self) -> tuple[list[str], list[list[str]]]:
        """A table's header, and a row for each kind of student that was tried."""
        header = ["Tried", "Agreement", "Where the teacher is sure", self._measure, "Texts per second", "MB"]
        return header, [
            [
                f"{rung.student} (chosen)" if rung.student == self.student else rung.student,
                f"{rung.agreement:.1%}",
                f"{rung.closeness:.1%}",
                "not measured" if rung.accuracy is None else f"{rung.accuracy:.1%}",
                f"{rung.texts_per_second:,.0f}",
                f"{rung.megabytes:.1f}",
            ]
            for rung in self.rungs
        ]

    @property
    def rule(self) -> str:
        sentences = [self.promise.summary]
        if threshold := self.promise.threshold:
            sentences.insert(0, f"Ask a person unless the confidence is above {threshold:.6f}.")
        if not self.test_rows:
            sentences.append(
                "With no test rows, an error here is a departure from the teacher, whose own errors add to "
                "it. So `fewshot predict` and `fewshot serve` promise no rate for this student."
            )
        return " ".join(sentences)

    @property
    def _measure(self) -> str:
        return "Micro-F1" if self.multi_label else "Accuracy"


def model_card(report: Report, classes: Sequence[str]) -> str:
    base = f"{report.encoder} ({report.revision[:12]})"
    made = (
        f"fitted a linear model on the vocabulary of {base}" if report.student == LINEAR else f"tuned {base}"
    )
    parts = [
        f"# A text classifier with {len(classes)} classes",
        f"Fewshot Lab {made}, on {report.examples:,} labelled examples and {report.pool_texts:,} texts that "
        f"{report.teacher} labelled. It reads whole texts. The licence of {report.encoder} applies.",
        *(f"**Warning:** {warning}" for warning in report.warnings),
        markdown_table(["Measure", "Result"], list(report.figures().items())),
        markdown_table(*report.ladder()),
        "## When to ask a person",
        report.rule,
        "## Run it",
        "`fewshot predict`, `fewshot serve` and `fewshot_core.load` take this folder, and also hand over "
        'texts that are off topic. transformers\' `pipeline("text-classification")` takes it too, for texts '
        "of up to 512 tokens.",
        'Without either, after `pip install onnxruntime "tokenizers<1"` (version 1 has another interface), '
        "run this in the folder. It has no check for texts that are off topic, and may be sure of a label "
        "for one.",
        f"```python\n{_code(report)}```",
        "## Classes",
        "    " + json.dumps(list(classes), ensure_ascii=False),
    ]
    return "\n\n".join(parts) + "\n"


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))


def _code(report: Report) -> str:
    promise = report.promise
    # A threshold alone cannot keep out the classes that the test rows lack.
    threshold = 1.0 if promise.threshold is None or promise.absent else promise.threshold
    texts = '[("A first text.", "Its second text.")]' if report.pairs else json.dumps(_TEXTS)
    answering = _SEVERAL_LABELS if report.multi_label else _ONE_LABEL
    return _CODE.format(texts=texts, threshold=threshold, **answering)
