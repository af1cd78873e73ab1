"""What Blend reads in a text. Saved classifiers depend on what each source's name means."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...core.progress import span
from ...core.rows import Row
from ...prompts.library import meaning_of
from ..cloze import Cloze
from ..contract import Plan
from .heads import Head, centring_head, linear_head, ridge_head, unit
from .overlap import overlap_features
from .spelling import CUT_BY_OLDER_FITS, names_in, spelling_features, word_features

AFTER_DEMONSTRATIONS = " after demonstrations"
SENTENCE_VECTORS = "sentence vectors"
DESCRIPTIONS = "descriptions"


@dataclass(frozen=True)
class Source:
    by_set: np.ndarray  # (rows, demonstration sets, width), with one set where there are none
    fit: Callable[[np.ndarray, np.ndarray], tuple[Head, np.ndarray]]
    usual_trust: float = 1.0  # relative to the others, where the examples do not say otherwise
    sharpness: float = 0.0  # of a source that scores the classes: what makes logits of them without examples

    @classmethod
    def of_scores(cls, scores: np.ndarray, usual_trust: float = 1.0, *, sharpness: float) -> Self:
        """`scores` is (rows, classes)."""
        return cls(scores[:, None], centring_head, usual_trust, sharpness)

    @property
    def features(self) -> np.ndarray:
        return self.by_set.mean(axis=1).astype(np.float64)

    @property
    def scores_classes(self) -> bool:
        return self.fit is centring_head

    def among(self, classes: np.ndarray) -> Self:
        """As if there were only the classes that are marked."""
        return replace(self, by_set=self.by_set[..., classes]) if self.scores_classes else self


Sources = Mapping[str, Source]


def unaided_logits(sources: Sources) -> dict[str, np.ndarray]:
    """(rows, classes) of each source that needs no example."""
    return {name: source.sharpness * source.features for name, source in sources.items() if source.sharpness}


def cloze_sources(plan: Plan, rows: Sequence[Row]) -> dict[str, Source]:
    cloze, plain = plan.cloze, plan.cloze.plain
    share = 1 / (2 + 4 * cloze.sets)
    with span(0, share):
        vectors, scores = _at_the_mask(plain, rows)
    sources = {"mask vectors": Source(vectors, ridge_head, 2.0)}
    if cloze.words:
        if plan.task.descriptions:  # there may be no examples to show the model's leaning
            scores = scores - _at_the_mask(plain, [plain.content_free_row])[1]
        sources["label words"] = Source(scores, centring_head, sharpness=0.35)
    if cloze.sets:
        with span(2 * share, 1):
            vectors, scores = _at_the_mask(cloze, rows)
        sources[f"mask vectors{AFTER_DEMONSTRATIONS}"] = Source(vectors, ridge_head, 4.0)
        sources[f"label words{AFTER_DEMONSTRATIONS}"] = Source(scores, centring_head)
    return sources


def text_sources(plan: Plan, rows: Sequence[Row]) -> dict[str, Source]:
    texts, vectors = [row.text for row in rows], plan.sentence_vectors(rows, is_pair=False)
    sources = {SENTENCE_VECTORS: Source(vectors[:, None], ridge_head, 2.0)}
    if words := plan.cloze.words:
        names = [meaning_of(label) or found[0] for label, found in words.items()]
        likeness, sharpness = (
            vectors @ plan.sentences.encode(names).T,
            4.0 if plan.task.descriptions else 16.0,
        )
        sources["class names"] = Source.of_scores(likeness, sharpness=sharpness)
        if plan.task.is_multi_label:
            sources["names in the text"] = Source.of_scores(names_in(texts, names), sharpness=4.0)
    if plan.task.descriptions:
        sources[DESCRIPTIONS] = Source.of_scores(vectors @ _meanings(plan).T, 1.5, sharpness=14.0)
    sources["spelling"] = Source(spelling_features(texts, _cut(plan))[:, None], ridge_head)
    if plan.task.is_multi_label:
        sources["words"] = Source(word_features(texts)[:, None], ridge_head)
    return sources


def pair_sources(plan: Plan, rows: Sequence[Row]) -> dict[str, Source]:
    vectors = plan.sentence_vectors(rows, is_pair=True)
    first, second, _ = np.split(vectors, 3, axis=1)
    likeness = (first * second).sum(axis=1, keepdims=True)
    return {
        SENTENCE_VECTORS: Source(vectors[:, None], ridge_head, 2.0),
        "likeness in meaning": Source(likeness[:, None], linear_head, 2.0),
        "shared words": Source(overlap_features(rows, _cut(plan))[:, None], linear_head, 2.0),
    }


def _at_the_mask(cloze: Cloze, rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
    """The templates' vectors side by side (rows, sets, width), and mean scores (rows, sets, classes)."""
    readout = cloze.read(rows)
    vectors = np.concatenate(list(readout.vectors.swapaxes(0, 1)), axis=-1)
    return vectors, np.log(readout.probabilities + 1e-30).mean(axis=1)


def _meanings(plan: Plan) -> np.ndarray:
    """(classes, width) unit vectors of what sets each class's description apart, or else its name."""
    alone, named = [], []
    for label in plan.task.classes:
        name, description = meaning_of(label), plan.task.descriptions.get(label, "").strip()
        word = plan.cloze.words[label][0] if plan.cloze.words else label
        alone.append(description or name or word)
        named.append(f"{name}: {description}" if name and description else alone[-1])
    vectors = plan.sentences.encode(alone) + plan.sentences.encode(named)
    return unit(vectors - vectors.mean(axis=0))


def _cut(plan: Plan) -> int | None:
    return None if plan.reads_whole_texts else CUT_BY_OLDER_FITS
