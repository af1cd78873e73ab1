"""One card per method, as HTML."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from fewshot_core.app.analyses.variants import described_differences
from fewshot_core.app.session.view import Answer, Card, Status, Step, View
from fewshot_core.core.progress import describe_duration
from fewshot_core.methods.registry import base_of, method_named

from ...charts.drawings import loss_curves, milliseconds
from ...charts.labels import bars, tags
from ...framework import markup
from ...framework.markup import Colours, escape

_TAUGHT_CLASSES = 5


def draw_cards(view: View, earlier: Mapping[str, str] | None = None) -> str:
    """`earlier` is what each method said of this text before it became an example."""
    if not view.cards:
        return markup.hint('Tick a method under "Choose methods".')
    colours = markup.class_colours(view.experiment.classes)
    said = {
        card.name: card.answer.labels
        for card in view.cards
        if card.answer and card.answer.labels is not None and not (card.is_answering or card.is_out_of_date)
    }
    votes = Counter(said.values())
    leaders = [labels for labels, count in votes.items() if count == max(votes.values())]
    # In a tie there is no majority, so every card differs from some other.
    odd_ones = {name for name, labels in said.items() if [labels] != leaders}
    cards = "".join(
        _card(view, card, colours, card.name in odd_ones, (earlier or {}).get(card.name))
        for card in view.cards
    )
    query = escape(view.query.text[:200] if view.query else "")
    state = f'aria-busy="{str(view.is_answering).lower()}" data-query="{query}"'
    caution = markup.hint("Percentages are each method's own confidence, and are not calibrated.")
    if view.is_off_topic:
        caution = '<p class="hint off-topic">This text is far from every example: it looks off topic.</p>'
    top = f'<div class="top">{_agreement(view, votes, colours)}{caution}</div>'
    return f'{top}<div class="cards" {state}>{cards}</div>'


def draw_teaching(view: View) -> str:
    """Buttons that make the query an example, for the classes that the methods find likeliest."""
    totals: dict[str, float] = defaultdict(float)
    for answer in (card.answer for card in view.cards if card.answer and not card.is_out_of_date):
        for label, probability in answer.probabilities.items():
            totals[label] += probability
    if not (totals and view.query):
        return ""
    likeliest = sorted(sorted(totals, key=lambda label: -totals[label])[:_TAUGHT_CLASSES])
    fields = view.query.as_dict()
    buttons = " ".join(
        markup.button(markup.clip(label, 24), "edit", op="teach", fields=fields, value=label)
        for label in likeliest
    )
    if others := {label: label for label in sorted(totals) if label not in likeliest}:
        buttons += " " + markup.choice(
            "or as", {"": "another class"} | others, "", "edit", op="teach", fields=fields
        )
    each = ", one label a click," if view.experiment.is_multi_label else ""
    return f'<p class="teach">Add your text to the examples{each} as {buttons}</p>'


def step_controls(card: Card, step: Step, verb: str) -> str:
    """Progress with Stop, or the reason for waiting with a button to start."""
    status: Status = card.fit if step == "fit" else card.scoring

    def button(text: str, action: str, style: str = "") -> str:
        return markup.button(text, "act", style, action=action, method=card.name, step=step)

    if status.state == "running":
        return f'<div class="working">{markup.progress(status)}{button("Stop", "stop")}</div>'
    if status.state == "skipped":
        return markup.hint(status.message)
    if status.state == "failed":
        return markup.message(status.message, "error") + button("Try again", "start")
    reasons = {"waiting": status.message, "stopped": "Stopped.", "interrupted": "Training was interrupted."}
    if status.state not in reasons:
        return ""
    estimate = f" (about {describe_duration(status.seconds)})" if status.seconds >= 1 else ""
    return markup.message(reasons[status.state], "warning") + button(verb + estimate, "start", "primary")


def why_unfitted(card: Card) -> str:
    """For the places that need a fit and have no controls of their own."""
    if card.fit.state == "running":
        return f"{'Training' if card.tunes_model else 'Fitting'}, {card.fit.fraction:.0%}"
    return {
        "failed": "Its fit failed",
        "skipped": "Not for this task",
        "waiting": f"Waits for {'Train' if card.tunes_model else 'Fit'}",
        "stopped": "Stopped",
        "interrupted": "Interrupted",
    }.get(card.fit.state, "Starting")


def _agreement(view: View, votes: Counter[tuple[str, ...]], colours: Colours) -> str:
    if view.query is None:
        text = "Type a text above, and each method answers as you type."
    elif view.is_answering or votes.total() < 2:
        text = "Answering…" if view.is_answering else "&nbsp;"
    elif len(votes) == 1:
        text = f"{votes.total()} methods agree on {tags(next(iter(votes)), colours)}"
    else:
        each = Counter(label for labels in votes.elements() for label in labels)
        counts = " ".join(markup.label_tag(label, colours, f"× {n}") for label, n in each.most_common(6))
        return f'<p class="agreement split"><strong>The methods disagree:</strong> {counts}</p>'
    return f'<p class="agreement">{text}</p>'


def _card(view: View, card: Card, colours: Colours, dissents: bool, earlier: str | None) -> str:
    answer = card.answer
    flags = {
        "dissents": dissents,
        "answering": card.is_answering,
        "stale": card.is_out_of_date,
        "skipped": card.fit.state == "skipped",
    }
    style = " ".join(name for name, is_on in flags.items() if is_on)
    badges = "out of date" if card.is_out_of_date else "differs" if dissents else ""
    if view.best and view.best.name == card.name:
        badges += ' <span class="chip open">recommended</span>'
    notes = list(answer.notes if answer else ())
    if card.is_draft:
        notes.append("A first answer, from a quick fit.")
    if earlier:
        notes.append(f"Before it was an example: {earlier}.")
    curves = loss_curves(card.losses) if card.fit.state == "running" else ""
    time = f"{milliseconds(card.score)} per text" if card.score else ""
    why = markup.button("Why?", "look", title=f"Why {card.title} says so", go="why") if answer else ""
    return (
        f'<article class="card {style}" data-method="{escape(card.name)}">'
        f"<header><h2>{escape(card.title)}</h2><em>{badges}</em></header>"
        f'<p class="summary">{escape(_summary(view, card))}</p>'
        f"{_answer(answer, colours) if answer and answer.label else _placeholder(card)}"
        f"<div>{step_controls(card, 'fit', 'Train' if card.tunes_model else 'Fit')}{curves}"
        f"{''.join(map(markup.hint, notes))}</div>"
        f'<footer>{_details(card)}<span class="time">{time}</span>{why}</footer></article>'
    )


def _summary(view: View, card: Card) -> str:
    if card.name == base_of(card.name):
        return card.summary
    return markup.clip(described_differences(view.experiment, card.name), 140)


def _details(card: Card) -> str:
    notes = [card.caption, *card.notes, method_named(card.name).description.caveat]
    shares = sorted(card.shares.items(), key=lambda item: -item[1])
    if trusted := [(source, share) for source, share in shares if round(share, 2)]:
        notes.append("Trusts " + ", ".join(f"{source} {share:.0%}" for source, share in trusted) + ".")
    curves = loss_curves(card.losses) if card.fit.state != "running" else ""
    content = "".join(markup.hint(note) for note in notes if note) + curves
    return f"<details><summary>Details</summary>{content}</details>" if content else "<span></span>"


def _placeholder(card: Card) -> str:
    return f'<div class="empty">{"…" if card.fit.state == "pending" or card.is_answering else ""}</div>'


def _answer(answer: Answer, colours: Colours) -> str:
    label = f'<div class="verdict"><span class="label">{tags(answer.labels, colours)}</span></div>'
    return f'<div class="answer">{label}{bars(answer.probabilities, colours, len(answer.labels or ()))}</div>'
