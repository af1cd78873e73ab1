"""A method that gives each of its sources a head, and trusts each as far as it predicts the examples."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from scipy.special import softmax

from ...core.progress import span
from ...core.rows import Row
from ..base import Method
from ..capabilities import ChecksLabels, HasParts, HasSources, Part
from ..contract import Learned, Plan, under
from .combining import Profiles, fit_profiles, fit_trust
from .heads import Head, left_out_unseen

AFTER_DEMONSTRATIONS = " after demonstrations"


@dataclass(frozen=True)
class Source:
    by_set: np.ndarray  # (rows, demonstration sets, width), with one set where there are none
    fit: Callable[[np.ndarray, np.ndarray], tuple[Head, np.ndarray]]
    usual_trust: float = 1.0  # relative to the others, where the examples do not say otherwise

    @property
    def features(self) -> np.ndarray:
        return self.by_set.mean(axis=1).astype(np.float64)


class Combination(HasSources, HasParts, ChecksLabels, Method):
    def sources(self, plan: Plan, rows: Sequence[Row]) -> dict[str, Source]:
        """By name. Saved classifiers depend on what each name means."""
        raise NotImplementedError

    def learn(self, plan: Plan) -> Learned:
        targets = plan.task.targets
        with span(0.0, 1.0, "Reading the examples"):
            sources = self.sources(plan, plan.rows)
        heads, scores = {}, dict[str, np.ndarray]()
        for name, source in sources.items():
            heads[name], scores[name] = source.fit(source.features, targets)
            if name != (plain := name.removesuffix(AFTER_DEMONSTRATIONS)):
                scores[name] = left_out_unseen(
                    source.fit, source.by_set, targets, _unseen(plan), scores[plain]
                )
        left_out = np.stack(list(scores.values()))
        trust = fit_trust(left_out, targets, np.array([source.usual_trust for source in sources.values()]))
        profiles, logits = fit_profiles(np.tensordot(trust, left_out, 1), targets)
        tensors = {"left_out": softmax(logits, axis=1)}
        tensors |= {f"profiles.{part}": value for part, value in asdict(profiles).items()}
        for (name, head), weight in zip(heads.items(), trust, strict=True):
            tensors[f"trust.{name}"] = np.array([weight])
            tensors |= {f"{name}.{part}": value for part, value in asdict(head).items() if value is not None}
        return Learned(tensors, plan.cuts(plan.rows, "an example"))

    def adopt(self) -> None:
        tensors = self.tensors_
        weights = {name: float(weight[0]) for name, weight in sorted(under(tensors, "trust").items())}
        self.heads_ = {name: (weight, Head(**under(tensors, name))) for name, weight in weights.items()}
        self.trust_ = {name: weight / max(sum(weights.values()), 1e-9) for name, weight in weights.items()}
        saved = under(tensors, "profiles")
        self.profiles_ = Profiles(**saved) if saved else Profiles.plain(len(self.classes_))

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        sources = self.sources(self.plan_, rows)
        scores = [
            weight * head.scores(sources[name].features) for name, (weight, head) in self.heads_.items()
        ]
        return softmax(self.profiles_.logits(np.sum(scores, axis=0)), axis=1)

    def shares(self) -> dict[str, float]:
        return self.trust_

    def parts(self, row: Row) -> tuple[Part, ...]:
        sources, strength = self.sources(self.plan_, [row]), sum(weight for weight, _ in self.heads_.values())
        return tuple(
            Part(
                name.capitalize(),
                self.trust_[name],
                softmax(strength * head.scores(sources[name].features)[0]),
            )
            for name, (_, head) in sorted(self.heads_.items(), key=lambda item: -item[1][0])
        )

    def left_out_answers(self) -> np.ndarray:
        return self.tensors_["left_out"]


def _unseen(plan: Plan) -> np.ndarray:
    """(examples, sets): whether no prompt of the set shows the example."""
    cloze = plan.cloze
    assert cloze.demonstrations
    shown = [cloze.demonstrations.shown_in(number) for number in range(cloze.sets)]
    return np.array([[row.only(cloze.fields) not in rows for rows in shown] for row in plan.rows])
