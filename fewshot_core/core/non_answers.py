"""Recognises what people and survey tools write in place of an answer, such as "N/A" or -99."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from .notices import Notice
from .rows import Example, Row, text_key

_MOST_NAMED = 8  # in one message
_LONGEST = 40  # characters; a longer text is an answer unless the user says otherwise
_PUNCTUATION = re.compile(r"[-–—_.,?/*…。、·]+")  # without brackets and colons, which make emoticons
_MISSING_VALUE_CODE = re.compile(r"-(7+|8+|9+|66+|9+[678])(\.0+)?|99+(\.0+)?")


def _spelling(text: str) -> str:
    """Return what "N/A", "n / a." and "N.A" have in common."""
    return re.sub(r"[\s./#()<>\[\]!'’]", "", text_key(text))


def _spellings(listed: str) -> frozenset[str]:
    return frozenset(map(_spelling, listed.split(",")))


_ASSUMED = _spellings(
    """N/A, NaN, null, not applicable, no answer, no response, not answered, prefer not to say, DK/NA, DK/NR,
    NS/NC, NS/NR, no contesta, no sabe/no contesta, sin respuesta, no aplica, k.A., keine Angabe, NSP, NSPP,
    sans réponse, sem resposta, n.v.t., geen antwoord, nessuna risposta, brak odpowiedzi, 无回答"""
)
# "None" answers "What went wrong?" perfectly well, so only the user can tell.
_DOUBTFUL = _spellings(
    """none, nothing, no, nope, nah, nil, blank, not really, no comment, no comments, no idea, not sure,
    don't know, I don't know, idk, DK, x, xx, xxx, 0, nada, ninguno, ninguna, no sé, sin comentarios, nichts,
    nein, keine, weiß nicht, rien, non, aucun, RAS, niente, nenhum, niets, nic, 无, 没有, なし, 特になし"""
)


class NonAnswers:
    """The texts that get no label and are counted apart. `row in non_answers` also holds for a blank row.

    `changes` says of some texts whether they are non-answers, and overrules the default list.
    """

    def __init__(self, changes: Mapping[str, bool] | None = None) -> None:
        self.changes = {text_key(text): is_listed for text, is_listed in (changes or {}).items()}

    @classmethod
    def given(cls, non_answers: Iterable[str] = (), real_answers: Iterable[str] = ()) -> "NonAnswers":
        """Return the default list, with `non_answers` added to it and `real_answers` taken off it."""
        return cls(dict.fromkeys(non_answers, True) | dict.fromkeys(real_answers, False))

    def but_for(self, labelled: Iterable[Example]) -> "NonAnswers":
        """Take off the default list any text to which a person gave a class."""
        answers = {each.row.whole_text: False for each in labelled if each.labels and each.row in self}
        return NonAnswers(answers | self.changes)

    def __contains__(self, row: Row) -> bool:
        text = row.whole_text
        if len(text) > _LONGEST and not self.changes:
            return row.is_blank
        key = text_key(text)
        if not key:
            return True
        if key in self.changes:
            return self.changes[key]
        is_code = _PUNCTUATION.fullmatch(key.replace(" ", "")) or _MISSING_VALUE_CODE.fullmatch(key)
        return bool(is_code) or _spelling(key) in _ASSUMED

    def is_worth_showing(self, row: Row) -> bool:
        """Return whether the user should see this text in the list, as a non-answer or as a possible one."""
        text = row.whole_text
        if row.is_blank:
            return False
        if row in self or text_key(text) in self.changes:
            return True
        return len(text) <= _LONGEST and _spelling(text) in _DOUBTFUL


@dataclass(frozen=True)
class ShortAnswers:
    """How many of a file's rows hold each non-answer, and each text that may be one. Commonest come first."""

    left_out: Mapping[str, int]
    doubtful: Mapping[str, int]

    @classmethod
    def among(cls, rows: Iterable[Row], non_answers: NonAnswers) -> "ShortAnswers":
        spellings: dict[tuple[str, str], str] = {}
        left_out: Counter[str] = Counter()
        doubtful: Counter[str] = Counter()
        for row in filter(non_answers.is_worth_showing, rows):
            counts = left_out if row in non_answers else doubtful
            counts[spellings.setdefault(row.key, row.whole_text)] += 1
        return cls(dict(left_out.most_common()), dict(doubtful.most_common()))

    @property
    def notices(self) -> list[Notice]:
        notices = []
        if self.left_out:
            sentence = f"These are taken as no answer, and get no label: {_listed(self.left_out)}."
            notices.append(Notice("non-answers", sentence))
        if self.doubtful:
            sentence = f"These may be no answer, but are labelled like any other: {_listed(self.doubtful)}."
            notices.append(Notice("possible-non-answers", sentence))
        return notices


def _listed(counts: Mapping[str, int]) -> str:
    named = [f'"{text}" ({count:,})' for text, count in counts.items()]
    more = [f"{len(named) - _MOST_NAMED:,} more"] if len(named) > _MOST_NAMED else []
    return ", ".join([*named[:_MOST_NAMED], *more])
