"""Blend as a classifier."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, asdict, replace

import numpy as np
from scipy.special import softmax

from ...core.progress import span
from ...core.rows import Row
from ...prompts.library import meaning_of
from ..base import Method, parameters
from ..capabilities import ChecksLabels, HasParts, HasSources, Part
from ..contract import Cost, Description, Learned, Plan, under
from ..planning import (
    CPU_DEMO_SETS,
    DEMO_SETTINGS,
    DemonstrationParameters,
    with_demonstrations,
    with_prompt,
    with_sentence_model,
)
from ..settings import SENTENCE_MODEL
from .combining import Profiles, fit_profiles, fit_trust
from .heads import Head, centring_head, left_out_unseen, ridge_head
from .spelling import spelling_features

# Sources of class scores, which are only centred. The others are vectors, which get a ridge head.
_SCORES = ("label words", "class names")
_AFTER = " after demonstrations"
# The sources' weights relative to the others', where the examples do not say otherwise.
_USUAL_TRUST = {"mask vectors after demonstrations": 4.0, "mask vectors": 2.0, "sentence vectors": 2.0}
# On a CPU, "auto" takes fewer sets as the classes make each longer: about this many demonstrations in all.
_CPU_DEMONSTRATIONS = 12
# A text is far when it is less like any example than this share of the loneliest examples' likeness.
_FAR_SHARE, _LONELY_QUANTILE = 0.7, 0.1


@parameters
class Blend(DemonstrationParameters, HasSources, HasParts, ChecksLabels, Method):
    """Label-word scores, mask vectors and sentence vectors, each trusted as far as it predicts your examples.

    It needs no development set and tunes nothing. docs/methods.md explains it.

    Parameters
    ----------
    sentence_model, sentence_revision : the sentence-transformers model.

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
        (*DEMO_SETTINGS, SENTENCE_MODEL),
        version=2,
    )

    _: KW_ONLY
    sentence_model: str = "sentence-transformers/all-mpnet-base-v2"
    sentence_revision: str | None = None

    def resolve(self, plan: Plan) -> Plan:
        sets = max(1, min(CPU_DEMO_SETS, _CPU_DEMONSTRATIONS // len(plan.task.classes)))
        return with_sentence_model(with_demonstrations(with_prompt(plan, needs_words=False), sets))

    def learn(self, plan: Plan) -> Learned:
        rows, targets = plan.rows, plan.task.targets
        with span(0.0, 1.0, "Reading the examples"):
            sources = _sources(plan, rows)
        heads, scores = {}, dict[str, np.ndarray]()
        for name, by_set in sources.items():
            plain = name.removesuffix(_AFTER)
            fit = centring_head if plain in _SCORES else ridge_head
            heads[name], scores[name] = fit(_over_sets(by_set), targets)
            if name != plain:
                scores[name] = left_out_unseen(fit, by_set, targets, _unseen(plan), scores[plain])
        left_out = np.stack(list(scores.values()))
        trust = fit_trust(left_out, targets, np.array([_USUAL_TRUST.get(name, 1) for name in heads]))
        profiles, logits = fit_profiles(np.tensordot(trust, left_out, 1), targets)
        tensors = {"left_out": softmax(logits, axis=1)}
        tensors |= {f"profiles.{part}": value for part, value in asdict(profiles).items()}
        for (name, head), weight in zip(heads.items(), trust, strict=True):
            tensors[f"trust.{name}"] = np.array([weight])
            tensors |= {f"{name}.{part}": value for part, value in asdict(head).items() if value is not None}
        tensors["sentences"] = plan.sentences.encode([row.text for row in rows])
        return Learned(tensors, plan.cuts(rows, "an example"))

    def adopt(self) -> None:
        tensors = self.tensors_
        weights = {name: float(weight[0]) for name, weight in sorted(under(tensors, "trust").items())}
        self.heads_ = {name: (weight, Head(**under(tensors, name))) for name, weight in weights.items()}
        self.trust_ = {name: weight / max(sum(weights.values()), 1e-9) for name, weight in weights.items()}
        saved = under(tensors, "profiles")
        self.profiles_ = Profiles(**saved) if saved else Profiles.plain(len(self.classes_))
        sentences = tensors["sentences"]
        sample = range(0, len(sentences), max(1, len(sentences) // 500))
        likeness = [np.partition(sentences @ sentences[i], -2)[-2] for i in sample]  # the nearest but itself
        self.far_below_ = _FAR_SHARE * float(np.quantile(likeness, _LONELY_QUANTILE))

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        sources = _sources(self.plan_, rows)
        scores = [
            weight * head.scores(_over_sets(sources[name])) for name, (weight, head) in self.heads_.items()
        ]
        return softmax(self.profiles_.logits(np.sum(scores, axis=0)), axis=1)

    def notes_for(self, rows: Sequence[Row], subject: str) -> tuple[str, ...]:
        far = (f"Take care: {subject} is far from every example.",) if any(map(self.is_far, rows)) else ()
        return (*super().notes_for(rows, subject), *far)

    def cost(self, plan: Plan) -> Cost:
        # The sentence model costs about as much as one prompt without demonstrations.
        per_row = 2 * replace(plan.cloze, demonstrations=None).seconds_per_row(plan.rows)
        per_row += super().cost(plan).row if plan.cloze.sets else 0
        return Cost(per_row * len(plan.rows) + 1, per_row)

    def shares(self) -> dict[str, float]:
        return self.trust_

    def parts(self, row: Row) -> tuple[Part, ...]:
        sources, strength = _sources(self.plan_, [row]), sum(weight for weight, _ in self.heads_.values())
        return tuple(
            Part(
                name.capitalize(),
                self.trust_[name],
                softmax(strength * head.scores(_over_sets(sources[name]))[0]),
            )
            for name, (_, head) in sorted(self.heads_.items(), key=lambda item: -item[1][0])
        )

    def left_out_answers(self) -> np.ndarray:
        return self.tensors_["left_out"]

    def is_far(self, row: Row) -> bool:
        likeness = self.tensors_["sentences"] @ self.plan_.sentences.encode([row.text])[0]
        return bool(likeness.max() < self.far_below_)


def _sources(plan: Plan, rows: Sequence[Row]) -> dict[str, np.ndarray]:
    """(rows, sets, width) each, where a source without demonstrations has one set."""
    sources, cloze, share = {}, plan.cloze, 1 / (2 + 4 * plan.cloze.sets)
    readers = [("", replace(cloze, demonstrations=None), 0, share), (_AFTER, cloze, 2 * share, 1)]
    for suffix, reader, start, end in readers[: 2 if cloze.sets else 1]:
        with span(start, end):
            readout = reader.read(rows)
        sources[f"mask vectors{suffix}"] = np.concatenate(list(readout.vectors.swapaxes(0, 1)), axis=-1)
        if cloze.words:
            sources[f"label words{suffix}"] = np.log(readout.probabilities + 1e-30).mean(axis=1)
    is_pair = "text_b" in cloze.fields
    with span(1, 1):
        sources["sentence vectors"] = plan.sentence_vectors(rows, is_pair)[:, None]
        if cloze.words and not is_pair:
            names = [meaning_of(label) or words[0] for label, words in cloze.words.items()]
            sources["class names"] = sources["sentence vectors"] @ plan.sentences.encode(names).T
    if not is_pair:
        sources["spelling"] = spelling_features([row.text for row in rows])[:, None]
    return sources


def _over_sets(source: np.ndarray) -> np.ndarray:
    return source.mean(axis=1).astype(np.float64)


def _unseen(plan: Plan) -> np.ndarray:
    """(examples, sets): whether no prompt of the set shows the example."""
    cloze = plan.cloze
    assert cloze.demonstrations
    shown = [cloze.demonstrations.shown_in(number) for number in range(cloze.sets)]
    return np.array([[row.only(cloze.fields) not in rows for rows in shown] for row in plan.rows])
