"""Adds the text in the box, or a test text, to the examples, and says what that did."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from fewshot_core.app.analyses import teaching
from fewshot_core.app.session.view import View
from fewshot_core.core.errors import InputError
from fewshot_core.core.inputs import as_rows
from fewshot_core.core.rows import Row
from fewshot_core.evaluation.experiment import Experiment

from ...framework import html
from ...framework.html import Markup
from ...framework.visits import Visit

_CLASSES_WITH_BUTTONS = 5


@dataclass
class _LastAdded:
    """The text that was last made an example. It is spoken of only until the next edit, or Undo."""

    row: Row | None = None
    run_key: str = ""  # of the experiment just after
    confirmation: str = ""
    said_before: dict[str, str] = field(default_factory=dict)  # by method
    number: int = 0


def draw_adding(visit: Visit, view: View) -> Markup:
    """Draw the buttons that make the query an example, and what the last one did."""
    added = visit.kept(_LastAdded)
    confirmation = added.confirmation if added.run_key == view.experiment.run_key else ""
    said = html.join([visit.messages.get("teach", ""), html.message(confirmation, "info")])
    return _buttons(view) + html.news(said, -added.number)


def said_before(visit: Visit, view: View) -> dict[str, str]:
    """Return what each method said of the query as a test text, where the example is all that has changed."""
    added = visit.kept(_LastAdded)
    is_same_text = added.row and view.query and added.row.key == view.query.key
    if not (is_same_text and added.run_key == view.experiment.run_key):
        return {}
    refitted = {
        card.name for card in view.cards if card.answer and not (card.is_draft or card.is_out_of_date)
    }
    return {name: said for name, said in added.said_before.items() if name in refitted}


def teach(visit: Visit, payload: dict[str, Any]) -> None:
    """Make the text in `payload` an example of the class whose id is its "value"."""
    (row,) = as_rows([payload.get("fields", {})])
    if not str(payload.get("value")).isdecimal():
        raise InputError("Choose the class that this text is an example of.")
    before = visit.workspace.experiment
    visit.workspace.edit(lambda now: teaching.taught(now, row, int(payload["value"])), "adding an example")
    _remember(visit, before, row, {})


def adopt(visit: Visit, payload: dict[str, Any]) -> None:
    """Make a test text an example, and the query."""
    view = visit.workspace.view()
    example = teaching.test_with_id(view.experiment, payload.get("id"))
    visit.workspace.edit(lambda now: teaching.moved_into_training(now, example), "adding an example")
    _remember(visit, view.experiment, example.row, teaching.said_of(view, example))
    visit.workspace.ask(example.row.as_dict())


def _remember(visit: Visit, before: Experiment, row: Row, said: dict[str, str]) -> None:
    added = visit.kept(_LastAdded)
    after = visit.workspace.experiment
    added.row = row
    added.run_key = after.run_key
    added.confirmation = f"“{html.clip(row.display, 60)}” {teaching.what_changed(before, after, row)}"
    added.said_before = said
    added.number += 1


def _buttons(view: View) -> Markup:
    """Draw a button for each class that the methods find likeliest, and a list of the others."""
    totals: dict[str, float] = defaultdict(float)
    for answer in (card.answer for card in view.cards if card.answer and not card.is_out_of_date):
        for label, probability in answer.probabilities.items():
            totals[label] += probability
    if not (totals and view.query):
        return Markup()
    likeliest = sorted(totals, key=lambda label: -totals[label])[:_CLASSES_WITH_BUTTONS]
    classes = view.experiment.class_list
    fields = view.query.as_dict()
    controls = [
        html.button(html.clip(own.name, 24), "edit", op="teach", fields=fields, value=own.id)
        for own in classes
        if own.name in likeliest
    ]
    if others := {str(own.id): own.name for own in classes if own.name not in likeliest}:
        controls.append(
            html.choice("or as", {"": "another class"} | others, "", "edit", op="teach", fields=fields)
        )
    each = ", one label a click," if view.experiment.is_multi_label else ""
    return html.fill(
        '<p class="teach">Add your text to the examples{} as {}</p>', each, html.join(controls, " ")
    )
