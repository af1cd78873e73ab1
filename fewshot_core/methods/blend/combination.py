"""Fits and answers for Blend and Entailment, which differ only in their inputs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress

import numpy as np

from ...core.notices import Notice
from ...core.progress import map_in_spans, span
from ...core.rows import Row
from ...runtime.owner import OWNER
from ..base import Method
from ..capabilities import ChecksLabels, HasParts, HasSources, LearnsFromDescriptions, Part
from ..contract import Learned, Plan, under
from .copies import Distinct
from .features import DESCRIPTIONS, SENTENCE_VECTORS, Features, NamedFeatures, description_vectors
from .heads import level
from .one_label import OneLabelModel, learn_one_label
from .pool import MIN_POOL, POOL, learn_pool, pool_part, pool_terms, sample_pool, with_mix, with_pool
from .relevance import OFF_SUBJECT, Relevance
from .several_labels import SeveralLabelModel, learn_several_labels
from .tuned import SHARE, TUNED, TunedSource, learn_tuned, with_spread

BASELINE = "baseline"
CLASS_MIX = "class mix"
MANY_PASSAGES = "length of the text"
_ROWS_A_STEP = 11  # that the frozen inputs read in the time of one step of tuning


@dataclass(frozen=True)
class _FrozenFit:
    """What a fit has learned before any tuning."""

    tensors: dict[str, np.ndarray]
    notes: tuple[str, ...]
    left_out: np.ndarray  # (examples, C) each distinct example's logits under a fit on the others


class Combination(HasSources, HasParts, ChecksLabels, LearnsFromDescriptions, Method):
    """A method that answers from several inputs, each weighed by how well it predicts the examples."""

    def features(self, plan: Plan, rows: Sequence[Row]) -> dict[str, Features]:
        """Return the inputs for `rows` by name. Saved classifiers depend on what each name means."""
        raise NotImplementedError

    def learn(self, plan: Plan) -> Learned:
        return self.learn_side_by_side([plan])[0]

    def learn_side_by_side(self, plans: Sequence[Plan]) -> list[Learned]:
        """Fit each plan's frozen inputs in turn, and then all their tuned ones together."""
        pools = [sample_pool(plan) if plan.task.pool else [] for plan in plans]
        steps = [plan.settings.get("tuning_steps", 0) for plan in plans]
        rows_read = sum(len(plan.rows) for plan in plans) + sum(map(len, pools))
        tuning_starts = rows_read / max(1, rows_read + max(steps) * _ROWS_A_STEP)
        with span(0.0, tuning_starts):
            fits = map_in_spans(self._fit_frozen, plans, pools)
        if any(steps):
            with span(tuning_starts, 1.0, "Tuning"):
                sources = learn_tuned(list(compress(plans, steps)))
            for fit, source in zip(compress(fits, steps), sources, strict=True):
                tuned = with_spread(source, fit.left_out)
                fit.tensors.update({f"tuned.{name}": value for name, value in tuned.items()})
        return [Learned(fit.tensors, fit.notes) for fit in fits]

    def adopt(self) -> None:
        self.learned_: OneLabelModel | SeveralLabelModel
        if self.plan_.task.is_multi_label:
            self.learned_ = SeveralLabelModel(self.tensors_)
        else:
            self.learned_ = OneLabelModel(self.tensors_, len(self.classes_))
        relevance = under(self.tensors_, "relevance")
        self.relevance_ = Relevance(**relevance) if relevance else None
        tuned = under(self.tensors_, "tuned")
        self.tuned_ = TunedSource(self.plan_, tuned) if tuned else None
        self.trust_ = self.learned_.shares()
        if "pool share" in self.tensors_:
            own = self.trust_ or {DESCRIPTIONS: 1.0}
            self.trust_ = _joined(own, POOL, float(self.tensors_["pool share"][0]))
        if self.tuned_:
            self.trust_ = _joined(self.trust_, TUNED, SHARE)

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        return self.label_mode_.probabilities(self._logits(self.features(self.plan_, rows), rows))

    def passage_answer(self, rows: Sequence[Row]) -> np.ndarray:
        inputs = self.features(self.plan_, rows)
        logits = self._logits(inputs, rows)
        if self.relevance_:
            logits = logits + self.relevance_.logits(inputs[SENTENCE_VECTORS].values)
        return self.label_mode_.probabilities(logits)

    def contributions(self, row: Row) -> dict[str, np.ndarray]:
        passages = self.passage_rows(row)
        with OWNER.section():
            inputs = self.features(self.plan_, passages)
            logits = self._logits(inputs, passages)
            if isinstance(self.learned_, SeveralLabelModel):
                terms = self.learned_.contributions(inputs, _texts(passages))
            else:
                logits = level(logits)
                terms = self._one_label_terms(self.learned_, inputs, row)
        terms[BASELINE] = logits - sum(terms.values())
        if self.relevance_ and len(passages) > 1:
            terms[OFF_SUBJECT] = self.relevance_.logits(inputs[SENTENCE_VECTORS].values)
            logits = logits + terms[OFF_SUBJECT]
        if self.passage_rule_ and len(passages) > 1:
            terms[MANY_PASSAGES] = np.broadcast_to(self.passage_rule_.discount(len(passages)), logits.shape)
        strongest = logits.argmax(axis=0)  # each label is explained by the passage that decides it
        labels = np.arange(logits.shape[1])
        return {name: term[strongest, labels] for name, term in terms.items()}

    def shares(self) -> dict[str, float]:
        return self.trust_

    def parts(self, row: Row) -> tuple[Part, ...]:
        inputs = self.features(self.plan_, [row])
        if isinstance(self.learned_, SeveralLabelModel):
            parts = self.learned_.parts(inputs, _texts([row]))
            tuned = None
        else:
            parts = self.learned_.parts(inputs)
            frozen = with_pool(self.tensors_, inputs, self.learned_.logits(inputs))
            tuned = self.tuned_.part(frozen, row) if self.tuned_ else None
        for added in filter(None, (pool_part(self.tensors_, inputs), tuned)):
            parts = [*(replace(part, weight=part.weight * (1 - added.weight)) for part in parts), added]
        parts.sort(key=lambda part: -part.weight)
        return tuple(replace(part, name=part.name.capitalize()) for part in parts)

    def left_out_answers(self) -> np.ndarray:
        return self.tensors_["left_out"]

    def _fit_frozen(self, plan: Plan, pool_rows: Sequence[Row]) -> _FrozenFit:
        task = plan.task
        distinct = Distinct.of(plan)
        examples_read = len(distinct.rows) / max(1, len(distinct.rows) + len(pool_rows))
        with span(0.0, examples_read, "Reading the examples"):
            inputs = self.features(plan, distinct.rows) if distinct.rows else {}
        with span(examples_read, 1.0, "Reading the unlabelled texts" if pool_rows else ""):
            pool = self.features(_without_demonstrations(plan), pool_rows) if pool_rows else {}

        if task.is_multi_label:
            tensors, left_out = learn_several_labels(
                inputs, distinct.marks, _texts(distinct.rows), pool, unchecked=distinct.unchecked
            )
            tensors |= _relevance_tensors(plan, inputs, distinct.marks)
        else:
            unseen = _unseen(plan, distinct.rows)
            tensors, left_out = learn_one_label(inputs, distinct.marks, unseen, bool(task.descriptions))
            if pool:
                plain = {name: found for name, found in inputs.items() if name in pool}
                teacher, _ = learn_one_label(plain, distinct.marks, unseen, bool(task.descriptions))
                logits = OneLabelModel(teacher, len(task.classes)).logits(pool)
                tensors |= learn_pool(pool, logits, plain, distinct.marks)
        tensors["left_out"] = task.label_mode.probabilities(left_out)[distinct.places]
        notes = (*plan.cuts(plan.rows, "an example"), *_pool_notes(plan, pool_rows))
        return _FrozenFit(dict(tensors), notes, left_out)

    def _logits(self, inputs: NamedFeatures, rows: Sequence[Row]) -> np.ndarray:
        if isinstance(self.learned_, SeveralLabelModel):
            return self.learned_.logits(inputs, _texts(rows))
        logits = with_pool(self.tensors_, inputs, self.learned_.logits(inputs))
        if self.tuned_:
            logits = self.tuned_.added_to(logits, rows)
        return with_mix(self.tensors_, logits)

    def _one_label_terms(
        self, model: OneLabelModel, inputs: NamedFeatures, row: Row
    ) -> dict[str, np.ndarray]:
        """Follow each input's (1, C) term through the steps of `_logits`, and centre it on 0."""
        kept, from_pool = pool_terms(self.tensors_, inputs)
        terms = {name: kept * term for name, term in model.contributions(inputs).items()}
        if from_pool is not None:
            terms[POOL] = from_pool
        if self.tuned_:
            frozen = with_pool(self.tensors_, inputs, model.logits(inputs))
            kept = 1 - self.tuned_.part(frozen, row).weight
            terms = {name: kept * term for name, term in terms.items()}
            terms[TUNED] = self.tuned_.added_to(frozen, [row]) - kept * frozen
        if np.any(shift := self.tensors_.get("mix.shift", 0)):
            terms[CLASS_MIX] = np.atleast_2d(shift)
        return {name: level(term) for name, term in terms.items()}


def _joined(shares: dict[str, float], name: str, share: float) -> dict[str, float]:
    """Add an input with this share, and scale the others down to make room for it."""
    return {other: own * (1 - share) for other, own in shares.items()} | {name: share}


def _relevance_tensors(plan: Plan, inputs: NamedFeatures, marks: np.ndarray) -> dict[str, np.ndarray]:
    if plan.task.is_pair:  # which is never cut into passages
        return {}
    descriptions = description_vectors(plan)
    vectors = inputs[SENTENCE_VECTORS].values if inputs else descriptions[:0]
    relevance = Relevance.fit(vectors, marks, descriptions)
    return {f"relevance.{part}": value for part, value in asdict(relevance).items()}


def _texts(rows: Sequence[Row]) -> list[str]:
    return [row.whole_text for row in rows]


def _without_demonstrations(plan: Plan) -> Plan:
    """Drop the demonstrations, which would make unlabelled texts up to eight times as slow to read."""
    return replace(plan, prompting=plan.cloze.plain)


def _unseen(plan: Plan, rows: Sequence[Row]) -> np.ndarray:
    """Return (rows, sets): whether no prompt of the set shows the row, or a copy of it."""
    demonstrations = plan.cloze.demonstrations if plan.prompting else None
    if demonstrations is None:
        return np.zeros((len(rows), 0), bool)
    shown = [{row.key for row in demonstrations.shown_in(number)} for number in range(plan.cloze.sets)]
    return np.array([[row.only(plan.cloze.fields).key not in keys for keys in shown] for row in rows])


def _pool_notes(plan: Plan, sample: Sequence[Row]) -> tuple[str, ...]:
    """Return a note if there were unlabelled texts, and none of them could be learned from."""
    if sample or not plan.task.pool:
        return ()
    needed = (
        "single texts, and not pairs"
        if plan.task.is_pair
        else f"{MIN_POOL} new ones, with the examples' columns"
    )
    return (Notice("pool-unused", f"The unlabelled texts were not learned from: that takes {needed}."),)
