"""A method for Fewshot Lab: the class whose mean mask vector is nearest."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from fewshot_core import plugins
from fewshot_core.plugins import Description, Learned, Plan, Row, Setting


@plugins.parameters
class Centroid(plugins.PromptParameters, plugins.Method):
    description = Description(
        "centroid",
        "Centroid",
        "Picks the class whose average example is nearest to your text.",
        (Setting("tau", "Temperature", "number", 0.01, 100),),
    )
    tau: float = 1.0

    def resolve(self, plan: Plan) -> Plan:
        return plugins.with_prompt(plan, needs_words=False)

    def learn(self, plan: Plan) -> Learned:
        vectors, targets = plan.cloze.read(plan.rows).vectors.mean(axis=(1, 2)), plan.task.targets
        return Learned({"means": np.stack([vectors[targets == c].mean(axis=0) for c in np.unique(targets)])})

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        vectors = self.plan_.cloze.read(rows).vectors.mean(axis=(1, 2))
        distances = np.square(vectors[:, None] - self.tensors_["means"]).sum(axis=2)
        return softmax(-distances / self.plan_.settings["tau"], axis=1)
