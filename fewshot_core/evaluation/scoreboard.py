"""Decides which method to recommend. The page, the report, the command line and Python all ask here."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import sqrt
from statistics import fmean

import numpy as np

from ..core.deciding import as_marks
from ..core.lazy import cached_property
from ..methods.registry import base_of, is_known, method_named, title_of
from .metrics import Score
from .verdict import ACCURACY, MACRO_F1, Measure, Ranking, listed, measure_for, verdict

# Cost decides only between scores this close. It is counted in model passes, since timings are noisy.
_AS_GOOD = 0.01
_MUCH_CHEAPER = 4


@dataclass(frozen=True, eq=False)
class Scoreboard:
    """The scores of several methods on the same rows, by name, and what follows from them.

    `unfinished` names the methods that are still being fitted or scored. While there are any, none is
    recommended.
    """

    scores: Mapping[str, Score]
    unfinished: Sequence[str] = ()

    @cached_property
    def measure(self) -> Measure:
        return measure_for(next(iter(self.scores.values()))) if self.scores else ACCURACY

    @property
    def leader(self) -> str | None:
        """The method with the best score so far, whether or not it is good enough to recommend."""
        return max(self._sound, key=lambda name: self.measure.value(self.scores[name]), default=None)

    @cached_property
    def recommended(self) -> str | None:
        """The best method that beats the commonest answer, unless one as good is much cheaper to run."""
        useful = {name: score for name, score in self._sound.items() if beats_commonest_answer(score)}
        if self.unfinished or not useful:
            return None
        value = self.measure.value
        best = max(useful, key=lambda name: (value(useful[name]), -useful[name].passes))
        cheaper = [
            name
            for name, score in useful.items()
            if 0 < score.passes * _MUCH_CHEAPER <= useful[best].passes
            and value(useful[best]) - value(score) <= _AS_GOOD
            and (best != self._ranking.order[0] or name in self._ranking.close)
        ]
        return max(cheaper, key=lambda name: value(useful[name]), default=best)

    @property
    def advice(self) -> str:
        """One sentence that says which method to use and why, or why none is recommended."""
        if self.unfinished:
            return f"No recommendation yet: still scoring {listed(map(title_of, self.unfinished))}."
        if not self.scores:
            return ""
        if self.recommended is None:
            return "No method is recommended: none beats always giving the commonest answer. Add examples."
        return f"Recommended: {title_of(self.recommended)}, {self._reason(self.recommended)}."

    @property
    def baseline(self) -> float:
        """What always giving the scored rows' commonest answer gets, by `measure`."""
        return self.measure.value(commonest_answer(next(iter(self.scores.values()))))

    def verdict(self, unscored: Sequence[str] = ()) -> str:
        """Say which method is ahead and how sure that is. `unscored` names those without a score."""
        return verdict(self._by_title, [title_of(name) for name in unscored])

    @property
    def gains(self) -> list[str]:
        """A sentence for each method against the one that it builds on, and each variant against its base."""
        rivals = {name: _rival_of(name) for name in self.scores}
        pairs = [(name, rival) for name, rival in rivals.items() if rival and rival in self.scores]
        if not pairs:
            return []
        ranking = Ranking(self._by_title)
        return [ranking.gain(title_of(name), title_of(rival)) for name, rival in pairs]

    @property
    def _by_title(self) -> dict[str, Score]:
        return {title_of(name): score for name, score in self.scores.items()}

    @cached_property
    def _sound(self) -> dict[str, Score]:
        """The scores without a NaN, which a broken model of an earlier release may have left."""
        return {name: score for name, score in self.scores.items() if np.isfinite(score.probabilities).all()}

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking(self._sound)

    def _reason(self, name: str) -> str:
        ranking = self._ranking
        score = self.scores[name]
        leader = ranking.order[0]
        figure = f"{self.measure.name} ({ranking.values[name]:.1%})"
        if self.measure is MACRO_F1:
            figure += " on these uneven classes"
        if 0 < score.passes * _MUCH_CHEAPER <= self.scores[leader].passes:
            return f"whose {figure} is within a point of the best, for a quarter of the model passes or less"
        if ranking.values[name] < ranking.values[leader]:
            return f"which has the best {figure} of those that beat the commonest answer"
        if len(self.scores) == 1:
            return f"the only method scored, whose {figure} beats the commonest answer"
        if not ranking.close:
            return f"which has the best {figure}, by more than chance would explain"
        return f"which has the best {figure}, though its lead could be chance"


def commonest_answer(score: Score) -> Score:
    """Return the score of always giving the commonest answer among `score`'s rows."""
    ((commonest, _),) = Counter(score.true_labels).most_common(1)
    classes = sorted({*score.classes, *commonest})
    rows = len(score.truths)
    return replace(
        score,
        classes=classes,
        probabilities=as_marks([commonest] * rows, classes).astype(float).tolist(),
        thresholds=[0.5] * rows if score.is_multi_label else None,
    )


def beats_commonest_answer(score: Score) -> bool:
    """Return whether a method beats always giving the commonest answer, by the measure that ranks."""
    measure = measure_for(score)
    constant = commonest_answer(score)
    if measure.value(score) <= measure.value(constant):
        return False
    # Even random guesses can have a better macro-F1 than one constant answer.
    return measure is not MACRO_F1 or score.accuracy > constant.accuracy or _recalls_beyond_chance(score)


def _recalls_beyond_chance(score: Score) -> bool:
    """Return whether the mean recall is three standard errors above that of guessing in its proportions."""
    present = {label: own for label, own in score.per_class.items() if own.support}
    counts = Counter(label for labels in score.predicted_labels for label in labels)
    guessed = {label: counts[label] / len(score.truths) for label in present}
    variance = sum(share * (1 - share) / present[label].support for label, share in guessed.items())
    gap = fmean(own.recall for own in present.values()) - fmean(guessed.values())
    return gap > 3 * sqrt(variance) / len(present)


def _rival_of(name: str) -> str | None:
    if base_of(name) != name:
        return base_of(name)
    return method_named(name).description.improves if is_known(name) else None
