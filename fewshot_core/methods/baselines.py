"""Baselines that need no prompt."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

import numpy as np

from ..core.progress import stopwatch
from ..core.rows import Row
from .base import Method, parameters
from .blend.copies import Distinct
from .blend.features import Features
from .blend.heads import ridge_head
from .blend.several_labels import SeveralLabelModel, learn_several_labels
from .capabilities import SeveralLabels
from .contract import Cost, Description, Learned, Plan
from .planning import with_sentence_model
from .settings import SENTENCE_MODEL, Setting

_RIDGE_BY_C = 3.0


class Majority(Method):
    """Gives every text the class shares of the examples."""

    description = Description(
        "majority", "Majority", "Always answers with your largest class: the score to beat."
    )
    needs_texts = False

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        return np.tile(np.bincount(self.targets_), (len(rows), 1))


@parameters
class Embedding(SeveralLabels, Method):
    """Fits logistic regression on sentence vectors, with classes weighted equally.

    Several labels are learned as Blend learns them, from this one input. `c` then loosens its ridge.
    """

    description = Description(
        "embedding",
        "Embedding",
        "Fits a linear head on sentence vectors, with no prompt.",
        (SENTENCE_MODEL, Setting("c", "Inverse regularisation", "number", 1e-6, 1e6)),
    )
    needs_texts = False

    _: KW_ONLY
    sentence_model: str = "auto"
    sentence_revision: str | None = None
    c: float = 30.0

    def resolve(self, plan: Plan) -> Plan:
        return with_sentence_model(plan)

    def learn(self, plan: Plan) -> Learned:
        if plan.task.is_multi_label:
            distinct = Distinct.of(plan)
            inputs = _inputs(plan, distinct.rows)
            ridge = _RIDGE_BY_C / plan.settings["c"]
            tensors, _ = learn_several_labels(
                inputs, distinct.marks, ridge=ridge, unchecked=distinct.unchecked
            )
            return Learned(tensors, plan.cuts(plan.rows, "an example"))

        from sklearn.linear_model import LogisticRegression

        head = LogisticRegression(C=plan.settings["c"], class_weight="balanced", max_iter=1000)
        head.fit(plan.sentence_vectors(plan.rows, plan.task.is_pair), plan.task.targets)
        weights = head.coef_
        biases = head.intercept_
        if len(plan.task.classes) == 2:  # scikit-learn gives the log odds of the second class alone
            weights = np.vstack([0 * weights, weights])
            biases = np.hstack([0.0, biases])
        return Learned({"weights": weights, "biases": biases}, plan.cuts(plan.rows, "an example"))

    def adopt(self) -> None:
        self.several_ = SeveralLabelModel(self.tensors_) if self.plan_.task.is_multi_label else None

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        if self.several_:
            return self.label_mode_.probabilities(self.several_.logits(_inputs(self.plan_, rows)))
        features = self.plan_.sentence_vectors(rows, self.plan_.task.is_pair)
        return self.label_mode_.probabilities(features @ self.tensors_["weights"].T + self.tensors_["biases"])

    def cost(self, plan: Plan) -> Cost:
        sample = plan.rows[:: max(1, len(plan.rows) // 8)]
        with stopwatch() as watch:
            plan.sentence_vectors(sample, plan.task.is_pair)
        return Cost(watch.seconds / len(sample) * len(plan.rows) + 1, watch.seconds / len(sample))


def _inputs(plan: Plan, rows: Sequence[Row]) -> dict[str, Features]:
    return {"sentence vectors": Features(plan.sentence_vectors(rows, plan.task.is_pair)[:, None], ridge_head)}
