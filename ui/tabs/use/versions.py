"""Numbered versions: saving, downloading, comparing and restoring them."""

from typing import Any

from fewshot_core.app import versions
from fewshot_core.app.classifiers import version_classifier, zipped
from fewshot_core.app.session.view import Finding, View
from fewshot_core.methods.registry import title_of
from fewshot_core.store.students import KeptStudent
from fewshot_core.store.versions import Version

from ...framework import markup
from ...framework.downloads import give
from ...framework.visits import Visit
from ...framework.wiring import Updates, Wiring, display
from ..advice import study_controls
from .download import folder_for
from .shared import UsePanel, in_use
from .student import download_button

_LISTED_CHANGES = 50
_ABOUT = "A version freezes the classifier with its rule. No later edit changes its answers."
_ASK = (
    "Go back to this version's examples, settings and rate? Newer labels are kept in a copy of the session."
)


class VersionsPanel(UsePanel):
    def __init__(self) -> None:
        self._versions = display("versions")
        self._changes = display("version-changes")

    def connect(self, wiring: Wiring) -> None:
        wiring.command("save-version", _save, where="versions")
        wiring.command("restore-version", _restore, where="versions")
        wiring.on("manage", _act, where="versions")

    def draw_open(self, visit: Visit, view: View) -> Updates:
        use, listed = in_use(visit), ""
        if view.session_id and not view.is_behind:
            students = {student.teacher_key: student for student in use.students.all()}
            saved = versions.versions_of(visit.lab, visit.workspace).all()
            listed = "".join(_entry(version, students.get(version.fit_key)) for version in reversed(saved))
        card, button = use.card(view), ""
        if card and card.score and use.classifier(view):
            button = markup.button("Save as a version", "edit", op="save-version", method=card.name)
        top = f'{markup.heading("Versions")}{markup.hint(_ABOUT)}<div class="actions">{button}</div>'
        compared = view.findings.get("changes")
        return {
            self._versions: top + visit.messages.get("versions", "") + listed,
            self._changes: study_controls("changes", compared, "") + _changed(compared),
        }


def _save(visit: Visit, payload: dict[str, Any]) -> None:
    number = versions.save(visit.lab, visit.workspace, str(payload["method"]))
    visit.messages["versions"] = markup.message(f"This classifier is version {number}.", "info")


def _restore(visit: Visit, payload: dict[str, Any]) -> None:
    number = int(payload["number"])
    copy = versions.restore(visit.lab, visit.workspace, number)
    in_use(visit).chosen = versions.versions_of(visit.lab, visit.workspace).get(number).method
    kept = f' The labels that you made since are in the session "{copy}".' if copy else ""
    visit.messages["versions"] = markup.message(f"Restored version {number}.{kept}", "info")


def _act(visit: Visit, payload: dict[str, Any]) -> None:
    saved = versions.versions_of(visit.lab, visit.workspace)
    match payload:
        case {"use": "version", "number": int(number)}:
            version = saved.get(number)
            folder = f"{folder_for(version.method)}-version-{number}"
            give(visit, folder, ".zip", zipped(folder, version_classifier(visit.lab, version).as_files()))
        case {"use": "changes", "number": int(number)}:
            pair = saved.get(number - 1), saved.get(number)
            visit.workspace.study("changes", versions.comparing(visit.lab, *pair, visit.workspace.experiment))


def _entry(version: Version, student: KeptStudent | None) -> str:
    number = version.number
    buttons = markup.button(
        "Download", "manage", title=f"Download version {number}", use="version", number=number
    )
    if student:
        buttons += download_button(student, "Its student")
    if number > 1:
        buttons += markup.button("What changed?", "manage", use="changes", number=number)
    buttons += markup.button(
        "Restore",
        "edit",
        confirm=_ASK,
        title=f"Restore version {number}",
        op="restore-version",
        number=number,
    )
    errors = f"at most {100 * version.max_error:g}% errors" if version.max_error else "no limit on errors"
    facts = f"{version.created_at[:10]}, {markup.count(version.examples, 'example')}, {errors}"
    name = f"<b>{number}. {markup.escape(title_of(version.method))}</b><small>{markup.escape(facts)}</small>"
    return f'<div class="version"><div>{name}</div><div class="actions">{buttons}</div></div>'


def _changed(finding: Finding | None) -> str:
    if finding is None or finding.result is None:
        return ""
    changes: list[versions.Change] = finding.result
    more = f" The first {_LISTED_CHANGES} are listed." if len(changes) > _LISTED_CHANGES else ""
    said = markup.hint(f"{markup.count(len(changes), 'answer')} changed {finding.subject}.{more}")
    if not changes:
        return said
    rows = ((markup.clip(c.row.display), c.before, c.after) for c in changes[:_LISTED_CHANGES])
    return said + markup.table(["Text", "Before", "After"], (list(map(markup.escape, row)) for row in rows))
