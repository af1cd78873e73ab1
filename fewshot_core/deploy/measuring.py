"""Turns a score into held-out answers: which rows can vouch for other texts, or else why none can."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.deciding import as_marks
from ..core.errors import InputError
from ..core.rows import Example, Origin, Row
from ..evaluation.metrics import Score
from ..methods.traces import Traces
from .answerer import Answerer
from .answers import Answers, short_key
from .bound import at_most
from .held_out import Flaw, HeldOut
from .off_topic import TopicCheck
from .promise import ENOUGH_RANDOM_ROWS

_SURPRISE = 0.05
_CHANCE_OVERLAP = 0.01


def as_tests(rows: Sequence[Row], y: Any, names: Mapping[Any, str], is_multi_label: bool) -> list[Example]:
    """`y` is as for `fit`, and `names` has the name of each class that it may hold."""
    is_matrix = is_multi_label and len(getattr(y, "shape", ())) == 2
    given = list(np.asarray(y.toarray() if hasattr(y, "toarray") else y) if is_matrix else y)
    if len(rows) != len(given):
        raise InputError(f"There are {len(rows)} texts and {len(given)} labels. Give one label per text.")
    labels = [_names_in(own, names, number, is_matrix) for number, own in enumerate(given, 1)]
    return [Example(row, own, origin=Origin.TEST) for row, own in zip(rows, labels, strict=True)]


def score_of(model: Answerer, examples: Sequence[Example]) -> Score:
    rows = [example.row.only(model.fields) for example in examples]
    probabilities = model.predict_proba(rows) if rows else np.zeros((0, len(model.class_names_)))
    return Score.of(model.class_names_, examples, probabilities, model.threshold_)


def held_out_of(
    model: Answerer, topic: TopicCheck, scored: Sequence[Example], score: Score, rivals: int = 1
) -> HeldOut:
    """`score` is about `scored`, row by row. Some of those may be copies of the model's examples."""
    classes, learned = model.class_names_, model.traces()
    places, flaw = _fair_places(scored, learned, bool(score.folds))
    tests = [scored[place] for place in places]
    absent = () if flaw else _absent_classes(tests, classes)
    probabilities = np.zeros((len(scored), len(classes)))
    if scored:
        probabilities[:, [classes.index(name) for name in score.classes]] = score.probabilities
    rows = [example.row.only(model.fields) for example in tests]
    # A cross-validated example is as close to the examples as can be, so its closeness says nothing.
    closeness = np.full(len(rows), np.nan) if score.folds else topic.judge(rows)[0]
    answers = Answers.of(rows, probabilities[places], closeness, model, absent)
    if score.folds:  # each fold had its own threshold
        answers = replace(answers, confidences=score.confidences[places])
    columns = {name: column for column, name in enumerate(classes) if model.threshold_ is None}
    is_random = bool(tests) and all(example.origin is Origin.RANDOM for example in tests)
    own = [place for place, example in enumerate(scored) if not score.folds and example.row in learned]
    return HeldOut(
        source="cross-validated examples" if score.folds else "random rows" if is_random else "test examples",
        answers=answers,
        correct=np.array([score.correct[place] for place in places], bool),
        truths=np.array([columns.get(example.label, -1) for example in tests], int),
        own_flaw=flaw,
        is_random=is_random,
        rivals=rivals,
        absent=absent,
        recurring={short_key(scored[place].row): bool(score.correct[place]) for place in own},
        label_counts=_label_counts(score, places, classes if score.is_multi_label else ()),
    )


def _label_counts(score: Score, places: Sequence[int], classes: Sequence[str]) -> np.ndarray:
    true = as_marks([score.true_labels[place] for place in places], classes)
    said = as_marks([score.predicted_labels[place] for place in places], classes)
    cells = 2 * true + said
    return np.stack([(cells == cell).sum(axis=0) for cell in range(4)], axis=1).reshape(-1, 2, 2)


def _fair_places(scored: Sequence[Example], learned: Traces, is_folded: bool) -> tuple[list[int], Flaw]:
    filled = [place for place, example in enumerate(scored) if not example.row.is_blank]
    if is_folded:
        return filled, Flaw.EXAMPLES
    is_used_up = _were_learned_from([e for e in scored if e.origin is Origin.TEST], learned)
    unseen = [place for place in filled if scored[place].row not in learned]
    drawn = [place for place in unseen if scored[place].origin is Origin.RANDOM]
    given = [place for place in unseen if scored[place].origin is Origin.TEST]
    if is_used_up or len(drawn) >= min(len(given), ENOUGH_RANDOM_ROWS):
        given = []
    if drawn or given:
        return sorted(drawn + given), Flaw.NONE
    if is_used_up or any(example.origin is Origin.USED_UP for example in scored):
        return unseen, Flaw.USED_UP
    return unseen, Flaw.PICKED if unseen else Flaw.UNMEASURED


def _absent_classes(tests: Sequence[Example], classes: Sequence[str]) -> tuple[str, ...]:
    """A fair sample of many classes misses a few by chance, and then still speaks for them."""
    counts = Counter(label for example in tests for label in example.labels or ())
    absent = tuple(name for name in classes if name not in counts)
    if not absent or all(example.origin is Origin.RANDOM for example in tests):
        return ()
    chance_of_missing_one = (1 - 1 / len(classes)) ** counts.total()
    is_chance = 1 - at_most(len(absent) - 1, len(classes), chance_of_missing_one) > _SURPRISE
    return () if is_chance else absent


def _were_learned_from(tests: Sequence[Example], learned: Traces) -> bool:
    """Whether more of them are among the examples than the repeats of one pile would explain."""
    copies = Counter(example.row.key for example in tests)
    overlap = len({example.row.key for example in tests if example.row in learned})
    repeated = [count for count in copies.values() if count > 1]
    expected = sum(min(1.0, count * len(learned.keys) / len(tests)) for count in repeated)
    return overlap > 1 + _CHANCE_OVERLAP * len(tests) + 2 * expected


def _names_in(given: Any, names: Mapping[Any, str], number: int, is_marks: bool) -> list[str]:
    if is_marks:
        if len(given) != len(names):
            raise InputError(f"The labels have {len(given)} columns, and there are {len(names)} classes.")
        return [name for name, mark in zip(names.values(), given, strict=True) if mark]
    labels = list(given) if isinstance(given, list | tuple | set | frozenset | np.ndarray) else [given]
    if any(label is None or label != label or label == "" for label in labels):
        raise InputError(f"The label of text {number} is {given!r}. Label it, or leave it out.", "test")
    return [names.get(label, str(label)) for label in labels]
