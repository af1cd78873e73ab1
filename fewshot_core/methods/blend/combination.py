"""A method that answers from several sources, each weighed by how well it predicts the examples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, softmax

from ...core.notices import Notice
from ...core.progress import span
from ...core.rows import Row
from ..base import Method
from ..capabilities import ChecksLabels, HasParts, HasSources, LearnsFromDescriptions, Part
from ..contract import Learned, Plan
from .copies import Distinct
from .one_label import OneLabelModel, learn_one_label
from .pool import MIN_POOL, POOL, learn_pool, pool_part, sample_pool, with_pool
from .several_labels import SeveralLabelModel, learn_several_labels
from .sources import DESCRIPTIONS, Source


class Combination(HasSources, HasParts, ChecksLabels, LearnsFromDescriptions, Method):
    def sources(self, plan: Plan, rows: Sequence[Row]) -> dict[str, Source]:
        """By name. Saved classifiers depend on what each name means."""
        raise NotImplementedError

    def learn(self, plan: Plan) -> Learned:
        task, distinct = plan.task, Distinct.of(plan)
        pool_rows = sample_pool(plan) if task.pool else []
        share = len(distinct.rows) / max(1, len(distinct.rows) + len(pool_rows))
        with span(0.0, share, "Reading the examples"):
            sources = self.sources(plan, distinct.rows) if distinct.rows else {}
        with span(share, 1.0, "Reading the unlabelled texts" if pool_rows else ""):
            pool = self.sources(_without_demonstrations(plan), pool_rows) if pool_rows else {}

        if task.is_multi_label:
            tensors, left_out = learn_several_labels(sources, distinct.marks, _texts(distinct.rows), pool)
            tensors["left_out"] = expit(left_out)[distinct.places]
        else:
            unseen = _unseen(plan, distinct.rows)
            tensors, left_out = learn_one_label(sources, distinct.marks, unseen, bool(task.descriptions))
            tensors["left_out"] = softmax(left_out, axis=1)[distinct.places]
            if pool:
                plain = {name: source for name, source in sources.items() if name in pool}
                teacher, _ = learn_one_label(plain, distinct.marks, unseen, bool(task.descriptions))
                logits = OneLabelModel(teacher, len(task.classes)).logits(pool)
                tensors |= learn_pool(pool, logits, plain, distinct.marks)
        return Learned(tensors, (*plan.cuts(plan.rows, "an example"), *_pool_notes(plan, pool_rows)))

    def adopt(self) -> None:
        self.learned_: OneLabelModel | SeveralLabelModel
        if self.plan_.task.is_multi_label:
            self.learned_ = SeveralLabelModel(self.tensors_)
        else:
            self.learned_ = OneLabelModel(self.tensors_, len(self.classes_))
        self.trust_ = self.learned_.shares()
        if "pool share" in self.tensors_:
            taught = float(self.tensors_["pool share"][0])
            own = self.trust_ or {DESCRIPTIONS: 1.0}
            self.trust_ = {name: share * (1 - taught) for name, share in own.items()} | {POOL: taught}

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        sources = self.sources(self.plan_, rows)
        if isinstance(self.learned_, SeveralLabelModel):
            return expit(self.learned_.logits(sources, _texts(rows)))
        return softmax(with_pool(self.tensors_, sources, self.learned_.logits(sources)), axis=1)

    def shares(self) -> dict[str, float]:
        return self.trust_

    def parts(self, row: Row) -> tuple[Part, ...]:
        sources = self.sources(self.plan_, [row])
        if isinstance(self.learned_, SeveralLabelModel):
            parts = self.learned_.parts(sources, _texts([row]))
        else:
            parts = self.learned_.parts(sources)
        if taught := pool_part(self.tensors_, sources):
            parts = [*(replace(part, weight=part.weight * (1 - taught.weight)) for part in parts), taught]
        parts.sort(key=lambda part: -part.weight)
        return tuple(replace(part, name=part.name.capitalize()) for part in parts)

    def left_out_answers(self) -> np.ndarray:
        return self.tensors_["left_out"]


def _texts(rows: Sequence[Row]) -> list[str]:
    return [row.whole_text for row in rows]


def _without_demonstrations(plan: Plan) -> Plan:
    """They would make a pool up to eight times as slow to read."""
    return replace(plan, prompting=replace(plan.cloze, demonstrations=None))


def _unseen(plan: Plan, rows: Sequence[Row]) -> np.ndarray:
    """(rows, sets): whether no prompt of the set shows the row, or a copy of it."""
    demonstrations = plan.cloze.demonstrations if plan.prompting else None
    if demonstrations is None:
        return np.zeros((len(rows), 0), bool)
    shown = [{row.key for row in demonstrations.shown_in(number)} for number in range(plan.cloze.sets)]
    return np.array([[row.only(plan.cloze.fields).key not in keys for keys in shown] for row in rows])


def _pool_notes(plan: Plan, sample: Sequence[Row]) -> tuple[str, ...]:
    if sample or not plan.task.pool:
        return ()
    needed = (
        "single texts, and not pairs"
        if plan.task.is_pair
        else f"{MIN_POOL} new ones, with the examples' columns"
    )
    return (Notice("pool-unused", f"The unlabelled texts were not learned from: that takes {needed}."),)
