"""The recommendation, the verdict, the chart and the scores, as HTML."""

from fewshot_core.app.analyses.variants import described_differences, differences
from fewshot_core.app.session.view import Card, View
from fewshot_core.core.notices import kind_of, one_of_each_kind
from fewshot_core.evaluation import meaning
from fewshot_core.evaluation.metrics import Score
from fewshot_core.evaluation.verdict import Ranking, verdict
from fewshot_core.methods.registry import base_of, method_named

from ...charts.drawings import milliseconds, score_against_time
from ...framework import markup
from ...framework.markup import escape
from .cards import step_controls, why_unfitted

_FRESH_ROWS = 100


def scores_of(view: View) -> dict[str, Score]:
    return {card.title: card.score for card in view.cards if card.score}


def draw_scoreboard(view: View, is_live: bool = True) -> str:
    cards = [card for card in view.cards if card.fit.state != "skipped"]
    if not cards:
        return ""
    if all(card.scoring.state == "skipped" for card in cards):
        return markup.message(cards[0].scoring.message, "info")
    scores = scores_of(view)
    measure = "Micro-F1" if view.experiment.is_multi_label else "Right answers"
    rows = (_row(view, card, is_live) for card in cards)
    table = markup.table(["Method", measure, "95% interval", "Per text"], rows, "scores")
    chart = score_against_time(scores, view.best.title if view.best else "")
    sentence = verdict(scores, [card.title for card in cards if not card.score])
    return (
        f'{_recommendation(view)}<p class="standing"><span class="finding">{escape(sentence)}</span> '
        f'<span class="gains">{escape(" ".join(_gains(view)))}</span></p>'
        f'<div class="board"><div>{chart}</div><div>{table}</div></div>'
        f"{_basis(view, is_live) if scores else ''}"
    )


def draw_measures(view: View) -> str:
    def ranged(value: float, interval: tuple[float, float]) -> str:
        return f"{value:.2f} <small>({interval[0]:.2f} to {interval[1]:.2f})</small>"

    if not (scores := scores_of(view)):
        return markup.hint("There are no scores yet.")
    is_multi_label = view.experiment.is_multi_label
    rows = [
        [
            f"<strong>{escape(title)}</strong> <small>{escape(score.caption)}</small>",
            f"{score.accuracy:.1%}",
            *([ranged(score.micro_f1, score.micro_f1_interval)] if is_multi_label else []),
            ranged(score.macro_f1, score.macro_f1_interval),
            f"{score.calibration_error:.2f}",
            f"{score.fit_seconds:.1f} s"
            + (f" <small>for all {score.folds} folds</small>" if score.folds else ""),
            milliseconds(score),
        ]
        for title, score in scores.items()
    ]
    first = ["Wholly right", "Micro-F1"] if is_multi_label else ["Accuracy"]
    model = f"{view.model.name} on {view.model.hardware}. " if view.model else ""
    about = markup.hint(f"{model}A pass through the model that methods share is charged to each of them.")
    return (
        markup.table(["Method", *first, "Macro-F1", "Calibration error", "Fit", "Per text"], rows, "stacks")
        + about
    )


def _recommendation(view: View) -> str:
    if not (view.best and view.recommendation):
        return ""
    is_early = any(step.state == "running" for card in view.cards for step in (card.fit, card.scoring))
    return (
        f'<p class="recommendation"><strong>Recommended{" so far" if is_early else ""}: '
        f"{escape(view.best.title)}.</strong> {escape(view.recommendation.reason)}</p>"
    )


def _gains(view: View) -> list[str]:
    """A method against the one that it is meant to beat, and a variant against its method."""
    if not scores_of(view):
        return []
    titles, ranking = {card.name: card.title for card in view.cards if card.score}, Ranking(scores_of(view))
    rivals = {n: base_of(n) if base_of(n) != n else method_named(n).description.improves for n in titles}
    return [ranking.gain(titles[name], titles[rival]) for name, rival in rivals.items() if rival in titles]


def _basis(view: View, is_live: bool) -> str:
    experiment, sentences = view.experiment, [meaning.basis(view.experiment)]
    assert view.best and view.best.score
    if not experiment.is_multi_label:
        sentences.append(
            f"Always answering the largest class gets {view.best.score.largest_class_accuracy:.0%}."
        )
    cautions = meaning.cautions(experiment)
    sentences += [caution for caution in cautions if kind_of(caution) != meaning.USED_UP]
    notes = (note for card in view.cards if card.score for note in card.score.notes if note not in card.notes)
    if (own := one_of_each_kind(notes)) and not experiment.scored:
        sentences.append("Within the folds:")
    shown = markup.hint(" ".join([*sentences, *own]))
    for caution in (caution for caution in cautions if kind_of(caution) == meaning.USED_UP):
        fair = meaning.on_fair_rows(experiment, view.best.title, view.best.score)
        shown = markup.message(f"{caution} {fair}".strip(), "warning") + _fresh_rows(view, is_live) + shown
    return shown


def _fresh_rows(view: View, is_live: bool) -> str:
    if not is_live:
        return ""
    if count := min(_FRESH_ROWS, len(view.experiment.waiting)):
        verb = f"Label {markup.count(count, 'random text')}"
        return markup.button(verb, "edit", "primary editing", op="random", count=count, go="label")
    return markup.button("Add fresh texts", "look", "primary editing", go="texts")


def _row(view: View, card: Card, is_live: bool) -> list[str]:
    name = f"<strong>{escape(card.title)}</strong>"
    if differences(view.experiment, card.name) or card.name != base_of(card.name):
        name += (
            f" <small>{escape(markup.clip(described_differences(view.experiment, card.name), 90))}</small>"
        )
    if (score := card.score) is None:
        waiting = step_controls(card, "score", "Score") or markup.hint(why_unfitted(card))
        if card.first_score:
            waiting = markup.hint(f"{card.first_score.value:.1%} before tuning") + waiting
        return [name, waiting if is_live else markup.hint("Not scored"), "", ""]
    interval = '<span class="interval">{:.0%} to {:.0%}</span>'.format(*score.interval)
    return [name, f"<b>{score.value:.1%}</b>", interval, milliseconds(score)]
