"""The one method to use, from the user's own scores and times. Cards, reports and downloads all ask here."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..evaluation.metrics import Score
from ..evaluation.verdict import Ranking
from ..methods.registry import title_of

# Speed decides only between scores this close, and only where the times differ by more than their noise.
_AS_GOOD, _MUCH_FASTER = 0.01, 2


@dataclass(frozen=True)
class Recommendation:
    name: str
    reason: str  # one sentence
    among: int  # how many methods it was picked from on the same rows, which flatters its score


def recommend(scores: Mapping[str, Score]) -> Recommendation | None:
    """Methods are by name. It is the best scored, unless one that is as good is much faster."""
    if not scores:
        return None
    ranking = Ranking(scores)
    leader, close = ranking.order[0], ranking.close
    best = scores[leader]
    faster = [
        name
        for name in close
        if best.value - scores[name].value <= _AS_GOOD
        and scores[name].seconds_per_text * _MUCH_FASTER < best.seconds_per_text
        and beats_guessing(scores[name])
    ]
    name = min(faster, key=lambda name: scores[name].seconds_per_text, default=leader)
    if not beats_guessing(scores[name]):
        reason = "It does no better than always giving the commonest answer, so add examples first."
    elif len(scores) == 1:
        reason = "It is the only method with a score."
    elif faster:
        reason = f"It is within a point of {title_of(leader)}, in less than half the time."
    elif close:
        reason = "It has the best score, though its lead could be chance."
    else:
        reason = "It has the best score, by more than chance would explain."
    return Recommendation(name, reason, len(scores))


def beats_guessing(score: Score) -> bool:
    return score.micro_f1 > 0 if score.is_multi_label else score.accuracy > score.largest_class_accuracy
