"""The shares of the file that was labelled: a chart, and what it rests on."""

from typing import Any

from fewshot_core.app.analyses.shares import ShareCounter
from fewshot_core.app.labelled_file import LabelledFile
from fewshot_core.app.session.view import View
from fewshot_core.core.cells import Cell
from fewshot_core.core.errors import InputError
from fewshot_core.deploy.shares.bases import SAMPLE
from fewshot_core.deploy.shares.table import Shares

from ...charts.shares import share_bars, share_panels
from ...framework import markup
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Updates, Wiring, display
from .shared import UsePanel, in_use

_INVITATION = markup.heading("Shares") + markup.hint(
    "Label this session's pile or a file, above, to see what share of it each class has."
)


def sheet_for(visit: Visit, file: LabelledFile, view: View) -> list[list[Cell]]:
    """The table as it is shown, for the workbook."""
    try:
        return visit.kept(ShareCounter).shares(file, view.experiment).as_sheet()
    except InputError as error:
        return [[str(error)]]


class SharesPanel(UsePanel):
    def __init__(self) -> None:
        self._shares = display("shares")

    def draw_open(self, visit: Visit, view: View) -> Updates:
        if (file := in_use(visit).labelled(view)) is None:
            return {self._shares: _INVITATION if view.experiment.waiting else ""}
        counter = visit.kept(ShareCounter)
        try:
            found = counter.shares(file, view.experiment)
        except InputError as error:
            return {self._shares: markup.message(str(error), "warning")}
        is_stale = in_use(visit).is_labelled_out_of_date(view)
        problem = visit.messages.get("shares", "")
        signature = found, counter.by, counter.weight, is_stale, problem
        return {self._shares: Lazy(signature, lambda: _draw(found, file, counter, view, is_stale, problem))}

    def connect(self, wiring: Wiring) -> None:
        wiring.on("look", _choose, where="shares")


def _choose(visit: Visit, payload: dict[str, Any]) -> None:
    counter = visit.kept(ShareCounter)
    match payload:
        case {"shares": "by" | "weight" as role, "value": str(column)}:
            if file := in_use(visit).labelled(visit.workspace.view()):
                counter.choose(file, **{"by": counter.by, "weight": counter.weight, role: column})


def _draw(
    found: Shares, file: LabelledFile, counter: ShareCounter, view: View, is_stale: bool, problem: str
) -> str:
    whole, colours = found.groups[0], markup.class_colours(view.experiment.classes)
    title = f"Shares of {markup.count(whole.rows, 'text')}" + (" (out of date)" if is_stale else "")
    blank = f" Blank answers, counted apart: {whole.blank:,}." if whole.blank else ""
    parts = [
        markup.heading(title),
        share_bars(found, colours),
        markup.hint(found.method + blank),
        *(markup.message(warning, "warning") for warning in found.warnings),
    ]
    if (wanted := min(SAMPLE - whole.checked, len(view.experiment.waiting))) > 0 and counter.is_of_the_pile:
        ask = f"Check {markup.count(wanted, 'random text')}"
        parts.append(markup.button(ask, "edit", op="random", count=wanted, go="label"))
    parts += [_choices(file, counter), problem]
    if len(found.groups) > 1:
        parts += [share_panels(found, colours), markup.hint(found.comparison)]
    parts.append(markup.fold("The figures", _table(found)))
    return "".join(parts)


def _choices(file: LabelledFile, counter: ShareCounter) -> str:
    header = file.run.texts.header
    if len(header) < 2:
        return ""
    options = {"": "Nothing", **{name: name for name in header if name}}
    by = markup.choice("Group by", options, counter.by, "look", shares="by")
    weight = markup.choice("Weight by", options, counter.weight, "look", shares="weight")
    return f'<div class="share-choices">{by}{weight}</div>'


def _table(found: Shares) -> str:
    def percent(value: float | None) -> str:
        return "" if value is None else f"{value:.1%}"

    rows = (
        [
            markup.escape(group.group or "All"),
            markup.escape(name),
            *map(percent, (own.share, own.low, own.high)),
            f"{group.rows:,}",
            f"{group.checked:,}",
        ]
        for group in found.groups
        for name, own in group.shares.items()
    )
    return markup.table(["Group", "Class", "Share", "From", "To", "Texts", "Checked"], rows)
