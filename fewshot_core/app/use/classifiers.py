"""Builds and caches the classifier of a session, or of one of its versions."""

import io
import threading
import zipfile
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from ...core.errors import InputError, ModelError, StoreError
from ...core.keys import digest
from ...core.progress import span
from ...core.rows import Row
from ...core.splits import sample_rows
from ...deploy.building import classifier_of, unmeasured_classifier
from ...deploy.classifier import Classifier
from ...deploy.held_out import HeldOut
from ...deploy.rule import Rule
from ...evaluation.experiment import Experiment
from ...evaluation.metrics import Score
from ...evaluation.scoreboard import Scoreboard
from ...evaluation.scoring import Fit
from ...methods.base import Method
from ...runtime.languages import MULTILINGUAL_SENTENCE_MODEL
from ...runtime.text_vectors import NO_MODEL, default_sentence_model
from ...store.records import Session
from ...store.sessions import Sessions
from ...store.versions import Version, Versions
from ..lab import Lab

_UNLABELLED_SAMPLE = 300
_IN_MEMORY = 4
_BASIS_FORMAT = 2  # raise it when stored held-out answers must be worked out again

_remembered: WeakKeyDictionary[Lab, LRUCache[str, Classifier]] = WeakKeyDictionary()
_lock = threading.Lock()


def basis_key(experiment: Experiment, fit_key: str) -> str:
    """Return a digest of all that a classifier rests on, apart from its rate and the methods tried."""
    others = [[row.fields for row in rows] for rows in (experiment.off_topic, _unlabelled_sample(experiment))]
    return digest(
        "classifier",
        _BASIS_FORMAT,
        experiment.score_key(fit_key),
        tests_key(experiment),
        others,
        experiment.text_columns,
    )


def tests_key(experiment: Experiment) -> str:
    """Return a digest of the test rows, and of how many of them have no label."""
    tests = [(test.row.fields, test.labels, test.origin, test.unchecked) for test in experiment.all_tests]
    return digest(tests, [example.row.fields for example in experiment.skipped], experiment.unanswered)


def session_classifier(
    lab: Lab, experiment: Experiment, fit: Fit, fit_key: str, score: Score | None, tried: Collection[str]
) -> Classifier:
    """Return the fitted model with the session's review rule. The first call answers a sample of texts."""
    rivals = sorted({*experiment.methods, *tried})
    key = digest(basis_key(experiment, fit_key), rivals, score and score.confidences.round(6).tolist())

    def build() -> Classifier:
        _check_models(lab, fit.method, Rule())
        if score and (stored := lab.fits.result(key)):
            bare = unmeasured_classifier(fit.method, experiment)
            return bare.with_held_out(HeldOut.from_json(stored))
        with span(0.0, 0.2, "Reading the test examples"):
            classifier = classifier_of(fit.method, experiment, score, tried)
        if not (classifier.held_out.flaw or classifier.held_out.is_random):
            with span(0.2, 1.0, "Comparing them with your unlabelled texts"):
                classifier = classifier.for_pile(classifier.decide(_unlabelled_sample(experiment)).answers)
        if score:
            with suppress(StoreError):  # it is worked out again
                lab.fits.save_result(key, fit_key, classifier.held_out.as_json())
        return classifier

    return _remember(lab, key, build).at_rate(experiment.max_error)


def restored_version(saved: Versions, experiment: Experiment) -> Version | None:
    """Return the version that was restored, for as long as the examples, settings and tests stay."""
    setup = experiment.setup
    if setup.restored_version is None or setup.restored_tests != tests_key(experiment):
        return None
    try:
        version = saved.get(setup.restored_version)
    except (InputError, StoreError):  # the session was deleted in another tab
        return None
    return version if experiment.is_source_of(version.method, version.fit_key) else None


def saved_classifier(lab: Lab, sessions: Sessions, session: Session) -> Classifier:
    """Return the classifier that Use offers for a session that is not open. Its fit must be up to date."""
    experiment = session.experiment
    if version := restored_version(lab.versions(sessions, session.id), experiment):
        return version_classifier(lab, version).at_rate(experiment.max_error)
    keys = {name: session.fits.get(name, "") for name in experiment.methods}
    keys = {name: key for name, key in keys.items() if experiment.is_source_of(name, key)}
    scores = {name: score for name, key in keys.items() if (score := lab.stored_score(experiment, key))}
    board = Scoreboard(scores)
    name = experiment.setup.chosen_method or board.recommended or board.leader or next(iter(keys), None)
    if name not in keys or (fit := lab.stored_fit(keys[name])) is None:
        raise InputError(
            f'The classifier of "{session.name}" is not fitted on its latest labels. Open that session, and '
            "wait until Use is ready."
        )
    return session_classifier(lab, experiment, fit, keys[name], scores.get(name), session.fits)


def version_classifier(lab: Lab, version: Version) -> Classifier:
    """Return a saved version's own fitted model, with the review rule that it was saved with."""

    def build() -> Classifier:
        if (fit := lab.stored_fit(version.fit_key)) is None:
            raise StoreError(
                f"The files of version {version.number} are gone. Restore it, and save it again."
            )
        rule = Rule.from_json(version.evidence)
        _check_models(lab, fit.method, rule)
        return Classifier.of(fit.method, rule)

    return _remember(lab, digest("version", version.fit_key, version.evidence), build)


def zipped(folder: str, files: Mapping[str, bytes]) -> bytes:
    """Return a zip archive that holds `files` inside `folder`."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, part in files.items():
            archive.writestr(f"{folder}/{name}", part)
    return content.getvalue()


def _unlabelled_sample(experiment: Experiment) -> list[Row]:
    """Return a sample of the unlabelled rows, repeats included."""
    return [example.row for example in sample_rows(experiment.waiting, _UNLABELLED_SAMPLE, 0)]


def _remember(lab: Lab, key: str, build: Callable[[], Classifier]) -> Classifier:
    with _lock:
        known = _remembered.setdefault(lab, LRUCache(_IN_MEMORY))
        classifier = known.get(key)
    if classifier is None:
        classifier = build()
        classifier.topic  # noqa: B018 (worked out once, and shared with every copy)
        with _lock:
            known[key] = classifier
    return classifier


def _check_models(lab: Lab, method: Method, rule: Rule) -> None:
    """Refuse a sentence model that a hosted server does not offer: an import could name any folder."""
    if not lab.policy.hosted:
        return
    own = method.plan_.sentence_model
    traces = method.stored_traces_
    offered = [None, NO_MODEL, default_sentence_model(), MULTILINGUAL_SENTENCE_MODEL, own and own.name]
    if any(name not in offered for name in (rule.sentence_model, traces and traces.model)):
        raise ModelError("This classifier's rule names a model that is not offered here. Fit it again.")
