"""Makes the table of shares."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.inputs import Inputs
from ...core.non_answers import NonAnswers
from ...evaluation.shares.checked import FEWEST_CHECKED
from ...evaluation.shares.estimate import Estimate
from ..classifier import Classifier, as_classifier
from ..coding.checked import CheckedRows
from ..coding.reading import stream_of
from ..file_labelling import Labelling, Predicted
from .breakdown import Breakdown
from .estimating import CheckedEstimator, CountingEstimator, estimator_for
from .evidence import Evidence, gather
from .table import GroupComparison, Share, ShareGroup, Shares


def shares(
    classifier: Any,
    texts: Inputs,
    checked: Inputs = (),
    checked_labels: Iterable[Any] = (),
    *,
    by: Any = None,
    weights: Iterable[float] | None = None,
    non_answers: Iterable[str] = (),
    real_answers: Iterable[str] = (),
) -> Shares:
    """Estimate the share of `texts` that each class has, with 95% intervals.

    Parameters
    ----------
    classifier : a fitted method, a student, a `HandOver`, or what `load` takes.
    checked, checked_labels : a random sample of `texts`, with their true labels.
    by : each text's group. A data frame, or a dictionary of columns, gives several groupings.
    weights : each text's survey weight.
    non_answers, real_answers : texts to add to, and to take off, the list of those that are counted apart,
        such as "N/A" and "-99".
    """
    classifier = as_classifier(classifier)
    rows = classifier.as_read(texts)
    if not rows:
        raise InputError("There are no texts to count. Give some.")
    breakdown = Breakdown.from_values(len(rows), by, weights)
    labelled = classifier.as_examples(checked, checked_labels)
    found = CheckedRows.among(rows, labelled)
    warnings = found.refuse_another_file()
    not_counted = NonAnswers.given(non_answers, real_answers).but_for(labelled)
    run = Labelling(classifier.at_rate(None), stream_of(rows, {}), not_counted)
    predicted = Predicted.joined([piece.predicted for piece in run.pieces()])
    return shares_of_run(run, predicted, found, breakdown, warnings)


def shares_of_run(
    run: Labelling,
    predicted: Predicted,
    checked: CheckedRows,
    breakdown: Breakdown,
    warnings: Sequence[str] = (),
) -> Shares:
    """Return the shares of a labelled file, with what was found in reading it."""
    table = count_shares(run.classifier, predicted, checked, breakdown)
    all_warnings = (*run.texts.warnings, *warnings, *run.short_answers.notices, *table.warnings)
    return replace(table, warnings=all_warnings, non_answers=run.short_answers.left_out)


def count_shares(
    classifier: Classifier, predicted: Predicted, checked: CheckedRows, breakdown: Breakdown
) -> Shares:
    evidence = gather(classifier, predicted, checked, breakdown.weights)
    estimator = estimator_for(classifier, evidence)
    (whole,) = estimator.estimates([evidence.counted])
    groups = [_group(evidence, np.arange(len(evidence.weights)), whole)]
    comparisons = []
    for by, grouping in breakdown.groupings.items():
        members = breakdown.members(by)
        counted = {name: rows[evidence.weights[rows] > 0] for name, rows in members.items()}
        counted = {name: rows for name, rows in counted.items() if len(rows)}
        estimates = dict(zip(counted, estimator.estimates(list(counted.values())), strict=True))
        groups += [_group(evidence, rows, estimates.get(name), name, by) for name, rows in members.items()]
        comparisons.append(_compare(estimator, evidence, list(counted.values()), by, grouping.are_months))

    method = estimator.method
    if evidence.is_sampled.any() and any(_lacks_intervals(group) for group in groups[1:]):
        method += f" A group with fewer than {FEWEST_CHECKED} checked rows has no interval."
    of_groups = [warning for grouping in breakdown.groupings.values() for warning in grouping.warnings]
    warnings = (*of_groups, *evidence.warnings)
    return Shares(estimator.basis, method, tuple(groups), tuple(comparisons), warnings, breakdown.weight_name)


def _group(
    evidence: Evidence,
    rows: np.ndarray,
    estimate: Estimate | None,
    name: str | None = None,
    by: str | None = None,
) -> ShareGroup:
    found = [] if estimate is None else _as_shares(estimate, evidence.carried[rows].sum(axis=0))
    return ShareGroup(
        name,
        rows=int((~evidence.is_blank[rows]).sum()),
        blank=int(evidence.is_blank[rows].sum()),
        checked=int(evidence.is_checked[rows].sum()),
        shares=dict(zip(evidence.classes, found, strict=False)),
        no_class=found[-1] if found else None,
        base=int(np.count_nonzero(evidence.weights[rows])),
        by=by,
    )


def _as_shares(estimate: Estimate, counts: np.ndarray) -> list[Share]:
    low, high = ([None if np.isnan(x) else x for x in end.tolist()] for end in (estimate.low, estimate.high))
    return list(map(Share, estimate.share.tolist(), low, high, counts.tolist()))


def _lacks_intervals(group: ShareGroup) -> bool:
    return bool(group.shares) and all(own.low is None for own in group.shares.values())


def _compare(
    estimator: CheckedEstimator | CountingEstimator,
    evidence: Evidence,
    groups: list[np.ndarray],
    by: str,
    by_month: bool,
) -> GroupComparison:
    if len(groups) < 2:
        return GroupComparison(by, by_month, (), (), "")
    differences, unconfirmed = (
        tuple(compress(evidence.classes, own)) for own in estimator.differences(groups)
    )
    between = f'between the groups of "{by}" by more than chance would explain'
    sentences = []
    if differences and estimator.basis == "checked":
        sentences.append(f"These differ {between}: {', '.join(differences)}.")
    elif differences:
        sentences.append(
            f"The predictions of these differ {between}: {', '.join(differences)}. Check random rows to "
            "rule out that the classifier only errs more in some groups."
        )
    if unconfirmed:
        sentences.append(
            f"The predictions of these differ {between}, but the checked rows do not bear that out: "
            f"{', '.join(unconfirmed)}. Check more random rows to settle it."
        )
    summary = " ".join(sentences) or f"No share differs {between}."
    return GroupComparison(by, by_month, differences, unconfirmed, summary)
