"""Blend with several labels a text: one logistic regression, shared by all labels, weighs their scores.

A clue is one (N, C) score for every label, from an input or a joint head. A label has too few examples to
weigh the clues itself, but all labels together have plenty. N counts examples, C labels.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
from scipy.special import expit, log_expit, logit

from ...core.progress import checkpoint
from ..capabilities import Part
from ..contract import Tensors, under
from .features import NamedFeatures, unaided_logits
from .joint import fit_joint_head, vectors_in
from .phrases import Phrases
from .ridge import JointHead

RIDGE = 0.1
# A close fit catches what single words decide, and one this much firmer what is only a tendency.
_FIRMER = 20.0
_CLOSE = "examples, closely"
_FIRM = "examples, broadly"
_PHRASES = "telling words"
_FREQUENCY = "frequency"
RIVALS = "competing labels"
# Where the examples do not say otherwise. A clue that needs no example is a logit already.
_USUAL_WEIGHTS = {_CLOSE: 5.0, _FIRM: 3.0, _PHRASES: 2.0, _FREQUENCY: 0.3}
_UNAIDED_WEIGHT = 0.3
_ALONE_WEIGHT = 0.6  # of the same clues, for a label that has no example
_USUAL_LABELS_A_TEXT = 1.5
_USUAL_THRESHOLD = 0.3
_THRESHOLD_WORTH = 20.0  # the usual threshold counts as this many labels on examples
_ENOUGH = 3  # examples of a label, from which the weighing has taken over from its name and description
_CENTRE_DOUBT = 10.0  # texts' worth of doubt that an input leans towards any label
_MOST_CELLS = 300_000


class SeveralLabelModel:
    """Turns Blend's inputs into one logit for each label, from what `learn_several_labels` saved."""

    def __init__(self, tensors: Tensors) -> None:
        self._tensors = tensors
        self._examples_weight = tensors["say"]
        self._weights = {name: float(weight[0]) for name, weight in sorted(under(tensors, "weight").items())}
        self._heads = {
            name: JointHead(**under(tensors, name)) for name in (_CLOSE, _FIRM) if name in self._weights
        }
        self._phrases = None
        if _PHRASES in self._weights:
            self._phrases = Phrases.from_tensors(under(tensors, _PHRASES), len(self._examples_weight))

    def logits(self, inputs: NamedFeatures, texts: Sequence[str] = ()) -> np.ndarray:
        return self.weighed(self._clues(inputs, texts))

    def weighed(self, clues: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return the (rows, C) logits of clues: the sum of their terms, and of each label's own bias."""
        bias = np.full(len(self._examples_weight), _usual_bias(len(self._examples_weight)))
        if self._weights:
            slope, _, constant = self._tensors["rivals"]
            bias += self._examples_weight * (slope * self._tensors["bias"] + constant - bias)
        return sum(self._terms(clues).values(), bias)

    def contributions(self, inputs: NamedFeatures, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """Return each clue's (rows, C) term in `logits`. What they leave over is each label's bias."""
        return self._terms(self._clues(inputs, texts))

    def shares(self) -> dict[str, float]:
        """Return each clue's share of the spread of the examples' logits."""
        return {name: float(share[0]) for name, share in sorted(under(self._tensors, "share").items())}

    def parts(self, inputs: NamedFeatures, texts: Sequence[str]) -> list[Part]:
        """Return what the one row in `inputs` would get if every clue were like each one."""
        clues = self._clues(inputs, texts)
        parts = []
        shares = self.shares() or dict.fromkeys(clues, 1 / len(clues))
        for name, share in shares.items():
            strength = self._weights.get(name, _ALONE_WEIGHT) / max(share, 0.25)
            bias = self._tensors["bias"] if self._weights else _usual_bias(len(self._examples_weight))
            parts.append(Part(name, share, expit(strength * clues[name][0] + bias)))
        return parts

    def _terms(self, clues: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Weigh each clue as was learned for a label with enough examples, and by default for one without."""
        alone = {name: _ALONE_WEIGHT * clue for name, clue in clues.items() if name not in _USUAL_WEIGHTS}
        if not self._weights:
            return alone
        slope, rivalry, _ = self._tensors["rivals"]
        terms = {
            name: self._examples_weight * slope * weight * clues[name]
            + (1 - self._examples_weight) * alone.get(name, 0)
            for name, weight in self._weights.items()
        }
        first = _weighed(clues, self._weights) + self._tensors["bias"]
        return terms | {RIVALS: self._examples_weight * rivalry * _with_rivals(first)[..., 1]}

    def _clues(self, inputs: NamedFeatures, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """Return every (rows, C) clue by name: those that need no example, the heads' and the phrases'."""
        clues = _unaided_clues(inputs, under(self._tensors, "centre"))
        blocks = vectors_in(inputs)
        clues |= {name: head.scores(blocks) for name, head in self._heads.items()}
        if self._phrases:
            clues[_PHRASES] = self._phrases.scores(texts)
        if not clues:
            clues["nothing"] = np.zeros((len(texts), len(self._examples_weight)))
        return clues


def learn_several_labels(
    inputs: NamedFeatures,
    marks: np.ndarray,
    texts: Sequence[str] = (),
    pool: NamedFeatures | None = None,
    ridge: float = RIDGE,
    unchecked: np.ndarray | None = None,
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the tensors of a `SeveralLabelModel`, and the examples' (N, C) leave-one-out logits.

    `unchecked` (N, C) marks the labels that were added after an example was labelled.
    """
    counts = marks.sum(axis=0)
    centres = _centres(inputs, pool or {})
    examples_weight = np.minimum(counts / _ENOUGH, 1.0) if centres else np.ones(len(counts))
    tensors = {"say": examples_weight, "threshold": np.array([_USUAL_THRESHOLD])}
    tensors |= {f"centre.{name}": centre for name, centre in centres.items()}
    if not len(marks):
        return tensors, np.zeros(marks.shape)

    if unchecked is not None and unchecked.any():
        marks = _with_likely_marks(inputs, marks, unchecked, _FIRMER * ridge)
    clues = _unaided_clues(inputs, centres)
    for name, penalty in ((_CLOSE, ridge), (_FIRM, _FIRMER * ridge)):
        checkpoint()
        head, clues[name] = fit_joint_head(inputs, marks, penalty)
        tensors |= {f"{name}.{part}": value for part, value in asdict(head).items()}
    if texts:
        phrases = Phrases.fit(texts, marks)
        clues[_PHRASES] = phrases.scores(texts, own=marks)
        tensors |= {f"{_PHRASES}.{part}": value for part, value in phrases.as_tensors().items()}

    tensors |= _learn_weights(clues, marks)
    logits = SeveralLabelModel(tensors).weighed(clues)
    tensors["threshold"] = np.array([best_threshold(logits[:, counts != 1], marks[:, counts != 1])])
    return tensors, logits


def _with_likely_marks(
    inputs: NamedFeatures, marks: np.ndarray, unchecked: np.ndarray, penalty: float
) -> np.ndarray:
    """Give an unchecked example a label if it scores as high as the median of that label's own examples.

    Taken as negatives, the earlier rows that have a new label would outvote its first few examples.
    """
    _, scores = fit_joint_head(inputs, marks, penalty)
    usual = [np.median(own[has]) if has.any() else np.inf for own, has in zip(scores.T, marks.T, strict=True)]
    return np.asarray(marks | (unchecked & (scores >= usual)))


def best_threshold(logits: np.ndarray, marks: np.ndarray) -> float:
    """Return the threshold of highest micro-F1. Decisions are softened, so no one example settles it."""
    rows = _spaced(marks)
    logits = logits[rows]
    marks = marks[rows]

    def f1(threshold: float) -> float:
        given = expit(4 * (logits - logit(threshold)))
        return float(2 * given[marks].sum() / (given.sum() + marks.sum() + 1e-9))

    found = max(np.linspace(0.05, 0.75, 71), key=f1)
    return float(np.average([found, _USUAL_THRESHOLD], weights=[marks.sum(), _THRESHOLD_WORTH]))


def _learn_weights(clues: Mapping[str, np.ndarray], marks: np.ndarray) -> dict[str, np.ndarray]:
    """Fit the clues' weights on their leave-one-out values, and then how far labels compete."""
    counts = marks.sum(axis=0)
    frequency = np.log(counts + 1) - np.log(counts + 1).mean()
    # The only example of a label is no guide, since without it the heads know nothing of that label.
    usable = counts > 1
    rows = _spaced(marks)
    truths = marks[rows][:, usable].ravel()
    columns = [clue[rows] for clue in clues.values()]
    columns += [np.broadcast_to(constant, columns[0].shape) for constant in (frequency, 1.0)]
    features = np.stack(columns, axis=-1)

    usual = [_USUAL_WEIGHTS.get(name, _UNAIDED_WEIGHT) for name in (*clues, _FREQUENCY)]
    usual.append(_usual_bias(len(counts)) - 1.5)
    weights = _logistic(features[:, usable].reshape(-1, len(usual)), truths, np.array(usual), free=1)
    rivals = _with_rivals(features @ weights)[:, usable].reshape(-1, 3)

    tensors = {
        "bias": weights[-2] * frequency + weights[-1],
        "rivals": _logistic(rivals, truths, np.array([1.0, 0.0, 0.0]), free=2),
    }
    spreads = weights[:-2] * features[..., :-2].std(axis=(0, 1))
    for name, weight, spread in zip(clues, weights, spreads, strict=False):
        tensors[f"weight.{name}"] = np.array([weight])
        tensors[f"share.{name}"] = np.array([spread / max(spreads.sum(), 1e-9)])
    return tensors


def _logistic(features: np.ndarray, truths: np.ndarray, usual: np.ndarray, free: int) -> np.ndarray:
    """Return the weights of lowest log loss, drawn towards `usual`. Only the last `free` may be negative."""
    from scipy.optimize import minimize

    signs = np.where(truths, 1.0, -1.0)
    firmness = 4 / np.maximum(np.abs(usual), 1.0) ** 2

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = signs * (features @ weights)
        unusual = weights - usual
        gradient = 2 * firmness * unusual - (signs * expit(-margins)) @ features
        return firmness @ unusual**2 - log_expit(margins).sum(), gradient

    bounds = [(0, None)] * (len(usual) - free) + [(None, None)] * free
    return minimize(loss, usual, jac=True, bounds=bounds, options={"ftol": 1e-13}).x


def _with_rivals(logits: np.ndarray) -> np.ndarray:
    """Return (rows, C, 3): each logit, the probability of the likeliest other label, and 1."""
    probabilities = expit(logits)
    second, first = np.split(np.sort(probabilities, axis=1)[:, -2:], 2, axis=1)
    return np.stack([logits, np.where(probabilities == first, second, first), np.ones_like(logits)], axis=-1)


def _centres(inputs: NamedFeatures, pool: NamedFeatures) -> dict[str, np.ndarray]:
    """Return the (C,) bias of each input that needs no example, measured on all the texts at hand."""
    seen = [part for part in map(unaided_logits, (inputs, pool)) if part]
    stacked = {name: np.vstack([part[name] for part in seen]) for name in (seen[0] if seen else ())}
    return {name: logits.sum(axis=0) / (len(logits) + _CENTRE_DOUBT) for name, logits in stacked.items()}


def _unaided_clues(inputs: NamedFeatures, centres: Tensors) -> dict[str, np.ndarray]:
    """Return the clues that need no example, less their bias and most of each text's mean score.

    What raises every label alike says little, unless the labels are so few that all may apply.
    """
    centred = {name: logits - centres.get(name, 0) for name, logits in unaided_logits(inputs).items()}
    return {name: own - own.sum(axis=1, keepdims=True) / (own.shape[1] + 2) for name, own in centred.items()}


def _weighed(clues: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    return np.sum([weight * clues[name] for name, weight in weights.items()], axis=0)


def _usual_bias(labels: int) -> float:
    return float(logit(min(0.5, _USUAL_LABELS_A_TEXT / labels))) - 0.75


def _spaced(marks: np.ndarray) -> slice:
    """Subsample the rows to about 300,000 cells, which is plenty for a few shared weights."""
    return slice(None, None, 1 + marks.size // _MOST_CELLS)
