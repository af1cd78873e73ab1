"""Runs a classifier over a whole file, a piece at a time. `coding` then writes the answers out."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..core.cache import passing_through
from ..core.errors import InputError
from ..core.keys import digest
from ..core.limits import MAX_TEXT_CHARACTERS
from ..core.non_answers import NonAnswers, ShortAnswers
from ..core.notices import Notice, kind_of
from ..core.progress import span
from ..core.rows import Row
from ..core.splits import sample_rows
from ..readers.streaming import Entry, TextStream
from ..readers.table import places
from .answers import Answers
from .classifier import FILE_SAMPLE, Classifier
from .decisions import Decisions
from .drift import Drift, novelty
from .promise import Promise, random_rows_for
from .resuming import WorkLog

ROWS_AT_ONCE = 64
_DRIFT_SAMPLE = 2000
_TYPICAL_TEXTS = 3
_SHOWN_CHARACTERS = 120
_PLACES_NAMED = 5
_LOG_FORMAT = 2


@dataclass(frozen=True)
class Predicted:
    """The classifier's decisions for some rows, and its notes on each. A non-answer counts as blank."""

    decisions: Decisions
    notes: Sequence[Sequence[Notice]]

    @classmethod
    def joined(cls, parts: Sequence["Predicted"]) -> "Predicted":
        decisions = Decisions.joined([part.decisions for part in parts])
        return cls(decisions, [own for part in parts for own in part.notes])

    def __getitem__(self, numbers: list[int]) -> "Predicted":
        return Predicted(self.decisions[numbers], [self.notes[number] for number in numbers])

    @property
    def is_unreadable(self) -> np.ndarray:
        """Whether each row is in a language that the classifier cannot read."""
        return np.array([any(note.kind == "other-language" for note in own) for own in self.notes], bool)


@dataclass(frozen=True)
class Piece:
    """Consecutive rows of a file. `start` is the first one's number among the file's texts, from 0."""

    start: int
    entries: Sequence[Entry]
    predicted: Predicted


class Labelling:
    """One run over a file. Its `warnings` and `drift` are complete once `pieces` is consumed.

    If the classifier has an error rate and the file has drifted, the review rule is first set for this file.
    That may send more texts for review, and never changes a label.

    Parameters
    ----------
    sets_rule : set the rule for this file even if it has not drifted.
    earlier : the same model's answers for the whole file, perhaps under another rate, which are reused.
    """

    def __init__(
        self,
        classifier: Classifier,
        texts: TextStream,
        non_answers: NonAnswers | None = None,
        sets_rule: bool = False,
        earlier: Predicted | None = None,
    ) -> None:
        self.classifier = classifier
        self.texts = texts
        self.drift = Drift((), "")
        self._as_given = classifier
        self._non_answers = non_answers or NonAnswers()
        self._sets_rule = sets_rule
        self._earlier = earlier
        self._rule_notice: Notice | None = None
        self._first_places: dict[Notice, list[int]] = {}
        self._note_counts: Counter[str] = Counter()
        self._log: WorkLog | None = None
        self._logged: Iterator[dict[str, Any]] = iter(())
        self._rows_read = 0
        self.short_answers = ShortAnswers.among(self._rows_within_limit(), self._non_answers)

    @property
    def key(self) -> str:
        """A digest that two runs share only if they have the same rows, classifier and rule."""
        with span(0.0, 0.0):  # saving tries the model on a text, which is no progress on the file
            inputs = hashlib.sha256(b"".join(self._as_given.as_files().values()))
        for entry in self.texts.entries():
            inputs.update(ascii((entry.place, self._as_read(entry))).encode())
        conditions = self._as_given.answerer.conditions
        return digest(inputs.hexdigest(), conditions, self._sets_rule, ROWS_AT_ONCE, _LOG_FORMAT)

    def resuming_from(self, path: Path) -> Self:
        """Keep a log at `path`, and go on from that of an earlier run. The caller holds a lock on it."""
        self._log = WorkLog(path, self.key)
        self._logged = self._log.replay()
        return self

    @property
    def rows_logged(self) -> int:
        return sum(len(piece["notes"]) for piece in self._log.replay()) if self._log else 0

    def remove_log(self) -> None:
        if self._log:
            self._log.remove()

    def pieces(self) -> Iterator[Piece]:
        sampled = set(sample_rows(range(self.texts.count), _DRIFT_SAMPLE, 1))
        watched: list[tuple[Predicted, list[str]]] = []
        read_ahead = self._set_rule(sampled) if self.classifier.max_error is not None else {}
        for part in _batches(enumerate(self.texts.entries())):
            predicted = self._predicted(part, read_ahead)
            places_watched = [place for place, (number, _) in enumerate(part) if number in sampled]
            if places_watched:
                shown = [_clipped(part[place][1].row.display) for place in places_watched]
                watched.append((predicted[places_watched], shown))
            piece = Piece(part[0][0], [entry for _, entry in part], predicted)
            self._count_notes(piece)
            yield piece
        self.drift = self._drift_in(watched)

    @property
    def promise(self) -> Promise | None:
        """The error-rate guarantee. It is None without a rate, and where drift has withdrawn it."""
        return None if self.is_withdrawn else self.classifier.promise

    @property
    def is_withdrawn(self) -> bool:
        promise = self._as_given.promise
        return self.drift.found and promise is not None and promise.threshold is not None

    @property
    def warnings(self) -> list[str]:
        warnings = [*self.texts.warnings, *self.short_answers.notices]
        for note, first in self._first_places.items():
            where = places(self.texts.unit, first, self._note_counts[note.kind])
            warnings.append(Notice(note.kind, f"{note} See {where}."))
        if self.drift.found:
            typical = "; ".join(f'"{text}"' for text in self.drift.typical)
            warnings.append(Notice("drift", f"{self.drift.summary} Typical of the new texts: {typical}."))
        if self._rule_notice:
            warnings.append(self._rule_notice)
        if self.is_withdrawn:
            needed = random_rows_for(self.classifier.max_error or 0)
            withdrawal = (
                f"The error-rate guarantee is withdrawn for this file. About {needed:,} of its rows, drawn "
                "at random and labelled as test examples, would support a new one."
            )
            warnings.append(Notice("promise-withdrawn", withdrawal))
        return [*warnings, *self.classifier.notices]

    def _rows_within_limit(self) -> Iterator[Row]:
        for entry in self.texts.entries():
            row = entry.row.only(self.classifier.answerer.fields)
            if any(len(value) > MAX_TEXT_CHARACTERS for _, value in row.fields):
                where = places(self.texts.unit, [entry.place])
                raise InputError(
                    f"The text on {where} is over {MAX_TEXT_CHARACTERS:,} characters. Shorten it."
                )
            yield row

    def _as_read(self, entry: Entry) -> Row:
        """Return the fields that the classifier reads, which are all blank for a non-answer."""
        row = entry.row.only(self.classifier.answerer.fields)
        return Row.of(dict.fromkeys(row.as_dict(), "")) if row in self._non_answers else row

    def _set_rule(self, sampled: set[int]) -> dict[int, Predicted]:
        """Set the rule from the sampled rows. Return their answers by number, so that none is read twice."""
        numbered = (pair for pair in enumerate(self.texts.entries()) if pair[0] in sampled)
        sample = Predicted.joined([self._read(part) for part in _batches(numbered)])
        answers = sample.decisions.answers
        always = self._sets_rule or self.classifier.drift(answers).found
        fewer = answers[np.array(sample_rows(range(len(answers)), FILE_SAMPLE, 0), int)]
        self.classifier, self._rule_notice = self.classifier.for_file(fewer, always=always)
        return {number: sample[[place]] for place, number in enumerate(sorted(sampled))}

    def _predicted(self, part: Sequence[tuple[int, Entry]], read_ahead: dict[int, Predicted]) -> Predicted:
        """Return the answers for numbered rows under the rule in force, reading those not read ahead."""
        new = [(number, entry) for number, entry in part if number not in read_ahead]
        ahead = [number for number, _ in part if number in read_ahead]
        found = Predicted.joined([*map(read_ahead.pop, ahead), *([self._read(new)] if new else [])])
        in_order = found[np.argsort([*ahead, *(number for number, _ in new)]).tolist()]
        return replace(in_order, decisions=self.classifier.reapply(in_order.decisions))

    def _read(self, part: Sequence[tuple[int, Entry]]) -> Predicted:
        start = self._rows_read
        self._rows_read += len(part)
        if logged := next(self._logged, None):
            notes = [[Notice(*note) for note in own] for own in logged["notes"]]
            return Predicted(self.classifier.decisions_from_json(logged["decisions"]), notes)
        rows = [self._as_read(entry) for _, entry in part]
        with span(start / self.texts.count, self._rows_read / self.texts.count, "Labelling"):
            predicted = self._reused([number for number, _ in part], rows) or self._ask_model(rows)
        if self._log:
            kinds = [[(note.kind, str(note)) for note in own] for own in predicted.notes]
            self._log.add({"decisions": predicted.decisions.as_json(), "notes": kinds})
        return predicted

    def _reused(self, numbers: list[int], rows: Sequence[Row]) -> Predicted | None:
        """Return the earlier answers for these rows, unless the list of non-answers has changed for one."""
        if self._earlier is None:
            return None
        earlier = self._earlier[numbers]
        return earlier if earlier.decisions.is_blank.tolist() == [row.is_blank for row in rows] else None

    def _ask_model(self, rows: Sequence[Row]) -> Predicted:
        with passing_through():
            decisions = self.classifier.decide(rows)
            with span(1.0, 1.0):  # asked now, while these rows' vectors are still in the caches
                notes = [() if row.is_blank else self.classifier.notes_for(row, "a text") for row in rows]
        return Predicted(decisions, [[Notice(kind_of(note), note) for note in own] for own in notes])

    def _count_notes(self, piece: Piece) -> None:
        """Keep one note of each kind, with how many rows have it and the places of the first few."""
        for entry, notes in zip(piece.entries, piece.predicted.notes, strict=True):
            for note in notes:
                self._note_counts[note.kind] += 1
                kept = next((earlier for earlier in self._first_places if earlier.kind == note.kind), note)
                first = self._first_places.setdefault(kept, [])
                first += [entry.place] if len(first) < _PLACES_NAMED else []

    def _drift_in(self, watched: Sequence[tuple[Predicted, list[str]]]) -> Drift:
        answers = Answers.joined([predicted.decisions.answers for predicted, _ in watched])
        drift = self._as_given.drift(answers)
        if not drift.found:
            return drift
        texts = [
            text
            for predicted, shown in watched
            for text, is_blank in zip(shown, predicted.decisions.is_blank, strict=True)
            if not is_blank
        ]
        order = np.argsort(-novelty(self._as_given.held_out, answers, drift), kind="stable")
        # The very strangest are one-offs. A little way in, they are typical of what is new.
        candidates = [texts[index] for index in order[: max(_TYPICAL_TEXTS, len(order) // 10)]]
        different = list(dict.fromkeys(candidates))
        step = max(1, len(different) // _TYPICAL_TEXTS)
        return replace(drift, typical=tuple(different[::step][:_TYPICAL_TEXTS]))


def _batches(numbered: Iterable[tuple[int, Entry]]) -> Iterator[list[tuple[int, Entry]]]:
    remaining = iter(numbered)
    while batch := list(islice(remaining, ROWS_AT_ONCE)):
        yield batch


def _clipped(text: str) -> str:
    line = " ".join(text[: 4 * _SHOWN_CHARACTERS].split())
    return line if len(line) <= _SHOWN_CHARACTERS else line[: _SHOWN_CHARACTERS - 1] + "…"
