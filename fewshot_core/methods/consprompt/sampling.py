"""Chooses each anchor's positive and negatives (section 2.2 of the ConsPrompt paper)."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Samples:
    """Each anchor's positive and negatives among the candidates of a batch."""

    positives: np.ndarray  # (anchors,) a candidate's number, or -1 where there is none
    negatives: np.ndarray  # (anchors, candidates) True where the candidate is a negative


def choose_samples(
    similarity: np.ndarray, same_label: np.ndarray, allowed: np.ndarray, strategy: str, filter_ratio: float
) -> Samples:
    """Choose by the cosine `similarity` of sentence vectors (ConsPrompt equation 5).

    Each array is (anchors, candidates).

    "sim": the positive is the most similar candidate, and the negatives are the least similar share of
    those with another label. "label": the most similar with the same label, against all with another.
    """
    eligible = allowed & same_label if strategy == "label" else allowed
    positives = np.where(eligible.any(axis=1), np.where(eligible, similarity, -np.inf).argmax(axis=1), -1)
    negatives = np.zeros_like(allowed)
    for anchor, positive in enumerate(positives):
        others = np.flatnonzero(allowed[anchor] & ~same_label[anchor])
        if strategy == "sim":
            farthest_first = others[np.argsort(similarity[anchor, others], kind="stable")]
            others = farthest_first[: math.ceil(filter_ratio * len(others))]
        negatives[anchor, others[others != positive]] = True
    return Samples(positives, negatives)
