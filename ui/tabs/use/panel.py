"""From a fit to production: the rule for handing over, numbered versions, and a student."""

from typing import Any
from weakref import WeakKeyDictionary

import gradio as gr

from fewshot_core.app import versions
from fewshot_core.app.analyses.on_request import Study
from fewshot_core.app.session.view import Finding, View
from fewshot_core.core.errors import InputError
from fewshot_core.deploy.handover import RULE, HandOver
from fewshot_core.deploy.off_topic import MOST_LOST
from fewshot_core.deploy.promise import HeldOut, promise
from fewshot_core.deploy.student.distilling import Distillation, Distilled
from fewshot_core.labelling import pool
from fewshot_core.methods.registry import title_of
from fewshot_core.store.archive import pack_classifier
from fewshot_core.store.versions import Version, Versions

from ...framework import markup
from ...framework.downloads import offer
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Updates, Wiring, display
from ..advice import study_controls
from .takeaway import BEST, meant, method_choices

_LISTED_CHANGES = 50
_PERCENT = 5

_percents: WeakKeyDictionary[Visit, float] = WeakKeyDictionary()


class DeployPanel:
    def __init__(self) -> None:
        with gr.Row():
            choices = method_choices()
            self._method = gr.Dropdown(choices, value=BEST, label="Method", elem_id="deploy-method")
            self._percent = gr.Number(
                _PERCENT, label="Errors that you can accept, in %", elem_id="deploy-error"
            )
        self._promise = display("deploy-promise")
        with gr.Row():
            self._save, self._distill = (
                gr.Button("Save as a version"),
                gr.Button("Train a small, fast student"),
            )
        self._message, self._student = display("deploy-message"), display("student")
        self._download = gr.File(
            label="Student", visible=False, interactive=False, elem_id="student-download"
        )
        self._classifier = gr.File(
            label="Version", visible=False, interactive=False, elem_id="version-download"
        )
        self._versions, self._changes = display("versions"), display("version-changes")
        self.fields = [self._classifier, self._percent]
        self.displays = [
            self._promise,
            self._message,
            self._student,
            self._download,
            self._versions,
            self._changes,
        ]

    def fill(self, visit: Visit) -> Updates:
        return {
            self._classifier: gr.update(value=None, visible=False),
            self._percent: _percents.get(visit, _PERCENT),
        }

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "deploy":
            return {}
        student, compared = view.findings.get("student"), view.findings.get("changes")
        distilled: Distilled | None = student.result if student else None
        scores = [(card.name, card.score and card.fit_key) for card in view.cards]
        percent = _percents.get(visit, _PERCENT)
        return {
            self._promise: Lazy((percent, scores, view.experiment.run_key), lambda: _promises(view, percent)),
            self._message: visit.messages.get("deploy", ""),
            self._student: study_controls("student", student, "") + (_card(distilled) if distilled else ""),
            self._download: Lazy(
                (student and student.number, distilled is None),
                lambda: (
                    offer(self._download, "student", ".zip", distilled.as_zip())
                    if distilled
                    else gr.update(visible=False)
                ),
            ),
            self._versions: _listed(_versions(visit).all()) if view.session_id and not view.is_behind else "",
            self._changes: study_controls("changes", compared, "") + _changed(compared),
        }

    def connect(self, wiring: Wiring) -> None:
        self._wiring, given = wiring, [self._method, self._percent]
        wiring.on([self._percent.change], _note_percent, [self._percent], outputs=[], preprocess=False)
        wiring.on([self._save.click], self._release, given, "deploy", [self._classifier])
        wiring.on([self._distill.click], _distill, given, "deploy", [])
        wiring.on("manage", self._use_version, where="deploy")

    def _release(self, visit: Visit, name: str, percent: float | None) -> Updates:
        rule, key = _rule(visit, name := meant(visit, name), percent)
        visit.workspace.rename(visit.workspace.autosave.wanted.name)  # a starter task becomes a session
        number = _versions(visit).add(name, key, rule.as_evidence(), visit.workspace.experiment)
        return self._offered(visit, number)

    def _offered(self, visit: Visit, number: int) -> Updates:
        version = _versions(visit).get(number)
        method = versions.as_released(visit.lab, version)
        update = offer(
            self._classifier, f"{version.method}-version-{number}", ".zip", pack_classifier(method)
        )
        return {self._classifier: update | {"label": f"Version {number}"}}

    def _use_version(self, visit: Visit, payload: dict[str, Any]) -> Updates | None:
        match payload:
            case {"download_version": int(number)}:
                return self._offered(visit, number)
            case {"restore_version": int(number)}:
                then = _versions(visit).experiment(number)
                visit.workspace.edit(lambda now: versions.restored(now, then), f"restoring version {number}")
                return self._wiring.fill(visit)
            case {"compare_version": int(number)}:
                earlier, later = map(_versions(visit).get, (number - 1, number))
                visit.workspace.study(
                    "changes", versions.comparing(visit.lab, earlier, later, visit.workspace.experiment)
                )
        return None


def _versions(visit: Visit) -> Versions:
    return visit.lab.versions(visit.sessions, visit.workspace.autosave.id or 0)


def _note_percent(visit: Visit, percent: object) -> None:
    """While a number is being typed, the box may be empty or out of range."""
    if isinstance(percent, int | float) and 0 < percent < 100:
        _percents[visit] = percent


def _promises(view: View, percent: float) -> str:
    experiment, rows = view.experiment, []
    for card in view.cards:
        if card.score and not card.is_out_of_date:
            held_out = HeldOut.of(card.score, experiment.scored or experiment.train, experiment.train)
            rows.append([card.title, promise(held_out, percent / 100, MOST_LOST).summary])
    if not rows:
        return markup.hint("Once a method is scored in Compare, this says how much it could handle alone.")
    return markup.table(["Method", "Without a person"], [list(map(markup.escape, row)) for row in rows])


def _rule(visit: Visit, name: str, percent: float | None) -> tuple[HandOver, str]:
    if percent is not None and not 0 < percent < 100:
        raise InputError("The errors must be between 0 and 100%. Leave the box empty for no limit.")
    view, found = visit.workspace.view(), visit.workspace.current_fit(name)
    score = next((card.score for card in view.cards if card.name == name), None)
    if not (found and score):
        raise InputError(f"{title_of(name)} is not scored on the present examples. Do that in Compare first.")
    experiment = view.experiment
    held_out = HeldOut.of(score, experiment.scored or experiment.train, experiment.train)
    rule = HandOver(
        found[0].method, percent and percent / 100, pool.off_topic(experiment), held_out=held_out, evidence={}
    )
    return rule, found[1]


def _distill(visit: Visit, name: str, percent: float | None) -> None:
    (rule, key), experiment = _rule(visit, name := meant(visit, name), percent), visit.workspace.experiment
    work = Distillation(
        rule.classifier,
        [example.row for example in pool.waiting(experiment)],
        [example.row for example in experiment.scored],
        [example.label for example in experiment.scored],
        max_error=rule.max_error,
        seed=experiment.seed,
    )
    visit.messages["deploy"] = "".join(markup.message(text, "warning") for text in work.warnings)
    visit.workspace.study(
        "student", Study(lambda *_: sum(work.seconds()), lambda _: work.run(), fit=(name, key))
    )


def _card(distilled: Distilled) -> str:
    figures = [list(map(markup.escape, row)) for row in distilled.report.figures().items()]
    return markup.table(["Student", "Result"], figures) + markup.hint(distilled.report.rule)


def _listed(versions: list[Version]) -> str:
    def row(version: Version) -> list[str]:
        number, rate = version.number, version.evidence[RULE]["max_error"]
        ask = "Go back to this version's examples and settings? Texts labelled since then return to the pool."
        buttons = markup.button("Download", "manage", download_version=number)
        buttons += markup.button("Restore", "manage", confirm=ask, restore_version=number)
        buttons += markup.button("What changed?", "manage", compare_version=number) * (number > 1)
        facts = number, version.created_at[:10], title_of(version.method), f"{version.examples:,}"
        errors = f"{100 * rate:g}%" if rate else "any"
        return [*map(markup.escape, (*facts, errors)), f'<div class="actions">{buttons}</div>']

    header = ["Version", "Saved", "Method", "Examples", "Errors accepted", ""]
    return markup.table(header, map(row, reversed(versions))) if versions else ""


def _changed(finding: Finding | None) -> str:
    if finding is None or finding.result is None:
        return ""
    changes: list[versions.Change] = finding.result
    rows = ((markup.clip(c.row.display), c.before, c.after) for c in changes[:_LISTED_CHANGES])
    table = markup.table(["Text", "Before", "After"], (list(map(markup.escape, row)) for row in rows))
    return markup.hint(f"{markup.count(len(changes), 'answer')} changed {finding.subject}.") + table * bool(
        changes
    )
