"""The classifier of a session, or of one of its versions. The page and the endpoint both ask here."""

import io
import threading
import zipfile
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from ..core.errors import ModelError, StoreError
from ..core.keys import digest
from ..core.progress import span
from ..core.rows import Row
from ..core.splits import sample_rows
from ..deploy.building import classifier_of
from ..deploy.classifier import Classifier, rule_in
from ..deploy.held_out import HeldOut
from ..evaluation.experiment import Experiment
from ..evaluation.metrics import Score
from ..evaluation.scoring import Fit
from ..methods.base import Method
from ..runtime.languages import MULTILINGUAL_SENTENCE_MODEL
from ..runtime.text_vectors import NO_MODEL, default_sentence_model
from ..store.versions import Version
from .lab import Lab

_PILE_SAMPLE = 300
_IN_MEMORY = 4

_remembered: WeakKeyDictionary[Lab, LRUCache[str, Classifier]] = WeakKeyDictionary()
_lock = threading.Lock()


def basis_key(experiment: Experiment, fit_key: str) -> str:
    """Changes with all that the classifier rests on, but the rate and the methods that were tried."""
    tests = [(e.row.fields, e.labels, e.origin) for e in (*experiment.test, *experiment.off_topic_tests)]
    others = [[row.fields for row in rows] for rows in (experiment.off_topic, _pile(experiment))]
    return digest("classifier", experiment.score_key(fit_key), tests, others)


def session_classifier(
    lab: Lab, experiment: Experiment, fit: Fit, fit_key: str, score: Score | None, tried: Collection[str]
) -> Classifier:
    """With the session's rate and "none of these" texts. The first call reads a sample of its pile."""
    rivals = sorted({*experiment.methods, *tried})
    key = digest(basis_key(experiment, fit_key), rivals, score and score.confidences.round(6).tolist())

    def build() -> Classifier:
        _check_models(lab, fit.method, {})
        if score and (stored := lab.fits.result(key)):
            bare = Classifier(fit.method, off_topic=experiment.off_topic, evidence={})
            return bare.with_held_out(HeldOut.from_json(stored))
        with span(0.0, 0.2, "Reading the test examples"):
            classifier = classifier_of(fit.method, experiment, score, tried)
        if not (classifier.held_out.flaw or classifier.held_out.is_random):
            with span(0.2, 1.0, "Comparing them with your unlabelled texts"):
                classifier = classifier.for_pile(classifier.decide(_pile(experiment)).answers)
        if score:
            with suppress(StoreError):  # it is worked out again
                lab.fits.save_result(key, fit_key, classifier.held_out.as_json())
        return classifier

    return _remember(lab, key, build).at_rate(experiment.max_error)


def version_classifier(lab: Lab, version: Version) -> Classifier:
    def build() -> Classifier:
        if (fit := lab.stored_fit(version.fit_key)) is None:
            raise StoreError(
                f"The files of version {version.number} are gone. Restore it, and save it again."
            )
        _check_models(lab, fit.method, version.evidence)
        return Classifier(fit.method, evidence=version.evidence)

    return _remember(lab, digest("version", version.fit_key, version.evidence), build)


def zipped(folder: str, files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, part in files.items():
            archive.writestr(f"{folder}/{name}", part)
    return content.getvalue()


def _pile(experiment: Experiment) -> list[Row]:
    """A sample of its rows, with their repeats."""
    return [example.row for example in sample_rows(experiment.waiting, _PILE_SAMPLE, 0)]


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


def _check_models(lab: Lab, method: Method, evidence: Mapping[str, Any]) -> None:
    """An imported session could name any folder on the host."""
    if not lab.policy.hosted:
        return
    own, traces = method.plan_.sentence_model, method.stored_traces_
    offered = [None, NO_MODEL, default_sentence_model(), MULTILINGUAL_SENTENCE_MODEL, own and own.name]
    if any(
        name not in offered for name in (rule_in(evidence).get("sentence_model"), traces and traces.model)
    ):
        raise ModelError("This classifier's rule names a model that is not offered here. Fit it again.")
