"""With several labels a text, a long text is answered passage by passage, and the strongest decides.

A label applies if any passage has it. In a mean over the whole text, one sentence among hundreds is lost.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import Self

import numpy as np

from ..core.notices import Notice
from ..core.progress import span
from ..core.rows import Row
from .contract import Task, Tensors

# Saved classifiers depend on where passages end, and so on everything in this file.
_TENSOR = "passage characters"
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

    @staticmethod
    def tensors_for(task: Task) -> dict[str, np.ndarray]:
        """Return the rule to save with a fit on `task`, or nothing where texts are always read whole."""
        if not task.is_multi_label or task.is_pair:
            return {}
        lengths = [len(example.row.text) for example in task.examples] or [0]
        usual = np.median(lengths)
        return {_TENSOR: np.array([usual, max(_ALWAYS_WHOLE, 3 * usual)], np.int64)}

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self | None:
        return cls(*tensors[_TENSOR].tolist()) if _TENSOR in tensors else None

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
        if len(row.text) <= self.longest:
            return [row]
        fields = row.as_dict()
        return [Row.of(fields | {"text": row.text[start:end].strip()}) for start, end in self.spans(row.text)]

    def strongest(
        self, rows: Sequence[Row], answer: Answer, passage_answer: Answer | None = None
    ) -> np.ndarray:
        """Return (rows, labels): each label's highest probability among the passages of each row.

        `answer` is asked about the texts that stay whole, and `passage_answer`, if given, about passages.
        """
        is_long = np.array([len(row.text) > self.longest for row in rows], bool)
        if not is_long.any():
            return answer(rows)
        by_row = [self.split(row) for row in compress(rows, is_long)]
        passages = [passage for own in by_row for passage in own]
        whole = list(compress(rows, ~is_long))
        share = len(passages) / (len(passages) + len(whole))
        with span(0.0, share):
            of_passages = (passage_answer or answer)(passages)
        probabilities = np.empty((len(rows), of_passages.shape[1]))
        starts = np.cumsum([0, *map(len, by_row[:-1])])
        probabilities[is_long] = np.maximum.reduceat(of_passages, starts, axis=0)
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
            f"A label applies if any passage has it, and {subject} has {most:,} passages, so extra labels "
            "are likely. Labelling some texts that have none of the labels makes them rarer."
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
