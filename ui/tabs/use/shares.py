"""The shares of the file that was labelled: charts, what they rest on, and the answers behind each bar."""

from dataclasses import dataclass
from typing import Any

from fewshot_core.app.session.view import View
from fewshot_core.app.use.file_in_use import with_grouping
from fewshot_core.app.use.labelled_file import CodedFile
from fewshot_core.app.use.user_files import non_answers_of
from fewshot_core.core.cells import NONE_OF_THESE, labels_cell
from fewshot_core.core.notices import kind_of
from fewshot_core.deploy.shares.evidence import SAMPLE
from fewshot_core.deploy.shares.table import Shares

from ...charts.images import with_download
from ...charts.shares import group_charts, whole_chart
from ...framework import html
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Updates, Wiring, display
from . import non_answers
from .shared import UsePanel, file_in_use

_ANSWERS_ON_A_PAGE = 15
_ANSWERS_TABLE = "share-answers"


@dataclass
class _ClickedBar:
    bar: tuple[str | None, str | None, str | None] | None = None  # its class, grouping and group
    clicks: int = 0


class SharesPanel(UsePanel):
    def __init__(self) -> None:
        self._shares = display("shares")
        self._answers = display("share-answers")

    def connect(self, wiring: Wiring) -> None:
        wiring.command("group-by", _group_by, where="shares")
        wiring.command("weight-by", _weight_by, where="shares")
        wiring.on("look", _click_bar)
        non_answers.connect(wiring)

    def draw_open(self, visit: Visit, view: View) -> Updates:
        use = file_in_use(visit)
        coded = use.coded(view)
        if coded is None or not set(coded.labelled.run.classifier.classes) <= set(
            view.experiment.class_names
        ):
            return {self._shares: _invitation(view, has_file=coded is not None), self._answers: ""}
        is_stale = use.is_out_of_date(view)
        problem = visit.messages.get("shares", html.Markup())
        clicked = visit.kept(_ClickedBar)
        page = visit.pages.get(_ANSWERS_TABLE, 0)
        return {
            self._shares: Lazy((coded, is_stale, problem), lambda: _draw(coded, is_stale, problem)),
            self._answers: Lazy((coded, clicked.clicks, page), lambda: _answers(coded, clicked, page)),
        }


def _group_by(visit: Visit, payload: dict[str, Any]) -> None:
    check = file_in_use(visit).check_breakdown
    visit.workspace.edit(
        lambda now: check(with_grouping(now, payload["earlier"], payload["value"])), "grouping the shares"
    )


def _weight_by(visit: Visit, payload: dict[str, Any]) -> None:
    check = file_in_use(visit).check_breakdown
    visit.workspace.edit(
        lambda now: check(now.with_setup(weight=str(payload["value"]))), "weighting the shares"
    )


def _click_bar(visit: Visit, payload: dict[str, Any]) -> None:
    if "bar" not in payload:
        return
    clicked = visit.kept(_ClickedBar)
    match payload["bar"]:
        case [str() | None as label, str() | None as by, str() | None as group]:
            clicked.bar = (label, by, group)
        case _:
            clicked.bar = None
    clicked.clicks += 1
    visit.pages[_ANSWERS_TABLE] = 0


def _invitation(view: View, has_file: bool) -> html.Markup:
    if has_file:
        return html.heading("Shares") + html.hint(
            "The classes have changed, so the file is labelled again first."
        )
    if not (view.experiment.sources or view.experiment.waiting):
        return html.Markup()
    return html.heading("Shares") + html.hint("Label a file, above, to see what share of it each class has.")


def _draw(coded: CodedFile, is_stale: bool, problem: str) -> html.Markup:
    found = coded.shares
    listed = non_answers.draw(coded.labelled.run.short_answers, non_answers_of(coded.experiment))
    if not isinstance(found, Shares):
        return html.join(
            [html.heading("Shares"), html.message(str(found), "warning"), _choices(coded), listed]
        )
    colours = html.class_colours(coded.experiment)
    subject = coded.labelled.file.texts.chosen.text if len(coded.labelled.file.texts.header) > 1 else None
    caption = _caption(found) + (" (out of date)" if is_stale else "")
    # The file's own warnings stand beside it, above.
    said_already = {*non_answers.LISTED_KINDS, *map(kind_of, coded.labelled.file.texts.warnings)}
    parts = [
        html.heading("Shares" if found.basis == "checked" else "Count of predictions"),
        with_download(whole_chart(found, colours, subject or "", caption), "shares"),
        html.hint(f"{found.method} Click a bar to read its answers."),
        *(html.message(text, "warning") for text in found.warnings if kind_of(text) not in said_already),
        _next_checks(coded),
        listed,
        _choices(coded),
        problem,
    ]
    for grouping in found.groupings:
        charts = group_charts(found, grouping, colours, caption)
        parts += [with_download(charts, "shares-by-group"), html.hint(grouping.summary)]
    parts.append(html.fold("The figures", _table(found)))
    return html.join(parts)


def _caption(found: Shares) -> str:
    """Say what the figures are, so that the chart can stand alone."""
    whole = found.groups[0]
    answers = html.count(whole.base, "answer")
    if found.basis == "examples":
        is_corrected = found.method.startswith("Rough")
        caption = f"Count of predictions for {answers}{', roughly corrected' if is_corrected else ''}"
    else:
        caption = f"Shares of {answers}, {whole.checked:,} of them labelled by a person"
    if any(own.low is not None for own in whole.shares.values()):
        caption += ", with 95% intervals"
    if found.weight:
        caption += f", weighted by {found.weight}"
    return caption + (f". {whole.blank:,} more gave no answer" if whole.blank else "")


def _next_checks(coded: CodedFile) -> html.Markup:
    experiment = coded.experiment
    if not coded.labelled.file.is_of_session(experiment):
        return html.hint("To check some of this file's rows, add it in Texts as texts to label.")
    buttons = []
    if experiment.rechecks_due:
        buttons.append(
            html.button("Check earlier rows for the new class", "look", "primary", recheck=True, go="label")
        )
    sampled = sum(example.origin.is_fair for example in coded.checked.own.values())
    if wanted := min(SAMPLE - sampled if sampled < SAMPLE else SAMPLE, len(experiment.waiting)):
        ask = f"Check {html.count(wanted, 'more random text' if sampled >= SAMPLE else 'random text')}"
        buttons.append(html.button(ask, "edit", op="random", count=wanted, go="label"))
    return html.actions(*buttons)


def _choices(coded: CodedFile) -> html.Markup:
    texts = coded.labelled.file.texts
    columns = [name for name in texts.header if name and name != texts.chosen.text]
    if not columns:
        return html.Markup()
    titles = {"": "Nothing"} | {name: name for name in columns}
    setup = coded.experiment.setup
    groupings = [*(name for name in setup.groupings if name in titles), ""]
    choices = [
        html.choice("And by" if place else "Group by", titles, name, "edit", op="group-by", earlier=name)
        for place, name in enumerate(groupings)
    ]
    weight = setup.weight if setup.weight in titles else ""
    choices.append(html.choice("Weight by", titles, weight, "edit", op="weight-by"))
    return html.fill('<div class="share-choices">{}</div>', html.join(choices))


def _table(found: Shares) -> html.Markup:
    def percent(value: float | None) -> str:
        return "" if value is None else f"{value:.1%}"

    rows = (
        [
            f"{group.by}: {group.group}" if group.by else "All",
            NONE_OF_THESE if name is None else name,
            *map(percent, (own.share, own.low, own.high)),
            *(f"{count:,}" for count in (own.count, group.base, group.checked)),
        ]
        for group in found.groups
        for name, own in group.shown.items()
    )
    return html.table(["Group", "Class", "Share", "From", "To", "Count", "Base", "Checked"], rows)


def _answers(coded: CodedFile, clicked: _ClickedBar, page: int) -> html.Markup:
    if clicked.bar is None or not isinstance(coded.shares, Shares):
        return html.Markup()
    label, by, group = clicked.bar
    numbers = coded.rows_with(label, by, group)
    shown, pager = html.paged(numbers, page, _ANSWERS_TABLE, _ANSWERS_ON_A_PAGE)
    rows = []
    for number in shown:
        entry = coded.piece.entries[number]
        row = coded.rows[number]
        text = html.clip(entry.row.display, 600)
        rows.append([text, labels_cell(row.labels), row.labelled_by or "", str(entry.position.row)])
    title = f"{html.count(len(numbers), 'answer')} labelled {label or NONE_OF_THESE}"
    title += f", in {by}: {group}" if by else ""
    top = html.actions(html.fill("<b>{}</b>", title), html.button("Close", "look", "small", bar=None))
    table = html.table(["Answer", "Label", "Labelled by", "Row"], rows, "sheet stacks")
    return html.news(html.join([top, table, pager]), clicked.clicks)
