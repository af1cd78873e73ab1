"""Labels a whole file with a classifier, a piece at a time."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..core.cache import passing_through
from ..core.cells import Cell, labels_cell
from ..core.errors import InputError
from ..core.keys import digest
from ..core.limits import MAX_TEXT_CHARACTERS
from ..core.notices import Notice, kind_of
from ..core.progress import span
from ..core.splits import sample_rows
from ..readers.streaming import Entry, TextStream
from ..readers.table import places
from .answers import Answers
from .classifier import PILE_SAMPLE, Classifier, Decisions, Readout
from .drift import Drift, novelty
from .promise import Promise, random_rows_for
from .resuming import WorkLog

ROWS_AT_ONCE = 64
COLUMNS = ("prediction", "confidence", "off_topic", "handed_over")
_DRIFT_SAMPLE, _TYPICAL_TEXTS, _SHOWN_CHARACTERS = 2000, 3, 120


@dataclass(frozen=True)
class _Read:
    """What the models made of one row, which is all that is costly."""

    probabilities: list[float]
    closeness: float
    is_off_topic: bool
    notes: list[tuple[str, str]]  # each with its kind first


@dataclass(frozen=True)
class Piece:
    entries: list[Entry]
    decisions: Decisions

    @property
    def rows(self) -> list[list[Cell]]:
        """The file's own cells, then those of `COLUMNS`. A blank text's are empty."""
        found = self.decisions
        flags = found.off_topic.tolist(), found.handed_over.tolist()
        answers = zip(found.labels, found.confidences.round(4).tolist(), *flags, strict=True)
        return [
            [*entry.cells, *([None] * len(COLUMNS) if labels is None else [labels_cell(labels), *rest])]
            for entry, (labels, *rest) in zip(self.entries, answers, strict=True)
        ]


@dataclass
class Labelling:
    """One file's run. Its counts, warnings and drift are whole once `pieces` is consumed.

    With `sets_rule`, the rule is first set for this file, from a sample of it. That may hand over more
    texts, and never changes a label.
    """

    classifier: Classifier
    texts: TextStream
    sets_rule: bool = False
    rows_done: int = field(default=0, init=False)
    blank: int = field(default=0, init=False)
    off_topic: int = field(default=0, init=False)
    handed_over: int = field(default=0, init=False)
    drift: Drift = field(default=Drift((), ""), init=False)

    def __post_init__(self) -> None:
        self._as_given = self.classifier
        self._noted: dict[str, tuple[str, list[int]]] = {}
        self._log: WorkLog | None = None
        self._earlier: Iterator[dict[str, Any]] = iter(())
        self._rows_read = 0
        for entry in self.texts.entries():
            fields = entry.row.only(self.classifier.answerer.fields).fields
            if any(len(value) > MAX_TEXT_CHARACTERS for _, value in fields):
                where = places(self.texts.unit, [entry.place])
                raise InputError(
                    f"The text on {where} is over {MAX_TEXT_CHARACTERS:,} characters. Shorten it."
                )

    @property
    def header(self) -> list[str]:
        return [*self.texts.header, *_unclaimed(COLUMNS, self.texts.header)]

    @property
    def key(self) -> str:
        """Runs with one key have the same rows, classifier and rule."""
        inputs = hashlib.sha256(b"".join(self._as_given.as_files().values()))
        for entry in self.texts.entries():
            inputs.update(ascii((entry.place, entry.row)).encode())
        return digest(inputs.hexdigest(), self._as_given.answerer.conditions, self.sets_rule, ROWS_AT_ONCE)

    def resuming_from(self, path: Path) -> Self:
        """Keeps a log there, and goes on from that of an earlier run. The caller holds a lock on it."""
        self._log = WorkLog(path, self.key)
        self._earlier = self._log.replay()
        return self

    @property
    def rows_logged(self) -> int:
        return sum(len(piece["rows"]) for piece in self._log.replay()) if self._log else 0

    def remove_log(self) -> None:
        if self._log:
            self._log.remove()

    def pieces(self) -> Iterator[Piece]:
        ahead = self._set_rule() if self.sets_rule else {}
        watched = set(sample_rows(range(self.texts.count), _DRIFT_SAMPLE, 1))
        answers, shown, entries = list[Answers](), list[str](), self.texts.entries()
        while part := list(islice(entries, ROWS_AT_ONCE)):
            numbers = range(self.rows_done, self.rows_done + len(part))
            new = iter(self._read([e for n, e in zip(numbers, part, strict=True) if n not in ahead]))
            reads = [ahead.pop(number) if number in ahead else next(new) for number in numbers]
            found = self._decided(part, reads)
            self._count(part, reads, found)
            is_watched = np.array([number in watched for number in numbers])
            answers.append(found.answers[is_watched[~found.is_blank]])
            shown += [_clipped(part[i].row.display) for i in np.flatnonzero(is_watched & ~found.is_blank)]
            yield Piece(part, found)
        self.drift = self._drift_in(Answers.joined(answers), shown)

    @property
    def promise(self) -> Promise | None:
        """None without a rate, and also where drift has withdrawn it."""
        return None if self.is_withdrawn else self.classifier.promise

    @property
    def is_withdrawn(self) -> bool:
        promise = self.classifier.promise
        return self.drift.found and promise is not None and promise.threshold is not None

    @property
    def warnings(self) -> list[str]:
        noted = [f"{note} See {places(self.texts.unit, where)}." for note, where in self._noted.values()]
        warnings = [*self.texts.warnings, *noted]
        if self.drift.found:
            typical = "; ".join(f'"{text}"' for text in self.drift.typical)
            warnings.append(Notice("drift", f"{self.drift.summary} Typical of the new texts: {typical}."))
        if self.is_withdrawn:
            warnings.append(Notice("promise-withdrawn", self._withdrawal))
        return [*warnings, *self.classifier.notices]

    @property
    def _withdrawal(self) -> str:
        rate = self.classifier.max_error or 0
        pile = self.classifier.held_out.pile
        was_set = self.sets_rule and (pile.weights or pile.frequent)
        done = " The rule was set anew for these texts, which is only an estimate." if was_set else ""
        return (
            f"The promised error rate is withdrawn for this file.{done} About {random_rows_for(rate):,} "
            "of its rows, drawn at random and labelled as test examples, would do for a new one."
        )

    def _set_rule(self) -> dict[int, _Read]:
        """Gives what was read for it, by the rows' numbers, so that no row is read twice."""
        chosen = set(sample_rows(range(self.texts.count), PILE_SAMPLE, 0))
        entries = (entry for number, entry in enumerate(self.texts.entries()) if number in chosen)
        reads, answers = list[_Read](), []
        while part := list(islice(entries, ROWS_AT_ONCE)):
            reads += self._read(part)
            answers.append(self._decided(part, reads[-len(part) :]).answers)
        self.classifier = self.classifier.for_pile(Answers.joined(answers))
        return dict(zip(sorted(chosen), reads, strict=True))

    def _read(self, entries: Sequence[Entry]) -> list[_Read]:
        if not entries:
            return []
        start, self._rows_read = self._rows_read, self._rows_read + len(entries)
        if logged := next(self._earlier, None):
            return [_Read(*row) for row in logged["rows"]]
        rows = self.classifier.as_read(entry.row for entry in entries)
        with (
            span(start / self.texts.count, self._rows_read / self.texts.count, "Labelling"),
            passing_through(),
        ):
            readout = self.classifier.read(rows)
            with span(1.0, 1.0):  # asked now, while these rows' vectors are still in the caches
                notes = [() if row.is_blank else self.classifier.notes_for(row, "a text") for row in rows]
        columns = readout.probabilities.tolist(), readout.closeness.tolist(), readout.is_off_topic.tolist()
        kinds = [[(kind_of(note), str(note)) for note in own] for own in notes]
        reads = [_Read(*values) for values in zip(*columns, kinds, strict=True)]
        if self._log:
            self._log.add({"rows": [list(vars(read).values()) for read in reads]})
        return reads

    def _decided(self, entries: Sequence[Entry], reads: Sequence[_Read]) -> Decisions:
        readout = Readout(
            np.array([read.probabilities for read in reads]),
            np.array([read.closeness for read in reads]),
            np.array([read.is_off_topic for read in reads]),
        )
        return self.classifier.conclude(self.classifier.as_read(entry.row for entry in entries), readout)

    def _count(self, entries: Sequence[Entry], reads: Sequence[_Read], found: Decisions) -> None:
        self.rows_done += len(entries)
        self.blank += int(found.is_blank.sum())
        self.off_topic += int((found.off_topic & ~found.is_blank).sum())
        self.handed_over += int((found.handed_over & ~found.is_blank).sum())
        for entry, read in zip(entries, reads, strict=True):
            for kind, note in read.notes:
                self._noted.setdefault(kind, (note, []))[1].append(entry.place)

    def _drift_in(self, answers: Answers, texts: Sequence[str]) -> Drift:
        drift = self._as_given.drift(answers)
        if not drift.found:
            return drift
        order = np.argsort(-novelty(self._as_given.held_out, answers, drift), kind="stable")
        # The very strangest are one-offs. A little way in, they are typical of what is new.
        candidates = [texts[index] for index in order[: max(_TYPICAL_TEXTS, len(order) // 10)]]
        different = list(dict.fromkeys(candidates))
        return replace(
            drift, typical=tuple(different[:: max(1, len(different) // _TYPICAL_TEXTS)][:_TYPICAL_TEXTS])
        )


def _clipped(text: str) -> str:
    line = " ".join(text[: 4 * _SHOWN_CHARACTERS].split())
    return line if len(line) <= _SHOWN_CHARACTERS else line[: _SHOWN_CHARACTERS - 1] + "…"


def _unclaimed(names: Sequence[str], header: Sequence[str]) -> list[str]:
    """Numbered where the file has these names already, as one that was labelled before does."""
    taken, suffix, number = {name.casefold() for name in header}, "", 1
    while taken & {name + suffix for name in names}:
        number += 1
        suffix = f"_{number}"
    return [name + suffix for name in names]
