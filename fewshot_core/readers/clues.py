"""Judges a column's role from its name and from the kind of its values."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from statistics import fmean
from typing import TypeVar

T = TypeVar("T")
SPLIT_NAMES = {"train", "training", "test", "testing", "dev", "val", "valid", "validation", "eval"}

_TEXT_NAMES = {
    8: "text",
    3: """sentence review message body content description comment utterance tweet document input
        question query prompt premise example sample feedback post phrase sms abstract passage
        transcript complaint narrative verbatim pattern texte texto testo tekst nachricht satz
        kommentar beschreibung commentaire mensaje comentario mensagem frase текст 文本 内容 テキスト""",
    1: "title subject headline summary email ticket request response note hypothesis data doc msg x",
}
_LABEL_NAMES = {
    10: "label",
    6: """class category categories intent sentiment target gold classification polarity emotion
        kategorie klasse categorie categoria clase classe etiqueta etiquette etichetta rotulo
        метка класс категория 标签 类别 ラベル""",
    3: """topic tag type kind rating star stance genre annotation output completion answer choice
        cat y codes coding verdict outcome department queue team group theme duplicate spam truth""",
}
_TEXT_WEIGHTS = {name: weight for weight, names in _TEXT_NAMES.items() for name in names.split()}
_LABEL_WEIGHTS = {name: weight for weight, names in _LABEL_NAMES.items() for name in names.split()}
_DESCRIPTION_NAMES = {
    2: """description descriptions definition meaning explanation desc beschreibung descripcion definicion
        descrizione descricao omschrijving""",
    1: "include includes criteria scope notes",
}
_DESCRIPTION_WEIGHTS = {
    name: weight for weight, names in _DESCRIPTION_NAMES.items() for name in names.split()
}
_CLASS_NAMES = {"code", "name", "subtheme", "subcategory", "thema", "tema"}
CODEBOOK_NAMES = frozenset(
    (*_DESCRIPTION_NAMES[2].split(), "class", "classes", "theme", "themes", "category")
)
# These words make a name describe another column ("text_id", "label_confidence") or the row itself.
_BOOKKEEPING = re.compile(
    r"\b(id|ids|idx|index|uuid|no|nr|number|len|length|count|date|time|timestamp|created|updated|url"
    r"|confidence|probability|prob|pred|predicted|prediction|suggestion|annotator|author|split|fold|multi)\b"
)
_OUR_FLAGS = re.compile(r"(off topic|handed over|labelled by)( \d+)?")  # columns that `predict` adds
_ABOUT_LABELLING = "id idx index pred predicted prediction annotator split fold multi"
_WORKFLOW = {"status", "state", "stage", "resolution", "workflow"}
_ABOUT_A_PERSON = """name email respondent participant user customer region country city age gender segment
    branch store location"""
_ASKS = re.compile(
    r"(?i)(q\d+\W+)?(please (tell|describe|explain|share|give|list|specify|let us|add|leave|provide|rate)"
    r"|tell us|describe your|in your own words|anything else|any (other|further|additional)|if you)\b"
)
_QUESTION_MARK = re.compile(r"[?？]\s*(\*|\(.*\)|\[.*\]|[:-] .*|please .*)?$", re.IGNORECASE)
_DATE_PART = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)|\d:\d\d|\d([-/.])\w+\2\d\d|^\w{3}-\d\d$")
_CODE = re.compile(r"[A-Z]{1,8}[-_]?\d+|R_\w{8,}")
_NUMERIC = re.compile(r"[-+#$€£]?\d[\d.,:/ TZ+%-]*")
_ADDRESS = re.compile(r"https?://\S+|[^\s@]+@[^\s@]+|[0-9a-fA-F-]{16,}")
_WIDE_CHARACTER = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")


def name_words(name: str) -> list[str]:
    """Split a name into words without case or accents: "reviewText_2" gives review, text and 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:100])
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", spaced))
    return re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFC", plain).casefold())


def is_bookkeeping(name: str) -> bool:
    return bool(_BOOKKEEPING.search(" ".join(name_words(name)))) or is_our_flag(name)


def is_our_flag(name: str) -> bool:
    return bool(_OUR_FLAGS.fullmatch(" ".join(name_words(name))))


def is_about_labelling(name: str) -> bool:
    """Return whether a column may hold 0 and 1 and still be no class, such as "fold" or "predicted"."""
    return is_our_flag(name) or not set(name_words(name)).isdisjoint(_ABOUT_LABELLING.split())


def is_workflow(name: str) -> bool:
    """Return whether a name means a ticket's status, which says nothing of its text."""
    return not _WORKFLOW.isdisjoint(name_words(name))


def is_about_a_person(name: str) -> bool:
    return not set(name_words(name)).isdisjoint(_ABOUT_A_PERSON.split())


def names_a_date(name: str) -> bool:
    return not {"date", "datum", "day", "timestamp", "created", "submitted"}.isdisjoint(name_words(name))


def is_question(name: str) -> bool:
    """Return whether a name is a question, as a survey would head a column."""
    return (
        len(name) <= 500 and word_count(name) > 1 and bool(_QUESTION_MARK.search(name) or _ASKS.match(name))
    )


def _name_weight(name: str, weights: dict[str, int]) -> float:
    if not 1 <= len(words := name_words(name)) <= 3:
        return 0
    singular = [word.removesuffix(ending) for word in words for ending in ("s", "es")]
    best = max(weights.get(form, 0) for form in words + [form for form in singular if len(form) > 2])
    if len(words) == 1:
        return best
    return 0 if is_bookkeeping(name) or best <= 1 else min(best * 0.7, 5)


def text_weight(name: str) -> float:
    """Score how strongly a name says "text". It is 0 for "label_text" and "question_type"."""
    return 0 if _name_weight(name, _LABEL_WEIGHTS) else _name_weight(name, _TEXT_WEIGHTS)


def label_weight(name: str) -> float:
    """Score how strongly a name says "label", from 0 to 10."""
    return 0 if _WORKFLOW.intersection(name_words(name)[:1]) else _name_weight(name, _LABEL_WEIGHTS)


def description_weight(name: str) -> int:
    """Score how strongly a name says that its column describes classes, from 0 to 2."""
    return max((_DESCRIPTION_WEIGHTS.get(word, 0) for word in name_words(name)), default=0)


def names_a_class(name: str) -> bool:
    return bool(label_weight(name)) or not _CLASS_NAMES.isdisjoint(name_words(name))


def names_a_codebook(names: Collection[str]) -> bool:
    others = [name for name in names if description_weight(name) < 2]
    has_texts = any(text_weight(name) >= 3 and not name.casefold().startswith("example") for name in others)
    return len(others) < len(names) and any(map(names_a_class, others)) and not has_texts


def has_role(name: str) -> bool:
    return bool(text_weight(name) or label_weight(name))


def names_both(names: Collection[str]) -> bool:
    """Return whether there is a name for the text and one for the label."""
    return any(map(text_weight, names)) and any(map(label_weight, names))


def word_count(value: str) -> float:
    """Count words. In scripts without spaces, two characters count as one."""
    start = value[:2000]
    return len(start.split()) + (0 if start.isascii() else len(_WIDE_CHARACTER.findall(start)) / 2)


def mean_words(values: Sequence[str]) -> float:
    return fmean(map(word_count, values)) if values else 0


def is_numeric(value: str) -> bool:
    """Return whether a value is a number, or a date or time in digits."""
    return len(value) <= 40 and bool(_NUMERIC.fullmatch(value))


def is_figure(value: str) -> bool:
    """Return whether a value is a number, an id, an address, or a date or time in any language."""
    if len(value) > 80:
        return False
    return (
        is_numeric(value)
        or bool(_CODE.fullmatch(value) or _ADDRESS.fullmatch(value))
        or looks_like_date(value)
    )


def looks_like_date(value: str) -> bool:
    """Return whether a value has a year, a time or a date's pattern, and no more words than numbers."""
    numbers = re.findall(r"\d+", value)
    words = re.findall(r"[^\W\d_]{3,}", value.partition(" (")[0])  # a time zone's name may follow
    return bool(_DATE_PART.search(value)) and len(words) <= len(numbers)


def is_prose(value: str) -> bool:
    return (
        not is_figure(value) and not _ADDRESS.fullmatch(value) and not value.startswith(('["', '{"', '[{"'))
    )


def could_be_text(name: str, values: Sequence[str]) -> bool:
    prose = [value for value in values if is_prose(value)]
    if is_question(name):  # many answer "no" or "nothing", but a closed question has no answer of one's own
        own = [value for value, count in Counter(prose).items() if count == 1 and word_count(value) >= 3]
        if len(own) >= max(3, len(prose) / 10):
            return True
    return mean_words(prose) >= (2 if text_weight(name) else 3) and repetition(prose) < 0.5


def looks_like_label(value: str) -> bool:
    ends_a_sentence = value.endswith((".", "!", "。", "！", "？")) or (value.endswith("?") and " " in value)
    return 0 < len(value) <= 80 and word_count(value) <= 6 and not ends_a_sentence


def repetition(values: Sequence[str]) -> float:
    """Return 0 when all values differ, and nearly 1 when a few make up the column."""
    return 1 - len({value.casefold() for value in values}) / len(values) if values else 0


def share(flags: Iterable[object]) -> float:
    return fmean([bool(flag) for flag in flags] or [False])


def spread(items: Sequence[T], size: int = 2_000) -> Sequence[T]:
    """Sample evenly from all over, because files are often sorted by label."""
    return items[:: -(-len(items) // size) or 1]
