"""What a column's name and values suggest about its role."""

import re
import unicodedata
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
        cat y verdict outcome department queue team group theme duplicate spam truth""",
}
_TEXT_WEIGHTS = {name: weight for weight, names in _TEXT_NAMES.items() for name in names.split()}
_LABEL_WEIGHTS = {name: weight for weight, names in _LABEL_NAMES.items() for name in names.split()}
# These words make a name describe another column ("text_id", "label_confidence") or the row itself.
_BOOKKEEPING = re.compile(
    r"\b(id|ids|idx|index|uuid|no|nr|number|len|length|count|date|time|timestamp|created|updated|url"
    r"|confidence|probability|prob|pred|predicted|prediction|suggestion|annotator|author|split|fold|multi)\b"
)
_NUMERIC = re.compile(r"[-+#$€£]?\d[\d.,:/ TZ+%-]*")
_ADDRESS = re.compile(r"https?://\S+|[^\s@]+@[^\s@]+|[0-9a-fA-F-]{16,}")
_WIDE_CHARACTER = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")


def name_words(name: str) -> list[str]:
    """'reviewText_2' -> ['review', 'text', '2'], without case or Latin accents."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:100])
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", spaced))
    return re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFC", plain).casefold())


def is_bookkeeping(name: str) -> bool:
    return bool(_BOOKKEEPING.search(" ".join(name_words(name))))


def _name_weight(name: str, weights: dict[str, int]) -> float:
    if not 1 <= len(words := name_words(name)) <= 3:
        return 0
    singular = [word.removesuffix(ending) for word in words for ending in ("s", "es")]
    best = max(weights.get(form, 0) for form in words + [form for form in singular if len(form) > 2])
    if len(words) == 1:
        return best
    return 0 if is_bookkeeping(name) or best <= 1 else min(best * 0.7, 5)


def text_weight(name: str) -> float:
    """How strongly a name says 'text'; 0 for not at all, as for 'label_text' and 'question_type'."""
    return 0 if _name_weight(name, _LABEL_WEIGHTS) else _name_weight(name, _TEXT_WEIGHTS)


def label_weight(name: str) -> float:
    """How strongly a name says 'label'; 0 for not at all."""
    return _name_weight(name, _LABEL_WEIGHTS)


def has_role(name: str) -> bool:
    return bool(text_weight(name) or label_weight(name))


def names_both(names: Collection[str]) -> bool:
    """Whether there is a name for the text and one for the label."""
    return any(map(text_weight, names)) and any(map(label_weight, names))


def word_count(value: str) -> float:
    """Words, counting two characters as one in scripts that have no spaces."""
    start = value[:2000]
    return len(start.split()) + (0 if start.isascii() else len(_WIDE_CHARACTER.findall(start)) / 2)


def mean_words(values: Sequence[str]) -> float:
    return fmean(map(word_count, values)) if values else 0


def is_numeric(value: str) -> bool:
    """A number, date or time."""
    return len(value) <= 40 and bool(_NUMERIC.fullmatch(value))


def is_prose(value: str) -> bool:
    return (
        not is_numeric(value) and not _ADDRESS.fullmatch(value) and not value.startswith(('["', '{"', '[{"'))
    )


def could_be_text(name: str, values: Sequence[str]) -> bool:
    prose = [value for value in values if is_prose(value)]
    return mean_words(prose) >= (2 if text_weight(name) else 3) and repetition(prose) < 0.5


def looks_like_label(value: str) -> bool:
    ends_a_sentence = value.endswith((".", "!", "。", "！", "？")) or (value.endswith("?") and " " in value)
    return 0 < len(value) <= 80 and word_count(value) <= 6 and not ends_a_sentence


def repetition(values: Sequence[str]) -> float:
    """0 when all values differ, near 1 when a few make up the column."""
    return 1 - len({value.casefold() for value in values}) / len(values) if values else 0


def share(flags: Iterable[object]) -> float:
    return fmean([bool(flag) for flag in flags] or [False])


def spread(items: Sequence[T], size: int = 2_000) -> Sequence[T]:
    """A bounded sample from all over, because files are often sorted by label."""
    return items[:: -(-len(items) // size) or 1]
