"""One card per method, as HTML."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from fewshot_core.core.progress import describe_duration
from fewshot_core.workbench.view import Answer, Card, Status, Step, View

from . import markup
from .markup import Colours, escape

TOP_CLASSES = 5
_CURVE_STYLES = ("", "5 3", "1 3")


def draw_cards(view: View) -> str:
    if not view.cards:
        return markup.hint("Tick at least one method.")
    colours = markup.class_colours(view.experiment.classes)
    settled = [
        c for c in view.cards if c.answer and c.answer.label and not (c.is_answering or c.is_out_of_date)
    ]
    votes = Counter(card.answer.label for card in settled if card.answer)
    leaders = [label for label, count in votes.items() if count == max(votes.values())]
    # In a tie there is no majority, so every card differs from some other.
    odd_ones = {card.name for card in settled if card.answer and [card.answer.label] != leaders}
    cards = "".join(_card(card, colours, card.name in odd_ones) for card in view.cards)
    query = escape(view.query.text[:200] if view.query else "")
    state = f'aria-busy="{str(view.is_answering).lower()}" data-query="{query}"'
    top = f'<div class="top">{_agreement(view, votes, colours)}{_teach(settled)}</div>'
    return f'{top}<div class="cards" {state}>{cards}</div>'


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


def _teach(settled: Sequence[Card]) -> str:
    """Buttons that make the query an example, for the classes that the methods find likeliest."""
    totals: dict[str, float] = defaultdict(float)
    for answer in (card.answer for card in settled if card.answer):
        for label, probability in answer.probabilities.items():
            totals[label] += probability
    likeliest = sorted(sorted(totals, key=lambda label: -totals[label])[:TOP_CLASSES])
    buttons = " ".join(markup.button(markup.clip(label, 24), "apply", label=label) for label in likeliest)
    if others := {label: label for label in sorted(totals) if label not in likeliest}:
        buttons += " " + markup.choice("or as", {"": "another class"} | others, "", "apply")
    return f'<p class="teach">Add it to the examples as {buttons}</p>' if buttons else ""


def _card(card: Card, colours: Colours, dissents: bool) -> str:
    answer = card.answer
    flags = {"dissents": dissents, "answering": card.is_answering, "stale": card.is_out_of_date}
    style = " ".join(name for name, on in flags.items() if on)
    badge = "out of date" if card.is_out_of_date else "differs" if dissents else ""
    notes = [*(answer.notes if answer else ()), *card.notes]
    again = ""
    if card.is_unstamped and not card.is_out_of_date:
        notes.append("Fitted by an earlier release, which recorded neither its version nor its precision.")
        again = markup.button("Fit again", "act", action="start", method=card.name, step="fit")
    shares = sorted(card.shares.items(), key=lambda item: -item[1])
    if trusted := [(source, share) for source, share in shares if round(share, 2)]:
        notes.append("Trusts " + ", ".join(f"{source} {share:.0%}" for source, share in trusted) + ".")
    return (
        f'<article class="card {style}" data-method="{card.name}">'
        f"<header><h3>{escape(card.title)}</h3><em>{badge}</em></header>"
        f'<p class="summary">{escape(card.summary)}</p>'
        f"{_answer(answer, colours) if answer and answer.label else _placeholder(card)}"
        f"<div>{step_controls(card, 'fit', 'Train' if card.tunes_model else 'Fit')}</div>"
        f"<div>{loss_curves(card.losses)}</div>"
        f"<footer>{''.join(markup.hint(note) for note in [card.caption, *notes] if note)}{again}</footer>"
        "</article>"
    )


def _placeholder(card: Card) -> str:
    return f'<div class="empty">{"…" if card.fit.state == "pending" or card.is_answering else ""}</div>'


def _answer(answer: Answer, colours: Colours) -> str:
    probabilities = answer.probabilities
    shown = list(probabilities)
    if len(shown) > TOP_CLASSES:
        shown = sorted(shown, key=lambda label: -probabilities[label])[:TOP_CLASSES]
    bars = "".join(_bar(label, probabilities[label], colours) for label in shown)
    if rest := len(probabilities) - len(shown):
        bars += markup.hint("and " + markup.count(rest, "more class", "more classes"))
    label = f'<span class="label">{markup.label_tag(answer.label, colours)}</span>'
    time = f'<span class="time">{1000 * answer.seconds:,.0f} ms</span>'
    return f'<div class="answer"><div class="verdict">{label}{time}</div>{bars}</div>'


def _bar(label: str, probability: float, colours: Colours) -> str:
    fill = f"width:{probability:.1%};background:{markup.colour_of(label, colours)}"
    return (
        f'<div class="bar"><span title="{escape(label)}">{escape(label)}</span><b>{probability:.0%}</b>'
        f'<div class="track"><div style="{fill}"></div></div></div>'
    )


def loss_curves(losses: Mapping[str, Sequence[float]]) -> str:
    """Each loss by step, smoothed over five steps, on one scale."""
    smooth = {
        name: [sum(window := values[max(0, i - 4) : i + 1]) / len(window) for i in range(len(values))]
        for name, values in losses.items()
        if len(values) > 1
    }
    if not smooth:
        return ""
    top = max(1e-6, *(max(values) for values in smooth.values()))
    lines, legend = [], []
    for (name, values), dashes in zip(smooth.items(), _CURVE_STYLES, strict=False):
        steps = range(0, len(values), max(1, len(values) // 200))
        points = " ".join(f"{200 * i / (len(values) - 1):.1f},{42 - 40 * values[i] / top:.1f}" for i in steps)
        lines.append(f'<polyline points="{points}" stroke-dasharray="{dashes}"/>')
        key = f'<svg viewBox="0 0 16 4"><polyline points="0,2 16,2" stroke-dasharray="{dashes}"/></svg>'
        legend.append(f"<span>{key}{escape(name)} <b>{values[-1]:.2f}</b></span>")
    return (
        '<figure class="losses"><svg viewBox="0 0 200 44" preserveAspectRatio="none" role="img" '
        f'aria-label="Training losses by step">{"".join(lines)}</svg>'
        f"<figcaption>{''.join(legend)}</figcaption></figure>"
    )
