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
from ..contract import Learned, Plan, under
from .copies import Distinct
from .one_label import OneLabelModel, learn_one_label
from .pool import MIN_POOL, POOL, learn_pool, pool_part, sample_pool, with_mix, with_pool
from .several_labels import SeveralLabelModel, learn_several_labels
from .sources import DESCRIPTIONS, Source
from .tuned import SHARE, TUNED, TunedSource, learn_tuned

_ROWS_A_STEP = 11  # that the frozen sources read in the time of one step of tuning


class Combination(HasSources, HasParts, ChecksLabels, LearnsFromDescriptions, Method):
    def sources(self, plan: Plan, rows: Sequence[Row]) -> dict[str, Source]:
        """By name. Saved classifiers depend on what each name means."""
        raise NotImplementedError

    def learn(self, plan: Plan) -> Learned:
        task, distinct = plan.task, Distinct.of(plan)
        pool_rows = sample_pool(plan) if task.pool else []
        steps = plan.settings.get("tuning_steps", 0)
        work = np.cumsum([len(distinct.rows), len(pool_rows), steps * _ROWS_A_STEP])
        examples_read, pool_read, _ = (work / max(1, work[-1])).tolist()
        with span(0.0, examples_read, "Reading the examples"):
            sources = self.sources(plan, distinct.rows) if distinct.rows else {}
        with span(examples_read, pool_read, "Reading the unlabelled texts" if pool_rows else ""):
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
        if steps:
            with span(pool_read, 1.0, "Tuning"):
                tuned = learn_tuned(plan, distinct, left_out)
            tensors |= {f"tuned.{name}": value for name, value in tuned.items()}
        return Learned(tensors, (*plan.cuts(plan.rows, "an example"), *_pool_notes(plan, pool_rows)))

    def adopt(self) -> None:
        self.learned_: OneLabelModel | SeveralLabelModel
        if self.plan_.task.is_multi_label:
            self.learned_ = SeveralLabelModel(self.tensors_)
        else:
            self.learned_ = OneLabelModel(self.tensors_, len(self.classes_))
        tuned = under(self.tensors_, "tuned")
        self.tuned_ = TunedSource(self.plan_, tuned) if tuned else None
        self.trust_ = self.learned_.shares()
        if "pool share" in self.tensors_:
            own = self.trust_ or {DESCRIPTIONS: 1.0}
            self.trust_ = _joined(own, POOL, float(self.tensors_["pool share"][0]))
        if self.tuned_:
            self.trust_ = _joined(self.trust_, TUNED, SHARE)

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        sources = self.sources(self.plan_, rows)
        if isinstance(self.learned_, SeveralLabelModel):
            return expit(self.learned_.logits(sources, _texts(rows)))
        logits = with_pool(self.tensors_, sources, self.learned_.logits(sources))
        if self.tuned_:
            logits = self.tuned_.added_to(logits, rows)
        return softmax(with_mix(self.tensors_, logits), axis=1)

    def shares(self) -> dict[str, float]:
        return self.trust_

    def parts(self, row: Row) -> tuple[Part, ...]:
        sources = self.sources(self.plan_, [row])
        if isinstance(self.learned_, SeveralLabelModel):
            parts, tuned = self.learned_.parts(sources, _texts([row])), None
        else:
            parts = self.learned_.parts(sources)
            frozen = with_pool(self.tensors_, sources, self.learned_.logits(sources))
            tuned = self.tuned_.part(frozen, row) if self.tuned_ else None
        for added in filter(None, (pool_part(self.tensors_, sources), tuned)):
            parts = [*(replace(part, weight=part.weight * (1 - added.weight)) for part in parts), added]
        parts.sort(key=lambda part: -part.weight)
        return tuple(replace(part, name=part.name.capitalize()) for part in parts)

    def left_out_answers(self) -> np.ndarray:
        return self.tensors_["left_out"]


def _joined(shares: dict[str, float], name: str, share: float) -> dict[str, float]:
    return {other: own * (1 - share) for other, own in shares.items()} | {name: share}


def _texts(rows: Sequence[Row]) -> list[str]:
    return [row.whole_text for row in rows]


def _without_demonstrations(plan: Plan) -> Plan:
    """They would make a pool up to eight times as slow to read."""
    return replace(plan, prompting=plan.cloze.plain)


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
