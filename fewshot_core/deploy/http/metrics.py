"""Counts requests and answers for /metrics, and watches for drift. It keeps no text."""

from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from ..answers import Answers
from ..classifier import Classifier
from ..decisions import Decisions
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
        counter = partial(Counter, namespace="fewshot", registry=self._registry)
        gauge = partial(Gauge, namespace="fewshot", registry=self._registry)
        histogram = partial(Histogram, namespace="fewshot", registry=self._registry)
        gauge("requests_waiting", "Requests that are being read or answered.").set_function(requests_at_once)
        self._requests = counter("requests", "Requests to classify, by HTTP status.", ["status"])
        self._seconds = histogram("request_seconds", "Time from a request to its answer.")
        self._batches = histogram("batch_texts", "Texts in a pass.", buckets=[1, 2, 4, 8, 16, 32, 64])
        self._texts = counter("texts", "Texts that were answered.")
        self._labels = counter("predictions", "Texts that got each label.", ["label"])
        self._handed_over = counter("handed_over", "Texts that were sent for review.")
        self._off_topic = counter("off_topic", "Texts that were off topic.")
        self._confidence = gauge("mean_confidence", "Mean confidence on the latest texts.")
        self._drift_texts = gauge("drift_texts", "Number of latest texts that are tested for drift.")
        self._drift = gauge("drift", "1 while the latest texts differ from the held-out ones.")
        self._moved = gauge("drift_moved", "1 for each thing that differs.", ["what"])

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
