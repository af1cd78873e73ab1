"""The verdict, the chart and the scores, as HTML."""

from fewshot_core.app.session.view import Card, View
from fewshot_core.evaluation.metrics import Score
from fewshot_core.evaluation.verdict import Ranking, verdict
from fewshot_core.methods.registry import base_of, method_named

from ...charts.drawings import accuracy_against_time, milliseconds
from ...framework import markup
from ...framework.markup import escape
from .cards import step_controls


def scores_of(view: View) -> dict[str, Score]:
    return {card.title: card.score for card in view.cards if card.score}


def draw_scoreboard(view: View, is_live: bool = True) -> str:
    sentence = verdict(scores_of(view), [card.title for card in view.cards if not card.score])
    header = ["Method", "Right answers", "95% interval", "Per text"]
    table = markup.table(header, (_row(card, is_live) for card in view.cards), "scores")
    chart = accuracy_against_time(scores_of(view), view.best.title if view.best else "")
    return (
        f'<p class="finding">{escape(sentence)}</p><p class="gains">{escape(" ".join(_gains(view)))}</p>'
        f'<div class="board"><div>{chart}</div><div>{table}</div></div>{markup.hint(_basis(view))}'
    )


def draw_measures(view: View) -> str:
    rows = [
        [
            f"<strong>{escape(title)}</strong><small>{escape(score.caption)}</small>",
            f"{score.accuracy:.1%}",
            f"{score.macro_f1:.2f}",
            f"{score.calibration_error:.2f}",
            f"{score.fit_seconds:.1f} s" + f"<small>for all {score.folds} folds</small>" * bool(score.folds),
            f"{milliseconds(score):,.0f} ms",
        ]
        for title, score in scores_of(view).items()
    ]
    model = f"{view.model.name} on {view.model.hardware}. " if view.model else ""
    about = markup.hint(f"{model}A pass through the model that methods share is charged to each of them.")
    return (
        markup.table(["Method", "Accuracy", "Macro-F1", "Calibration error", "Fit", "Per text"], rows) + about
    )


def draw_routing(view: View, threshold: float) -> str:
    rows = []
    for title, score in scores_of(view).items():
        coverage, accuracy = score.routed(threshold)
        routed = markup.count(round(coverage * len(score.truths)), "text")
        outcome = (
            "none are routed."
            if accuracy is None
            else f"{coverage:.0%} are routed ({routed}), {accuracy:.0%} correctly."
        )
        rows.append([f"<strong>{escape(title)}</strong>", f"At {threshold:g}, {outcome}"])
    about = (
        "Route a text when the method is at least this sure. For an error rate that will hold, see Deploy."
    )
    return markup.hint(about) + markup.table(["Method", "On the scoreboard's texts"], rows)


def _gains(view: View) -> list[str]:
    """A method against the one that it is meant to beat, and a variant against its method."""
    scored, ranking = {card.name: card.title for card in view.cards if card.score}, Ranking(scores_of(view))
    rivals = {n: base_of(n) if base_of(n) != n else method_named(n).description.improves for n in scored}
    return [ranking.gain(scored[name], scored[rival]) for name, rival in rivals.items() if rival in scored]


def _basis(view: View) -> str:
    experiment = view.experiment
    scored, tests = len(experiment.scored), len(experiment.test)
    if not tests:
        basis = "Cross-validated on your examples in 4 folds, since there are no test examples."
        optimism = " These scores are optimistic: the prompt was chosen on the same examples."
        basis += optimism * experiment.prompt_was_chosen
    elif scored < tests:
        basis = f"On a random {scored:,} of the {tests:,} test examples."
    else:
        basis = f"On {markup.count(tests, 'test example')}, which no method learned from."
    notes = (note for card in view.cards if card.score for note in card.score.notes if note not in card.notes)
    return " ".join([basis, *dict.fromkeys(notes)])


def _row(card: Card, is_live: bool) -> list[str]:
    name = f"<strong>{escape(card.title)}</strong>"
    if (score := card.score) is None:
        waiting = step_controls(card, "score", "Score") or markup.hint("Not fitted yet")
        return [name, waiting if is_live else markup.hint("Not scored"), "", ""]
    interval = '<span class="interval">{:.0%} to {:.0%}</span>'.format(*score.accuracy_interval)
    return [name, f"<b>{score.accuracy:.1%}</b>", interval, f"{milliseconds(score):,.0f} ms"]
