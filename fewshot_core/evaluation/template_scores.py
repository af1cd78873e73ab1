"""Methods' scores under several templates, and what choosing among them does to a cross-validated score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.notices import Notice
from ..methods.registry import title_of
from .metrics import Score
from .verdict import Measure, listed, measure_for

ALLOWS_FOR_CHOICE = Notice(
    "allows-for-choice",
    "The template was chosen on these examples, so each score is the lower of that template's own and that "
    "of choosing again without each fold.",
)


@dataclass(frozen=True)
class TemplateScores:
    """Scores on the same rows, by method and then by template. A study under way has only some of them."""

    templates: tuple[str, ...]
    scores: Mapping[str, Mapping[str, Score]]
    unscored: tuple[str, ...] = ()  # the methods that still lack a score under some template

    @property
    def measure(self) -> Measure:
        return measure_for(self._any_score)

    @property
    def values(self) -> dict[str, dict[str, float]]:
        """Each score as one figure, by `measure`."""
        value = self.measure.value
        return {
            name: {template: value(score) for template, score in own.items()}
            for name, own in self.scores.items()
        }

    @property
    def spreads(self) -> dict[str, float]:
        """The gap between each method's best and worst template, for those that were scored under all."""
        finished = {name: own.values() for name, own in self.values.items() if name not in self.unscored}
        return {name: max(own) - min(own) for name, own in finished.items()}

    @property
    def finding(self) -> str:
        """One sentence on how far the template moves each method's score, or "" before any is known."""
        moves = [f"{title_of(name)} by {100 * spread:.0f}" for name, spread in self.spreads.items()]
        return f"The template alone moves {listed(moves)} points of {self.measure.name}." if moves else ""

    @property
    def basis(self) -> str:
        """One sentence on which rows the scores are of."""
        rows = len(self._any_score.truths)
        if self._any_score.folds:
            return f"Cross-validated on {rows:,} of your examples. Test examples play no part."
        return f"On {rows:,} test examples. Choosing a template by these scores would flatter it."

    def allowing_for_choice(self, name: str, score: Score, folds: Sequence[int]) -> Score:
        """Correct a cross-validated `score` for its template having been chosen on the same rows.

        Each fold is answered under the template that did best on the other folds, as in nested
        cross-validation. `folds` has each row's fold. The lower of that score and `score` is returned.
        """
        candidates = [own for own in self.scores.get(name, {}).values() if own.truths == score.truths]
        if len(candidates) < 2:
            return score
        value = self.measure.value
        folds_of_rows = np.array(folds)
        best = {}
        for fold in set(folds):
            others = np.flatnonzero(folds_of_rows != fold).tolist()
            best[fold] = candidates[int(np.argmax([value(own.on(others)) for own in candidates]))]
        chosen = [best[fold] for fold in folds]
        nested = replace(
            score,
            probabilities=[own.probabilities[row] for row, own in enumerate(chosen)],
            thresholds=score.thresholds and [(own.thresholds or [])[row] for row, own in enumerate(chosen)],
        )
        return replace(min(score, nested, key=value), notes=[*score.notes, ALLOWS_FOR_CHOICE])

    @property
    def _any_score(self) -> Score:
        return next(score for own in self.scores.values() for score in own.values())
