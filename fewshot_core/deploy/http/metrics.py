"""What /metrics reports: the traffic, the answers, and whether the texts have drifted. It keeps no text."""

from collections import deque
from collections.abc import Callable

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from ..answers import Answers
from ..classifier import Classifier, Decisions
from ..drift import Drift

DRIFT_TEXTS = 1000  # the latest
_DRIFT_KINDS = ("confidence", "distance", "mix", "repeats")


class Metrics:
    def __init__(self, classifier: Classifier, requests_at_once: Callable[[], float]) -> None:
        self._classifier = classifier
        self._recent: deque[Answers] = deque()
        self._recent_texts = 0
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        own = {"namespace": "fewshot", "registry": self._registry}
        Gauge("requests_waiting", "Requests that are being read or answered.", **own).set_function(
            requests_at_once
        )
        self._requests = Counter("requests", "Requests to classify, by HTTP status.", ["status"], **own)
        self._seconds = Histogram("request_seconds", "From a request to its answer.", **own)
        self._batches = Histogram(
            "batch_texts", "Texts in a pass of the model.", buckets=2 ** np.arange(7), **own
        )
        self._texts = Counter("texts", "Texts that were answered.", **own)
        self._labels = Counter("predictions", "Texts that got each label.", ["label"], **own)
        self._handed_over = Counter("handed_over", "Texts that the rule left to a person.", **own)
        self._off_topic = Counter("off_topic", "Texts that were off topic.", **own)
        self._confidence = Gauge("mean_confidence", "Of the latest texts.", **own)
        self._drift_texts = Gauge("drift_texts", "The latest texts, in which drift is looked for.", **own)
        self._drift = Gauge(
            "drift", "1 while those differ from the held-out texts, and no promise holds.", **own
        )
        self._moved = Gauge("drift_moved", "1 for each thing that differs.", ["what"], **own)

    def count_request(self, status: int, seconds: float) -> None:
        self._requests.labels(status).inc()
        if status == 200:
            self._seconds.observe(seconds)

    def count_batch(self, decided: Decisions) -> None:
        self._batches.observe(len(decided.labels))
        self._texts.inc(len(decided.labels))
        self._handed_over.inc(int(decided.handed_over.sum()))
        self._off_topic.inc(int(decided.off_topic.sum()))
        for label in (label for labels in decided.labels for label in labels or ()):
            self._labels.labels(label).inc()
        self._recent.append(decided.answers)
        self._recent_texts += len(decided.answers)
        while self._recent_texts - len(self._recent[0]) >= DRIFT_TEXTS:
            self._recent_texts -= len(self._recent.popleft())

    def drift(self) -> Drift:
        return self._classifier.drift(Answers.joined(list(self._recent)))

    def as_text(self) -> bytes:
        recent = Answers.joined(list(self._recent))
        drift = self._classifier.drift(recent)
        self._confidence.set(recent.confidences.mean() if len(recent) else np.nan)
        self._drift_texts.set(len(recent))
        self._drift.set(drift.found)
        for kind in _DRIFT_KINDS:
            self._moved.labels(kind).set(kind in drift.moved)
        return generate_latest(self._registry)
