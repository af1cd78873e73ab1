"""Draws the recommendation, the scores, and the training losses."""

from fewshot_core.app.analyses.variants import described_differences, differences
from fewshot_core.app.session.view import Card, View
from fewshot_core.core.notices import kind_of, one_of_each_kind
from fewshot_core.evaluation import meaning
from fewshot_core.evaluation.verdict import ACCURACY
from fewshot_core.methods.registry import base_of
from fewshot_core.plots.results import losses_figure, scores_figure
from fewshot_core.report.tables import about_scores, measures_table, time_per_text

from ...charts.images import plot
from ...framework import html
from ...framework.html import Markup
from .cards import step_controls, why_unfitted

_FRESH_ROWS = 100


def draw_scoreboard(view: View) -> Markup:
    cards = [card for card in view.cards if card.fit.state != "skipped"]
    if not cards:
        return Markup()
    if all(card.scoring.state == "skipped" for card in cards):
        return html.message(cards[0].scoring.message, "info")
    board = view.scoreboard
    measure = "Right answers" if board.measure is ACCURACY else board.measure.name.replace("m", "M", 1)
    table = html.table(
        ["Method", measure, "95% interval", "Per text"], [_row(view, c) for c in cards], "scores"
    )
    about = "Each method's score with its 95% interval. The table has the same figures."
    return html.fill(
        '<p class="recommendation finding">{advice}</p>'
        '<div class="board"><div>{chart}</div><div>{table}</div></div>'
        '<p class="hint"><span class="significance">{verdict}</span> '
        '<span class="gains">{gains}</span></p>{basis}',
        advice=board.advice,
        chart=plot(scores_figure(board), about, "scores") if board.scores else "",
        table=table,
        verdict=board.verdict([card.name for card in cards if not card.score]),
        gains=" ".join(board.gains),
        basis=_basis(view),
    )


def draw_measures(view: View) -> Markup:
    """Draw the table of every measure of every scored method."""
    if not view.scoreboard.scores:
        return html.hint("There are no scores yet.")
    table = measures_table(view.scoreboard)
    model = f"{view.model.name} on {view.model.hardware}. " if view.model else ""
    about = f"{model}A pass through the model that methods share is charged to each of them."
    return html.table(table.header, table.rows, "stacks") + html.hint(about)


def draw_losses(card: Card) -> Markup:
    return plot(losses_figure(card.losses), f"The losses of {card.title} by training step", "losses")


def draw_training(view: View) -> Markup:
    """Draw the loss curves of the methods that are training now."""
    return html.join(
        html.fill("<div><h3>{} is training</h3>{}</div>", card.title, draw_losses(card))
        for card in view.cards
        if card.tunes_model and card.losses and card.fit.state == "running"
    )


def _basis(view: View) -> Markup:
    """Say which rows the scores are of, and ask for fresh ones if those are no longer a random sample."""
    experiment = view.experiment
    leader = view.best or view.leader
    if not (leader and leader.score):
        return Markup()
    sentences = about_scores(experiment, view.scoreboard)
    notes = (note for card in view.cards if card.score for note in card.score.notes if note not in card.notes)
    if own := [note for note in one_of_each_kind(notes) if note not in sentences]:
        sentences += own if experiment.scored else ["Within the folds:", *own]
    shown = html.hint(" ".join(sentence for sentence in sentences if kind_of(sentence) != meaning.USED_UP))
    if used_up := next((sentence for sentence in sentences if kind_of(sentence) == meaning.USED_UP), None):
        fresh = meaning.on_fair_rows(experiment, leader.title, leader.score)
        return html.message(f"{used_up} {fresh}".strip(), "warning") + _fresh_rows_button(view) + shown
    return shown


def _fresh_rows_button(view: View) -> Markup:
    if count := min(_FRESH_ROWS, len(view.experiment.waiting)):
        verb = f"Label {html.count(count, 'random text')}"
        return html.button(verb, "edit", "primary editing", op="random", count=count, go="label")
    return html.button("Add fresh texts", "look", "primary editing", go="texts")


def _row(view: View, card: Card) -> list[str]:
    measure = view.scoreboard.measure
    name = html.fill("<strong>{}</strong>", card.title)
    if differences(view.experiment, card.name) or card.name != base_of(card.name):
        name += html.fill(
            " <small>{}</small>", html.clip(described_differences(view.experiment, card.name), 90)
        )
    if (score := card.score) is None:
        waiting = step_controls(card, "score", "Score") or html.hint(why_unfitted(card))
        if card.first_score:
            waiting = html.hint(f"{measure.value(card.first_score):.1%} before tuning") + waiting
        return [name, waiting, "", ""]
    interval = html.fill('<span class="interval">{:.0%} to {:.0%}</span>', *measure.interval(score))
    return [name, html.fill("<b>{:.1%}</b>", measure.value(score)), interval, time_per_text(score)]
