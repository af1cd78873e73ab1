"""What was measured of a student, and the page that says so beside its files."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from ..promise import Promise

_CODE = """\
import json, numpy as np, onnxruntime, tokenizers
session = onnxruntime.InferenceSession("model.onnx")
tokenizer = tokenizers.Tokenizer.from_file("tokenizer.json")
labels = json.load(open("labels.json"))
texts = ["A text to classify.", "And another."]
batch = tokenizer.encode_batch(texts)
ids, mask = np.array([t.ids for t in batch], np.int64), np.array([t.attention_mask for t in batch], np.int64)
(probabilities,) = session.run(None, {{"input_ids": ids, "attention_mask": mask}})
for text, row in zip(texts, probabilities):
    print(text, labels[row.argmax()], "handled" if row.max() > {threshold!r} else "ask a person")
"""


@dataclass(frozen=True)
class Report:
    teacher: str
    student: str
    revision: str
    max_tokens: int
    pool_texts: int  # that it learned from
    examples: int
    held_out: int
    agreement: float  # with the teacher, on the held-out texts
    export_agreement: float  # of the 8-bit model with the student in torch
    texts_per_second: float
    megabytes: float
    promise: Promise  # about the test rows' labels or, where there are none, the teacher's
    warnings: tuple[str, ...]
    test_rows: int = 0
    accuracy: float | None = None
    teacher_accuracy: float | None = None

    def figures(self) -> dict[str, str]:
        accuracy = "Not measured: there were no test rows"
        if self.test_rows:
            accuracy = (
                f"{self.accuracy:.1%} of {self.test_rows:,} test rows (teacher: {self.teacher_accuracy:.1%})"
            )
        return {
            "Agreement with the teacher": f"{self.agreement:.1%} of {self.held_out:,} held-out texts",
            "Accuracy": accuracy,
            "Same label as before rounding to 8 bits": f"{self.export_agreement:.1%}",
            "Speed": f"{self.texts_per_second:,.0f} texts per second, on the CPU that exported it",
            "Size": f"{self.megabytes:.1f} MB",
        }

    @property
    def rule(self) -> str:
        threshold = self.promise.threshold
        action = f"Ask a person unless the top probability is above {threshold:.6f}. " if threshold else ""
        caveat = (
            " With no test rows, an error here is a departure from the teacher, whose own errors add to it."
        )
        return action + self.promise.summary + caveat * (not self.test_rows)


def model_card(report: Report, classes: Sequence[str]) -> str:
    base = report.student
    threshold = 1.0 if report.promise.threshold is None else report.promise.threshold
    parts = [
        f"# A text classifier with {len(classes)} classes",
        f"Fewshot Lab tuned {base} ({report.revision[:12]}) on {report.examples:,} labelled examples and "
        f"{report.pool_texts:,} texts that {report.teacher} labelled, then rounded it to 8 bits. It "
        f"reads the first {report.max_tokens} tokens of a text. The licence of {base} applies.",
        *(f"**Warning:** {warning}" for warning in report.warnings),
        "\n".join(
            ["| Measure | Result |", "|---|---|", *(f"| {k} | {v} |" for k, v in report.figures().items())]
        ),
        "## When to ask a person",
        report.rule,
        "That holds for texts like those it was measured on. The student has no check for texts that are off "
        "topic, and may be sure of a wrong label for one.",
        "## Run it",
        'After `pip install onnxruntime "tokenizers<1"` (version 1 has another interface), in this folder:',
        f"```python\n{_CODE.format(threshold=threshold)}```",
        "## Classes",
        "    " + json.dumps(list(classes), ensure_ascii=False),
    ]
    return "\n\n".join(parts) + "\n"
