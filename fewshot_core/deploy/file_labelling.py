"""Labels a whole file with a fitted method, a piece at a time."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..core.cache import passing_through
from ..core.errors import InputError
from ..core.keys import digest
from ..core.limits import MAX_TEXT_CHARACTERS
from ..core.progress import span
from ..core.spreadsheet import as_csv
from ..methods.base import Method
from ..readers.streaming import Entry, TextStream
from ..readers.table import places
from ..readers.unlabelled import Texts
from .handover import HandOver
from .resuming import WorkLog

ROWS_AT_ONCE = 64
_ANSWER_COLUMNS = ("prediction", "confidence")
_RULE_COLUMNS = ("off_topic", "handed_over")


@dataclass(frozen=True)
class Piece:
    """The answers for some rows."""

    probabilities: np.ndarray
    off_topic: list[bool]  # empty without a rule, like the next
    handed_over: list[bool]
    notes: list[tuple[int, str]]  # each with its row's place

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "probabilities": self.probabilities.tolist()}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Piece":
        return cls(**{**content, "probabilities": np.array(content["probabilities"])})


@dataclass
class Labelling:
    """One file's run. Its counts and warnings grow as `pieces` is consumed."""

    method: Method
    texts: TextStream
    rule: HandOver | None = None
    shows_rule: bool = False  # as columns
    off_topic: int = field(default=0, init=False)
    handed_over: int = field(default=0, init=False)
    # Notes of one kind differ only in a token count, and the lowest stands for them all.
    _noted: dict[str, tuple[str, list[int]]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        for entry in self.texts.entries():
            fields = entry.row.only(self.method.plan_.fields).fields
            if any(len(value) > MAX_TEXT_CHARACTERS for _, value in fields):
                where = places(self.texts.unit, [entry.place])
                raise InputError(
                    f"The text on {where} is over {MAX_TEXT_CHARACTERS:,} characters. Shorten it."
                )

    def log_beside(self, output: Path) -> WorkLog:
        """What an earlier run finished, provided that it had these rows, this classifier and this rule."""
        inputs = hashlib.sha256(b"".join(self.method.saved().as_files().values()))
        for entry in self.texts.entries():
            inputs.update(ascii((entry.place, entry.row)).encode())
        rule = self.rule and self.rule.as_evidence()
        key = digest(inputs.hexdigest(), self.method.origin(self.method.plan_), rule, ROWS_AT_ONCE)
        return WorkLog(output.with_name(f"{output.name}.resume"), key)

    def pieces(self, write: Callable[[str], object], log: WorkLog | None = None) -> Iterator[Piece]:
        """`write` gets the CSV: the file's own columns, then the answers."""
        names = _ANSWER_COLUMNS + _RULE_COLUMNS * self.shows_rule
        write(as_csv([[*self.texts.header, *_unclaimed(names, self.texts.header)]]))
        entries, earlier = self.texts.entries(), log.replay() if log else iter(())
        done, count = 0, self.texts.count
        while part := list(islice(entries, ROWS_AT_ONCE)):
            if logged := next(earlier, None):
                piece = Piece.from_json(logged)
            else:
                with span(done / count, (done + len(part)) / count, "Labelling"), passing_through():
                    piece = self._answer(part)
                if log:
                    log.add(piece.as_json())
            done += len(part)
            self._count(piece)
            write(self._as_csv(part, piece))
            yield piece

    @property
    def warnings(self) -> tuple[str, ...]:
        noted = (f"{note} See {places(self.texts.unit, where)}." for note, where in self._noted.values())
        promise = self.rule and self.rule.promise
        unkept = [promise.summary] if promise and promise.threshold is None else []
        return (*self.texts.warnings, *noted, *unkept)

    def labels(self, piece: Piece) -> list[str]:
        return [self.method.class_names_[best] for best in piece.probabilities.argmax(axis=1)]

    def _answer(self, entries: Sequence[Entry]) -> Piece:
        method = self.method
        rows = [entry.row.only(method.plan_.fields) for entry in entries]
        probabilities = method.predict_proba(rows)
        with span(1.0, 1.0):
            # Asked now, while these rows' vectors are still in the caches.
            notes = [(e.place, note) for e in entries for note in method.notes_for([e.row], "a text")]
            if self.rule is None:
                return Piece(probabilities, [], [], notes)
            decided = self.rule.judge(rows, probabilities)
        return Piece(probabilities, decided.off_topic.tolist(), decided.handed_over.tolist(), notes)

    def _count(self, piece: Piece) -> None:
        self.off_topic += sum(piece.off_topic)
        self.handed_over += sum(piece.handed_over)
        for place, note in piece.notes:
            lowest, where = self._noted.get(kind := re.sub(r"\d+", "", note), (note, []))
            where.append(place)
            self._noted[kind] = min(lowest, note, key=lambda text: (len(text), text)), where

    def _as_csv(self, entries: Sequence[Entry], piece: Piece) -> str:
        columns = [self.labels(piece), [f"{p:.4f}" for p in piece.probabilities.max(axis=1)]]
        if self.shows_rule:
            columns += [[str(flag).lower() for flag in own] for own in (piece.off_topic, piece.handed_over)]
        return as_csv([*entry.cells, *answers] for entry, *answers in zip(entries, *columns, strict=True))


@dataclass(frozen=True)
class Labelled:
    predictions: list[str]
    probabilities: np.ndarray
    warnings: tuple[str, ...]
    csv: str
    off_topic: int = 0
    handed_over: int = 0


def label_texts(method: Method, texts: Texts, rule: HandOver | None = None) -> Labelled:
    """All in memory, for the page. A `rule`, or one that the method carries, adds its columns."""
    if rule is None and (carried := HandOver(method)).is_asked_for:
        rule = carried
    run, written = Labelling(method, TextStream.of(texts), rule, rule is not None), list[str]()
    pieces = list(run.pieces(written.append))
    predictions = [label for piece in pieces for label in run.labels(piece)]
    probabilities = np.concatenate([piece.probabilities for piece in pieces])
    return Labelled(
        predictions, probabilities, run.warnings, "".join(written), run.off_topic, run.handed_over
    )


def _unclaimed(names: Sequence[str], header: Sequence[str]) -> list[str]:
    """Numbered where the file has these names already, as one that was labelled before does."""
    taken, suffix, number = {name.casefold() for name in header}, "", 1
    while taken & {name + suffix for name in names}:
        number += 1
        suffix = f"_{number}"
    return [name + suffix for name in names]
