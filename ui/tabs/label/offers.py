"""Draws the texts that Label offers, and the buttons that answer them. label.js shows one text at a time."""

import json
from collections.abc import Iterable

from fewshot_core.app.session.label_queue import LabelQueue
from fewshot_core.core.rows import Example
from fewshot_core.evaluation.experiment import Experiment, TaskClass
from fewshot_core.labelling.batches import Offer
from fewshot_core.labelling.rechecking import Recheck

from ...framework import html

_OFFLINE = "There is no connection. Your labels wait in this browser, and more texts come when it is back."
_ON_THEIR_WAY = "More texts are on their way."
_TOGGLING = "A text can have several labels. A class's key switches it on or off, and Enter moves on."


def draw_offers(queue: LabelQueue, experiment: Experiment) -> html.Markup:
    """Draw the texts at hand, followed by what to show once they have all been answered."""
    offers = queue.at_hand
    status = queue.status
    if status.state in ("running", "done"):
        last = html.progress(status, "Reading the texts")
    elif status.state == "failed":
        last = html.message(status.message, "error") + html.button("Try again", "look", pool="retry")
    elif offers:
        last = html.hint(_ON_THEIR_WAY)  # only the server can tell that these were the last
    elif experiment.waiting:
        left = html.count(len(experiment.waiting), "text")
        last = html.hint(f"No more texts are offered. Skipped, or the same as a labelled one: {left}.")
    else:
        last = html.hint("There is nothing left to label.")
    colours = html.class_colours(experiment)
    return html.join(_offer(offer, experiment, colours) for offer in offers) + _after_offers(last)


def draw_rechecks(queue: LabelQueue, experiment: Experiment) -> html.Markup:
    """Draw the next yes-or-no questions about classes that were added after a row was labelled."""
    colours = html.class_colours(experiment)
    questions = (_recheck(recheck, experiment, colours) for recheck in queue.rechecks())
    return html.join(questions) + _after_offers(html.hint(_ON_THEIR_WAY))


def draw_answers(experiment: Experiment) -> html.Markup:
    """Draw a button for each class and for each other answer, and the box that adds classes."""
    colours = html.class_colours(experiment)
    has_several = experiment.is_multi_label
    finder = html.Markup(
        '<input type="search" aria-label="Find a class" placeholder="Find a class: press /">'
    )
    others = [
        _answer_button("enter", "Done" if has_several else "Take the guess", "enter", "for-labels"),
        _answer_button("0", "None of these", "none", "for-labels"),
        _answer_button("s", "Skip", "skip", "for-labels"),
        _answer_button("y", "Yes", "yes", "for-rechecks"),
        _answer_button("n", "No", "no", "for-rechecks"),
        _answer_button("u", "Undo", "undo"),
    ]
    return html.fill(
        '<div data-several="{several}"><div class="for-labels">{above}</div>'
        '<div class="actions classes for-labels">{classes}</div>'
        '<div class="actions others">{others}</div></div>'
        '<div class="for-labels">{adding}{no_classes}</div>',
        several=json.dumps(has_several),
        above=(html.hint(_TOGGLING) if has_several else "") + (finder if _lacks_keys(experiment) else ""),
        classes=html.join(_class_button(each, colours) for each in experiment.class_list),
        others=html.join(others),
        adding=html.entry("Add classes", "billing, shipping", "Add", op="name classes"),
        no_classes="" if experiment.class_list else _ways_to_classes(),
    )


def _lacks_keys(experiment: Experiment) -> bool:
    """Return whether some class has no keystroke, and so must be found by name."""
    return not all(each.key for each in experiment.class_list)


def _ways_to_classes() -> html.Markup:
    return html.actions(
        html.hint("Type your classes or themes above, name the groups below, or"),
        html.button("Add a codebook", "look", "small", go="texts"),
    )


def _offer(offer: Offer, experiment: Experiment, colours: html.Colours) -> html.Markup:
    # A random text shows no guess: a test label that leant on one would flatter the classifier.
    guesses = [] if offer.is_random else _classes_named(experiment, offer.guesses)
    note = "Drawn at random, to test on." if offer.is_random else ""
    if guesses:
        note = "Our guess: " + html.join((html.label_tag(each.name, colours) for each in guesses), " ")
    about = {"is_random": offer.is_random, "guesses": [each.id for each in guesses]}
    return _card(str(offer.example.id), offer.example, html.fill("<small>{}</small>", note), about)


def _recheck(recheck: Recheck, experiment: Experiment, colours: html.Colours) -> html.Markup:
    example = recheck.example
    asked = recheck.task_class
    earlier = _classes_named(experiment, example.labels or ())
    tags = html.join((html.label_tag(each.name, colours) for each in earlier), " ")
    question = html.fill(
        '<div class="question">Does {tag} apply? <small>{description} Labelled so far: {tags}</small></div>',
        tag=html.label_tag(asked.name, colours),
        description=html.clip(asked.description or "", 160),
        tags=tags or "none of these",
    )
    about = {"class_id": asked.id, "earlier": [each.id for each in earlier]}
    return _card(f"{example.id}-{asked.id}", example, question, about)


def _classes_named(experiment: Experiment, names: Iterable[str]) -> list[TaskClass]:
    """Return those of the named classes that still exist."""
    return [experiment.class_named(name) for name in names if name in experiment.class_names]


def _card(key: str, example: Example, footer: html.Markup, about: dict[str, object]) -> html.Markup:
    """Draw one text. label.js makes the command that answers it from `about`."""
    return html.fill(
        '<div class="offer" data-id="{key}" data-offer="{about}"><p tabindex="0">{text}</p>{footer}</div>',
        key=key,
        about=json.dumps({"id": example.id, **about}),
        text=example.row.display,
        footer=footer,
    )


def _after_offers(content: html.Markup) -> html.Markup:
    """Draw the last card. The style sheet shows one of its two parts, by the state of the connection."""
    return html.fill(
        '<div class="offer"><div class="if-connected">{}</div><div class="if-offline">{}</div></div>',
        content,
        html.message(_OFFLINE, "warning"),
    )


def _class_button(task_class: TaskClass, colours: html.Colours) -> html.Markup:
    own = {"data-class": task_class.id, "data-label": task_class.name, "title": task_class.description}
    return _key_button(task_class.key, html.label_tag(task_class.name, colours), "", own)


def _answer_button(key: str, text: str, answer: str, style: str = "") -> html.Markup:
    return _key_button(key, text, style, {"data-answer": answer})


def _key_button(key: str, content: str, style: str, own: dict[str, object]) -> html.Markup:
    return html.fill(
        '<button type="button" class="action {style}" {attributes}>{key}{content}</button>',
        style=style,
        attributes=html.attributes({"data-key": key, **own}),
        key=html.fill("<kbd>{}</kbd> ", key.capitalize()) if key else "",
        content=content,
    )
