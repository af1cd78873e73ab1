"""Adds a file or a pasted text to a session, says what was understood, and asks what it left open."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from fewshot_core.app.bringing import Brought, IncomingFile, bring, column_names
from fewshot_core.app.session.view import View
from fewshot_core.app.starters import starters
from fewshot_core.core.errors import InputError
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import classes, corrections, row_table, sources
from fewshot_core.readers import Alternative, Columns, alternatives_of
from fewshot_core.store.records import Session
from fewshot_core.store.written import WrittenPredictions

from ...framework import html
from ...framework.outbox import standing_alone
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Panel, Updates, Wiring, display
from .columns import Unfolded, draw_pickers
from .table import note_near_misses

_GONE = "The server has restarted since that file was read. Add it again."


@dataclass
class _Accepted:
    """The last file that was added, for the questions that it raised."""

    brought: Brought | None = None
    asks_for_several: bool = False  # whether a text may have several of a codebook's themes


@dataclass
class _Refused:
    """The last file, if it was refused, so that it can be read again with the user's choices."""

    incoming: IncomingFile | None = None
    alternatives: Sequence[Alternative] = ()
    column_names: Sequence[str] = ()


class ImportPanel(Panel):
    def __init__(self) -> None:
        self._next = display("texts-next")
        self._message = display("examples-message")

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "texts":
            return {}
        experiment = view.experiment
        said = visit.messages.get("examples", "")
        is_asking = visit.kept(_Accepted).asks_for_several and not experiment.is_multi_label
        return {
            self._next: Lazy((experiment, is_asking), lambda: "" if is_asking else _next(experiment)),
            self._message: said
            + _ways_to_retry(visit.kept(_Refused))
            + (_ask_several() if is_asking else ""),
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.command("retry", _retry, "examples")
        wiring.command("reread", _reread, "examples")
        wiring.command("accept", _accept_predictions, "examples")
        wiring.command("relabel", _take_conflicting_labels, "examples")
        wiring.command("several themes", _answer_several, "classes")


def import_file(visit: Visit, incoming: IncomingFile) -> None:
    """Add a file to the open session, or begin a new one with it, and leave a report for the page."""
    workspace = visit.workspace
    before = workspace.experiment
    refused = visit.kept(_Refused)
    refused.incoming = None
    try:
        # Saving a query or ticking a method does not make a starter task the place for the user's own texts.
        is_starter = any(before.table == starter.experiment.table for starter in starters().values())
        brought = bring(before, incoming, is_starter, _written_predictions(visit))
        if brought.is_new:
            with standing_alone():
                visit.open(Session(incoming.name, brought.change(before)))
        else:
            workspace.edit(brought.change, f"adding {html.clip(incoming.name, 30)}")
    except InputError as error:
        refused.incoming = incoming
        refused.alternatives = alternatives_of(error)
        refused.column_names = column_names(incoming.content, incoming.name, incoming.columns)
        raise

    after = visit.workspace.experiment
    has_source = bool(after.sources) and (brought.is_new or after.sources != before.sources)
    source_id = after.sources[-1].id if has_source else None
    accepted = visit.kept(_Accepted)
    accepted.brought = brought
    accepted.asks_for_several = brought.kind == "codebook"
    visit.kept(Unfolded).source_id = source_id
    visit.messages["examples"] = _report(brought, source_id, _effect(brought, before, after))
    if not brought.is_new:
        note_near_misses(visit, before)


def _written_predictions(visit: Visit) -> set[bytes]:
    autosave = visit.workspace.autosave
    if not autosave.id or autosave.is_behind:
        return set()
    return WrittenPredictions(visit.lab.database, autosave.sessions.owner, autosave.id).all()


def _retry(visit: Visit, payload: dict[str, Any]) -> None:
    """Read the refused file again, with a column or another reading that the user has chosen."""
    if (incoming := visit.kept(_Refused).incoming) is None:
        raise InputError(_GONE)
    columns = incoming.columns or Columns()
    if payload.get("role") == "label" and not payload["value"]:
        incoming = replace(incoming, kind="pile", columns=replace(columns, label=None))
    elif payload.get("role") in row_table.ROLES:
        incoming = replace(incoming, columns=replace(columns, **{payload["role"]: payload["value"]}))
    else:
        incoming = replace(incoming, columns=Alternative("", payload["changes"]).applied_to(columns))
    import_file(visit, incoming)


def _reread(visit: Visit, payload: dict[str, Any]) -> None:
    """Read one of the session's files in the other way that a warning offered."""
    source_id = payload["source"]
    alternative = Alternative("", payload["changes"])

    def change(now: Experiment) -> Experiment:
        return sources.reread(now, source_id, alternative.applied_to(now.source_with_id(source_id).columns))

    visit.workspace.edit(change, "reading a file again")
    source = visit.workspace.experiment.source_with_id(source_id)
    with suppress(InputError):  # the change is made; this second reading only describes it
        again = bring(
            Experiment.of(), IncomingFile(source.content, source.name, source.kind, False, source.columns)
        )
        visit.messages["examples"] = _report(again, source_id, "")


def _accept_predictions(visit: Visit, payload: dict[str, Any]) -> None:
    rows = _last_brought(visit).accepted
    before = visit.workspace.experiment
    visit.workspace.edit(lambda now: corrections.with_corrections(now, rows), "adding the accepted rows")
    visit.messages["examples"] = html.message(corrections.summary(before, visit.workspace.experiment), "info")


def _take_conflicting_labels(visit: Visit, payload: dict[str, Any]) -> None:
    rows = _last_brought(visit).conflicts
    before = visit.workspace.experiment
    visit.workspace.edit(lambda now: row_table.relabel(now, rows), "taking a file's labels")
    visit.messages["examples"] = html.message(corrections.summary(before, visit.workspace.experiment), "info")


def _answer_several(visit: Visit, payload: dict[str, Any]) -> None:
    visit.kept(_Accepted).asks_for_several = False
    if payload["value"]:
        visit.workspace.edit(lambda now: classes.with_several_labels(now, True), "allowing several labels")


def _last_brought(visit: Visit) -> Brought:
    if (brought := visit.kept(_Accepted).brought) is None:
        raise InputError(_GONE)
    return brought


def _effect(brought: Brought, before: Experiment, after: Experiment) -> str:
    """Say what a file changed, where its own summary does not."""
    if brought.is_new:
        return "It began a new session."
    if brought.kind == "corrections":
        return corrections.summary(before, after)
    return "Nothing in it was new." if before == after and brought.kind in ("pile", "codebook") else ""


def _report(brought: Brought, source_id: int | None, effect: str) -> html.Markup:
    """Draw what was understood of a file. Each doubtful reading has the buttons that change it."""
    parts = [html.message(f"{brought.summary} {effect}".strip(), "info")]
    for warning in brought.warnings:
        buttons = _buttons(alternatives_of(warning), op="reread", source=source_id) if source_id else []
        parts.append(html.message(html.join([warning, *buttons], " "), "warning"))
    if brought.conflicts:
        texts = html.count(len(brought.conflicts), "text")
        button = html.button("Use its labels", "edit", op="relabel")
        parts.append(html.actions(f"It gives other labels to {texts}.", button))
    if brought.accepted:
        rows = html.count(len(brought.accepted), "row")
        button = html.button("Add them under their prediction", "edit", op="accept")
        parts.append(html.actions(f"{rows} had no correction.", button))
    return html.join(parts)


def _buttons(alternatives: Sequence[Alternative], **command: Any) -> list[html.Markup]:
    """Draw a button for each other reading, which sends `command` with its changes."""
    return [
        html.button(each.caption, "edit", "small", changes=dict(each.changes), **command)
        for each in alternatives
    ]


def _ways_to_retry(refused: _Refused) -> html.Markup:
    if refused.incoming is None:
        return html.Markup()
    controls = _buttons(refused.alternatives, op="retry")
    if len(refused.column_names) > 1 and refused.incoming.kind not in ("codebook", "corrections"):
        chosen = (refused.incoming.columns or Columns()).as_dict()
        controls.append(draw_pickers(refused.column_names, chosen, may_lack_labels=True, op="retry"))
    return html.join([html.actions(*controls)] if controls else [])


def _ask_several() -> html.Markup:
    question = [
        html.fill("<strong>{}</strong>", "Can one text have several of these themes?"),
        html.button("Yes, several", "edit", "primary", op="several themes", value=True),
        html.button("No, one each", "edit", op="several themes", value=False),
    ]
    return html.message(html.join(question, " "), "info")


def _next(experiment: Experiment) -> str:
    """Draw the next step after an import."""
    waiting = html.count(len(experiment.waiting), "text")
    if experiment.waiting and not experiment.class_list:
        return html.next_step(
            f"Next, the themes: add a codebook here, or find them in the {waiting}.", "label"
        )
    is_ready = "examples" not in experiment.problems
    if experiment.waiting and not (is_ready and experiment.test and experiment.train):
        return html.next_step(f"Next, label some of the {waiting}.", "label")
    return html.next_step("Next, see which method does best on these.", "compare") if is_ready else ""
