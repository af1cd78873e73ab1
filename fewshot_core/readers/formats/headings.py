"""Reads a heading per class, with that class's texts under it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from .. import clues
from ..decoding import unreadable
from ..table import Table
from .typed import LIST_MARK, Lines, is_list, typed_table, unquoted, without_list_mark

_MARKED_STYLES = (
    r"#{1,6}\s+(.+?)[\s#]*",
    r"\*\*([^*]+)\*\*:?",
    r"\[([^\[\]]+)\]:?",
    r"[=-]{2,}\s*([^=-].*?)\s*[=-]{2,}",
    r"(?i:label|class|category|intent)\s*[:=]\s*(.+)",
    r"([^:]+)[:：]",
    r"#+([^\W\d]\S*)",
)
_ANY_STYLE = re.compile("|".join(_MARKED_STYLES))  # rules most lines out in one try
_RULE = re.compile(r"\s*([-=*_])\1{2,}\s*")
_SETTING = re.compile(r"\s*[\w.-]+(: | ?= ?)\S+\s*")
_ROLE = re.compile(r"(?i:label|class|category|intent)\s*:\s*(?=\S)")


def read_headings(lines: Lines) -> tuple[float, Table] | None:
    """Return a score on the scale of `label_fit` and the table, or None if there are no headings."""
    content = [(number, line) for number, line in lines if not _RULE.fullmatch(line)]
    single = None
    for fit, headings in _candidates(lines, content):
        if not headings or len(headings) > len(content) * 0.6:
            continue
        items = _items(content, headings)
        classes = {label for _, _, label in items if label}
        if clues.share([label for _, _, label in items]) < 0.6:
            continue
        if len(classes) > 1 and clues.share(_SETTING.fullmatch(text) for _, text, _ in items) > 0.7:
            raise unreadable("a list of settings")
        if len(classes) > 1:
            return fit, typed_table("a heading per class", items)
        if fit > 1 and single is None:
            single = 0.8, typed_table("a heading per class", items)
    return single


def is_heading(line: str) -> bool:
    return _is_marked(line) and any(_name(style, line) for style in _MARKED_STYLES)


def _candidates(lines: Lines, content: Lines) -> Iterator[tuple[float, dict[int, str]]]:
    """Yield, for each way to mark a heading, a score and the class that starts at each line."""
    bulleted = is_list([line for _, line in content if not is_heading(line)])
    marked = [(number, line) for number, line in content if _is_marked(line)]
    unlisted = [(number, line) for number, line in marked if not (bulleted and LIST_MARK.match(line))]
    for style in _MARKED_STYLES:
        headings = {number: name for number, line in unlisted if (name := _name(style, line))}
        yield 1.1, _without_title(headings, marked)

    following = list(pairwise(lines))
    short = [(one, after) for one, after in following if _is_bare_name(one[1])]
    underlined = [one for one, (below, after) in short if below == one[0] + 1 and _RULE.fullmatch(after)]
    yield 1.1, dict(underlined)
    yield 1.0, {at: line for (at, line), (_, after) in short if _is_item_under(line, after)}

    # With no mark at all, every paragraph has to begin with a name that is shorter than its texts.
    starts = dict([*content[:1], *(now for before, now in following if now[0] > before[0] + 1)])
    texts = [line for number, line in content if number not in starts]
    names = list(starts.values())
    if all(map(_is_bare_name, names)) and clues.mean_words(texts) >= 1.5 * clues.mean_words(names):
        yield 0.7, starts


def _is_marked(line: str) -> bool:
    return len(line) < 120 and bool(_ANY_STYLE.fullmatch(line.strip()))


def _name(style: str, line: str) -> str:
    match = re.fullmatch(style, line.strip())
    name = unquoted(_ROLE.sub("", match[1], count=1).strip("*#: ")) if match else ""
    return name if clues.looks_like_label(name) else ""


def _is_bare_name(line: str) -> bool:
    name = line.strip()
    if clues.word_count(name) > 3 or LIST_MARK.match(line) or _RULE.fullmatch(line):
        return False
    return not re.search("[,;|\t]", name) and clues.looks_like_label(name)


def _is_item_under(heading: str, line: str) -> bool:
    return not heading[0].isspace() and bool(LIST_MARK.match(line) or line[0].isspace())


def _without_title(headings: dict[int, str], lines: Lines) -> dict[int, str]:
    """Blank a first heading that outranks all the others, since it is the document's title."""
    levels = [len(line) - len(line.lstrip("#")) for number, line in lines if number in headings]
    if len(levels) > 2 and 0 < levels[0] < min(levels[1:]):
        return headings | {min(headings): ""}
    return headings


def _items(lines: Lines, headings: dict[int, str]) -> list[tuple[int, str, str]]:
    body = [line for number, line in lines if number not in headings]
    bulleted = is_list([line for line in body if LIST_MARK.match(line) or not line[0].isspace()])
    items: list[tuple[int, str, str]] = []
    label = ""
    in_item = False
    for number, line in lines:
        if number in headings:
            label = headings[number]
            in_item = False
        elif bulleted and in_item and line[0].isspace() and not LIST_MARK.match(line):
            start, text, _ = items[-1]
            items[-1] = start, f"{text} {line.strip()}", label
        elif label or not is_heading(line):
            in_item = bool(LIST_MARK.match(line))
            is_item = bulleted or (in_item and line.lstrip()[0] in "-*•")
            items.append((number, without_list_mark(line) if is_item else line, label))
    return items
