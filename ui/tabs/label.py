"""Labelling a pile of texts, one key at a time. label.js takes the keys."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from fewshot_core.app.session.label_queue import LabelQueue
from fewshot_core.app.session.view import View
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import classes, pool
from fewshot_core.labelling.batches import Offer
from fewshot_core.labelling.grouping import Group

from ..framework import markup
from ..framework.markup import escape
from ..framework.visits import Visit
from ..framework.wiring import Frame, Lazy, Panel, Updates, Wiring, display

_KEYS = "123456789"
_CHECKED = 100
_LEVELLED_OFF = "More labels have stopped helping: the later half gained nothing on the random texts."


@dataclass
class _Kept:
    queue: LabelQueue | None = None
    had_texts: bool = False


def build(frame: Frame) -> list[Panel]:
    return [LabelPanel()]


class LabelPanel:
    def __init__(self) -> None:
        self._queue, self._answers = display("pool-queue"), display("pool-answers")
        self._message, self._groups = display("pool-message"), display("pool-groups")
        self._next = display("pool-next")
        self.fields, self.displays = list[Any](), list[Any]()

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        visit.is_waiting = False
        if visit.part != "label":  # nothing is read until someone looks
            return {}
        experiment, queue = view.experiment, _queue_of(visit)
        kept = visit.kept(_Kept)
        kept.had_texts |= bool(experiment.waiting)  # so that U still works after the last
        if not kept.had_texts:
            return {
                **dict.fromkeys((self._answers, self._message, self._groups, self._next), ""),
                self._queue: _EMPTY,
            }
        offers = queue.offers()
        visit.is_waiting = queue.status.state == "running"
        names, colours = list(queue.classes), markup.class_colours(experiment.classes)
        levelled_off = markup.message(_LEVELLED_OFF if queue.has_levelled_off else None, "info")
        return {
            self._queue: "".join(_offer(offer, colours) for offer in offers) + _after_offers(queue),
            self._answers: _answers(names, experiment),
            self._message: visit.messages.get("pool", "") + _progress(experiment) + levelled_off,
            self._groups: _groups(queue.groups, queue.missed, bool(names)),
            self._next: Lazy(experiment, lambda: _next(experiment)),
        }

    def connect(self, wiring: Wiring) -> None:
        def on_queue(op: str, answer: Callable[..., None], *names: str) -> None:
            wiring.command(
                op, lambda visit, sent: answer(_queue_of(visit), *(sent[name] for name in names)), "pool"
            )

        on_queue("label", LabelQueue.label, "id", "labels", "is_random")
        on_queue("skip", LabelQueue.skip, "id")
        on_queue("take back", LabelQueue.take_back, "ids")
        on_queue("group", LabelQueue.name_group, "ids", "value")
        wiring.edit("name classes", classes.name_classes, ["value"], "adding classes", "pool")
        wiring.edit("random", pool.asking_for_random, ["count"], "asking for random texts", "pool")
        wiring.on("look", _retry)


def _queue_of(visit: Visit) -> LabelQueue:
    kept = visit.kept(_Kept)
    kept.queue = kept.queue or LabelQueue(visit.lab, visit.workspace)
    return kept.queue


def _retry(visit: Visit, payload: dict[str, Any]) -> None:
    if payload.get("pool") == "retry":
        _queue_of(visit).retry()


_EMPTY = (
    '<div class="empty"><p><strong>There are no texts to label here.</strong></p>'
    + markup.hint(
        "Bring a pile without labels. The texts that teach most are offered one by one, a key for each class."
    )
    + '<p class="actions">'
    + markup.button("Bring texts", "look", "primary", go="texts")
    + markup.button("Try it on a survey", "manage", starter="survey")
    + "</p></div>"
)


def _offer(offer: Offer, colours: markup.Colours) -> str:
    """A random text shows no guess: a test that leant on one would flatter it."""
    guesses = () if offer.is_random else offer.guesses
    if offer.is_random:
        note = "Drawn at random, to test on."
    else:
        note = (
            "Our guess: " + " ".join(markup.label_tag(name, colours) for name in guesses) if guesses else ""
        )
    about = {"id": offer.example.id, "is_random": offer.is_random, "guesses": guesses}
    return (
        f'<div class="offer" data-id="{offer.example.id}" data-offer="{escape(json.dumps(about))}">'
        f'<p tabindex="0">{escape(offer.example.row.display)}</p><small>{note}</small></div>'
    )


def _after_offers(queue: LabelQueue) -> str:
    status = queue.status
    if status.state == "running":
        content = markup.progress(status, "Reading the texts")
    elif status.state == "failed":
        content = markup.message(status.message, "error") + markup.button("Try again", "look", pool="retry")
    else:
        content = markup.hint("There is nothing left to label.")
    return f'<div class="offer">{content}</div>'


def _answers(names: Sequence[str], experiment: Experiment) -> str:
    colours = markup.class_colours(experiment.classes)

    def button(key: str, content: str, attributes: str) -> str:
        shown = f"<kbd>{escape(key.capitalize())}</kbd> " if key else ""
        return f'<button type="button" class="action" data-key="{key}" {attributes}>{shown}{content}</button>'

    def of_class(place: int, name: str) -> str:
        described = f'title="{escape(experiment.descriptions.get(name, ""))}"'
        return button(
            _KEYS[place : place + 1],
            markup.label_tag(name, colours),
            f'data-label="{escape(name)}" {described}',
        )

    finder = '<input type="search" aria-label="Find a class" placeholder="Find a class: press /">'
    others = [
        button("enter", "Done" if experiment.is_multi_label else "Take the guess", 'data-answer="enter"'),
        button("0", "None of these", 'data-answer="none"'),
        button("s", "Skip", 'data-answer="skip"'),
        button("u", "Undo", 'data-answer="undo"'),
    ]
    return (
        f'<div data-several="{json.dumps(experiment.is_multi_label)}">'
        f"<div>{finder if len(names) > len(_KEYS) else ''}</div>"
        f'<div class="actions classes">{"".join(of_class(*each) for each in enumerate(names))}</div>'
        f'<div class="actions others">{"".join(others)}</div></div>'
        + markup.entry("Add classes", "billing, shipping", "Add", op="name classes")
    )


def _progress(experiment: Experiment) -> str:
    train, test = len(experiment.train), len(experiment.test)
    none, waiting = len(experiment.off_topic) + len(experiment.off_topic_tests), len(experiment.waiting)
    counts = f"{train:,} labelled for training, {test:,} for testing, {none:,} as none of these."
    share = 1 - waiting / max(1, train + test + none + waiting)
    if experiment.wanted_tests and waiting:
        wanted = markup.count(min(experiment.wanted_tests, waiting), "more random text")
        stop = markup.button("Stop", "edit", "small", op="random", count=0)
        drawing = f"<strong>{wanted} to check.</strong> {stop}"
    elif count := min(_CHECKED, waiting):
        drawing = markup.button(f"Check {count} random texts", "edit", "small", op="random", count=count)
    else:
        drawing = ""
    return (
        f'<div class="track"><div style="width:{share:.0%}"></div></div>'
        f'<p class="actions"><small>{counts} {waiting:,} to go.</small><span>{drawing}</span></p>'
    )


def _groups(similar: Sequence[Group], missed: Sequence[Group], has_classes: bool) -> str:
    def card(number: int, group: Group) -> str:
        ids = [example.id for example in group.typical]
        texts = "".join(
            f"<li>{escape(markup.clip(example.row.display, 160))}</li>" for example in group.typical
        )
        name = " ".join(group.words[:2])
        make = markup.button(f"Make the class “{name}”", "edit", "small", op="group", ids=ids, value=name)
        naming = markup.entry(
            f"Name of group {number}", "a class, old or new", "Name it", op="group", ids=ids
        )
        words = escape(", ".join(group.words[:5]))
        return (
            f"<section><strong>{words}</strong> <small>{group.share:.0%} of the texts</small><ul>{texts}</ul>"
            f"{make if name and group in missed else ''}{naming}</section>"
        )

    def cards(groups: Sequence[Group], first: int) -> str:
        listed = "".join(card(number, group) for number, group in enumerate(groups, first))
        return f'{markup.hint("Only the texts shown take the label.")}<div class="groups">{listed}</div>'

    missing = markup.heading("What your classes miss") + cards(missed, 1) if missed else ""
    folded = markup.fold("Groups of similar texts", cards(similar, len(missed) + 1), not has_classes)
    return f"<div>{missing}</div>{folded if similar else ''}"


def _next(experiment: Experiment) -> str:
    if "examples" in experiment.problems:
        return ""
    return markup.next_step("Stop whenever you like: the scores follow your labels.", "compare")
