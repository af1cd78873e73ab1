"""The two things that shares can rest on: a checked random sample, or else the classifier's held-out rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.deciding import as_marks, confidence, decide
from ...core.notices import Notice
from ...core.rows import Example, count_labels
from ...evaluation.shares.checked import FEWEST_CHECKED, CheckedPile, expected_reach, looks_random
from ...evaluation.shares.corrected import CountedPile, are_plainly_easier
from ...evaluation.shares.estimate import Estimate
from ...methods.traces import trace_key
from ..classifier import Classifier
from ..held_out import Flaw

SAMPLE = 100
_MOST_OFF_TOPIC = 0.15
_FEWEST_HELD_OUT = 3  # of a class


@dataclass(frozen=True)
class Pile:
    keys: Sequence[str]
    probabilities: np.ndarray  # (rows, classes)
    off_topic: np.ndarray
    weights: np.ndarray  # 0 for a blank text
    groups: list[np.ndarray]  # the numbers of each group's rows that count, the whole pile first


@dataclass(frozen=True)
class Found:
    classes: list[str]
    estimates: list[Estimate]  # by group
    method: str


def from_checked(
    classifier: Classifier, pile: Pile, sample: Mapping[int, Example], warnings: list[Notice]
) -> Found | None:
    """`sample` is by row number. None where it cannot serve, and `warnings` then gets the reason."""
    if not sample:
        return None
    # The classifier has seen its examples, so they say nothing of its errors. But their labels are known.
    learned = classifier.answerer.traces()
    examples = [
        *getattr(classifier.model, "examples_", ()),
        *(e for e in sample.values() if e.row in learned),
    ]
    known = {trace_key(e.row): e.labels or () for e in examples if not e.row.is_blank}
    is_known = np.array([key in known for key in pile.keys])
    fresh = {number: example for number, example in sample.items() if not is_known[number]}
    others = pile.groups[0][~is_known[pile.groups[0]]]
    checked = np.array(list(fresh), int)
    if problem := _problem_with(pile.probabilities[others], np.searchsorted(others, checked), len(sample)):
        warnings.append(Notice("checked-unusable", problem))
        return None

    new = [name for name in count_labels(sample.values()) if name not in classifier.classes]
    if new:
        lacking = f"The classifier lacks {', '.join(new)}, so the checked rows alone give those shares."
        warnings.append(Notice("checked-new-classes", lacking))
    classes = [*classifier.classes, *new]
    probabilities = np.pad(pile.probabilities.astype(float), ((0, 0), (0, len(new))))
    probabilities[is_known] = as_marks([known[key] for key in pile.keys if key in known], classes)
    truths = as_marks([example.labels or () for example in fresh.values()], classes)
    estimates = CheckedPile(probabilities, pile.weights, is_known, checked, truths).estimates(pile.groups)
    if not classifier.is_multi_label:
        # Each class is estimated by itself. Together they are the pile, less the texts of no class.
        is_complete = truths.any(axis=1).all()
        estimates = [own.adding_up_to(1.0 if is_complete else min(own.share.sum(), 1.0)) for own in estimates]
    method = (
        f"The classifier's answers are corrected by its mistakes on {len(fresh):,} checked rows "
        "(prediction-powered inference). If those were drawn at random, the 95% intervals hold however "
        "poor the classifier is."
    )
    if not all(estimate.has_interval for estimate in estimates):
        method += f" A group with fewer than {FEWEST_CHECKED} checked rows has no interval."
    return Found(classes, estimates, method)


def from_examples(classifier: Classifier, pile: Pile) -> Found:
    threshold, whole = classifier.answerer.threshold_, pile.groups[0]
    decided = decide(pile.probabilities, threshold)
    reach = 100 * expected_reach(pile.probabilities[whole], SAMPLE)
    advice = (
        f"Check {min(SAMPLE, len(whole))} rows drawn at random: that gives intervals that hold whatever the "
        f"classifier does, of about {reach:.0f} points each way if it is as good as it is sure."
    )
    confusion = _confusion(classifier)
    if confusion is None:
        counts = (np.average(decided[rows], axis=0, weights=pile.weights[rows]) for rows in pile.groups)
        method = (
            "These are plain counts of predictions, which can be far off: too few held-out rows of some "
            f"class tell how the classifier errs. So there is no interval. {advice}"
        )
        return Found(classifier.classes, [Estimate.without_interval(own) for own in counts], method)

    estimates = CountedPile(decided, pile.weights, confusion).estimates(pile.groups)
    held_out = classifier.held_out
    method = (
        f"Rough: counts of predictions, corrected by the classifier's mistakes on {len(held_out):,} "
        f"{held_out.source}."
    )
    if doubt := _why_unlike(classifier, pile, estimates[0].share):
        estimates = [Estimate.without_interval(estimate.share) for estimate in estimates]
        return Found(classifier.classes, estimates, f"{method} {doubt}, so there is no interval. {advice}")
    method += f" The 95% intervals hold only if it errs on the pile as it did on those. {advice}"
    return Found(classifier.classes, estimates, method)


def _problem_with(probabilities: np.ndarray, checked: np.ndarray, given: int) -> str:
    cure = f"so they were not used. Check about {SAMPLE} other rows, drawn at random."
    if len(checked) < FEWEST_CHECKED and given >= FEWEST_CHECKED:
        return f"The classifier learned from the checked rows, {cure}"
    if len(checked) < FEWEST_CHECKED:
        return f"There are fewer than {FEWEST_CHECKED} checked rows, {cure}"
    if not looks_random(probabilities, checked):
        return f"The checked rows are plainly no random sample of the pile, {cure}"
    return ""


def _confusion(classifier: Classifier) -> np.ndarray | None:
    """None where the held-out rows do not show how every class is confused."""
    held_out, classes = classifier.held_out, len(classifier.classes)
    if classifier.is_multi_label:
        counts = held_out.label_counts
        return counts if len(counts) and counts.sum(axis=2).min() >= _FEWEST_HELD_OUT else None
    has_class = held_out.truths >= 0
    confusion = np.zeros((classes, classes))
    np.add.at(confusion, (held_out.truths[has_class], held_out.answers.likeliest[has_class]), 1)
    return confusion if confusion.sum(axis=1).min() >= _FEWEST_HELD_OUT else None


def _why_unlike(classifier: Classifier, pile: Pile, mix: np.ndarray) -> str:
    held_out, whole = classifier.held_out, pile.groups[0]
    if held_out.own_flaw in (Flaw.PICKED, Flaw.USED_UP):
        return "Those were picked, or their mistakes were moved to the examples"
    if (off_topic := pile.off_topic[whole].mean()) > _MOST_OFF_TOPIC:
        return f"But {off_topic:.0%} of the pile is unlike any example"
    weights = np.ones(len(held_out))
    if not classifier.is_multi_label:
        truths = held_out.truths
        sizes = np.bincount(truths[truths >= 0], minlength=len(mix))
        weights = np.where(truths >= 0, (mix / sizes)[truths], 0.0)
    of_pile = confidence(pile.probabilities[whole], classifier.answerer.threshold_)
    if are_plainly_easier(held_out.answers.confidences, weights, of_pile):
        return "Those were plainly easier than the pile"
    return ""
