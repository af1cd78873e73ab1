"""One way in for everything: a box, a file or a starter task. Then what was understood, and its questions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import gradio as gr

from fewshot_core.app.bringing import KINDS, Brought, Source, bring
from fewshot_core.app.session.view import View
from fewshot_core.app.starters import starters
from fewshot_core.core.errors import InputError
from fewshot_core.core.rows import Example
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import adding, corrections, row_table
from fewshot_core.readers import Columns
from fewshot_core.readers.formats.dispatch import load_bytes
from fewshot_core.store.records import Session

from ...framework import markup
from ...framework.markup import escape
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Updates, Wiring, display
from .table import draw_columns, note_near_misses

_KINDS = {
    "": "whatever it looks like",
    "examples": "labelled examples",
    "pile": "texts to label",
    "codebook": "a codebook",
    "test": "test examples",
    "corrections": "corrections",
}
_PLACEHOLDER = """positive: A small gem of a film.
negative: The zip broke on the second day.

Or spreadsheet cells, texts with no labels yet, or a codebook of classes and descriptions."""
_PASTED = "Pasted examples"
_FILE_AND_CHOICES = """(file) => {
    const { op, kind } = document.querySelector("#paste form").elements;
    return [file, op.value, kind.value];
}"""


@dataclass
class Latest:
    """The last source, kept so that it can be read again in another way."""

    source: Source | None = None
    brought: Brought | None = None  # None if it was refused
    column_names: Sequence[str] = ()
    before: Experiment = field(default_factory=Experiment)
    after: Experiment = field(default_factory=Experiment)

    def is_untouched(self, now: Experiment) -> bool:
        """Whether reading it again would undo nothing else. Loading the model is no change."""
        pinned = replace(
            self.after, model=now.model, revision=now.revision, model_is_default=now.model_is_default
        )
        return self.source is not None and (self.brought is None or pinned == now)


class IntakePanel:
    def __init__(self) -> None:
        self._paste = display("paste")
        self._file = gr.File(label="Or a file: xlsx, CSV, JSON, text", height=96, elem_id="file")
        self._choices = [gr.Textbox(visible=False), gr.Textbox(visible=False)]
        self._starters = display("starter")
        self.fields, self.displays = [self._file], list[Any]()

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        experiment, starter = view.experiment, visit.workspace.starter
        is_unfinished = not starter and (not experiment.train or bool(experiment.waiting))
        return {
            self._paste: _form("add" if is_unfinished else "begin"),
            self._starters: _starters(starter.id if starter and not view.session_id else ""),
        }

    def connect(self, wiring: Wiring) -> None:
        self._wiring = wiring
        wiring.command("begin", _take_paste, "examples", stands_alone=True)
        wiring.command("add", _take_paste, "examples")
        inputs = [self._file, *self._choices]
        wiring.on([self._file.upload], self._take_file, inputs, "examples", js=_FILE_AND_CHOICES)
        wiring.on("manage", self._open_starter)

    def _take_file(self, visit: Visit, path: str, op: str, kind: str) -> Updates:
        name = Path(path).name
        try:
            with visit.lock:
                _take(visit, _source(load_bytes(Path(path)), name, op, kind))
        except InputError as error:
            visit.messages["examples"] = markup.message(f"{name}: {error}", "error")
        return {**self._wiring.fill(visit), self._file: None}

    def _open_starter(self, visit: Visit, payload: dict[str, Any]) -> Updates | None:
        if "starter" not in payload:
            return None
        visit.open(visit.find(f"task={payload['starter']}"))
        return self._wiring.fill(visit)


class ReceivedPanel:
    def __init__(self) -> None:
        self._next, self._message = display("texts-next"), display("examples-message")
        self.fields, self.displays = list[Any](), list[Any]()

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        latest, experiment = visit.kept(Latest), view.experiment
        again = _other_readings(latest) if latest.is_untouched(experiment) else ""
        return {
            self._next: Lazy(experiment, lambda: _next(experiment)),
            self._message: visit.messages.get("examples", "") + again,
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.command("reread", _read_again, "examples")
        wiring.command("accept", _accept, "examples")
        wiring.command("relabel", _relabel, "examples")


def _source(content: str | bytes, name: str, op: object, kind: object) -> Source:
    return Source(content, name, next((known for known in KINDS if known == kind), None), op == "begin")


def _take_paste(visit: Visit, payload: dict[str, Any]) -> None:
    _take(visit, _source(str(payload.get("value", "")), _PASTED, payload["op"], payload.get("kind")))


def _take(visit: Visit, source: Source, in_place_of: Latest | None = None) -> None:
    workspace = visit.workspace
    before = in_place_of.before if in_place_of else workspace.experiment
    what = f"adding {markup.clip(source.name, 30)}"
    try:
        brought = bring(before, source)
        if in_place_of:
            workspace.edit(lambda now: brought.change(replace(before, last_id=now.last_id)), what)
        elif source.is_new:
            visit.open(Session(source.name, brought.change(before)))
        else:
            workspace.edit(brought.change, what)
    except InputError:
        if not in_place_of:
            latest = visit.kept(Latest)
            latest.source, latest.brought = source, None
            latest.column_names = adding.column_names(source.content, source.name)
        raise
    latest, after = visit.kept(Latest), visit.workspace.experiment
    latest.source, latest.brought, latest.column_names = source, brought, brought.column_names
    latest.before, latest.after = before, after
    visit.messages["examples"] = _report(source, brought, before, after)
    if not source.is_new:
        note_near_misses(visit, before)


def _read_again(visit: Visit, payload: dict[str, Any]) -> None:
    latest = visit.kept(Latest)
    if latest.source is None or not latest.is_untouched(visit.workspace.experiment):
        raise InputError("It can no longer be read in another way. Press Undo, and bring it again.")
    source, brought = latest.source, latest.brought
    chosen, role = _chosen(latest), payload.get("role")
    if payload.get("kind") == "pile":
        source = replace(source, kind="pile", columns=replace(chosen, label=None))
    elif role in row_table.ROLES:
        kind = "examples" if role == "label" and brought and brought.kind == "pile" else source.kind
        kind = kind or (brought.kind if brought else None)
        source = replace(source, kind=kind, columns=replace(chosen, **{role: payload.get("value")}))
    _take(visit, source, latest if brought else None)


def _chosen(latest: Latest) -> Columns:
    if latest.brought:
        return latest.brought.chosen
    return (latest.source and latest.source.columns) or Columns()


def _accept(visit: Visit, payload: dict[str, Any]) -> None:
    rows = _carried(visit, "accepted")
    before = visit.workspace.experiment
    visit.workspace.edit(lambda e: corrections.with_corrections(e, rows), "adding the accepted rows")
    visit.messages["examples"] = markup.message(
        corrections.summary(before, visit.workspace.experiment), "info"
    )


def _relabel(visit: Visit, payload: dict[str, Any]) -> None:
    rows = _carried(visit, "conflicts")
    before = visit.workspace.experiment
    visit.workspace.edit(lambda e: row_table.relabel(e, rows), "taking a file's labels")
    visit.messages["examples"] = markup.message(
        corrections.summary(before, visit.workspace.experiment), "info"
    )


def _carried(visit: Visit, part: str) -> tuple[Example, ...]:
    if (brought := visit.kept(Latest).brought) is None:
        raise InputError("The server has restarted since that file was read. Bring it again.")
    rows: tuple[Example, ...] = getattr(brought, part)
    return rows


def _report(source: Source, brought: Brought, before: Experiment, after: Experiment) -> str:
    changed = corrections.summary(before, after) if brought.kind == "corrections" else ""
    if not source.is_new and before == after and brought.kind in ("pile", "codebook"):
        changed = "Nothing in it was new."
    said = markup.message(f"{brought.summary} {changed}".strip(), "info")
    said += "".join(markup.message(warning, "warning") for warning in brought.warnings)
    if brought.conflicts:
        texts = markup.count(len(brought.conflicts), "text")
        said += _question(f"It gives other labels to {texts}.", "Use its labels", "relabel")
    if brought.accepted:
        rows = markup.count(len(brought.accepted), "row")
        said += _question(f"{rows} had no correction.", "Add them under their prediction", "accept")
    return said


def _question(text: str, answer: str, op: str) -> str:
    return f'<p class="actions">{escape(text)} {markup.button(answer, "edit", op=op)}</p>'


def _other_readings(latest: Latest) -> str:
    kind = latest.brought.kind if latest.brought else None
    if len(latest.column_names) < 2 or kind in ("codebook", "corrections"):
        return ""
    chosen = {role: getattr(_chosen(latest), role) or "" for role in row_table.ROLES}
    unlabelled = markup.button("It has no labels yet", "edit", op="reread", kind="pile")
    return draw_columns(latest.column_names, chosen, "reread", "" if kind in ("pile", "test") else unlabelled)


def _form(op: str) -> str:
    def select(title: str, name: str, options: dict[str, str], chosen: str) -> str:
        listed = "".join(
            f'<option value="{value}"{" selected" if value == chosen else ""}>{text}</option>'
            for value, text in options.items()
        )
        return f'<label class="choice">{title} <select name="{name}">{listed}</select></label>'

    box = f'<textarea name="value" rows="7" placeholder="{escape(_PLACEHOLDER)}"></textarea>'
    kinds = select("Read as", "kind", _KINDS, "")
    places = select("Put in", "op", {"begin": "a new session", "add": "this session"}, op)
    return (
        f"<form {markup.sends('edit')}><label><strong>Paste your texts</strong>{box}</label>"
        f'<div class="actions">{kinds}{places}</div>'
        '<button class="action primary">Use the pasted text</button></form>'
    )


def _starters(open_one: str) -> str:
    buttons = (
        markup.button(starter.title, "manage", "small chosen" if name == open_one else "small", starter=name)
        for name, starter in starters().items()
    )
    return f'{markup.hint("Or try a starter task")}<div class="actions">{"".join(buttons)}</div>'


def _next(experiment: Experiment) -> str:
    waiting = markup.count(len(experiment.waiting), "text")
    if "examples" not in experiment.problems:
        if experiment.waiting and not (experiment.test and experiment.train):
            return markup.next_step(f"Next, label some of the {waiting}.", "label")
        return markup.next_step("Next, see which method does best on these.", "compare")
    if experiment.waiting:
        return markup.next_step(f"Add a codebook, or name classes and label some of the {waiting}.", "label")
    return ""
