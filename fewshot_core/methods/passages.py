"""With several labels a text, a long text is answered passage by passage, and the strongest decides.

A label applies if any passage has it. In a mean over the whole text, one sentence among hundreds is lost.
Each passage is also another chance of a wrong label, so the more there are, the stronger one must be.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import Any, Self

import numpy as np

from ..core.notices import Notice
from ..core.progress import span
from ..core.rows import Row

# Saved classifiers depend on where passages end, and so on everything in this file.
_LENGTHS = "passage characters"
_DISCOUNTS = "passage discounts"
# A description alone gives even a fitting sentence only a small lead, so such a label is discounted less.
_DISCOUNT_WITHOUT_EXAMPLES = 0.15
_DISCOUNT = 0.4
_ENOUGH_EXAMPLES = 3
_ALWAYS_WHOLE = 250  # characters, which is about three short sentences
_SENTENCE_END = re.compile(r"[.!?…؟।][\"')\]”’»]*\s+|[。！？]+[”」]?\s*|\n\s*")
# What ends in a full stop and is shorter than this, such as "Dr." or "2.", opens the next sentence.
_SHORTEST_SENTENCE = 6
_MANY_PASSAGES = 10
_SPACE = re.compile(r"\s+")

Span = tuple[int, int]
Answer = Callable[[Sequence[Row]], np.ndarray]


@dataclass(frozen=True)
class PassageRule:
    """Where a fit cuts a long text. Passages are made about as long as the examples that it learned from."""

    usual: int  # sentences are joined up to this many characters: the examples' median
    longest: int  # a text of up to this many is read whole
    discounts: tuple[float, ...] = (0.0,)  # each label's logit falls by this times the log of the passages

    @classmethod
    def for_examples(cls, texts: Sequence[str], marks: np.ndarray) -> Self:
        """Return the rule for a fit on these texts, whose labels are the (texts, labels) `marks`."""
        usual = np.median([len(text) for text in texts] or [0])
        discounts = np.interp(
            marks.sum(axis=0), [0, _ENOUGH_EXAMPLES], [_DISCOUNT_WITHOUT_EXAMPLES, _DISCOUNT]
        )
        return cls(int(usual), int(max(_ALWAYS_WHOLE, 3 * usual)), tuple(discounts.tolist()))

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self | None:
        """Return the rule in a fit's tensors or a student's manifest, or None if texts are read whole."""
        if _DISCOUNTS not in stored:
            return None
        usual, longest = map(int, stored[_LENGTHS])
        return cls(usual, longest, tuple(map(float, stored[_DISCOUNTS])))

    def as_tensors(self) -> dict[str, np.ndarray]:
        return {
            _LENGTHS: np.array([self.usual, self.longest], np.int64),
            _DISCOUNTS: np.array(self.discounts),
        }

    def is_long(self, row: Row) -> bool:
        return len(row.text) > self.longest

    def discount(self, passages: int | np.ndarray) -> np.ndarray:
        """Return what is added to each label's logit, for one count of passages or for each of several."""
        return np.asarray(-np.multiply.outer(np.log(passages), self.discounts))

    def joined(self, of_passages: np.ndarray, counts: Sequence[int]) -> np.ndarray:
        """Return texts' (texts, labels) probabilities from their passages', of which each has `counts`."""
        strongest = np.maximum.reduceat(of_passages, np.cumsum([0, *counts[:-1]]), axis=0)
        odds_ratios = np.exp(self.discount(np.array(counts)))
        return np.asarray(strongest * odds_ratios / (1 - strongest + strongest * odds_ratios))

    def spans(self, text: str) -> list[Span]:
        """Return the passages of `text` as ranges of characters, which together are the whole text."""
        if len(text) <= self.longest:
            return [(0, len(text))]
        ends = [found.end() for found in _SENTENCE_END.finditer(text)]
        spans: list[Span] = []
        for start, end in pairwise(sorted({0, *ends, len(text)})):
            if spans and self._belong_together(text, spans[-1], end):
                spans[-1] = (spans[-1][0], end)
            else:
                spans.append((start, end))
        return [piece for start, end in spans for piece in self._pieces(text, start, end)]

    def split(self, row: Row) -> list[Row]:
        """Return a row for each passage of the text. The other fields stay whole."""
        if not self.is_long(row):
            return [row]
        fields = row.as_dict()
        return [Row.of(fields | {"text": row.text[start:end].strip()}) for start, end in self.spans(row.text)]

    def strongest(self, rows: Sequence[Row], answer: Answer, passage_answer: Answer) -> np.ndarray:
        """Return (rows, labels) probabilities, which for a long text are those of its strongest passages.

        `answer` is asked about the texts that stay whole, and `passage_answer` about passages.
        """
        is_long = np.array([self.is_long(row) for row in rows], bool)
        if not is_long.any():
            return answer(rows)
        by_row = [self.split(row) for row in compress(rows, is_long)]
        passages = [passage for own in by_row for passage in own]
        whole = list(compress(rows, ~is_long))
        share = len(passages) / (len(passages) + len(whole))
        with span(0.0, share):
            of_passages = passage_answer(passages)
        probabilities = np.empty((len(rows), of_passages.shape[1]))
        probabilities[is_long] = self.joined(of_passages, [len(own) for own in by_row])
        if whole:
            with span(share, 1.0):
                probabilities[~is_long] = answer(whole)
        return probabilities

    def notes_for(self, rows: Sequence[Row], subject: str) -> tuple[str, ...]:
        """Return a warning if some row has many passages. `subject` names the rows, as in "this text"."""
        most = max((len(self.spans(row.text)) for row in rows), default=0)
        if most < _MANY_PASSAGES:
            return ()
        sentence = (
            f"A label applies if any passage has it, and {subject} has {most:,} passages, so it may get "
            "extra labels. Labelling some texts that have none of the labels makes them rarer."
        )
        return (Notice("many-passages", sentence),)

    def _belong_together(self, text: str, passage: Span, end: int) -> bool:
        """Return whether the sentence that follows `passage`, and stops at `end`, is joined to it."""
        start, middle = passage
        opening = text[start:middle].strip()
        # A few Chinese characters can be a whole sentence.
        is_fragment = len(opening) < _SHORTEST_SENTENCE and opening.isascii()
        return is_fragment or end - start <= self.usual

    def _pieces(self, text: str, start: int, end: int) -> list[Span]:
        """Cut a stretch without full stops, as in a transcript, into about equal pieces between words."""
        if end - start <= self.longest:
            return [(start, end)]
        count = math.ceil(2 * (end - start) / self.longest)
        cuts = {start, end}
        for number in range(1, count):
            place = start + number * (end - start) // count
            space = _SPACE.search(text, place, min(end, place + 30))
            cuts.add(space.end() if space else place)
        return list(pairwise(sorted(cuts)))
