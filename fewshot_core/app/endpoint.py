"""Classifies texts for other programs, with a fitted model of a saved session."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..core.errors import InputError
from ..core.inputs import as_rows
from ..core.rows import Row
from ..deploy.classifier import Classifier
from ..evaluation.scoring import Fit
from ..runtime.owner import Claim, Priority, current_claim
from ..store.records import Session
from ..store.sessions import Sessions
from .lab import Lab
from .use.classifiers import session_classifier, version_classifier

MAX_BATCH = 256
_OUT_OF_DATE = (
    "This answer is out of date: the session has changed since the method was fitted. Open the session, and "
    "tick or train the method."
)


@dataclass(frozen=True)
class TextAnswer:
    label: str | list[str] | None  # a list, where a text may have several
    probabilities: dict[str, float]
    off_topic: bool
    handed_over: bool
    warnings: list[str]


@dataclass(frozen=True)
class Served:
    verdicts: list[TextAnswer]  # one for each text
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
    """Classify with a saved version, or else with the method's latest fitted model and review rule."""
    rows = _checked(inputs)
    is_out_of_date = False
    with _claiming(Priority.FIT, sessions):
        if version is None:
            session = sessions.get(session_id)
            experiment = session.experiment
            fit, key = _latest_fit(lab, session, name)
            is_as_made_now = fit.method.origin_.get("version") in (None, fit.method.description.version)
            is_out_of_date = not (experiment.is_source_of(name, key) and is_as_made_now)
            score = lab.stored_score(experiment, key)
            classifier = session_classifier(lab, experiment, fit, key, score, session.fits)
        else:
            found = lab.versions(sessions, session_id).get(version)
            classifier = version_classifier(lab, found)
            key = found.fit_key
    classifier = classifier.with_rule(max_error)
    with _claiming(Priority.LIVE if len(rows) == 1 else Priority.FIT, sessions):
        answers = _answers(classifier, rows)
    stale = [_OUT_OF_DATE] if is_out_of_date else []
    return Served(answers, key, is_out_of_date, [*stale, *map(str, classifier.notices)])


@contextmanager
def _claiming(priority: Priority, sessions: Sessions) -> Iterator[None]:
    token = current_claim.set(Claim(priority, sessions.owner))
    try:
        yield
    finally:
        current_claim.reset(token)


def _latest_fit(lab: Lab, session: Session, name: str) -> tuple[Fit, str]:
    # Training may have ended after its page was closed.
    for key in filter(None, (session.training.get(name), session.fits.get(name))):
        if fit := lab.stored_fit(key):
            return fit, key
    fitted = ", ".join(session.fits) or "none"
    raise InputError(f'Session {session.id} has no fitted "{name}". Fit it there, or use: {fitted}.')


def _checked(inputs: Sequence[Mapping[str, Any]]) -> list[Row]:
    if len(inputs) > MAX_BATCH:
        raise InputError(f"There are {len(inputs):,} texts. Send at most {MAX_BATCH} at once.", "query")
    rows = as_rows(inputs)
    for number, row in enumerate(rows, 1):
        if row.only(["text"]).is_blank:
            which = "The text" if len(rows) == 1 else f"Text {number}"
            raise InputError(f"{which} is empty. Send the text to classify.", "query")
    return rows


def _answers(classifier: Classifier, rows: Sequence[Row]) -> list[TextAnswer]:
    decided = classifier.decide(rows)
    return [
        TextAnswer(
            label,
            dict(zip(classifier.classes, decided.probabilities[index].tolist(), strict=True)),
            bool(decided.off_topic[index]),
            bool(decided.handed_over[index]),
            list(map(str, classifier.notes_for(row, "this text"))),
        )
        for index, (row, label) in enumerate(zip(classifier.as_read(rows), decided.predictions, strict=True))
    ]
