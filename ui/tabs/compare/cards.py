"""One card per method, as HTML."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from fewshot_core.app.session.view import Answer, Card, Status, Step, View
from fewshot_core.core.progress import describe_duration
from fewshot_core.methods.registry import RECOMMENDED, method_named

from ...charts.drawings import loss_curves, milliseconds
from ...framework import markup
from ...framework.markup import Colours, escape

TOP_CLASSES, _TAUGHT_CLASSES = 3, 5


def draw_cards(view: View, earlier: Mapping[str, str] | None = None) -> str:
    """`earlier` is what each method said of this text before it became an example."""
    if not view.cards:
        return markup.hint('Add a method under "Methods and variants".')
    colours = markup.class_colours(view.experiment.classes)
    settled = [
        c for c in view.cards if c.answer and c.answer.label and not (c.is_answering or c.is_out_of_date)
    ]
    votes = Counter(card.answer.label for card in settled if card.answer)
    leaders = [label for label, count in votes.items() if count == max(votes.values())]
    # In a tie there is no majority, so every card differs from some other.
    odd_ones = {card.name for card in settled if card.answer and [card.answer.label] != leaders}
    cards = "".join(
        _card(card, colours, card.name in odd_ones, (earlier or {}).get(card.name)) for card in view.cards
    )
    query = escape(view.query.text[:200] if view.query else "")
    state = f'aria-busy="{str(view.is_answering).lower()}" data-query="{query}"'
    caution = markup.hint("Percentages are each method's own confidence, and are not calibrated.")
    top = f'<div class="top">{_agreement(view, votes, colours)}{caution}</div>'
    return f'{top}<div class="cards" {state}>{cards}</div>'


def draw_teaching(view: View) -> str:
    """Buttons that make the query an example, for the classes that the methods find likeliest."""
    totals: dict[str, float] = defaultdict(float)
    for answer in (card.answer for card in view.cards if card.answer and not card.is_out_of_date):
        for label, probability in answer.probabilities.items():
            totals[label] += probability
    likeliest = sorted(sorted(totals, key=lambda label: -totals[label])[:_TAUGHT_CLASSES])
    buttons = " ".join(markup.button(markup.clip(label, 24), "apply", label=label) for label in likeliest)
    if others := {label: label for label in sorted(totals) if label not in likeliest}:
        buttons += " " + markup.choice("or as", {"": "another class"} | others, "", "apply")
    return f'<p class="teach">Add your text to the examples as {buttons}</p>' if buttons else ""


def step_controls(card: Card, step: Step, verb: str) -> str:
    """Progress with Stop, or the reason for waiting with a button to start."""
    status: Status = card.fit if step == "fit" else card.scoring

    def button(text: str, action: str, style: str = "") -> str:
        return markup.button(text, "act", style, action=action, method=card.name, step=step)

    if status.state == "running":
        return f'<div class="working">{markup.progress(status)}{button("Stop", "stop")}</div>'
    if status.state == "failed":
        return markup.message(status.message, "error") + button("Try again", "start")
    reasons = {"waiting": status.message, "stopped": "Stopped.", "interrupted": "Training was interrupted."}
    if status.state not in reasons:
        return ""
    estimate = f" (about {describe_duration(status.seconds)})" if status.seconds >= 1 else ""
    return markup.message(reasons[status.state], "warning") + button(verb + estimate, "start", "primary")


def _agreement(view: View, votes: Counter[str], colours: Colours) -> str:
    if view.query is None:
        text = "Type a text above, and each method answers as you type."
    elif view.is_answering or votes.total() < 2:
        text = "Answering…" if view.is_answering else "&nbsp;"
    elif len(votes) == 1:
        text = f"{votes.total()} methods agree on {markup.label_tag(next(iter(votes)), colours)}"
    else:
        tags = " ".join(
            markup.label_tag(label, colours, f"× {count}") for label, count in votes.most_common()
        )
        return f'<p class="agreement split"><strong>The methods disagree:</strong> {tags}</p>'
    return f'<p class="agreement">{text}</p>'


def _card(card: Card, colours: Colours, dissents: bool, earlier: str | None) -> str:
    answer, is_recommended = card.answer, card.name == RECOMMENDED
    flags = {"dissents": dissents, "answering": card.is_answering, "stale": card.is_out_of_date}
    style = " ".join(name for name, on in flags.items() if on)
    badge = "out of date" if card.is_out_of_date else "differs" if dissents else ""
    offer = '<span class="chip open">recommended</span>' * (is_recommended and not badge)
    notes = [
        *(answer.notes if answer else ()),
        *([f"Before it was an example: {earlier}."] if earlier else ()),
    ]
    curves = loss_curves(card.losses) if card.fit.state == "running" else ""
    time = f"{milliseconds(card.score):,.0f} ms per text" if card.score else ""
    why = markup.button("Why?", "look", title=f"Why {card.title} says so", go="why") if answer else ""
    return (
        f'<article class="card {style}" data-method="{escape(card.name)}">'
        f"<header><h2>{escape(card.title)}</h2><em>{badge}{offer}</em></header>"
        f'<p class="summary">{escape(card.summary)}</p>'
        f"{_answer(answer, colours) if answer and answer.label else _placeholder(card)}"
        f"<div>{step_controls(card, 'fit', 'Train' if card.tunes_model else 'Fit')}{curves}"
        f"{''.join(map(markup.hint, notes))}</div>"
        f'<footer>{_details(card)}<span class="time">{time}</span>{why}</footer></article>'
    )


def _details(card: Card) -> str:
    notes, again = [card.caption, *card.notes, method_named(card.name).description.caveat], ""
    if card.is_unstamped and not card.is_out_of_date:
        notes.append("Fitted by an earlier release, which recorded neither its version nor its precision.")
        again = markup.button("Fit again", "act", action="start", method=card.name, step="fit")
    shares = sorted(card.shares.items(), key=lambda item: -item[1])
    if trusted := [(source, share) for source, share in shares if round(share, 2)]:
        notes.append("Trusts " + ", ".join(f"{source} {share:.0%}" for source, share in trusted) + ".")
    curves = loss_curves(card.losses) if card.fit.state != "running" else ""
    content = "".join(markup.hint(note) for note in notes if note) + curves + again
    return f"<details><summary>Details</summary>{content}</details>" if content else "<span></span>"


def _placeholder(card: Card) -> str:
    return f'<div class="empty">{"…" if card.fit.state == "pending" or card.is_answering else ""}</div>'


def _answer(answer: Answer, colours: Colours) -> str:
    label = f'<div class="verdict"><span class="label">{markup.label_tag(answer.label, colours)}</span></div>'
    return f'<div class="answer">{label}{bars(answer.probabilities, colours)}</div>'


def bars(probabilities: Mapping[str, float], colours: Colours) -> str:
    shown: Sequence[str] = list(probabilities)
    if len(shown) > TOP_CLASSES:
        shown = sorted(shown, key=lambda label: -probabilities[label])[:TOP_CLASSES]
    return "".join(
        f'<div class="bar" style="--share:{probabilities[label]:.1%};'
        f'--tone:{markup.colour_of(label, colours)}">'
        f'<span title="{escape(label)}">{escape(label)}</span>'
        f"<b>{escape(markup.percent(probabilities[label]))}</b></div>"
        for label in shown
    )
