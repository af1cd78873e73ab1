"""Baselines that need no prompt."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

import numpy as np
from scipy.special import softmax

from ..core.progress import stopwatch
from ..core.rows import Row
from .base import Method, parameters
from .contract import Cost, Description, Learned, Plan
from .planning import with_sentence_model
from .settings import SENTENCE_MODEL, Setting


class Majority(Method):
    """Gives every text the class shares of the examples."""

    description = Description(
        "majority", "Majority", "Always answers with your largest class: the score to beat."
    )

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        return np.tile(np.bincount(self.targets_), (len(rows), 1))


@parameters
class Embedding(Method):
    """Logistic regression on sentence vectors, with classes weighted equally."""

    description = Description(
        "embedding",
        "Embedding",
        "Fits a linear head on sentence vectors, with no prompt.",
        (SENTENCE_MODEL, Setting("c", "Inverse regularisation", "number", 1e-6, 1e6)),
    )

    _: KW_ONLY
    sentence_model: str = "sentence-transformers/all-mpnet-base-v2"
    sentence_revision: str | None = None
    c: float = 30.0

    def resolve(self, plan: Plan) -> Plan:
        return with_sentence_model(plan)

    def learn(self, plan: Plan) -> Learned:
        from sklearn.linear_model import LogisticRegression

        head = LogisticRegression(C=plan.settings["c"], class_weight="balanced", max_iter=1000)
        head.fit(plan.sentence_vectors(plan.rows, plan.task.is_pair), plan.task.targets)
        weights, biases = head.coef_, head.intercept_
        if len(plan.task.classes) == 2:  # scikit-learn gives the log odds of the second class alone
            weights, biases = np.vstack([0 * weights, weights]), np.hstack([0.0, biases])
        return Learned({"weights": weights, "biases": biases}, plan.cuts(plan.rows, "an example"))

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        features = self.plan_.sentence_vectors(rows, self.plan_.task.is_pair)
        return softmax(features @ self.tensors_["weights"].T + self.tensors_["biases"], axis=1)

    def cost(self, plan: Plan) -> Cost:
        sample = plan.rows[:: max(1, len(plan.rows) // 8)]
        with stopwatch() as watch:
            plan.sentence_vectors(sample, plan.task.is_pair)
        return Cost(watch.seconds / len(sample) * len(plan.rows) + 1, watch.seconds / len(sample))
