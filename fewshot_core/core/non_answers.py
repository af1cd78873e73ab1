"""Recognises what people and survey tools write in place of an answer, such as "N/A" or -99."""

import re
from collections.abc import Mapping

from .rows import Row, text_key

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
