"""One sentence on which method is best, and how sure that is."""

from collections.abc import Mapping, Sequence

from scipy.special import bdtr

from .metrics import Score

_SIGNIFICANCE = 0.05


def mcnemar(first: Score, second: Score) -> float:
    """The exact two-sided p-value that both methods are equally accurate on the same rows."""
    wins, losses = (first.correct & ~second.correct).sum(), (second.correct & ~first.correct).sum()
    return min(1.0, 2 * float(bdtr(min(wins, losses), int(wins + losses), 0.5)))


def verdict(scores: Mapping[str, Score], unscored: Sequence[str] = ()) -> str:
    """Methods are by title. The leader must beat every other method to be called the best."""
    missing = f" Not scored, and so not compared: {', '.join(unscored)}." if unscored and scores else ""
    if len(scores) < 2:
        return missing.strip()
    leader, *others = sorted(scores, key=lambda title: -scores[title].accuracy)
    best = scores[leader]
    rows = f"{len(best.truths):,} {'cross-validated' if best.folds else 'test'} examples"
    close = [title for title in others if mcnemar(best, scores[title]) >= _SIGNIFICANCE]
    behind = [title for title in others if title not in close]
    if not behind:
        return f"Too close to call between {_listed([leader, *close])} with {rows}.{missing}"
    among = f" of the {len(scores)} scored so far" if unscored else ""
    sure = (
        f"clearly ahead of {_listed(behind)}, but too close to call against {_listed(close)}"
        if close
        else "by more than chance would explain"
    )
    return f"{leader} is the most accurate{among} on {rows}, {sure}.{missing}"


def gain(title: str, score: Score, other_title: str, other: Score) -> str:
    """One method against another on the same rows, by the paired test."""
    points, chance = 100 * (score.accuracy - other.accuracy), mcnemar(score, other)
    if round(points, 1) == 0:
        return f"{title} ties with {other_title}."
    sure = "more than chance would explain" if chance < _SIGNIFICANCE else "which could be chance"
    odds = "p < 0.001" if chance < 0.001 else f"p = {chance:.2g}"
    side = "above" if points > 0 else "below"
    return f"{title} is {abs(points):.1f} points {side} {other_title}, {sure} ({odds})."


def _listed(titles: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(titles[:-1]), titles[-1]]))
