"""Answers for programs, from a fit in a saved session."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.errors import InputError, ModelError
from ..core.rows import Row
from ..deploy.handover import HELD_OUT, HandOver
from ..deploy.promise import HeldOut
from ..evaluation.scoring import Fit
from ..methods.inputs import as_rows
from ..runtime.owner import Claim, Priority, current_claim
from ..store.records import Session
from ..store.sessions import Sessions
from .lab import Lab, held_out_of
from .versions import fit_of

MAX_BATCH = 256
_OUT_OF_DATE = (
    "This answer is out of date: the session has changed since the method was fitted. Open the session, and "
    "tick or train the method."
)


@dataclass(frozen=True)
class Verdict:
    label: str
    probabilities: dict[str, float]
    off_topic: bool
    handed_over: bool
    warnings: list[str]


@dataclass(frozen=True)
class Served:
    verdicts: list[Verdict]
    fit_key: str
    is_out_of_date: bool
    warnings: list[str]  # about them all


def serve(
    lab: Lab,
    sessions: Sessions,
    session_id: int,
    name: str,
    inputs: Sequence[Mapping[str, Any]],
    max_error: float | None = None,
    version: int | None = None,
) -> Served:
    """By a numbered version, or else by the session's latest fit of the method."""
    rows, is_out_of_date = _checked(inputs), False
    if version is None:
        fit, key = _latest_fit(lab, session := sessions.get(session_id), name)
        is_as_made_now = fit.method.origin_.get("version") in (None, fit.method.description.version)
        is_out_of_date = not (session.experiment.is_source_of(name, key) and is_as_made_now)
        score, evidence = lab.stored_score(session.experiment, key), fit.method.evidence_
        held_out = held_out_of(fit, session.experiment, score) if score else _carried(evidence)
    else:
        found = lab.versions(sessions, session_id).get(version)
        fit, key, evidence = fit_of(lab, found), found.fit_key, found.evidence
        held_out = _carried(evidence)
    rule = HandOver(fit.method, max_error, held_out=held_out, evidence=evidence)
    if lab.policy.hosted and rule.names_a_model:  # an imported fit could name any folder
        raise ModelError("This classifier's rule names a model that is not offered here. Fit it again.")
    token = current_claim.set(Claim(Priority.LIVE if len(rows) == 1 else Priority.FIT, sessions.owner))
    try:
        verdicts = _verdicts(rule, rows)
    finally:
        current_claim.reset(token)
    warnings = [_OUT_OF_DATE] * is_out_of_date + [rule.notice] * bool(rule.notice)
    if rule.promise and rule.promise.threshold is None:
        warnings.append(rule.promise.summary)
    return Served(verdicts, key, is_out_of_date, warnings)


def _latest_fit(lab: Lab, session: Session, name: str) -> tuple[Fit, str]:
    # Training may have ended after its page was closed.
    for key in filter(None, (session.training.get(name), session.fits.get(name))):
        if fit := lab.stored_fit(key):
            return fit, key
    fitted = ", ".join(session.fits) or "none"
    raise InputError(f'Session {session.id} has no fitted "{name}". Fit it there, or use: {fitted}.')


def _carried(evidence: Mapping[str, Any]) -> HeldOut:
    """Only what is at hand: a caller's request never starts a cross-validation."""
    return HeldOut.from_json(evidence[HELD_OUT]) if HELD_OUT in evidence else HeldOut("scored examples")


def _checked(inputs: Sequence[Mapping[str, Any]]) -> list[Row]:
    if len(inputs) > MAX_BATCH:
        raise InputError(f"There are {len(inputs):,} texts. Send at most {MAX_BATCH} at once.", "query")
    rows = as_rows(inputs)
    for number, row in enumerate(rows, 1):
        if not row.text.strip():
            which = "The text" if len(rows) == 1 else f"Text {number}"
            raise InputError(f"{which} is empty. Send the text to classify.", "query")
    return rows


def _verdicts(rule: HandOver, rows: Sequence[Row]) -> list[Verdict]:
    method, decided = rule.classifier, rule.decide(rows)
    return [
        Verdict(
            method.class_names_[probabilities.argmax()],
            dict(zip(method.class_names_, probabilities.tolist(), strict=True)),
            bool(decided.off_topic[index]),
            bool(decided.handed_over[index]),
            list(method.notes_for([row], "this text")),
        )
        for index, (row, probabilities) in enumerate(zip(rows, decided.probabilities, strict=True))
    ]
