"""One label a text: a head for each source, trusted as far as it predicts the examples."""

from dataclasses import asdict

import numpy as np
from scipy.special import softmax

from ..capabilities import Part
from ..contract import Tensors, under
from .codebook import Corrections, described_logits, examples_say, taken_over
from .combining import Profiles, fit_profiles, fit_trust
from .heads import Head, left_out_unseen
from .sources import AFTER_DEMONSTRATIONS, SENTENCE_VECTORS, Sources, unaided_logits


class OneLabelModel:
    """Where classes are described, the heads know only those with examples, and there may be no head."""

    def __init__(self, tensors: Tensors, classes: int) -> None:
        self._classes, self._say = classes, tensors.get("say")
        self._shown = np.ones(classes, bool) if self._say is None else self._say > 0
        self._trust = {name: float(weight[0]) for name, weight in sorted(under(tensors, "trust").items())}
        self._heads = {name: Head(**under(tensors, name)) for name in self._trust}
        self._profiles = Profiles(**under(tensors, "profiles")) if self._heads else None
        self._corrections = Corrections(**found) if (found := under(tensors, "corrections")) else None

    def logits(self, sources: Sources) -> np.ndarray:
        if self._profiles is None:
            return self._described(sources)
        scores = sum(self._trust[name] * own for name, own in self._scores(sources).items())
        learned = self._profiles.logits(np.asarray(scores))
        return learned if self._say is None else taken_over(self._described(sources), learned, self._say)

    def shares(self) -> dict[str, float]:
        return {name: weight / max(sum(self._trust.values()), 1e-9) for name, weight in self._trust.items()}

    def parts(self, sources: Sources) -> list[Part]:
        """Of the one row in `sources`."""
        if self._profiles is None:
            unaided = {name: logits[0] for name, logits in unaided_logits(sources).items()}
            spread = max(sum(logits.std() for logits in unaided.values()), 1e-9)
            return [Part(name, own.std() / spread, softmax(own)) for name, own in unaided.items()]
        strength, shares, parts = sum(self._trust.values()), self.shares(), []
        for name, scores in self._scores(sources).items():
            logits = self._profiles.logits(strength * scores)
            if not self._shown.all():
                logits = taken_over(self._described(sources), logits, self._shown.astype(float))
            parts.append(Part(name, shares[name], softmax(logits[0])))
        return parts

    def _scores(self, sources: Sources) -> dict[str, np.ndarray]:
        return {
            name: head.scores(sources[name].among(self._shown).features) for name, head in self._heads.items()
        }

    def _described(self, sources: Sources) -> np.ndarray:
        logits = described_logits(sources, self._classes)
        if self._corrections:
            logits += self._corrections.logits(sources[SENTENCE_VECTORS].features)
        return logits


def learn_one_label(
    sources: Sources, marks: np.ndarray, unseen: np.ndarray, is_described: bool
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The tensors of a `OneLabelModel`, and each example's logits (N, C) without it.

    `unseen` (N, sets) marks the demonstration sets that never show an example.
    """
    if not is_described:
        return _learn_heads(sources, marks.argmax(axis=1), unseen)
    if not len(marks):
        return {}, np.zeros(marks.shape)
    say = examples_say(marks.sum(axis=0))
    shown = say > 0
    tensors, described = {"say": say}, described_logits(sources, len(say))
    if not shown.all() and SENTENCE_VECTORS in sources:
        corrections = Corrections.fit(sources[SENTENCE_VECTORS].features, marks, described)
        tensors |= {f"corrections.{part}": value for part, value in asdict(corrections).items()}
    if shown.sum() < 2:
        return tensors, described
    among = {name: source.among(shown) for name, source in sources.items()}
    heads, left_out = _learn_heads(among, marks[:, shown].argmax(axis=1), unseen)
    return tensors | heads, taken_over(described, left_out, say)


def _learn_heads(
    sources: Sources, targets: np.ndarray, unseen: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    heads, scores = {}, dict[str, np.ndarray]()
    for name, source in sources.items():
        heads[name], scores[name] = source.fit(source.features, targets)
        if name != (plain := name.removesuffix(AFTER_DEMONSTRATIONS)):
            scores[name] = left_out_unseen(source.fit, source.by_set, targets, unseen, scores[plain])
    left_out = np.stack(list(scores.values()))
    trust = fit_trust(left_out, targets, np.array([source.usual_trust for source in sources.values()]))
    profiles, logits = fit_profiles(np.tensordot(trust, left_out, 1), targets)
    tensors = {f"profiles.{part}": value for part, value in asdict(profiles).items()}
    for (name, head), weight in zip(heads.items(), trust, strict=True):
        tensors[f"trust.{name}"] = np.array([weight])
        tensors |= head.as_tensors(name)
    return tensors, logits
