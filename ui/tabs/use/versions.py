"""Numbered versions: saving, downloading, comparing and restoring them."""

from collections.abc import Sequence
from typing import Any

from fewshot_core.app.session.view import Finding, View
from fewshot_core.app.use import versions
from fewshot_core.app.use.classifiers import version_classifier, zipped
from fewshot_core.methods.registry import title_of
from fewshot_core.store.versions import Version

from ...framework import html
from ...framework.downloads import give
from ...framework.visits import Visit
from ...framework.wiring import Updates, Wiring, display
from ..advice import study_controls
from .download import folder_for
from .shared import UsePanel, in_use

_LISTED_CHANGES = 50
_ABOUT = "A version freezes the classifier with its review rule. No later edit changes its answers."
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
        parts = [html.heading("Versions"), html.hint(_ABOUT)]
        if in_use(visit).classifier(view):
            parts.append(html.actions(html.button("Save as a version", "edit", op="save-version")))
        parts.append(html.join([visit.messages.get("versions", "")]))
        if view.session_id and not view.is_behind:
            saved = versions.versions_of(visit.lab, visit.workspace).all()
            parts += [_entry(version, saved) for version in reversed(saved)]
        compared = view.findings.get("changes")
        return {
            self._versions: html.join(parts),
            self._changes: study_controls("changes", compared, "") + _changed(compared),
        }


def _save(visit: Visit, payload: dict[str, Any]) -> None:
    number = in_use(visit).save_version()
    visit.messages["versions"] = html.message(f"This classifier is version {number}.", "info")


def _restore(visit: Visit, payload: dict[str, Any]) -> None:
    number = int(payload["number"])
    copy = versions.restore(visit.lab, visit.workspace, number)
    kept = f' The labels that you made since are in the session "{copy}".' if copy else ""
    visit.messages["versions"] = html.message(f"Restored version {number}.{kept}", "info")


def _act(visit: Visit, payload: dict[str, Any]) -> None:
    saved = versions.versions_of(visit.lab, visit.workspace)
    match payload:
        case {"use": "version", "number": int(number)}:
            version = saved.get(number)
            folder = f"{folder_for(version.method)}-version-{number}"
            give(visit, folder, ".zip", zipped(folder, version_classifier(visit.lab, version).as_files()))
        case {"use": "version-student", "number": int(number)}:
            use = in_use(visit)
            if student := use.students.with_key(saved.get(number).student_key or ""):
                give(visit, f"student-version-{number}", ".zip", use.student_zip(student))
        case {"use": "changes", "number": int(number)}:
            study = versions.comparing(
                visit.lab, saved.get(number - 1), saved.get(number), visit.workspace.experiment
            )
            visit.workspace.study("changes", study)


def _entry(version: Version, saved: Sequence[Version]) -> html.Markup:
    number = version.number
    buttons = [
        html.button("Download", "manage", title=f"Download version {number}", use="version", number=number)
    ]
    if version.student_key:
        buttons.append(html.button("Its distilled model", "manage", use="version-student", number=number))
    if number > 1:
        buttons.append(html.button("What changed?", "manage", use="changes", number=number))
    title = f"Restore version {number}"
    buttons.append(
        html.button("Restore", "edit", confirm=_ASK, title=title, op="restore-version", number=number)
    )
    return html.fill(
        '<div class="version" data-id="{number}"><div><b>{number}. {method}</b><small>{facts}</small></div>'
        "{buttons}</div>",
        number=number,
        method=title_of(version.method),
        facts=", ".join(_facts(version, saved)),
        buttons=html.actions(*buttons),
    )


def _facts(version: Version, saved: Sequence[Version]) -> list[str]:
    """Return what tells a version from the others."""
    facts = [f"{version.created_at[:16].replace('T', ' ')} UTC", html.count(version.examples, "example")]
    held_out = version.evidence.get("held_out", {})
    if correct := held_out.get("correct"):
        facts.append(f"{sum(correct) / len(correct):.0%} right on {len(correct):,} {held_out.get('source')}")
    facts.append(
        f"at most {100 * version.max_error:g}% errors" if version.max_error else "no limit on errors"
    )
    first_of_fit = next(other for other in saved if other.fit_key == version.fit_key)
    if first_of_fit is not version:
        facts.append(f"the model of version {first_of_fit.number} under another rule")
    return facts


def _changed(finding: Finding | None) -> html.Markup:
    if finding is None or finding.result is None:
        return html.Markup()
    changes: list[versions.ChangedAnswer] = finding.result
    more = f" The first {_LISTED_CHANGES} are listed." if len(changes) > _LISTED_CHANGES else ""
    said = html.hint(f"{html.count(len(changes), 'answer')} changed {finding.subject}.{more}")
    if not changes:
        return said
    rows = ([html.clip(each.row.display), each.before, each.after] for each in changes[:_LISTED_CHANGES])
    return said + html.table(["Text", "Before", "After"], rows)
