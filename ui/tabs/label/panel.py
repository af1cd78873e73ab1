"""Connects the Label tab to its queue of texts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fewshot_core.app.session.label_queue import LabelQueue
from fewshot_core.app.session.view import View
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import classes, pool

from ...framework import html
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Panel, Updates, Wiring, display
from .groups import draw_groups
from .offers import draw_answers, draw_offers, draw_rechecks
from .progress import draw_due, draw_progress

_LEVELLED_OFF = "More labels have stopped helping: the later half gained nothing on the random texts."


@dataclass
class _Labelling:
    """What a visit remembers of its labelling."""

    queue: LabelQueue | None = None
    had_texts: bool = False  # it stays true after the last text, so that Undo still works
    is_rechecking: bool = False  # the user is answering yes or no for a class that was added late


class LabelPanel(Panel):
    def __init__(self) -> None:
        self._due = display("pool-due-message")
        self._queue = display("pool-queue")
        self._answers = display("pool-answers")
        self._message = display("pool-message")
        self._groups = display("pool-groups")
        self._next = display("pool-next")

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "label":
            return {}
        experiment = view.experiment
        labelling = visit.kept(_Labelling)
        queue = labelling.queue
        if queue is None or not labelling.had_texts:
            others = (self._due, self._answers, self._message, self._groups, self._next)
            return {**dict.fromkeys(others, ""), self._queue: _nothing_to_label()}
        offers = (
            draw_rechecks(queue, experiment) if labelling.is_rechecking else draw_offers(queue, experiment)
        )
        levelled_off = html.message(_LEVELLED_OFF if queue.has_levelled_off else None, "info")
        return {
            self._due: Lazy(
                (experiment, labelling.is_rechecking), lambda: draw_due(experiment, labelling.is_rechecking)
            ),
            self._queue: offers,
            self._answers: Lazy(
                (experiment.class_list, experiment.is_multi_label), lambda: draw_answers(experiment)
            ),
            self._message: visit.messages.get("pool", "") + draw_progress(experiment) + levelled_off,
            self._groups: draw_groups(queue.groups, queue.missed, bool(experiment.class_list)),
            self._next: Lazy(experiment, lambda: _next(experiment)),
        }

    def connect(self, wiring: Wiring) -> None:
        def on_queue(op: str, answer: Callable[..., None], *names: str) -> None:
            wiring.command(
                op, lambda visit, sent: answer(_queue_of(visit), *(sent[name] for name in names)), "pool"
            )

        on_queue("label", LabelQueue.label, "id", "class_ids", "is_random")
        on_queue("skip", LabelQueue.skip, "id", "is_random")
        on_queue("take back", LabelQueue.take_back, "ids")
        on_queue("group", LabelQueue.name_group, "ids", "value")
        on_queue("recheck", LabelQueue.recheck, "id", "class_id", "applies")
        on_queue("take back recheck", LabelQueue.take_back_recheck, "id", "class_id", "earlier")
        wiring.edit("name classes", classes.name_classes, ["value"], "adding classes", "pool")
        wiring.edit("random", pool.asking_for_random, ["count"], "asking for random texts", "pool")
        wiring.on("look", _look)
        wiring.before_drawing(_advance)


def _queue_of(visit: Visit) -> LabelQueue:
    labelling = visit.kept(_Labelling)
    labelling.queue = labelling.queue or LabelQueue(visit.lab, visit.workspace)
    return labelling.queue


def _advance(visit: Visit, view: View) -> bool:
    """Keep the queue full while Label is on show, and return whether more texts are being chosen."""
    if visit.part != "label":
        return False
    experiment = view.experiment
    labelling = visit.kept(_Labelling)
    labelling.had_texts |= bool(experiment.waiting or experiment.skipped or experiment.rechecks_due)
    labelling.is_rechecking &= bool(experiment.rechecks_due)
    queue = _queue_of(visit)
    queue.advance()
    return queue.status.state in ("running", "done")  # the next step takes a finished batch in


def _look(visit: Visit, payload: dict[str, Any]) -> None:
    match payload:
        case {"pool": "retry"}:
            _queue_of(visit).retry()
        case {"pool": "skipped"}:
            _queue_of(visit).offer_skipped()
        case {"recheck": bool(is_rechecking)}:
            visit.kept(_Labelling).is_rechecking = is_rechecking


def _nothing_to_label() -> html.Markup:
    return html.fill(
        '<div class="empty"><p><strong>There are no texts to label here.</strong></p>{}{}</div>',
        html.hint("Add texts that have no labels. Label offers those that teach most, one keystroke each."),
        html.actions(
            html.button("Add texts", "look", "primary", go="texts"),
            html.button("Try it on a survey", "manage", starter="survey"),
        ),
    )


def _next(experiment: Experiment) -> str:
    """Draw the way on to Compare, once there are examples enough to fit on."""
    if "examples" in experiment.problems:
        return ""
    return html.next_step("Stop whenever you like: the scores follow your labels.", "compare")
