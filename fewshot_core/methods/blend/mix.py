"""Estimates how common each class is among the unlabelled texts. Blend's heads assume even classes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, softmax

# How seldom even classes should be taken for uneven ones.
FALSE_ALARMS = 0.01
# A name or a description fixes a class's bounds about as well as this many examples.
_PRIOR_SHOTS = 2.0
_EVEN_SHARE = 0.02
_ROUNDS = 100


@dataclass(frozen=True)
class ClassMix:
    """The classes' shares among the examples, and among the unlabelled texts."""

    examples: dict[str, float]  # each class's share of the examples, all 0 where there are none
    pile: dict[str, float]  # of the unlabelled texts, as estimated; `compare --json` has this name
    is_adjusted: bool  # whether those are uneven beyond doubt, so that the probabilities follow them


class HasClassMix(ABC):
    @abstractmethod
    def class_mix(self) -> ClassMix | None:
        """Return the classes' shares, or None where the fit saw no unlabelled texts."""


def estimate_mix(logits: np.ndarray) -> np.ndarray:
    """Return the likeliest class shares, given (rows, C) logits (Saerens, Latinne and Decaestecker, 2002)."""
    even = softmax(logits, axis=1)
    mix = np.full(even.shape[1], 1 / even.shape[1])
    for _ in range(_ROUNDS):
        counts = mix * ((1 / (even @ mix)) @ even)
        counts += 0.5 + _EVEN_SHARE * counts.mean()  # no class is ruled out
        mix = counts / counts.sum()
    return mix


def shift_for(mix: np.ndarray, logits: np.ndarray, shots: np.ndarray) -> np.ndarray:
    """Return what to add to the logits for `mix`: 0 unless it is more uneven than chance explains.

    With `shots` (C,) examples a class, the answers lean towards some classes by chance. Taking that for the
    true mix would double the error.
    """
    even = softmax(logits, axis=1)
    classes = len(mix)
    members = softmax(logits + np.log(mix), axis=1)
    members /= members.sum(axis=0) + 1e-12
    within = members.T @ even**2 - (members.T @ even) ** 2  # (true class, answered class)
    by_chance = (1 / (shots + _PRIOR_SHOTS)) @ within / classes**2
    by_chance += (classes - 1) / classes**2 / len(logits)
    gaps = even.mean(axis=0) - 1 / classes
    surprise = (gaps**2 / by_chance).sum() * (classes - 1) / classes
    belief = max(0.0, 1 - chdtri(classes - 1, FALSE_ALARMS) / max(surprise, 1e-9))
    return belief * np.log(classes * mix)
