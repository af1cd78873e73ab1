"""Gathers what is known of each row: the model's answer, a person's label, and whether it was sampled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.deciding import as_marks
from ...core.errors import InputError
from ...core.notices import Notice
from ...core.rows import Example
from ...evaluation.shares.checked import FEWEST_CHECKED, looks_random
from ..answers import short_key
from ..classifier import Classifier
from ..coding.checked import CheckedRows
from ..file_labelling import Predicted

SAMPLE = 100  # how many rows we advise to check
# A few texts may only seem to be in another language. More than this are left out of a count of predictions.
_MOST_UNREADABLE = 0.05


@dataclass(frozen=True)
class Evidence:
    """Arrays with an entry for each row. The matrices have a column for each class, and last for no class."""

    classes: list[str]
    probabilities: np.ndarray
    predictions: np.ndarray  # 1 or 0
    truths: np.ndarray  # 1 or 0 by a person's label; NaN without one, or if the class did not exist then
    carried: np.ndarray  # whether the row has the label in the coded file
    weights: np.ndarray  # 0 for a row that does not count
    is_sampled: np.ndarray  # drawn at random, and labelled by a person
    is_checked: np.ndarray  # labelled by a person
    is_by_person: np.ndarray  # checked, or a copy of a checked text
    is_blank: np.ndarray
    is_off_topic: np.ndarray
    unanswered: int  # rows that were drawn at random, and then skipped or deleted
    warnings: Sequence[Notice]

    @property
    def counted(self) -> np.ndarray:
        """The numbers of the rows that the shares are of."""
        return np.flatnonzero(self.weights)

    @property
    def best_labels(self) -> np.ndarray:
        """(rows, classes + 1): a person's label wherever there is one, and else the prediction."""
        return np.where(np.isnan(self.truths), self.predictions, self.truths)


def gather(
    classifier: Classifier, predicted: Predicted, checked: CheckedRows, weights: Sequence[float] | None
) -> Evidence:
    decisions = predicted.decisions
    weighed = np.where(decisions.is_blank, 0.0, 1.0 if weights is None else np.array(weights, float))
    if not weighed.any():
        raise InputError("Every text is blank, is no answer or weighs 0, so there is nothing to count.")
    classes = checked.classes(classifier.classes)
    probabilities = _probabilities(predicted, len(classes), classifier.is_multi_label)
    predictions = _marks([labels or () for labels in decisions.labels], classes)

    by_person = {number: own for number, own in {**checked.copies, **checked.own}.items() if weighed[number]}
    is_by_person = np.isin(np.arange(len(weighed)), list(by_person))
    carried = predictions == 1
    carried[list(by_person)] = _marks([own.labels or () for own in by_person.values()], classes) == 1

    known = by_person
    sample: list[int] = []
    warnings: list[Notice] = []
    if len(by_person) < np.count_nonzero(weighed):
        known, sample, warnings = _split(classifier, predicted, checked, by_person, weighed)
    if new := classes[len(classifier.classes) :]:
        lacking = f"The classifier lacks {', '.join(new)}, so only people's labels give those shares."
        warnings.append(Notice("checked-new-classes", lacking))
    if (is_unreadable := predicted.is_unreadable & (weighed > 0) & ~is_by_person).any():
        share = is_unreadable.sum() / np.count_nonzero(weighed)
        is_left_out = not sample and _MOST_UNREADABLE < share < 1
        warnings.append(_language_warning(int(is_unreadable.sum()), is_left_out, bool(sample)))
        weighed[is_unreadable & is_left_out] = 0
    return Evidence(
        classes,
        probabilities,
        predictions,
        truths=_truths(known, classes, len(weighed)),
        carried=carried & ~decisions.is_blank[:, None],
        weights=weighed,
        is_sampled=np.isin(np.arange(len(weighed)), sample),
        is_checked=is_by_person & np.isin(np.arange(len(weighed)), list(checked.own)),
        is_by_person=is_by_person,
        is_blank=decisions.is_blank,
        is_off_topic=decisions.off_topic,
        unanswered=checked.unanswered,
        warnings=warnings,
    )


def _split(
    classifier: Classifier,
    predicted: Predicted,
    checked: CheckedRows,
    by_person: Mapping[int, Example],
    weights: np.ndarray,
) -> tuple[dict[int, Example], list[int], list[Notice]]:
    """Return the rows whose labels are known, which of them are a usable random sample, and any warning."""
    # The classifier has seen its examples, so they say nothing of its errors.
    learned = classifier.answerer.traces()
    drawn = {number: own for number, own in by_person.items() if own.origin.is_fair}
    unseen = {number for number, own in drawn.items() if own.row not in learned}
    sample = sorted(unseen & checked.own.keys())
    # A frequent text is likelier to be drawn, so its other copies must stay among those that are estimated.
    known = {number: own for number, own in by_person.items() if number not in unseen}
    if drawn:
        examples = {short_key(own.row): own for own in getattr(classifier.model, "examples_", ())}
        for number, key in enumerate(predicted.decisions.keys.tolist()):
            if key in examples and weights[number]:
                known.setdefault(number, examples[key])

    drawn_from = np.setdiff1d(np.flatnonzero(weights), list(known))
    probabilities = predicted.decisions.probabilities[drawn_from]
    given = len(drawn.keys() & checked.own.keys())
    if problem := _problem_with(probabilities, np.searchsorted(drawn_from, sample), given):
        cure = f"so they correct no other row. Check about {SAMPLE} more rows, drawn at random."
        warnings = [Notice("checked-unusable", f"{problem}, {cure}")] if given else []
        return dict(by_person), [], warnings
    return known | {number: by_person[number] for number in sample}, sample, []


def _problem_with(probabilities: np.ndarray, sample: np.ndarray, given: int) -> str:
    if len(sample) < FEWEST_CHECKED <= given:
        return "The classifier learned from the checked rows"
    if len(sample) < FEWEST_CHECKED:
        return f"There are fewer than {FEWEST_CHECKED} checked rows"
    if not looks_random(probabilities, sample):
        return "The checked rows are plainly no random sample of the file"
    return ""


def _probabilities(predicted: Predicted, classes: int, is_multi_label: bool) -> np.ndarray:
    own = np.nan_to_num(predicted.decisions.probabilities)
    of_no_class = (1 - own).prod(axis=1) if is_multi_label else np.zeros(len(own))
    return np.column_stack([own, np.zeros((len(own), classes - own.shape[1])), of_no_class])


def _marks(labels: Sequence[Sequence[str]], classes: Sequence[str]) -> np.ndarray:
    marks = as_marks(labels, classes)
    return np.column_stack([marks, ~marks.any(axis=1)]).astype(float)


def _truths(known: Mapping[int, Example], classes: Sequence[str], rows: int) -> np.ndarray:
    is_unchecked = as_marks([own.unchecked for own in known.values()], classes)
    is_unchecked = np.column_stack([is_unchecked, is_unchecked.any(axis=1)])
    marks = _marks([own.labels or () for own in known.values()], classes)
    truths = np.full((rows, len(classes) + 1), np.nan)
    truths[list(known)] = np.where(is_unchecked, np.nan, marks)
    return truths


def _language_warning(count: int, is_left_out: bool, is_corrected: bool) -> Notice:
    effect = "Their predictions mean little."
    if is_left_out:
        effect = "They are left out of the shares."
    elif is_corrected:
        effect = "The checked rows allow for that, with wider intervals."
    return Notice(
        "other-language",
        f"This classifier reads only English, and {count:,} of the texts seem to be in another language. "
        f"{effect} To read them, train on examples or descriptions in their language.",
    )
