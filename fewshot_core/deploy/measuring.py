"""Turns a score into held-out answers: which rows can support a guarantee, or else why none can."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.deciding import as_marks
from ..core.rows import Example, Origin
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
# The default minimum confidence is one that this share of good texts fall below, and no more than a cap.
# People pick clear examples, so the cap is lower where those are all that was measured.
_UNUSUALLY_UNSURE = 0.01
_HIGHEST_MINIMUM = 0.8
_HIGHEST_MINIMUM_BY_EXAMPLES = 0.5


def score_of(model: Answerer, examples: Sequence[Example]) -> Score:
    """Have the model answer labelled examples, and return its score."""
    rows = [example.row.only(model.fields) for example in examples]
    probabilities = model.predict_proba(rows) if rows else np.zeros((0, len(model.class_names_)))
    return Score.of(model.class_names_, examples, probabilities, model.label_mode_.threshold)


def held_out_of(
    model: Answerer, topic: TopicCheck, scored: Sequence[Example], score: Score, rivals: int = 1
) -> HeldOut:
    """Return the held-out answers in `score`, which is about `scored`, row by row.

    Some of those rows may be copies of the model's examples, or otherwise no random sample.
    """
    classes = model.class_names_
    learned = model.traces()
    places, flaw = _fair_places(scored, learned, bool(score.folds))
    tests = [scored[place] for place in places]
    absent = () if flaw else _absent_classes(tests, classes)
    probabilities = np.zeros((len(scored), len(classes)))
    if scored:
        probabilities[:, [classes.index(name) for name in score.classes]] = score.probabilities
    rows = [example.row.only(model.fields) for example in tests]
    columns = {} if score.is_multi_label else {name: column for column, name in enumerate(classes)}
    truths = np.array([columns.get(example.label, -1) for example in tests], int)
    # A cross-validated example is as close to the examples as can be, so its closeness says nothing.
    closeness = np.full(len(rows), np.nan)
    allowance = 0.0
    if not score.folds:
        closeness, _ = topic.judge(rows)
        is_known = [bool(set(example.labels or ()) & set(classes)) for example in tests]
        is_read = [topic.unread_language(row) is None for row in rows]
        if allowance := topic.allowance_for(closeness[np.logical_and(is_known, is_read)]):
            closeness, _ = topic.judge(rows, allowance)
    answers = Answers.of(
        probabilities[places],
        confidences=score.confidences[places] if places else np.zeros(0),
        closeness=closeness,
        keys=np.array([short_key(row) for row in rows], str),
        is_absent=np.isin(classes, absent),
    )
    is_random = bool(tests) and all(example.origin is Origin.RANDOM for example in tests)
    own = [place for place, example in enumerate(scored) if not score.folds and example.row in learned]
    return HeldOut(
        source="cross-validated examples" if score.folds else "random rows" if is_random else "test examples",
        answers=answers,
        correct=np.array([score.correct[place] for place in places], bool),
        truths=truths,
        own_flaw=flaw,
        is_random=is_random,
        rivals=rivals,
        absent=absent,
        recurring={short_key(scored[place].row): bool(score.correct[place]) for place in own},
        label_counts=_label_counts(score, places, classes if score.is_multi_label else ()),
        allowance=allowance,
        least_confidence=_least_confidence(
            answers.confidences[truths >= 0], len(classes), bool(flaw or absent)
        ),
    )


def with_unanswered(
    held_out: HeldOut, model: Answerer, topic: TopicCheck, skipped: Sequence[Example], deleted: int
) -> HeldOut:
    """Count random rows that were skipped or deleted as errors, since they may be the hardest.

    A skipped text counts at its own confidence, unless it is off topic. A deleted one always counts.
    """
    rows = [example.row.only(model.fields) for example in skipped if not example.row.is_blank]
    confidences = [1.0] * deleted
    if rows:
        closeness, _ = topic.judge(rows, held_out.allowance)
        confidences += model.label_mode_.confidence(model.predict_proba(rows))[closeness >= 0].tolist()
    return replace(held_out, unanswered=tuple(confidences))


def _least_confidence(confidences: np.ndarray, class_count: int, is_unrepresentative: bool) -> float:
    """Return the default minimum confidence, given those of test rows that each have one known class."""
    if not len(confidences):
        return 0.0
    lowest = float(np.quantile(confidences, _UNUSUALLY_UNSURE, method="weibull"))
    # A few rows do not reach so far into the tail, so the minimum stays that much nearer to chance.
    reach = min(1.0, _UNUSUALLY_UNSURE * (len(confidences) + 1))
    chance = 1 / class_count
    cap = _HIGHEST_MINIMUM_BY_EXAMPLES if is_unrepresentative else _HIGHEST_MINIMUM
    # It is rounded down, since the last digits of a confidence vary with the batch.
    return max(0.0, float(np.floor(1000 * min(cap, chance + reach * (lowest - chance)) - 0.1)) / 1000)


def _label_counts(score: Score, places: Sequence[int], classes: Sequence[str]) -> np.ndarray:
    """Return (classes, 2, 2) counts of rows, by whether a label is true and whether it was given."""
    true = as_marks([score.true_labels[place] for place in places], classes)
    said = as_marks([score.predicted_labels[place] for place in places], classes)
    cells = 2 * true + said
    return np.stack([(cells == cell).sum(axis=0) for cell in range(4)], axis=1).reshape(-1, 2, 2)


def _fair_places(scored: Sequence[Example], learned: Traces, is_folded: bool) -> tuple[list[int], Flaw]:
    """Return the positions of the rows to rely on, and why they are no random sample if they are not."""
    filled = [place for place, example in enumerate(scored) if not example.row.is_blank]
    if is_folded:
        return filled, Flaw.EXAMPLES
    # A row that was labelled before a class was added has no complete label yet.
    filled = [place for place in filled if not scored[place].unchecked]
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
    """Return the classes that the tests lack, unless a random sample could miss that many by chance."""
    counts = Counter(label for example in tests for label in example.labels or ())
    absent = tuple(name for name in classes if name not in counts)
    if not absent or all(example.origin is Origin.RANDOM for example in tests):
        return ()
    chance_of_missing_one = (1 - 1 / len(classes)) ** counts.total()
    is_chance = 1 - at_most(len(absent) - 1, len(classes), chance_of_missing_one) > _SURPRISE
    return () if is_chance else absent


def _were_learned_from(tests: Sequence[Example], learned: Traces) -> bool:
    """Return whether more of the tests are among the examples than repeats in one file would explain."""
    copies = Counter(example.row.key for example in tests)
    overlap = len({example.row.key for example in tests if example.row in learned})
    repeated = [count for count in copies.values() if count > 1]
    expected = sum(min(1.0, count * len(learned.keys) / len(tests)) for count in repeated)
    return overlap > 1 + _CHANCE_OVERLAP * len(tests) + 2 * expected
