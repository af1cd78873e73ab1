"""A student's README.md: what was measured of it, when to ask a person, and ten lines that run it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from ...core.cells import NONE_OF_THESE
from ...core.deciding import LabelMode
from ...core.manifest import CARD, CARD_BESIDE, LABELS, REPORT
from ..held_out import Flaw
from ..promise import Promise
from ..rule import Rule
from .report import LINEAR, Report, describe_promise

DEFAULT_MAX_ERROR = 0.05
_RULE_HEADING = "## When to ask a person"
# A refused text's probabilities are within this factor of even ones.
_NEARLY_EVEN = 1.05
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
_TEXTS = '["A text to classify.", "And another."]'
_PAIRS = '[("A first text.", "Its second text.")]'
_ONE_LABEL = {"answer": "labels[row.argmax()]", "confidence": "row.max()"}
_SEVERAL_LABELS = {
    "answer": "[labels[i] for i in np.flatnonzero(row >= 0.5)]",
    "confidence": "np.maximum(row, 1 - row).prod()",
}
_REFUSES = (
    "The off-topic check is part of the model. In `model.onnx` a refused text gets nearly even "
    "probabilities, so the lines below ask a person. This folder also loads in transformers' "
    f'`pipeline("text-classification")`, which gives such a text the label "{NONE_OF_THESE}".'
)
_LONG_TEXTS = (
    "`fewshot predict`, `fewshot serve` and `fewshot_core.load` answer a long text passage by passage, so "
    "that one sentence can give it a label. The graph alone averages a text: give it one sentence at a time."
)
_DOES_NOT_REFUSE = "The lines below have no off-topic check. Distil the model again to build one into it."


def model_card(report: Report, classes: Sequence[str], rule: Rule, reads_passages: bool) -> str:
    base = f"{report.encoder} ({report.revision[:12]})"
    made = (
        f"fitted a linear model on the vocabulary of {base}" if report.student == LINEAR else f"tuned {base}"
    )
    parts = [
        f"# A text classifier with {len(classes)} classes",
        f"Fewshot Lab {made}, on {report.examples:,} labelled examples and {report.pool_texts:,} texts that "
        f"{report.teacher} labelled. It reads whole texts. The licence of {report.encoder} applies.",
        *([_LONG_TEXTS] if reads_passages else []),
        *(f"**Warning:** {warning}" for warning in report.warnings),
        markdown_table(["Measure", "Result"], list(report.figures().items())),
        markdown_table(*report.candidates_table()),
        _instructions(rule, classes, LabelMode.of(report.multi_label), report.pairs, refuses=True),
    ]
    return "\n\n".join(parts)


def with_rule(
    files: Mapping[str, bytes], rule: Rule, mode: LabelMode, is_pair: bool, refuses: bool
) -> dict[str, bytes]:
    """Return a student's files with the report and the card stating `rule`. The card's top stays as it is."""
    report = {**json.loads(files[REPORT]), "promise": asdict(stated_promise(rule))}
    changed = {**files, REPORT: json.dumps(report, indent=1).encode()}
    for name in {CARD, CARD_BESIDE} & set(files):
        top = re.split(f"^{_RULE_HEADING}", files[name].decode(errors="replace"), flags=re.MULTILINE)[0]
        card = top + _instructions(rule, json.loads(files[LABELS]), mode, is_pair, refuses)
        changed[name] = card.encode("utf-8", "replace")
    return changed


def stated_promise(rule: Rule) -> Promise:
    """Return the guarantee for the card. Without test rows, it is about departures from the teacher."""
    if rule.held_out.own_flaw is Flaw.UNMEASURED and len(rule.held_out):
        rule = replace(rule, held_out=replace(rule.held_out, own_flaw=Flaw.NONE))
    return rule.promise_at(rule.max_error or DEFAULT_MAX_ERROR)


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))


def _instructions(rule: Rule, classes: Sequence[str], mode: LabelMode, is_pair: bool, refuses: bool) -> str:
    """Return the card's second half, which is all that depends on the rule."""
    promise = stated_promise(rule)
    even = mode.confidence(_NEARLY_EVEN * mode.probabilities([0.0] * len(classes)))
    # A threshold alone cannot keep out the classes that the test rows lack.
    threshold = 1.0 if promise.threshold is None or promise.absent else max(promise.threshold, float(even))
    code = _CODE.format(
        texts=_PAIRS if is_pair else _TEXTS,
        threshold=threshold,
        **(_SEVERAL_LABELS if mode.is_multi_label else _ONE_LABEL),
    )
    parts = [
        _RULE_HEADING,
        describe_promise(promise),
        _REFUSES if refuses else _DOES_NOT_REFUSE,
        "## Run it",
        "`fewshot predict`, `fewshot serve` and `fewshot_core.load` take this folder. Without them, after "
        '`pip install onnxruntime "tokenizers<1"` (version 1 has another interface), run this in the folder:',
        f"```python\n{code}```",
        "## Classes",
        "    " + json.dumps(list(classes), ensure_ascii=False),
    ]
    return "\n\n".join(parts) + "\n"
