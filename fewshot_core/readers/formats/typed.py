"""Reads examples as people type them, one to a line: "label: text", "text (label)" or fastText."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from .. import clues
from ..table import Record, Table, check_size, clean, labelled_table

Lines = Sequence[tuple[int, str]]  # the lines that are not blank, with their numbers

LIST_MARK = re.compile(r"\s*(?:[-*+–]|\d{1,5}[.)])\s+|\s*[•·◦▪]\s*")
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)")
_LABEL = r"(?P<label>\S.{0,79}?)"
_ARROW = r"(?:->|-->|=>|→|::|\|\|\|?|###)"
_FAMILIAR_LABELS = {"positive", "negative", "neutral", "pos", "neg", "spam", "ham"}


@dataclass(frozen=True, slots=True)
class Form:
    """One way to write a text and its label on a line."""

    name: str
    pattern: re.Pattern[str]
    unmarked: bool = False  # only a space sets the label apart
    penalty: float = 0  # for a form that also matches lines meant otherwise

    def split(self, line: str) -> tuple[str, str]:
        """Return a line's text and label. The label is "" on a line of another form."""
        match = self.pattern.fullmatch(line.strip())
        label = match["label"].strip().strip("*`").strip() if match else ""
        if not match or not clues.looks_like_label(label):
            return line, ""
        return match["text"] or "", unquoted(label)


def _first(name: str, separator: str, penalty: float = 0) -> Form:
    return Form(name, re.compile(rf"{_LABEL}{separator}(?P<text>.*)"), penalty=penalty)


def _last(name: str, separator: str) -> Form:
    return Form(name, re.compile(rf"(?P<text>.+){separator}(?P<label>.{{1,80}})"))


FORMS = (
    _first("label: text", r"(?::(?:\*\*)?(?:\s|$)|：)"),
    _first("label -> text", _ARROW),
    _last("text -> label", _ARROW),
    _last("text - label", r"\s(?:--?|[–—=/])\s"),
    _first("label - text", r"\s(?:--?|[–—=/])\s"),
    _last("text: label", r"[:：=—]"),
    Form("[label] text", re.compile(r"[\[(](?P<label>[^\[\]()]{1,80})[\])]:?(?P<text>.*)")),
    Form("text (label)", re.compile(r"(?P<text>.+)[\[(](?P<label>[^\[\]()]{1,80})[\])]\.?")),
    Form("text #label", re.compile(r"(?P<text>.+)\s#(?P<label>[\w-]{1,80})")),
    Form("text@label", re.compile(r"(?P<text>.*\S)@(?P<label>[^@.,;:|\t]{1,80})"), penalty=0.05),
    Form('"text" label', re.compile(r'(?P<text>["“].+["”])\s+(?P<label>[^,;|]{1,80})')),
    Form('label "text"', re.compile(r'(?P<label>[^,;|]{1,80}?)\s+(?P<text>["“].+["”])')),
    _first("label  text", r"\s\s"),
    _last("text  label", r"\s\s"),
    Form("LABEL text", re.compile(r"(?P<label>[^\s,;|]{1,80})\s(?P<text>.+)"), unmarked=True),
    Form("text LABEL", re.compile(r"(?P<text>.+)\s(?P<label>[^\s,;|]{1,80})"), unmarked=True),
    _last("text，label", "，"),
    _first("label，text", "，"),
    _first("label:text", r"[:=](?!//)", penalty=0.15),
)


def numbered_lines(text: str) -> list[tuple[int, str]]:
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]


def without_list_mark(line: str) -> str:
    mark = LIST_MARK.match(line)
    return line[mark.end() :] if mark else line


def is_list(lines: Sequence[str]) -> bool:
    return clues.share([LIST_MARK.match(line) for line in lines]) > 0.6


def unquoted(value: str) -> str:
    value = value.strip()
    return value[1:-1] if len(value) > 2 and value[0] + value[-1] in ('""', "''", "“”") else value


def typed_table(format: str, items: Sequence[tuple[int, str, str]]) -> Table:
    """Build the table, without quote marks that surround every text."""
    if len(items) > 1 and all(unquoted(text) != text.strip() for _, text, label in items if label):
        items = [(number, unquoted(text), label) for number, text, label in items]
    return labelled_table(format, items)


def label_fit(labels: Sequence[str]) -> float:
    """Score one string per line ("" for none) as labels, from 0 to 1.5."""
    found = [label for label in labels if clues.looks_like_label(label)]
    coverage = clues.share(list(map(clues.looks_like_label, labels)))
    repetition = clues.repetition(found)
    words = clues.mean_words(found)
    if coverage < 0.6 or (repetition < 0.25 and (coverage < 0.75 or words > 3)):
        return 0
    if not repetition and len(found) > 5 and all(map(clues.is_numeric, found)):
        return 0
    several = len({label.casefold() for label in found}) > 1
    unsplit = clues.share(re.search("[;|\t]", label) for label in found)  # cut at the wrong separator?
    return coverage + (0.5 if several else 0.1) * repetition - 0.02 * (words + 3 * unsplit)


def form_fit(form: Form, lines: Lines) -> float:
    parts = [form.split(line) for _, line in lines]
    announced = bool(parts) and _is_header(*parts[0])
    parts = parts[announced:]
    labelled = [(text.strip(), label) for text, label in parts if label]
    if not any(text for text, _ in labelled):
        return 0
    if form.unmarked and not announced and not _stand_apart(labelled, form):
        return 0
    texts, labels = zip(*labelled, strict=True)
    if clues.mean_words(texts) < clues.mean_words(labels) and not clues.repetition(labels):
        return 0
    fit = label_fit([label for _, label in parts])
    return fit and fit - 0.1 * form.unmarked - form.penalty


def read_form(form: Form, lines: Lines) -> Table:
    items = [(number, *form.split(line)) for number, line in lines]
    if _is_header(*items[0][1:]):
        del items[0]
    return typed_table(f"lines of the form '{form.name}'", items)


def _is_header(text: str, label: str) -> bool:
    return len(text.split()) == 1 and clues.text_weight(text) >= 3 and clues.label_weight(label) >= 6


def _stand_apart(labelled: Sequence[tuple[str, str]], form: Form) -> bool:
    """Return whether the first or last words are labels, and not just part of the sentences."""
    labels = [label for _, label in labelled]
    if clues.share([text.endswith((",", ";", ":", " -")) for text, _ in labelled]) > 0.2:
        return False  # there is a separator after all, before a label of several words
    marked = [
        (len(label) > 1 and label.partition(":")[0].isupper() and not text.isupper())
        or "_" in label
        or label.casefold() in _FAMILIAR_LABELS
        or bool(re.fullmatch(r"[-+]?\d{1,3}", label))
        for text, label in labelled
    ]
    if clues.share(marked) >= 0.9:
        return len(labels) > 1
    if form.name.startswith("LABEL"):
        new_sentence = [
            text[:1].isupper() and (label.islower() or not text.startswith(("I ", "I'")))
            for text, label in labelled
        ]
    else:
        new_sentence = [text.endswith((".", "!", "?")) for text, _ in labelled]
    return clues.share(new_sentence) >= 0.7 and clues.repetition(labels) >= 0.5 and len(set(labels)) > 1


def read_fasttext(lines: Lines) -> Table | None:
    sample = [line.split() for _, line in lines[:200]]
    at_an_end = [any(word.startswith("__label__") for word in words[:1] + words[-1:]) for words in sample]
    if clues.share(at_an_end) < 0.5 or re.match(r"\s*__label__[^\s,;]+[,;]\S", lines[0][1]):
        return None
    check_size(len(lines))
    items = []
    for number, line in lines:
        labels = list(dict.fromkeys(label.rstrip(",") for label in _FASTTEXT_LABEL.findall(line)))
        cell = json.dumps(labels, ensure_ascii=False) if len(labels) > 1 else "".join(labels)
        items.append((number, _FASTTEXT_LABEL.sub("", line).strip().removeprefix(", "), cell))
    return labelled_table("fastText lines", items)


def read_field_blocks(lines: Lines) -> Table | None:
    """Read examples of several lines each, such as "Review: ..." and then "Sentiment: ..."."""
    fields = [(number, *FORMS[0].split(without_list_mark(line))) for number, line in lines]
    counts = Counter(name for _, _, name in fields if name)
    names = [name for name, count in counts.items() if count > max(counts.values()) / 2]
    if not any(map(clues.text_weight, names)) or not any(clues.label_weight(name) >= 6 for name in names):
        return None
    blocks: list[tuple[int, dict[str, str]]] = []
    current = ""
    for (number, value, name), (_, line) in zip(fields, lines, strict=True):
        if name in names:
            if not blocks or name == names[0] or name in blocks[-1][1]:
                blocks.append((number, {}))
                check_size(len(blocks), len(names))
            blocks[-1][1][current := name] = value
        elif blocks and not clues.label_weight(current):
            blocks[-1][1][current] += "\n" + line
    records = [Record(at, tuple(clean(block.get(name)) for name in names)) for at, block in blocks]
    return Table("blocks of named lines", tuple(names), tuple(records))
