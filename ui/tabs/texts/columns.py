"""Lets the user choose, for each file in a session, which column is the text and which is the label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fewshot_core.app.session.view import View
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import sources

from ...framework import html
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Panel, Updates, Wiring, display

_ROLE_TITLES = {"text": "Text column", "text_b": "Second text", "label": "Label column"}
_KIND_TITLES = {"examples": "examples", "test": "tests", "pile": "texts to label"}


@dataclass
class Unfolded:
    """The file that was just added, if any. The pickers are then shown without a click."""

    source_id: int | None = None


class ColumnsPanel(Panel):
    def __init__(self) -> None:
        self._region = display("columns")

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "texts":
            return {}
        experiment = view.experiment
        latest = visit.kept(Unfolded).source_id
        said = visit.messages.get("columns", "")
        return {self._region: Lazy((experiment, latest, said), lambda: _draw(experiment, latest, said))}

    def connect(self, wiring: Wiring) -> None:
        wiring.command("column", _choose, "columns")


def draw_pickers(
    choices: Sequence[str], chosen: Mapping[str, str], may_lack_labels: bool, **command: Any
) -> html.Markup:
    """Draw a drop-down list of columns for each role. Each sends `command` with its role and column."""
    named = {name: name for name in choices}
    controls = []
    for role, title in _ROLE_TITLES.items():
        column = chosen.get(role, "")
        titles = {"": "(none)", **named} if role == "text_b" or not column else named
        controls.append(html.choice(title, titles, column, "edit", role=role, **command))
    if may_lack_labels:
        controls.append(html.button("It has no labels yet", "edit", role="label", value="", **command))
    return html.join(controls)


def _choose(visit: Visit, payload: dict[str, Any]) -> None:
    def change(now: Experiment) -> Experiment:
        return sources.choose_column(now, payload["source"], payload["role"], payload["value"])

    visit.workspace.edit(change, "choosing a column")
    if payload["source"] == visit.kept(Unfolded).source_id:
        visit.messages.pop("examples", None)  # it describes the earlier reading


def _draw(experiment: Experiment, latest: int | None, said: str) -> str:
    """Draw each file's pickers in a fold. `latest` is the file just added, and `said` any refusal."""
    blocks = []
    is_open = False
    for source_id in sources.source_ids(experiment):
        choices = sources.column_choices(experiment, source_id)
        chosen = sources.chosen_columns(experiment, source_id)
        if len(choices) > 1 and not {*choices} == {*chosen} == {*chosen.values()}:
            blocks.append(_source_block(experiment, source_id, choices, chosen))
            is_open |= source_id == latest
    content = html.fill("<div>{}</div>{}", said, html.join(blocks))
    return html.fold("Which column is which", content, is_open) if blocks else ""


def _source_block(
    experiment: Experiment, source_id: int, choices: Sequence[str], chosen: Mapping[str, str]
) -> html.Markup:
    source = experiment.source_with_id(source_id) if source_id else None
    title = f"{html.clip(source.name, 60)} ({_KIND_TITLES[source.kind]})" if source else "Rows from no file"
    may_lack_labels = source is not None and source.kind == "examples"
    return html.fill(
        '<fieldset data-id="{}"><legend>{}</legend>{}</fieldset>',
        source_id,
        title,
        html.actions(draw_pickers(choices, chosen, may_lack_labels, op="column", source=source_id)),
    )
