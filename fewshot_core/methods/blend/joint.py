"""Fits one linear head on all of Blend's vector inputs side by side. N counts rows, C labels."""

import numpy as np

from .features import AFTER_DEMONSTRATIONS, Features, NamedFeatures
from .heads import MIN_TEXTS_TO_MIX
from .ridge import JointHead, Ridge


def vector_inputs(inputs: NamedFeatures) -> list[Features]:
    """Return the inputs that a joint head reads, in the order of their names.

    Class scores stay out, and so do the vectors read after demonstrations, since those show examples.
    """
    return [
        found
        for name, found in sorted(inputs.items())
        if not found.scores_classes and not name.endswith(AFTER_DEMONSTRATIONS)
    ]


def vectors_in(inputs: NamedFeatures) -> list[np.ndarray]:
    """Return the (N, width) values of `vector_inputs`, which one linear head then reads side by side."""
    return [found.values for found in vector_inputs(inputs)]


def fit_joint_head(inputs: NamedFeatures, marks: np.ndarray, penalty: float) -> tuple[JointHead, np.ndarray]:
    """Fit a head on (N, C) boolean labels, and return it with its leave-one-out scores.

    A label with very few examples is fitted without spelling, or its weights would spell out those texts.
    """
    vectors = vector_inputs(inputs)
    counts = marks.sum(axis=0)
    # The weights of a label that all but a few examples have would spell out those few.
    is_rare = np.minimum(counts, len(marks) - counts) < MIN_TEXTS_TO_MIX
    if not (is_rare.any() and any(found.is_spelling for found in vectors)):
        return Ridge(vectors_in(inputs), penalty).fit(marks.astype(float))
    unspelled = [found.values * (not found.is_spelling) for found in vectors]
    rare_head, rare_scores = Ridge(unspelled, penalty).fit(marks.astype(float))
    if is_rare.all():
        return rare_head, rare_scores
    head, scores = Ridge(vectors_in(inputs), penalty).fit(marks.astype(float))
    slopes = np.where(is_rare, rare_head.slopes, head.slopes)
    biases = np.where(is_rare, rare_head.biases, head.biases)
    return JointHead(head.centre, slopes, biases), np.where(is_rare, rare_scores, scores)
