"""Labelling a pool of texts, one key at a time."""

import threading
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import gradio as gr

from fewshot_core.app.session.label_queue import Group, LabelQueue, Offer
from fewshot_core.app.session.view import View
from fewshot_core.core.errors import InputError
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import pool
from fewshot_core.readers import Columns
from fewshot_core.readers.unlabelled import read_texts
from fewshot_core.store.records import Session

from ..framework import markup
from ..framework.visits import Visit
from ..framework.wiring import Frame, Panel, Updates, Wiring, display
from ..static import static_text

_ABOUT = (
    "Upload texts that have no labels, name your classes or some groups of similar texts, and label the ones "
    "that are offered. Rows with a blank label in Examples are offered too. One text in five is drawn at "
    "random and never trained on: Compare scores on those."
)
_LEVELLED_OFF = "More labels have stopped helping: the later half gained nothing on the random texts."

_desks: WeakKeyDictionary[Visit, LabelQueue] = WeakKeyDictionary()
_lock = threading.Lock()


def build(frame: Frame) -> list[Panel]:
    return [PoolPanel()]


class PoolPanel:
    def __init__(self) -> None:
        display("pool-about", markup.hint(_ABOUT))
        with gr.Row():
            self._file = gr.File(label="Unlabelled texts", height=110, elem_id="pool-file")
            uses = [("a new session", "new"), ("this session", "add")]
            self._use = gr.Radio(uses, value="new", label="Put them in", elem_id="pool-use")
            self._classes = gr.Textbox(
                label="Add classes",
                placeholder="billing, shipping (then Enter)",
                max_lines=1,
                elem_id="pool-classes",
            )
        self._queue, self._answers = display("pool-queue"), display("pool-answers")
        self._message = display("pool-message")
        self._groups = display("pool-groups")
        gr.HTML(js_on_load=static_text("label.js"))
        self.fields = [self._file, self._classes]
        self.displays = [self._queue, self._answers, self._message]

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "label":  # nothing is read until someone looks
            visit.is_waiting = False
            return {}
        label_queue, experiment = _label_queue(visit), view.experiment
        offers, status = label_queue.offers(), label_queue.status
        visit.is_waiting = status.state == "running"
        last = markup.progress(status, "Reading the pool") if status.state == "running" else ""
        if status.state == "failed":
            last = markup.message(status.message, "error") + markup.button("Try again", "look", pool="retry")
        last = last or markup.hint("There is nothing left to label.")
        counts = (
            f"{len(experiment.train):,} labelled for training, {len(experiment.test):,} for testing, "
            f"{label_queue.off_topic:,} as none of these. {len(label_queue.waiting):,} to go."
        )
        return {
            self._queue: "".join(map(_offer, offers)) + f'<div class="offer">{last}</div>',
            self._groups: _groups(label_queue.groups),
            self._answers: _buttons(label_queue.classes),
            self._message: visit.messages.get("pool", "")
            + markup.hint(counts)
            + markup.message(_LEVELLED_OFF * label_queue.has_levelled_off, "info"),
        }

    def connect(self, wiring: Wiring) -> None:
        self._wiring = wiring
        wiring.on([self._file.upload], self._take, [self._file, self._use], "pool")
        wiring.on([self._classes.submit], self._name, [self._classes], "pool", [self._classes])
        wiring.on("look", _answer, where="pool")

    def _take(self, visit: Visit, path: str, use: str) -> Updates:
        now, name = visit.workspace.experiment, Path(path).name
        try:
            texts = read_texts(Path(path), Columns(), now.classes)
            if use == "new":
                empty = Experiment(
                    methods=now.methods, settings=now.settings, model=now.model, revision=now.revision
                )
                visit.open(Session(name, pool.with_texts(empty, texts.rows)))
            else:
                visit.workspace.edit(
                    lambda e: pool.with_texts(e, texts.rows), f"adding {markup.clip(name, 30)}"
                )
        except InputError as error:
            visit.messages["pool"] = markup.message(f"{name}: {error}", "error")
            return {self._file: None}
        visit.messages["pool"] = "".join(markup.message(text, "warning") for text in texts.table.warnings)
        return {**self._wiring.fill(visit), self._file: None}

    def _name(self, visit: Visit, typed: str) -> Updates:
        _label_queue(visit).name_classes(typed or "")
        return {self._classes: ""}


def _label_queue(visit: Visit) -> LabelQueue:
    with _lock:
        if visit not in _desks or _desks[visit].workspace is not visit.workspace:
            _desks[visit] = LabelQueue(visit.lab, visit.workspace)
        return _desks[visit]


def _answer(visit: Visit, payload: dict[str, Any]) -> None:
    match payload:
        case {"pool": "label", "ticket": int(ticket), "label": str() | None as label}:
            _label_queue(visit).answer(ticket, label)
        case {"pool": "skip", "ticket": int(ticket)}:
            _label_queue(visit).answer(ticket, None, skip=True)
        case {"pool": "undo"}:
            _label_queue(visit).undo()
        case {"pool": "retry"}:
            _label_queue(visit).retry()


def _offer(offer: Offer) -> str:
    text = markup.escape(markup.clip(offer.example.row.display, 2000))
    guess = markup.hint(f"Our guess: {offer.guess}") if offer.guess else ""
    return f'<div class="offer" data-ticket="{offer.ticket}"><p>{text}</p>{guess}</div>'


def _groups(groups: list[Group]) -> str:
    def row(number: int, group: Group) -> list[str]:
        texts = "".join(f"<li>{markup.escape(markup.clip(e.row.display, 200))}</li>" for e in group.typical)
        name = markup.cell("", f"Name of group {number}", op="group", ids=[e.id for e in group.typical])
        return [f"<ul>{texts}</ul>", f"{group.share:.0%}", name]

    about = markup.hint(
        "Where a group's texts belong together, type their class. Only those shown take the label."
    )
    rows = [row(number, group) for number, group in enumerate(groups, 1)]
    return about + markup.table(["Similar texts", "Of the pool", "Class"], rows, "sheet") if rows else ""


def _buttons(classes: list[str]) -> str:
    keys = [*"123456789", *[""] * len(classes)]
    buttons = [
        markup.button(f"{key} {label}".strip(), "look", "primary", pool="label", label=label, key=key)
        for key, label in zip(keys, classes, strict=False)
    ]
    buttons += [
        markup.button("0 None of these", "look", pool="label", label=None, key="0"),
        markup.button("S Skip", "look", pool="skip", key="s"),
        markup.button("U Undo", "look", pool="undo", key="u"),
    ]
    return f'<div class="actions">{"".join(buttons)}</div>'
