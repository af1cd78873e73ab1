"""Warnings about a set of examples, and about a test set beside its training set."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from ..core.rows import Example, Row
from .labels import label_key
from .table import counted, listed, names_of, noted, places, quoted

_GARBLED = re.compile("\ufffd|Ã[\xa0-\xbf]|â€|â‚¬")  # lost bytes, and UTF-8 that was read as Windows-1252


def review(examples: Sequence[Example], numbers: Sequence[int], unit: str) -> list[str]:
    """`numbers` holds the line or row that each example came from."""
    labels_by_text: defaultdict[str, dict[str, int]] = defaultdict(dict)
    repeats = []
    for example, number in zip(examples, numbers, strict=True):
        labels = labels_by_text[_text_key(example.row)]
        if example.label in labels:
            repeats.append(number)
        labels.setdefault(example.label, number)
    conflicts = [places(unit, list(labels.values())) for labels in labels_by_text.values() if len(labels) > 1]

    kept = counted(len(repeats), "repeat")
    warnings = noted(f"Kept {kept} of an earlier example: {{places}}.", unit, repeats)
    if conflicts:
        shown = "; ".join(conflicts[:5]) + ("; and more" if len(conflicts) > 5 else "")
        warnings.append(f"Found {counted(len(conflicts), 'text')} under more than one label: {shown}.")
    warnings += garbled([example.row for example in examples], numbers, unit)
    return warnings + _lone_labels(examples, numbers, unit)


def garbled(rows: Sequence[Row], numbers: Sequence[int], unit: str) -> list[str]:
    found = [number for row, number in zip(rows, numbers, strict=True) if _GARBLED.search(row.display)]
    warning = "Some characters look garbled on {places}. Export the data again as UTF-8 if they matter."
    return noted(warning, unit, found)


def _lone_labels(examples: Sequence[Example], numbers: Sequence[int], unit: str) -> list[str]:
    """A label that occurs once among larger classes is often a typo, or a piece of a text."""
    counts = Counter(example.label for example in examples)
    lone = [
        f"{quoted(example.label)} ({unit} {number})"
        for example, number in zip(examples, numbers, strict=True)
        if counts[example.label] == 1
    ]
    if len(lone) == len(examples) > 2:
        return ["Every label occurs only once. Check that the labels were read as you meant."]
    if not lone or (max(counts.values()) < 3 and 2 * len(lone) >= len(counts)):
        return []
    return [f"Only one example has the label {listed(lone)}. Check that this is meant."]


def align_test(
    train: Sequence[Example], test: Sequence[Example]
) -> tuple[tuple[Example, ...], tuple[str, ...]]:
    """Every test example, its label spelled as in training, and warnings about what would skew a score."""
    classes = {example.label for example in train}
    spellings = {label_key(label): label for label in sorted(classes)}
    respelled = {
        label: label if label in classes else spellings.get(label_key(label), label)
        for label in {example.label for example in test}
    }
    aligned = tuple(Example(example.row, respelled[example.label], example.id) for example in test)
    training_texts = {_text_key(example.row) for example in train}
    seen = [number for number, example in enumerate(test, 1) if _text_key(example.row) in training_texts]
    unknown = Counter(example.label for example in aligned if example.label not in classes)

    known = f"The training examples also contain {counted(len(seen), 'test text')}"
    warnings = noted(known + " (test {places}), so the scores may be too high.", "example", seen)
    if unknown:
        warnings.append(
            f"No training example has the test label {names_of(sorted(unknown))}, "
            f"so {counted(unknown.total(), 'test example')} cannot be predicted correctly."
        )
    return aligned, tuple(warnings)


def _text_key(row: Row) -> str:
    return " ".join(unicodedata.normalize("NFC", row.display).casefold().split())
