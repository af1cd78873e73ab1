"""The scoreboard and what stands behind it, as HTML."""

from fewshot_core.evaluation.metrics import Score
from fewshot_core.evaluation.verdict import verdict
from fewshot_core.workbench.view import Card, View

from . import markup
from .cards import step_controls
from .markup import escape

_MAX_MATRIX_CLASSES = 12
_MAX_LISTED, _MAX_MISTAKES = 30, 10


def scores_of(view: View) -> dict[str, Score]:
    return {card.title: card.score for card in view.cards if card.score}


def draw_scoreboard(view: View, is_live: bool = True) -> str:
    experiment = view.experiment
    scored, tests = len(experiment.scored), len(experiment.test)
    if not tests:
        basis = "Cross-validated on your examples in 4 folds, since there are no test examples."
        basis += (
            " These scores are optimistic: the prompt was chosen on the same examples."
            * experiment.prompt_was_chosen
        )
    elif scored < tests:
        basis = f"On a random {scored:,} of the {tests:,} test examples."
    else:
        basis = f"On {markup.count(tests, 'test example')}."
    sentence = verdict(scores_of(view), [card.title for card in view.cards if not card.score])
    header = ["Method", "Accuracy, with its 95% interval", "Macro-F1", "Calibration error", "Fit", "Per text"]
    return (
        markup.heading("Scoreboard")
        + (f'<p class="finding">{escape(sentence)}</p>' if sentence else "<p></p>")
        + markup.table(header, (_row(card, is_live) for card in view.cards), "scores")
        + markup.hint(basis)
    )


def _row(card: Card, is_live: bool) -> list[str]:
    caption = card.score.caption if card.score else ""
    name = f"<strong>{escape(card.title)}</strong><small>{escape(caption)}</small>"
    if (score := card.score) is None:
        waiting = step_controls(card, "score", "Score") or markup.hint("Not fitted yet")
        return [name, waiting if is_live else markup.hint("Not scored"), "", "", "", ""]
    low, high = score.accuracy_interval
    interval = (
        f'<div class="interval"><b>{score.accuracy:.1%}</b><div class="track">'
        f'<div style="margin-left:{low:.1%};width:{high - low:.1%}"></div>'
        f'<i style="left:{score.accuracy:.1%}"></i></div><small>{100 * low:.0f}–{high:.0%}</small></div>'
    )
    cut = "".join(markup.hint(note) for note in score.notes if note not in card.notes)
    per_text = f"{1000 * score.predict_seconds / len(score.truths):,.0f} ms"
    measures = (
        f"{score.macro_f1:.2f}",
        f"{score.calibration_error:.2f}",
        f"{score.fit_seconds:.1f} s" + f"<small>for all {score.folds} folds</small>" * bool(score.folds),
        per_text,
    )
    return [name, interval + cut, *measures]


def draw_disagreements(view: View, clickable: bool = True) -> str:
    scores, experiment = scores_of(view), view.experiment
    if len(scores) < 2:
        return markup.hint("This needs the scores of two methods.")
    colours = markup.class_colours(experiment.classes)

    def text(shown: str, index: int) -> str:
        return (
            markup.button(shown, "pick", "link", split="scored", index=index) if clickable else escape(shown)
        )

    answers = zip(*(score.predictions for score in scores.values()), strict=True)
    rows = [
        [
            text(markup.clip(example.row.display), index),
            markup.label_tag(example.label, colours),
            *(markup.label_tag(label, colours, "" if label == example.label else "✗") for label in labels),
        ]
        for index, (example, labels) in enumerate(
            zip(experiment.scored or experiment.train, answers, strict=True)
        )
        if len(set(labels)) > 1
    ]
    if not rows:
        return markup.hint("The methods agree on every text.")
    shown = f" The first {_MAX_LISTED} are listed." if len(rows) > _MAX_LISTED else ""
    intro = f"They disagree on {markup.count(len(rows), 'text')}.{shown}"
    intro += " Click one to make it the query." * clickable
    return markup.hint(intro) + markup.table(["Text", "True label", *scores], rows[:_MAX_LISTED], "texts")


def draw_routing(view: View, threshold: float) -> str:
    rows = []
    for title, score in scores_of(view).items():
        coverage, accuracy = score.routed(threshold)
        outcome = "none are" if accuracy is None else f"{coverage:.0%} are"
        outcome += " routed" + ("." if accuracy is None else f", {accuracy:.0%} of them correctly.")
        rows.append([f"<strong>{escape(title)}</strong>", f"At {threshold:g}, {outcome}"])
    about = "Route a text when the method is at least this sure, and leave the rest to a person."
    return markup.hint(about) + markup.table(["Method", "On the scoreboard's texts"], rows)


def draw_errors(view: View) -> str:
    blocks = [
        f"<section><h3>{escape(title)}</h3>{_errors(score)}</section>"
        for title, score in scores_of(view).items()
    ]
    return (
        f'<div class="matrices">{"".join(blocks)}</div>'
        if blocks
        else markup.hint("There are no scores yet.")
    )


def _errors(score: Score) -> str:
    labels = list(score.per_class)
    if len(labels) > _MAX_MATRIX_CLASSES:
        mistakes = [(pair, rows) for pair, rows in score.confusion.most_common() if pair[0] != pair[1]]
        listed = [
            [escape(truth), escape(guess), str(rows)] for (truth, guess), rows in mistakes[:_MAX_MISTAKES]
        ]
        rest = f"The commonest {_MAX_MISTAKES} of {len(mistakes):,} kinds of mistake." * (
            len(mistakes) > _MAX_MISTAKES
        )
        return markup.hint(rest) + markup.table(["True label", "Most often mistaken for", "Texts"], listed)

    def cell(truth: str, guess: str) -> str:
        rows = score.confusion[truth, guess]
        share = rows / max(1, score.per_class[truth].support)
        return f'<span class="cell" style="--share:{share:.0%}">{rows}</span>'

    body = [
        [escape(truth), *(cell(truth, guess) for guess in labels), f"{of.precision:.2f}", f"{of.recall:.2f}"]
        for truth, of in score.per_class.items()
    ]
    return markup.table(["true ↓ predicted →", *labels, "Precision", "Recall"], body, "matrix")
