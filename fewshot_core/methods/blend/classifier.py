"""Blend as a classifier."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace

import numpy as np

from ...core.progress import span, stopwatch
from ...core.rows import Row
from ...prompts.library import meaning_of
from ..base import parameters
from ..contract import Cost, Description, Learned, Plan
from ..planning import (
    CPU_DEMO_SETS,
    DEMO_SETTINGS,
    DemonstrationParameters,
    with_demonstrations,
    with_prompt,
    with_sentence_model,
)
from ..settings import SENTENCE_MODEL, Setting
from .combination import AFTER_DEMONSTRATIONS, Combination, Source
from .entailed import DEFAULT_MODEL, ENTAILMENT_MODEL, entailment_sources, with_entailment
from .heads import centring_head, linear_head, ridge_head
from .overlap import overlap_features
from .spelling import spelling_features

# On a CPU, "auto" takes fewer sets as the classes make each longer: about this many demonstrations in all.
_CPU_DEMONSTRATIONS = 12
# A text is far when it is less like any example than this share of the loneliest examples' likeness.
_FAR_SHARE, _LONELY_QUANTILE = 0.7, 0.1
_USE_ENTAILMENT = Setting("use_entailment", "Ask an entailment model too", "switch")


@parameters
class Blend(DemonstrationParameters, Combination):
    """Label-word scores, mask vectors and sentence vectors, each trusted as far as it predicts your examples.

    It needs no development set and tunes nothing. docs/reference/methods.md explains it.

    Parameters
    ----------
    sentence_model, sentence_revision : the sentence-transformers model.
    use_entailment, entailment_model, entailment_revision : adds the sources of `Entailment`.

    The others are as for `ICL`, whose forward passes it shares. On a CPU, `demo_sets="auto"` is 4 for up to
    three classes and falls to 1 for seven.

    Attributes
    ----------
    trust_ : each source's share of the answer.
    """

    description = Description(
        "blend",
        "Blend",
        "Combines several clues, trusting those that fit your examples.",
        (*DEMO_SETTINGS, SENTENCE_MODEL, _USE_ENTAILMENT, ENTAILMENT_MODEL),
        version=2,
        ablations={"with-entailment": {"use_entailment": True}},
    )

    _: KW_ONLY
    sentence_model: str = "sentence-transformers/all-mpnet-base-v2"
    sentence_revision: str | None = None
    use_entailment: bool = False
    entailment_model: str = DEFAULT_MODEL
    entailment_revision: str | None = None

    def resolve(self, plan: Plan) -> Plan:
        sets = max(1, min(CPU_DEMO_SETS, _CPU_DEMONSTRATIONS // len(plan.task.classes)))
        plan = with_sentence_model(with_demonstrations(with_prompt(plan, needs_words=False), sets))
        if plan.settings["use_entailment"]:
            cloze = plan.cloze
            plan = with_entailment(plan, cloze.templates[0].source, cloze.words, "text_b" in cloze.fields)
        return plan

    def sources(self, plan: Plan, rows: Sequence[Row]) -> dict[str, Source]:
        own_share = 0.5 if plan.entailing else 1.0
        with span(0, own_share):
            sources = _cloze_sources(plan, rows)
        with span(own_share, own_share):
            sources |= (_pair_sources if "text_b" in plan.cloze.fields else _text_sources)(plan, rows)
        with span(own_share, 1):
            return sources | (entailment_sources(plan.entailing, rows) if plan.entailing else {})

    def learn(self, plan: Plan) -> Learned:
        learned = super().learn(plan)
        sentences = plan.sentences.encode([row.text for row in plan.rows])
        return replace(learned, tensors={**learned.tensors, "sentences": sentences})

    def adopt(self) -> None:
        super().adopt()
        sentences = self.tensors_["sentences"]
        sample = range(0, len(sentences), max(1, len(sentences) // 500))
        likeness = [np.partition(sentences @ sentences[i], -2)[-2] for i in sample]  # the nearest but itself
        self.far_below_ = _FAR_SHARE * float(np.quantile(likeness, _LONELY_QUANTILE))

    def notes_for(self, rows: Sequence[Row], subject: str) -> tuple[str, ...]:
        far = (f"Take care: {subject} is far from every example.",) if any(map(self.is_far, rows)) else ()
        return (*super().notes_for(rows, subject), *far)

    def cost(self, plan: Plan) -> Cost:
        # The sentence model costs about as much as one prompt without demonstrations.
        per_row = 2 * replace(plan.cloze, demonstrations=None).seconds_per_row(plan.rows)
        per_row += super().cost(plan).row if plan.cloze.sets else 0
        if plan.entailing:
            with stopwatch() as watch:
                entailment_sources(plan.entailing, plan.rows[:1])
            per_row += watch.seconds
        return Cost(per_row * len(plan.rows) + 1, per_row)

    def is_far(self, row: Row) -> bool:
        likeness = self.tensors_["sentences"] @ self.plan_.sentences.encode([row.text])[0]
        return bool(likeness.max() < self.far_below_)


def _cloze_sources(plan: Plan, rows: Sequence[Row]) -> dict[str, Source]:
    sources, cloze, share = {}, plan.cloze, 1 / (2 + 4 * plan.cloze.sets)
    readers = [
        ("", replace(cloze, demonstrations=None), 0, share),
        (AFTER_DEMONSTRATIONS, cloze, 2 * share, 1),
    ]
    for suffix, reader, start, end in readers[: 2 if cloze.sets else 1]:
        with span(start, end):
            readout = reader.read(rows)
        vectors = np.concatenate(list(readout.vectors.swapaxes(0, 1)), axis=-1)
        sources[f"mask vectors{suffix}"] = Source(vectors, ridge_head, 4.0 if suffix else 2.0)
        if cloze.words:
            scores = np.log(readout.probabilities + 1e-30).mean(axis=1)
            sources[f"label words{suffix}"] = Source(scores, centring_head)
    return sources


def _text_sources(plan: Plan, rows: Sequence[Row]) -> dict[str, Source]:
    vectors = plan.sentence_vectors(rows, is_pair=False)[:, None]
    sources = {"sentence vectors": Source(vectors, ridge_head, 2.0)}
    if words := plan.cloze.words:
        names = [meaning_of(label) or found[0] for label, found in words.items()]
        sources["class names"] = Source(vectors @ plan.sentences.encode(names).T, centring_head)
    return sources | {"spelling": Source(spelling_features([row.text for row in rows])[:, None], ridge_head)}


def _pair_sources(plan: Plan, rows: Sequence[Row]) -> dict[str, Source]:
    vectors = plan.sentence_vectors(rows, is_pair=True)
    first, second, _ = np.split(vectors, 3, axis=1)
    likeness = (first * second).sum(axis=1, keepdims=True)
    return {
        "sentence vectors": Source(vectors[:, None], ridge_head, 2.0),
        "likeness in meaning": Source(likeness[:, None], linear_head, 2.0),
        "shared words": Source(overlap_features(rows)[:, None], linear_head, 2.0),
    }
