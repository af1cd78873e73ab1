"""The box for the text that every method answers, and a few texts to try."""

from collections.abc import Sequence
from typing import Any

import gradio as gr

from fewshot_core.app.session.maps import held_out_points
from fewshot_core.app.session.view import View
from fewshot_core.app.starters import texts_to_try
from fewshot_core.core.errors import InputError
from fewshot_core.core.rows import Row

from .framework import html
from .framework.visits import Visit
from .framework.wiring import Updates, Wiring, display

# The text, a pair's second text, and other columns that a template names.
_BOXES = 5
_TITLES = {"text": "Text to classify", "text_b": "Second text of the pair"}
_HALF_A_PAIR = "This task classifies pairs of texts. Type the second one too."


class QueryBar:
    def __init__(self) -> None:
        with gr.Row(elem_id="query-row"):
            self.fields = [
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
        self._message = display("query-message")
        self._tries = display("tries")

    def fill(self, visit: Visit) -> Updates:
        query = visit.workspace.query or Row.of("")
        updates = {box: gr.update(visible=False) for box in self.fields}
        for box, name in zip(self.fields, visit.workspace.experiment.fields, strict=False):
            updates[box] = gr.update(visible=True, label=_TITLES.get(name, name), value=query.get(name) or "")
        return updates

    def draw(self, visit: Visit, view: View) -> Updates:
        said = visit.messages.get("typing", "") + visit.messages.get("query", "")
        if not said and visit.workspace.query and view.query is None:
            said = html.hint(_HALF_A_PAIR)
        return {
            self._message: html.message(view.problems.get("query"), "error") + said,
            self._tries: _tries(visit),
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.on("type", _follow_keys, where="typing")
        wiring.command("query", _save)
        wiring.on("pick", self._pick, where="query")

    def _pick(self, visit: Visit, payload: dict[str, Any]) -> Updates | None:
        """Make the clicked point, neighbour or listed text the query."""
        rows = _rows_to_pick(visit, payload.get("split"))
        index = payload.get("index")
        if not isinstance(index, int) or index not in rows:
            return None
        visit.workspace.ask(rows[index].as_dict())
        return self.fill(visit)


def _rows_to_pick(visit: Visit, split: object) -> dict[int, Row]:
    """Return the saved queries by id, or the texts to try or the mapped examples by position."""
    workspace = visit.workspace
    if split == "saved":
        saved = visit.sessions.queries(workspace.autosave.id) if workspace.autosave.id else ()
        return {query.id: query.row for query in saved}
    if split == "tries":
        return dict(enumerate(_to_try(visit)))
    mapped = (*workspace.experiment.train, *held_out_points(workspace.experiment))
    return dict(enumerate(example.row for example in mapped))


def _ask(visit: Visit, payload: dict[str, Any]) -> None:
    """Make the boxes' values the query."""
    names = visit.workspace.experiment.fields
    visit.workspace.ask(dict(zip(names, map(str, payload["values"]), strict=False)))


def _follow_keys(visit: Visit, payload: dict[str, Any]) -> None:
    before = visit.workspace.query
    _ask(visit, payload)
    # The page sends the same text again after Enter, and that must not wipe the word that it was saved.
    if visit.workspace.query != before:
        visit.messages.pop("query", None)


def _save(visit: Visit, payload: dict[str, Any]) -> None:
    """Save the boxes' text to the session as a query."""
    _ask(visit, payload)
    if visit.workspace.query and visit.workspace.view().query is None:
        raise InputError(_HALF_A_PAIR)
    if visit.workspace.save_query():
        visit.messages["query"] = html.hint("Saved to this session.")


def _to_try(visit: Visit) -> Sequence[Row]:
    """Return the texts offered under the box: the starter task's own, or a few of the session's."""
    starter = visit.workspace.starter
    return starter.tries if starter and starter.tries else texts_to_try(visit.workspace.experiment)


def _tries(visit: Visit) -> str:
    """Draw a button for each text to try."""
    buttons = html.join(
        html.button(html.clip(row.display, 70), "pick", "small", split="tries", index=index)
        for index, row in enumerate(_to_try(visit))
    )
    return html.fill('<p class="actions">Try {}</p>', buttons) if buttons else ""
