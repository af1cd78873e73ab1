"""The top of the page: the open session, whether it is saved, and notices that concern every tab."""

import json
from typing import Any

from fewshot_core.app.session.view import View
from fewshot_core.core.keys import digest
from fewshot_core.core.notices import kind_of
from fewshot_core.evaluation.experiment import Experiment

from .framework import html
from .framework.visits import Visit
from .framework.wiring import Panel, Updates, Wiring, display

_BRAND = html.Markup("<h1>Fewshot Lab</h1>")
_PRESENT = html.Markup(
    '<button type="button" class="action" id="present"><span>Present</span><span>Edit</span></button>'
)
_REFUSALS_SENT = 20


class Masthead(Panel):
    def __init__(self, is_temporary: bool) -> None:
        self._is_temporary = is_temporary
        self._masthead = display("masthead", html.fill("<header>{}</header>", _BRAND))
        self._notice = display("notice")

    def draw(self, visit: Visit, view: View) -> Updates:
        notices = [_announcements(visit, view), _model_status(view)]
        if visit.part in ("texts", "compare"):
            notices.append(html.message(_language_note(view), "info"))
        if self._is_temporary:
            notices.append(html.hint("Storage here is temporary: export a session to keep it."))
        return {self._masthead: _masthead(visit, view), self._notice: html.join(notices)}

    def connect(self, wiring: Wiring) -> None:
        wiring.command("undo", _undo)


def _undo(visit: Visit, payload: dict[str, Any]) -> None:
    visit.workspace.undo()
    visit.messages.pop("examples", None)  # it may tell of the import that has been undone


def _announcements(visit: Visit, view: View) -> html.Markup:
    announced = dict(visit.announcements)
    parts: list[str] = [html.message(text, kind) for text, kind in announced.items()]
    if announced:
        parts.append(html.button("Dismiss", "look", "small", dismiss=True))
    parts.append(visit.messages.get("arrival", ""))
    if view.notice not in announced:
        parts.append(html.message(view.notice, "warning"))
    if view.is_behind and view.session_id:
        parts.append(html.button("Open it as it is now", "manage", action="open", id=view.session_id))
    return html.join(parts)


def _model_status(view: View) -> html.Markup:
    if view.loading.state == "failed":
        retry = html.button("Try again", "act", action="start", method="", step="fit")
        return html.message(view.loading.message, "error") + retry
    if view.loading.state != "running":
        return html.Markup()
    has_stored_scores = any(card.score for card in view.cards)
    note = ". Until it answers, the scores and maps are stored ones." if has_stored_scores else ""
    return html.progress(view.loading, f"Starting the model{note}")


def _language_note(view: View) -> str:
    """Return the longest of the methods' notes on the texts' language, which names most of the models."""
    notes = (note for card in view.cards for note in card.notes if kind_of(note) == "language")
    return max(notes, key=len, default="")


def _masthead(visit: Visit, view: View) -> html.Markup:
    is_starter = visit.workspace.starter is not None and not view.session_id and view.is_saved
    saved = "not saved" if not view.is_saved else "changed elsewhere" if view.is_behind else "saved"
    # The style sheet shows one of the last three, as outbox.js knows better whether edits are arriving.
    chips = {
        "": _contents(view.experiment),
        "if-settled": "starter task" if is_starter else saved,
        "if-waiting": "edit pending",
        "if-lost": "no connection: changes wait in this browser",
    }
    parts = [html.fill("<strong>{}</strong>", view.name)]
    parts += [html.fill('<span class="chip {}">{}</span>', style, text) for style, text in chips.items()]
    if view.undoable:
        parts.append(html.button(f"Undo {view.undoable}", "edit", "editing", op="undo"))
    if is_starter and visit.part != "texts":
        parts.append(html.button("Import your own file", "look", "primary editing", go="texts"))
    state = html.attributes({f"data-{name}": value for name, value in _for_scripts(visit, view).items()})
    return html.fill("<header {}>{}<div>{}</div></header>", state, _BRAND, html.join([*parts, _PRESENT]))


def _contents(experiment: Experiment) -> str:
    """Say how many classes a session has, and how many examples or texts to label."""
    classes = html.count(len(experiment.classes), "class", "classes")
    if experiment.train:
        return f"{html.count(len(experiment.train), 'example')} in {classes}"
    return f"{classes}, {html.count(len(experiment.waiting), 'text')} to label"


def _for_scripts(visit: Visit, view: View) -> dict[str, str]:
    """Return what the page's scripts need to know of the visit. They read it with `masthead()`."""
    return {
        "address": visit.address,
        "store": digest(str(visit.lab.database.path))[:12],  # another database may be served here later
        "opened": visit.opened,
        "version": str(visit.workspace.autosave.version),
        "codes": " ".join(visit.resume_codes) if visit.lab.policy.hosted else "",
        "part": visit.part,
        "taken": json.dumps(visit.drawn_after),
        "saved": json.dumps(view.is_saved),
        "refused": json.dumps(visit.refused[-_REFUSALS_SENT:]),
    }
