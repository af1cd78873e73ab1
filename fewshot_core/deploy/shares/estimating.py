"""Estimates shares in the best way that the evidence allows, and says how far they hold.

With a checked random sample, or a person's label on every row, that is `CheckedEstimator`. Without, it is
`CountingEstimator`.
"""

from collections import defaultdict
from dataclasses import replace
from typing import Literal

import numpy as np

from ...evaluation.shares.checked import FEWEST_CHECKED, CheckedSample, expected_reach, looks_random
from ...evaluation.shares.corrected import CorrectedCounts, are_plainly_easier
from ...evaluation.shares.differences import borne_out, differing
from ...evaluation.shares.estimate import Estimate, effective_rows, wilson
from ..classifier import Classifier
from ..held_out import Flaw
from .evidence import SAMPLE, Evidence

_MOST_OFF_TOPIC = 0.15
_FEWEST_HELD_OUT = 3  # of a class


def estimator_for(classifier: Classifier, evidence: Evidence) -> "CheckedEstimator | CountingEstimator":
    if evidence.is_sampled.any() or evidence.is_by_person[evidence.counted].all():
        return CheckedEstimator(evidence, classifier.is_multi_label)
    return CountingEstimator(evidence, classifier)


class CheckedEstimator:
    """Corrects the classifier's answers by its mistakes on the rows that were checked for each class."""

    basis: Literal["checked"] = "checked"

    def __init__(self, evidence: Evidence, is_multi_label: bool) -> None:
        self._evidence = evidence
        self._is_multi_label = is_multi_label
        # A class that was added late has fewer checked rows, so classes are estimated in sets that have
        # the same ones.
        alike = defaultdict(list)
        for column, is_unknown in enumerate(np.isnan(evidence.truths).T):
            alike[is_unknown.tobytes()].append(column)
        self._sets = [(np.array(columns), self._sample_for(columns)) for columns in alike.values()]

    def estimates(self, groups: list[np.ndarray]) -> list[Estimate]:
        by_set = [self._estimates_of(columns, sample, groups) for columns, sample in self._sets]
        order = np.argsort(np.concatenate([columns for columns, _ in self._sets]))
        return [self._adding_up(Estimate.joined(list(parts))[order]) for parts in zip(*by_set, strict=True)]

    def differences(self, groups: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Return for each class whether the groups differ, and whether only their predictions do."""
        values = self._evidence.best_labels
        is_confirmed = ~np.isnan(self._evidence.truths[self._evidence.counted]).any(axis=0)
        for columns, sample in self._sets:
            if sample:
                values[:, columns] = sample.best_guesses
                is_confirmed[columns] |= borne_out(sample, groups)
        differs = differing(values[:, :-1], self._evidence.weights, groups)
        return differs & is_confirmed[:-1], differs & ~is_confirmed[:-1]

    @property
    def method(self) -> str:
        evidence = self._evidence
        sentences = [
            f"The classifier's answers are corrected by its mistakes on {evidence.is_sampled.sum():,} "
            "checked rows (prediction-powered inference). If those were drawn at random, the 95% intervals "
            "hold however poor the classifier is."
        ]
        if not evidence.is_sampled.any():
            sentences = [
                "A person labelled every answer, so the shares are those counts. The 95% intervals only "
                "allow for the answers being a sample of people."
            ]
        elif evidence.unanswered:
            sentences.append(
                f"They are widened for {evidence.unanswered:,} random rows left without a label."
            )
        is_late = np.isnan(self._known_truths()).any(axis=0)
        if late := [name for name, is_so in zip(evidence.classes, is_late, strict=True) if is_so]:
            sentences.append(
                f"Rows that were labelled before {', '.join(late)} existed do not count for that until they "
                "are checked again. With too few rows checked for it, a share is a count of predictions."
            )
        return " ".join(sentences)

    def _known_truths(self) -> np.ndarray:
        """Return (labelled rows, classes) people's labels, with NaN where a class did not exist yet."""
        truths = self._evidence.truths[:, :-1]
        return truths[~np.isnan(truths).all(axis=1)]

    def _sample_for(self, columns: list[int]) -> CheckedSample | None:
        """Return the random sample that was checked for these classes, or None if it cannot serve."""
        evidence = self._evidence
        truths = evidence.truths[:, columns]
        is_labelled = ~np.isnan(truths[:, 0])
        drawn = evidence.is_sampled
        sample = np.flatnonzero(drawn & is_labelled)
        if len(sample) < FEWEST_CHECKED:
            return None
        # Someone may have gone back only to the rows that have the new class.
        if not looks_random(evidence.probabilities[drawn], np.flatnonzero(is_labelled[drawn])):
            return None
        return CheckedSample(evidence.probabilities[:, columns], evidence.weights, truths, sample)

    def _estimates_of(
        self, columns: np.ndarray, sample: CheckedSample | None, groups: list[np.ndarray]
    ) -> list[Estimate]:
        evidence = self._evidence
        if sample is None:
            return [own[columns] for own in _plain_counts(evidence, groups)]
        unknown = evidence.unanswered / (evidence.unanswered + len(sample.sample))
        return [own.allowing_for_unknown(unknown) for own in sample.estimates(groups)]

    def _adding_up(self, estimate: Estimate) -> Estimate:
        """Scale the shares of exclusive classes so that, with the share of no class, they add up to 1."""
        if self._is_multi_label:
            return estimate
        of_classes = estimate[:-1]
        every_row_has_a_class = (self._known_truths() == 1).any(axis=1).all()
        total = 1.0 if every_row_has_a_class else min(of_classes.share.sum(), 1.0)
        return Estimate.joined([of_classes.adding_up_to(total), estimate[-1:].adding_up_to(1 - total)])


class CountingEstimator:
    """Counts predictions, and corrects them roughly where held-out rows show how the classifier errs."""

    basis: Literal["examples"] = "examples"

    def __init__(self, evidence: Evidence, classifier: Classifier) -> None:
        self._evidence = evidence
        self._classifier = classifier
        self._confusion = _confusion(classifier)
        self._doubt = self._why_unlike() if self._confusion is not None else ""

    def estimates(self, groups: list[np.ndarray]) -> list[Estimate]:
        corrected = self._corrected(groups)
        return [Estimate.without_interval(own.share) for own in corrected] if self._doubt else corrected

    def differences(self, groups: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Return for each class whether the groups' counts differ. No checked row can cast doubt on that."""
        differs = differing(self._evidence.best_labels[:, :-1], self._evidence.weights, groups)
        return differs, np.zeros_like(differs)

    @property
    def method(self) -> str:
        evidence = self._evidence
        reach = 100 * expected_reach(evidence.probabilities[evidence.counted, :-1], SAMPLE)
        advice = (
            f"Check {min(SAMPLE, len(evidence.counted))} rows drawn at random: that gives intervals that "
            f"hold whatever the classifier does, of about {reach:.0f} points each way if it is as good as it "
            "is sure."
        )
        if by_person := int(evidence.is_by_person.sum()):
            advice = f"The {by_person:,} rows that a person labelled count under those labels. {advice}"
        if self._confusion is None:
            return (
                "These are plain counts of predictions, which can be far off: too few held-out rows of some "
                f"class tell how the classifier errs. So there is no interval. {advice}"
            )
        held_out = self._classifier.held_out
        rough = (
            f"Rough: counts of predictions, corrected by the classifier's mistakes on {len(held_out):,} "
            f"{held_out.source}."
        )
        if self._doubt:
            return f"{rough} {self._doubt}, so there is no interval. {advice}"
        return f"{rough} The 95% intervals hold only if it errs on this file as it did on those. {advice}"

    def _corrected(self, groups: list[np.ndarray]) -> list[Estimate]:
        """Correct the predictions for the rows that nobody labelled, and add people's labels to them."""
        evidence = self._evidence
        estimates = _plain_counts(evidence, groups)
        if self._confusion is None:
            return estimates
        known = len(self._classifier.classes)
        weights = evidence.weights
        unlabelled = [rows[~evidence.is_by_person[rows]] for rows in groups]
        to_correct = [place for place, rows in enumerate(unlabelled) if len(rows)]
        counts = CorrectedCounts(evidence.predictions[:, :known], weights, self._confusion)
        corrections = counts.estimates([unlabelled[place] for place in to_correct])
        for place, corrected in zip(to_correct, corrections, strict=True):
            rows = unlabelled[place]
            part = weights[rows].sum() / weights[groups[place]].sum()
            predicted = np.average(evidence.predictions[rows, :known], axis=0, weights=weights[rows])
            of_people = (estimates[place].share[:known] - part * predicted).clip(0)
            share = of_people + part * corrected.share
            least = wilson(share, effective_rows(weights[groups[place]]))
            low = np.minimum(of_people + part * corrected.low, least.low)
            high = np.maximum(of_people + part * corrected.high, least.high).clip(share, 1)
            estimates[place] = Estimate.joined([Estimate(share, low, high), estimates[place][known:]])
        return estimates

    def _why_unlike(self) -> str:
        """Return why the held-out rows cannot stand for the file, or "" if they may."""
        evidence = self._evidence
        held_out = self._classifier.held_out
        if held_out.own_flaw in (Flaw.PICKED, Flaw.USED_UP):
            return "Those were picked, or their mistakes were moved to the examples"
        if (off_topic := evidence.is_off_topic[evidence.counted].mean()) > _MOST_OFF_TOPIC:
            return f"But {off_topic:.0%} of the file is unlike any example"
        known = len(self._classifier.classes)
        weights = np.ones(len(held_out))
        if not self._classifier.is_multi_label:
            mix = self._corrected([evidence.counted])[0].share[:known]
            truths = held_out.truths
            sizes = np.bincount(truths[truths >= 0], minlength=known)
            weights = np.where(truths >= 0, (mix / sizes)[truths], 0.0)
        probabilities = evidence.probabilities[evidence.counted, :known]
        of_file = self._classifier.answerer.label_mode_.confidence(probabilities)
        if are_plainly_easier(held_out.answers.confidences, weights, of_file):
            return "Those were plainly easier than the file"
        return ""


def _plain_counts(evidence: Evidence, groups: list[np.ndarray]) -> list[Estimate]:
    """Count each group's labels. A share has an interval only if a person judged every row for its class."""
    labels = evidence.best_labels
    estimates = []
    for rows in groups:
        weights = evidence.weights[rows]
        counted = wilson(np.average(labels[rows], axis=0, weights=weights), effective_rows(weights))
        is_guessed = np.isnan(evidence.truths[rows]).any(axis=0)
        low, high = (np.where(is_guessed, np.nan, end) for end in (counted.low, counted.high))
        estimates.append(replace(counted, low=low, high=high))
    return estimates


def _confusion(classifier: Classifier) -> np.ndarray | None:
    """Return the held-out rows' confusion matrix, or None if some class has too few of them."""
    held_out = classifier.held_out
    if classifier.is_multi_label:
        counts = held_out.label_counts
        return counts if len(counts) and counts.sum(axis=2).min() >= _FEWEST_HELD_OUT else None
    has_class = held_out.truths >= 0
    confusion = np.zeros((len(classifier.classes), len(classifier.classes)))
    np.add.at(confusion, (held_out.truths[has_class], held_out.answers.likeliest[has_class]), 1)
    return confusion if confusion.sum(axis=1).min() >= _FEWEST_HELD_OUT else None
