"""Warns of doubtful examples, and spells a test set's labels as the training set does."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from ..core.notices import Notice
from ..core.rows import Example, count_labels
from .choices import SEVERAL_LABELS, DoubtfulReading
from .labels import label_key
from .table import counted, listed, names_of, noted, places, quoted

_GARBLED = re.compile("\ufffd|Ã[\xa0-\xbf]|â€|â‚¬")  # lost bytes, and UTF-8 that was read as Windows-1252


def review(
    examples: Sequence[Example], numbers: Sequence[int], unit: str, is_multi_label: bool = True
) -> list[str]:
    """Warn of repeats, conflicts and likely typos. `numbers` holds each example's line or row."""
    labels_by_text: defaultdict[tuple[str, str], dict[object, int]] = defaultdict(dict)
    repeats = []
    for example, number in zip(examples, numbers, strict=True):
        labels = labels_by_text[example.row.key]
        if example.labels in labels:
            repeats.append(number)
        labels.setdefault(example.labels, number)
    conflicts = [places(unit, list(labels.values())) for labels in labels_by_text.values() if len(labels) > 1]

    kept = counted(len(repeats), "repeat")
    warnings = noted("repeated-texts", f"Kept {kept} of an earlier example: {{places}}.", unit, repeats)
    if conflicts:
        shown = "; ".join(conflicts[:5]) + ("; and more" if len(conflicts) > 5 else "")
        sentence = f"Found {counted(len(conflicts), 'text')} under more than one label: {shown}."
        cure = "" if is_multi_label else " If each row gives one of a text's labels, use --multi-label."
        others = [] if is_multi_label else [SEVERAL_LABELS]
        warnings.append(DoubtfulReading("conflicting-labels", sentence + cure).offering(*others))
    warnings += garbled([example.row.display for example in examples], numbers, unit)
    return warnings + _lone_labels(examples, numbers, unit)


def garbled(texts: Sequence[str], numbers: Sequence[int], unit: str) -> list[str]:
    found = [number for text, number in zip(texts, numbers, strict=True) if _GARBLED.search(text)]
    warning = "Some characters look garbled on {places}. Export the data again as UTF-8 if they matter."
    return noted("garbled-texts", warning, unit, found)


def _lone_labels(examples: Sequence[Example], numbers: Sequence[int], unit: str) -> list[str]:
    """Warn of a label that occurs once among larger classes. It is often a typo or a piece of a text."""
    counts = count_labels(examples)
    lone = [
        f"{quoted(label)} ({unit} {number})"
        for example, number in zip(examples, numbers, strict=True)
        for label in example.labels or ()
        if counts[label] == 1
    ]
    if len(lone) == len(counts) > 2:
        return [
            Notice(
                "lone-labels", "Every label occurs only once. Check that the labels were read as you meant."
            )
        ]
    if not lone or (max(counts.values()) < 3 and 2 * len(lone) >= len(counts)):
        return []
    return [
        Notice("lone-labels", f"Only one example has the label {listed(lone)}. Check that this is meant.")
    ]


def align_test(
    train: Sequence[Example], test: Sequence[Example], classes: Collection[str] = ()
) -> tuple[tuple[Example, ...], tuple[str, ...]]:
    """Respell the test labels as in training or in `classes`, and warn of those that are in neither."""
    classes = sorted({*count_labels(train), *classes})
    spellings = {label_key(label): label for label in classes}
    respelled = {
        label: label if label in classes else spellings.get(label_key(label), label)
        for label in count_labels(test)
    }
    aligned = tuple(e.labelled(map(respelled.__getitem__, e.labels)) if e.labels else e for e in test)
    unknown = set(respelled.values()) - set(classes)

    if not unknown:
        return aligned, ()
    lost = sum(not unknown.isdisjoint(example.labels or ()) for example in aligned)
    sentence = (
        f"No training example has the test label {names_of(sorted(unknown))}, "
        f"so {counted(lost, 'test example')} cannot be predicted correctly."
    )
    return aligned, (Notice("unknown-test-labels", sentence),)
