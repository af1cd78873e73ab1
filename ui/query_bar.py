"""The top of the page: what is open, and the text that every part answers for."""

import json
from collections.abc import Sequence
from typing import Any

import gradio as gr

from fewshot_core.app.session.maps import held_out_points
from fewshot_core.app.session.view import View
from fewshot_core.app.starters import texts_to_try
from fewshot_core.core.keys import digest
from fewshot_core.core.notices import kind_of
from fewshot_core.core.rows import Row
from fewshot_core.evaluation.experiment import Experiment

from .framework import markup
from .framework.markup import escape
from .framework.visits import Visit
from .framework.wiring import Updates, Wiring, display

# The text, a pair's second text, and other columns that a template names.
_BOXES = 5
_TITLES = {"text": "Text to classify", "text_b": "Second text of the pair"}
_BRAND = "<h1>Fewshot Lab</h1>"


class QueryBar:
    def __init__(self, is_temporary: bool) -> None:
        self._is_temporary = is_temporary
        self._masthead = display("masthead", f"<header>{_BRAND}</header>")
        self.notice = display("notice")
        with gr.Row(elem_id="query-row"):
            self.boxes = [
                gr.Textbox(
                    label=_TITLES["text"],
                    placeholder="Type here. Enter saves the text and its answers to the session.",
                    max_lines=4,
                    interactive=True,
                    visible=number == 0,
                    elem_id=f"query-{number}",
                    min_width=280,
                )
                for number in range(_BOXES)
            ]
        self._message, self._tries = display("query-message"), display("tries")
        self.fields, self.displays = self.boxes, list[Any]()

    def fill(self, visit: Visit) -> Updates:
        query = visit.workspace.query or Row.of("")
        names = visit.workspace.experiment.fields
        return {
            box: gr.update(
                visible=True, label=_TITLES.get(names[n], names[n]), value=query.get(names[n]) or ""
            )
            if n < len(names)
            else gr.update(visible=False)
            for n, box in enumerate(self.boxes)
        }

    def draw(self, visit: Visit, view: View) -> Updates:
        notices = [markup.message(text, kind) for text, kind in list(visit.announcements.items())]
        if notices:
            notices.append(markup.button("Dismiss", "look", "small", dismiss=True))
        notices += [visit.messages.get("arrival", ""), markup.message(view.notice, "warning")]
        if view.is_behind and view.session_id:
            notices.append(markup.button("Open it as it is now", "manage", action="open", id=view.session_id))
        if view.loading.state == "running":
            notices.append(markup.progress(view.loading, "Starting the model"))
        elif view.loading.state == "failed":
            retry = markup.button("Try again", "act", action="start", method="", step="fit")
            notices.append(markup.message(view.loading.message, "error") + retry)
        if visit.part in ("texts", "compare"):
            notices.append(markup.message(_language_note(view), "info"))
        if self._is_temporary:
            notices.append(markup.hint("Storage here is temporary: export a session to keep it."))
        problem = markup.message(view.problems.get("query"), "error")
        return {
            self._masthead: _masthead(visit, view),
            self.notice: "".join(notices),
            self._message: problem + visit.messages.get("typing", "") + visit.messages.get("query", ""),
            self._tries: _tries(visit),
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.on("type", _follow_keys, where="typing")
        wiring.command("query", _save)
        wiring.command("undo", _undo)
        wiring.on("pick", self._pick, where="query")

    def _pick(self, visit: Visit, payload: dict[str, Any]) -> Updates | None:
        """A click on a point, a neighbour or a listed text makes it the query."""
        workspace, split, index = visit.workspace, payload.get("split"), payload.get("index")
        experiment = workspace.experiment
        if split == "saved":
            saved = visit.sessions.queries(workspace.autosave.id) if workspace.autosave.id else ()
            rows = {query.id: query.row for query in saved}
        elif split == "tries":
            rows = dict(enumerate(_to_try(visit)))
        else:
            mapped = (*experiment.train, *held_out_points(experiment))
            rows = dict(enumerate(example.row for example in mapped))
        if not isinstance(index, int) or index not in rows:
            return None
        workspace.ask(rows[index].as_dict())
        return self.fill(visit)


def _type(visit: Visit, *values: str) -> None:
    names = visit.workspace.experiment.fields
    visit.workspace.ask({name: value or "" for name, value in zip(names, values, strict=False)})


def _follow_keys(visit: Visit, payload: dict[str, Any]) -> None:
    """The page sends the same text again after Enter, and that must not wipe the word that it was saved."""
    before = visit.workspace.query
    _type(visit, *map(str, payload["values"]))
    if visit.workspace.query != before:
        visit.messages.pop("query", None)


def _save(visit: Visit, payload: dict[str, Any]) -> None:
    _type(visit, *map(str, payload["values"]))
    if visit.workspace.save_query():
        visit.messages["query"] = markup.hint("Saved to this session.")


def _undo(visit: Visit, payload: dict[str, Any]) -> None:
    visit.workspace.undo()


def _language_note(view: View) -> str:
    """One line, though each method has its own. The longest names most of the models."""
    notes = (note for card in view.cards for note in card.notes if kind_of(note) == "language")
    return max(notes, key=len, default="")


def _to_try(visit: Visit) -> Sequence[Row]:
    starter = visit.workspace.starter
    return starter.tries if starter and starter.tries else texts_to_try(visit.workspace.experiment)


def _tries(visit: Visit) -> str:
    buttons = "".join(
        markup.button(markup.clip(row.display, 70), "pick", "small", split="tries", index=index)
        for index, row in enumerate(_to_try(visit))
    )
    return f'<p class="actions">Try {buttons}</p>' if buttons else ""


def _contents(experiment: Experiment) -> str:
    classes = markup.count(len(experiment.classes), "class", "classes")
    if experiment.train:
        return f"{markup.count(len(experiment.train), 'example')} in {classes}"
    return f"{classes}, {markup.count(len(experiment.waiting), 'text')} to label"


def _masthead(visit: Visit, view: View) -> str:
    experiment, workspace = view.experiment, visit.workspace
    saved = "not saved" if not view.is_saved else "changed elsewhere" if view.is_behind else "saved"
    # The style sheet shows one of the last three, as outbox.js knows better whether edits are arriving.
    chips = {
        "": _contents(experiment),
        "if-settled": "starter task"
        if workspace.starter and not view.session_id and view.is_saved
        else saved,
        "if-waiting": "edit pending",
        "if-lost": "no connection: changes wait in this browser",
    }
    shown = "".join(
        f'<span class="chip {style}">{escape(text)}</span>' for style, text in chips.items() if text
    )
    undo = markup.button(f"Undo {view.undoable}", "edit", "editing", op="undo") if view.undoable else ""
    present = (
        '<button type="button" class="action" id="present"><span>Present</span><span>Edit</span></button>'
    )
    state = {
        "address": visit.address,
        "store": digest(str(visit.lab.database.path))[:12],  # another database may be served here later
        "opened": visit.opened,
        "version": workspace.autosave.version,
        "codes": " ".join(visit.resume_codes) if visit.lab.policy.hosted else "",
        "part": visit.part,
        "taken": json.dumps(visit.drawn_after),
        "saved": json.dumps(view.is_saved),
        "refused": json.dumps(visit.refused[-20:]),
    }
    data = " ".join(f'data-{name}="{escape(value)}"' for name, value in state.items())
    about = f"<strong>{escape(view.name)}</strong>{shown}{undo}{present}"
    return f"<header {data}>{_BRAND}<div>{about}</div></header>"
