"""Blend with one label a text: a head for each input, weighed by how well it predicts the examples."""

from dataclasses import asdict

import numpy as np
from scipy.special import softmax

from ..capabilities import Part
from ..contract import Tensors, under
from .codebook import NearbyCorrections, described_logits, examples_weight, taken_over
from .features import AFTER_DEMONSTRATIONS, SENTENCE_VECTORS, NamedFeatures, unaided_logits
from .heads import Head, can_mix, left_out_unseen, level
from .weighing import Profiles, fit_profiles, fit_trust

CORRECTIONS = "corrections by examples"


class OneLabelModel:
    """Turns Blend's inputs into logits, from what `learn_one_label` saved.

    Where classes are described, the heads know only those with examples, and there may be no head at all.
    """

    def __init__(self, tensors: Tensors, classes: int) -> None:
        self._classes = classes
        self._examples_weight = tensors.get("say")
        self._shown = np.ones(classes, bool) if self._examples_weight is None else self._examples_weight > 0
        self._trust = {name: float(weight[0]) for name, weight in sorted(under(tensors, "trust").items())}
        self._heads = {name: Head(**under(tensors, name)) for name in self._trust}
        self._profiles = Profiles(**under(tensors, "profiles")) if self._heads else None
        self._corrections = NearbyCorrections(**found) if (found := under(tensors, "corrections")) else None

    def logits(self, inputs: NamedFeatures) -> np.ndarray:
        """Return the (rows, C) logits: the heads' weighted scores, mixed with any descriptions' logits."""
        if self._profiles is None:
            return self._described(inputs)
        scores = sum(self._trust[name] * own for name, own in self._scores(inputs).items())
        learned = self._profiles.logits(np.asarray(scores))
        return (
            learned
            if self._examples_weight is None
            else taken_over(self._described(inputs), learned, self._examples_weight)
        )

    def contributions(self, inputs: NamedFeatures) -> dict[str, np.ndarray]:
        """Return each input's (rows, C) term in `logits`. What they leave over belongs to no input."""
        terms: dict[str, np.ndarray] = {}
        learned_weight = self._shown if self._examples_weight is None else self._examples_weight
        if self._profiles is None:
            learned_weight = np.zeros(self._classes)
        if self._profiles is None or self._examples_weight is not None:
            described = {name: level(logits) for name, logits in unaided_logits(inputs).items()}
            if self._corrections:
                described[CORRECTIONS] = self._corrections.logits(inputs[SENTENCE_VECTORS].values)
            terms = {name: (1 - learned_weight) * logits for name, logits in described.items()}
        if self._profiles is not None:
            for name, scores in self._scores(inputs).items():
                learned = np.zeros((len(scores), self._classes))
                learned[:, self._shown] = level(self._trust[name] * scores @ self._profiles.weights)
                terms[name] = terms.get(name, 0) + learned_weight * learned
        return terms

    def shares(self) -> dict[str, float]:
        """Return each head's share of the total weight."""
        return {name: weight / max(sum(self._trust.values()), 1e-9) for name, weight in self._trust.items()}

    def parts(self, inputs: NamedFeatures) -> list[Part]:
        """Return what each input would answer by itself to the one row in `inputs`."""
        if self._profiles is None:
            unaided = {name: logits[0] for name, logits in unaided_logits(inputs).items()}
            spread = max(sum(logits.std() for logits in unaided.values()), 1e-9)
            return [Part(name, own.std() / spread, softmax(own)) for name, own in unaided.items()]
        strength = sum(self._trust.values())
        shares = self.shares()
        parts = []
        for name, scores in self._scores(inputs).items():
            logits = self._profiles.logits(strength * scores)
            if not self._shown.all():
                logits = taken_over(self._described(inputs), logits, self._shown.astype(float))
            parts.append(Part(name, shares[name], softmax(logits[0])))
        return parts

    def _scores(self, inputs: NamedFeatures) -> dict[str, np.ndarray]:
        return {
            name: head.scores(inputs[name].among(self._shown).values) for name, head in self._heads.items()
        }

    def _described(self, inputs: NamedFeatures) -> np.ndarray:
        logits = described_logits(inputs, self._classes)
        if self._corrections:
            logits += self._corrections.logits(inputs[SENTENCE_VECTORS].values)
        return logits


def learn_one_label(
    inputs: NamedFeatures, marks: np.ndarray, unseen: np.ndarray, is_described: bool
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the tensors of a `OneLabelModel`, and the examples' (N, C) leave-one-out logits.

    `unseen` (N, sets) marks the demonstration sets that never show an example.
    """
    if not is_described:
        return _learn_heads(inputs, marks.argmax(axis=1), unseen)
    if not len(marks):
        return {}, np.zeros(marks.shape)
    weight = examples_weight(marks.sum(axis=0))
    shown = weight > 0
    tensors = {"say": weight}
    described = described_logits(inputs, len(weight))
    if not shown.all() and SENTENCE_VECTORS in inputs:
        corrections = NearbyCorrections.fit(inputs[SENTENCE_VECTORS].values, marks, described)
        tensors |= {f"corrections.{part}": value for part, value in asdict(corrections).items()}
    if shown.sum() < 2:
        return tensors, described
    among = {name: found.among(shown) for name, found in inputs.items()}
    heads, left_out = _learn_heads(among, marks[:, shown].argmax(axis=1), unseen)
    return tensors | heads, taken_over(described, left_out, weight)


def _learn_heads(
    inputs: NamedFeatures, targets: np.ndarray, unseen: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Fit each input's head, their weights and the profiles. Return the tensors and leave-one-out logits."""
    if not can_mix(targets):
        inputs = {name: found for name, found in inputs.items() if not found.is_spelling}
    heads: dict[str, Head] = {}
    scores: dict[str, np.ndarray] = {}
    for name, found in inputs.items():
        heads[name], scores[name] = found.fit(found.values, targets)
        if name != (plain := name.removesuffix(AFTER_DEMONSTRATIONS)):
            scores[name] = left_out_unseen(found.fit, found.by_set, targets, unseen, scores[plain])
    left_out = np.stack(list(scores.values()))
    trust = fit_trust(left_out, targets, np.array([found.usual_trust for found in inputs.values()]))
    profiles, logits = fit_profiles(np.tensordot(trust, left_out, 1), targets)
    tensors = {f"profiles.{part}": value for part, value in asdict(profiles).items()}
    for (name, head), weight in zip(heads.items(), trust, strict=True):
        tensors[f"trust.{name}"] = np.array([weight])
        tensors |= head.as_tensors(name)
    return tensors, logits
