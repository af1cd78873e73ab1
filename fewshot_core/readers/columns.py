"""Finds the text and label columns: those that the user chose, or else the likeliest."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..core.errors import InputError
from ..core.rows import text_key
from . import clues
from .choices import GUESS, Alternative, Columns, DoubtfulReading, NoSuchColumn
from .table import Table, listed, names_of, quoted

LABEL_DOUBT = "doubtful-label-column"

_PAIRS = {
    "text": ("text b", "text pair", "text 2", "hypothesis"),
    "premise": ("hypothesis",),
    "question": ("sentence", "passage"),
    "query": ("passage", "document"),
    "claim": ("evidence",),
    "1 string": ("2 string",),
} | {f"{stem} 1": (f"{stem} 2",) for stem in ("s", "q", "sent")}
_PAIR_MARKS = {"1": "2", "a": "b", "left": "right", "first": "second"}


@dataclass(frozen=True, slots=True)
class Choice:
    """The indices of the columns that were taken. A role that no column fits is None."""

    text: int | None
    text_b: int | None
    label: int | None
    warnings: tuple[str, ...] = ()


def available(table: Table) -> list[int]:
    """Return the indices of the columns that have a name or a value."""
    return [index for index, name in enumerate(table.header) if name or any(table.column(index))]


def choose_columns(table: Table, wishes: Columns = GUESS) -> Choice:
    text, text_b, label = (find_column(table, wish) for wish in (wishes.text, wishes.text_b, wishes.label))
    given = [index for index in (text, text_b, label) if index is not None]
    if len(set(given)) < len(given):
        raise InputError("One column was chosen twice. Choose different columns for the text and the label.")
    if not table.has_columns:
        return Choice(0, None, 1)

    sample = clues.spread(table.records)
    unchosen = [index for index in available(table) if index not in given]
    values = {index: [record.cells[index] for record in sample if record.cells[index]] for index in unchosen}
    answers = [i for name in table.answers or () for i in values if table.header[i] == name]
    free = [i for i in values if i not in answers and (table.texts is None or table.header[i] in table.texts)]
    if wishes.text_b is None and table.texts is None and (pair := _find_pair(table, free, text)):
        text, text_b = pair
    candidates = [index for index in free if index not in (text, text_b)]
    texts = _ranked({i: _text_score(table.header[i], values[i], len(sample)) for i in candidates})
    rival_texts = []
    if text is None and texts:
        text = texts[0]
        rival_texts = [i for i in texts[1:] if clues.could_be_text(table.header[i], values[i])]

    only_other = len(values) + len(given) - (text_b is not None) == 2
    if table.answers is None:
        others = [index for index in values if index not in (text, text_b)]
        labels = _ranked({i: _label_score(table.header[i], values[i], only_other) for i in others})
        rivals = [i for i in labels[1:] if len(set(values[i])) > 1 and clues.repetition(values[i]) > 0]
    else:  # a question that was left empty, or answered in free text, comes last
        labels = sorted(answers, key=lambda i: clues.share([*map(clues.looks_like_label, values[i])]) < 0.5)
        rivals = labels[1:]
    warnings = []
    if label is None and labels:
        label = labels[0]
        if rivals or not (only_other or answers or clues.label_weight(table.header[label])):
            warnings.append(doubt_about(table, "label", label, rivals))
    if text is not None and text in texts:
        rivals = [index for index in rival_texts if index != label or clues.is_question(table.header[index])]
        name = table.header[text]
        if rivals or not (only_other or clues.text_weight(name) or clues.could_be_text("text", values[text])):
            warnings.append(doubt_about(table, "text", text, rivals))
    return Choice(text, text_b, label, tuple(warnings))


def find_column(table: Table, wish: str | None) -> int | None:
    if wish is None or not (key := text_key(wish)):
        return None
    indices = available(table)
    numbers = {str(index + 1): index for index in indices if table.has_columns}
    known = numbers | {text_key(table.name(index)): index for index in reversed(indices)}
    if key in known:
        return known[key]
    if not table.has_columns:
        raise NoSuchColumn(
            f"There is no column {quoted(wish)}: this input is {table.format}, which has no columns to "
            "choose among. Leave the choice of columns empty."
        )
    names = names_of(map(table.name, indices), 30)
    raise NoSuchColumn(f"There is no column {quoted(wish)}. Choose by name or number among {names}.")


def _find_pair(table: Table, free: Sequence[int], text: int | None) -> tuple[int, int] | None:
    """Find two columns whose names say that they hold a pair of texts."""
    filled = [index for index in free if any(table.column(index))]
    by_name = {_plain_name(table.header[index]): index for index in filled}
    firsts = filled if text is None else [text]
    plain_text = by_name.get("text")
    for first in firsts if plain_text is None or text is not None else [plain_text]:
        name = _plain_name(table.header[first])
        partners = list(_PAIRS.get(name, ()))
        words = name.split()
        if any(clues.text_weight(word) >= 3 for word in words) and not clues.is_bookkeeping(name):
            partners.append(" ".join(_PAIR_MARKS.get(word, word) for word in words))
        for partner in partners:
            if partner != name and partner in by_name:
                return first, by_name[partner]
    return None


def _plain_name(name: str) -> str:
    return " ".join(clues.name_words(name.rpartition(".")[2]))


def _text_score(name: str, values: Sequence[str], rows: int) -> float | None:
    if not values:
        # An empty "text" column beats one of user names, so that the refusal names it; prose beats both.
        if clues.text_weight(name) >= 3:
            return 4.5
        return 3.5 if clues.is_question(name) else None
    if all(value.startswith('[{"') for value in values):  # records inside a record
        return None
    prose = clues.share([clues.is_prose(value) for value in values])
    length = math.log2(1 + clues.mean_words(values)) + min(sum(map(len, values)) / len(values), 50) / 100
    against = clues.label_weight(name) / 2 + 2 * clues.is_bookkeeping(name) + 3 * clues.repetition(values)
    if clues.is_question(name):  # the few who fill in "Other" write at length
        against += max(0, math.log2(rows / len(values)) - 1)
    return clues.text_weight(name) + length * prose + 3 * prose - against


def _label_score(name: str, values: Sequence[str], only_other: bool) -> float | None:
    """Score a column as the label. None rules it out, unless the user chooses it."""
    weight = clues.label_weight(name)
    if not values:
        # An empty "label" column means that there are no labels, not that "status" holds them.
        # A tracker's unused "Labels" still loses to a column that is named as a label.
        return None if weight < 6 else min(weight - 5, 3 if name.casefold().endswith("s") else 5)
    if clues.is_our_flag(name):
        return None
    repetition = clues.repetition(values)
    short = clues.share([clues.looks_like_label(value) for value in values])
    several = sum(count > 1 for count in Counter(values).values()) > 1
    if weight >= 6 or (weight and (short > 0.5 or repetition > 0.3)):
        return weight + 2 * repetition * several + short
    if clues.is_bookkeeping(name) and not any(map(clues.label_weight, clues.name_words(name))):
        return None
    if clues.share(map(clues.looks_like_date, values)) > 0.5 or clues.text_weight(name) >= 3:
        return None
    if repetition >= 0.2 and (short > 0.5 or repetition >= 0.5):
        return 2 * repetition * several + short - clues.is_workflow(name)
    numbering = all(map(clues.is_numeric, values)) and not repetition and (len(values) > 5 or not only_other)
    few_examples_per_class = not name and short > 0.7 and not numbering
    return -clues.mean_words(values) if few_examples_per_class else None


def _ranked(scores: dict[int, float | None]) -> list[int]:
    known = {index: score for index, score in scores.items() if score is not None}
    return sorted(known, key=lambda index: -known[index])


def doubt_about(table: Table, role: str, taken: int, rivals: Sequence[int]) -> str:
    others = listed([quoted(table.name(index), 80) for index in rivals], 12)
    reason = f"{others} could also be it" if rivals else "no column is named as one"
    return DoubtfulReading(
        LABEL_DOUBT if role == "label" else "doubtful-text-column",
        f"Took {quoted(table.name(taken), 80)} as the {role}, but {reason}. "
        f"Choose the {role} column if this is wrong.",
    ).offering(*(Alternative(f"Use {quoted(name, 80)}", {role: name}) for name in map(table.name, rivals)))
