"""Draws a card for each method, with its answer to the text in the box."""

from collections import Counter
from collections.abc import Mapping

from fewshot_core.app.analyses.variants import described_differences
from fewshot_core.app.session.view import Answer, Card, Status, Step, View
from fewshot_core.core.progress import describe_duration
from fewshot_core.methods.icl import ICL
from fewshot_core.methods.registry import base_of, method_named
from fewshot_core.report.tables import time_per_text

from ...charts.labels import bars, tags
from ...framework import html
from ...framework.html import Colours, Markup

# What the papers' abbreviations stand for.
FULL_NAMES = {
    "pv-zero": "Prompt and verbalizer, zero-shot",
    "icl": "In-context learning",
    "icl-cc": "With contextual calibration",
    "knn-c": "Nearest-neighbour calibration",
    "consprompt": "Contrastive prompt tuning",
}
_CAUTION = "Percentages are each method's own confidence, and are not calibrated."
_OFF_TOPIC = Markup('<p class="hint off-topic">This text is unlike every example: it looks off topic.</p>')


def draw_cards(view: View, earlier: Mapping[str, str] | None = None) -> Markup:
    """Draw the cards. `earlier` has what each method said of this text before it became an example."""
    if not view.cards:
        return html.hint('Tick a method under "Choose methods".')
    colours = html.class_colours(view.experiment)
    said = {
        card.name: card.answer.labels
        for card in view.cards
        if card.answer and card.answer.labels is not None and not (card.is_answering or card.is_out_of_date)
    }
    votes = Counter(said.values())
    outvoted = {name for name, labels in said.items() if votes[labels] < max(votes.values())}
    cards = (
        _card(view, card, colours, card.name in outvoted, (earlier or {}).get(card.name))
        for card in view.cards
    )
    return html.fill(
        '<div class="top">{agreement}{caution}</div>'
        '<div class="cards" aria-busy="{busy}" data-query="{query}">{cards}</div>',
        agreement=_agreement(view, votes, colours),
        caution=_OFF_TOPIC if view.is_off_topic else html.hint(_CAUTION),
        busy=str(view.is_answering or view.is_refining).lower(),
        query=view.query.text[:200] if view.query else "",
        cards=html.join(cards),
    )


def step_controls(card: Card, step: Step, verb: str) -> Markup:
    """Draw a step's progress with Stop, or its reason for waiting with a button that starts it."""
    status: Status = card.fit if step == "fit" else card.scoring

    def button(text: str, action: str, style: str = "") -> Markup:
        return html.button(text, "act", style, action=action, method=card.name, step=step)

    if status.state == "running":
        return html.fill('<div class="working">{}{}</div>', html.progress(status), button("Stop", "stop"))
    if status.state == "skipped":
        return html.hint(status.message)
    if status.state == "failed":
        return html.message(status.message, "error") + button("Try again", "start")
    reasons = {"waiting": status.message, "stopped": "Stopped.", "interrupted": "Training was interrupted."}
    if status.state not in reasons:
        return Markup()
    estimate = f" (about {describe_duration(status.seconds)})" if status.seconds >= 1 else ""
    return html.message(reasons[status.state], "warning") + button(verb + estimate, "start", "primary")


def why_unfitted(card: Card) -> str:
    """Say in a few words why a method has no fitted model yet."""
    if card.fit.state == "running":
        return f"{'Training' if card.tunes_model else 'Fitting'}, {card.fit.fraction:.0%}"
    return {
        "failed": "Its fit failed",
        "skipped": "Not for this task",
        "waiting": f"Waits for {'Train' if card.tunes_model else 'Fit'}",
        "stopped": "Stopped",
        "interrupted": "Interrupted",
    }.get(card.fit.state, "Starting")


def summary_of(card: Card) -> str:
    """Say what a method does as it was really fitted, which may be without demonstrations."""
    kind = method_named(card.name)
    builds_on_icl = kind.description.improves == ICL.description.name
    if builds_on_icl and card.settings.get("use_lm") is False:
        return "Answers by the votes of the most similar examples."
    if card.settings.get("demo_sets") != 0:
        return card.summary
    if issubclass(kind, ICL):
        return "Has no demonstrations here, so it sees your text alone."
    return (
        "Corrects the language model with the votes of similar examples." if builds_on_icl else card.summary
    )


def _agreement(view: View, votes: Counter[tuple[str, ...]], colours: Colours) -> Markup:
    text: str
    if view.query is None:
        text = "Type a text above, and each method answers as you type."
    elif view.is_answering:
        text = "Answering…"
    elif votes.total() < 2:
        text = Markup("&nbsp;")
    elif len(votes) == 1:
        text = html.fill("{} methods agree on {}", votes.total(), tags(next(iter(votes)), colours))
    else:
        each = Counter(label for labels in votes.elements() for label in labels)
        counts = (html.label_tag(label, colours, f"× {count}") for label, count in each.most_common(6))
        text = html.fill("<strong>The methods disagree:</strong> {}", html.join(counts, " "))
    return html.fill('<p class="agreement">{}</p>', text)


def _card(view: View, card: Card, colours: Colours, is_outvoted: bool, earlier: str | None) -> Markup:
    answer = card.answer
    is_provisional = bool(answer and answer.is_provisional)
    styles = {
        "dissents": is_outvoted,
        "answering": card.is_answering,
        "provisional": is_provisional,
        "stale": card.is_out_of_date,
        "skipped": card.fit.state == "skipped",
    }
    states = {"out of date": card.is_out_of_date, "refining…": is_provisional, "differs": is_outvoted}
    is_recommended = card.name == view.scoreboard.recommended
    notes = list(answer.notes if answer else ())
    if card.is_draft:
        notes.append("A first answer, from a quick fit.")
    if earlier:
        notes.append(f"Before it was an example: {earlier}.")
    why = html.button("Why?", "look", title=f"Why {card.title} says so", go="why", explained=card.name)
    return html.fill(
        '<article class="card {styles}" data-method="{name}">'
        '<header><h2>{title}</h2><em>{state}{chip}</em></header><p class="summary">{summary}</p>'
        "{answer}<div>{controls}{notes}</div>"
        '<footer>{details}<span class="time">{time}</span>{why}</footer></article>',
        styles=" ".join(style for style, is_on in styles.items() if is_on),
        name=card.name,
        title=card.title,
        state=next((state for state, is_on in states.items() if is_on), ""),
        chip=Markup(' <span class="chip open">recommended</span>') if is_recommended else "",
        summary=_summary(view, card),
        answer=_answer(answer, colours) if answer and answer.label else _placeholder(card),
        controls=step_controls(card, "fit", "Train" if card.tunes_model else "Fit"),
        notes=html.join(map(html.hint, notes)),
        details=_details(card),
        time=f"{time_per_text(card.score)} per text" if card.score else "",
        why=why if answer else "",
    )


def _summary(view: View, card: Card) -> Markup:
    if card.name != base_of(card.name):
        return html.fill("{}", html.clip(described_differences(view.experiment, card.name), 140))
    return html.fill("<i>{}</i>{}", FULL_NAMES.get(card.name, ""), summary_of(card))


def _details(card: Card) -> Markup:
    notes = [card.caption, *card.notes, method_named(card.name).description.caveat]
    shares = sorted(card.shares.items(), key=lambda item: -item[1])
    if weighed := [f"{name} {share:.0%}" for name, share in shares if round(share, 2)]:
        notes.append(f"Its inputs' weights: {', '.join(weighed)}.")
    if not (content := html.join(html.hint(note) for note in notes if note)):
        return Markup("<span></span>")
    return html.fill("<details><summary>Details</summary>{}</details>", content)


def _placeholder(card: Card) -> Markup:
    is_coming = card.fit.state == "pending" or card.is_answering
    return html.fill('<div class="empty">{}</div>', "…" if is_coming else "")


def _answer(answer: Answer, colours: Colours) -> Markup:
    return html.fill(
        '<div class="answer"><div class="verdict"><span class="label">{}</span></div>{}</div>',
        tags(answer.labels, colours),
        bars(answer.probabilities, colours, len(answer.labels or ())),
    )
