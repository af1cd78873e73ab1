"""Turns texts into Blend's inputs. Saved classifiers depend on what each input's name means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...core.progress import span
from ...core.rows import Row
from ...prompts.library import meaning_of
from ..cloze import Cloze
from ..contract import Plan
from .heads import FitHead, centring_head, linear_head, ridge_head, spelling_head
from .overlap import overlap_features
from .ridge import unit
from .spelling import TRUNCATED_CHARACTERS, names_in, spelling_features, word_features

AFTER_DEMONSTRATIONS = " after demonstrations"
SENTENCE_VECTORS = "sentence vectors"
DESCRIPTIONS = "descriptions"


@dataclass(frozen=True)
class Features:
    """One of Blend's inputs for some rows, and the kind of head that is fitted on it."""

    by_set: np.ndarray  # (rows, demonstration sets, width), with one set where there are none
    fit: FitHead
    usual_trust: float = 1.0  # relative to the others, where the examples do not say otherwise
    sharpness: float = 0.0  # turns class scores into logits without any example; 0 where they cannot be

    @classmethod
    def of_scores(cls, scores: np.ndarray, usual_trust: float = 1.0, *, sharpness: float) -> Self:
        """Make an input of (rows, classes) scores, which needs only centring."""
        return cls(scores[:, None], centring_head, usual_trust, sharpness)

    @property
    def values(self) -> np.ndarray:
        """The (rows, width) mean over the demonstration sets."""
        return self.by_set.mean(axis=1).astype(np.float64)

    @property
    def scores_classes(self) -> bool:
        return self.fit is centring_head

    @property
    def is_spelling(self) -> bool:
        """Whether a text's words could be read back from its row, so that no single row may be saved."""
        return self.fit is spelling_head

    def among(self, classes: np.ndarray) -> Self:
        """Return this input as if there were only the classes that `classes` marks."""
        return replace(self, by_set=self.by_set[..., classes]) if self.scores_classes else self


NamedFeatures = Mapping[str, Features]


def unaided_logits(inputs: NamedFeatures) -> dict[str, np.ndarray]:
    """Return the (rows, classes) logits of each input that needs no example."""
    return {name: found.sharpness * found.values for name, found in inputs.items() if found.sharpness}


def cloze_features(plan: Plan, rows: Sequence[Row]) -> dict[str, Features]:
    """Return the backbone's inputs: mask vectors and label words, without and with demonstrations."""
    cloze = plan.cloze
    plain = cloze.plain
    share = 1 / (2 + 4 * cloze.sets)
    with span(0, share):
        vectors, scores = _at_the_mask(plain, rows)
    inputs = {"mask vectors": Features(vectors, ridge_head, 2.0)}
    if cloze.words:
        if plan.task.descriptions:  # there may be no examples to show the model's leaning
            scores = scores - _at_the_mask(plain, [plain.content_free_row])[1]
        inputs["label words"] = Features(scores, centring_head, sharpness=0.35)
    if cloze.sets:
        with span(2 * share, 1):
            vectors, scores = _at_the_mask(cloze, rows)
        inputs[f"mask vectors{AFTER_DEMONSTRATIONS}"] = Features(vectors, ridge_head, 4.0)
        inputs[f"label words{AFTER_DEMONSTRATIONS}"] = Features(scores, centring_head)
    return inputs


def text_features(plan: Plan, rows: Sequence[Row]) -> dict[str, Features]:
    """Return the inputs that single texts get from the sentence model and from their spelling."""
    texts = [row.text for row in rows]
    vectors = plan.sentence_vectors(rows, is_pair=False)
    inputs = {SENTENCE_VECTORS: Features(vectors[:, None], ridge_head, 2.0)}
    if words := plan.cloze.words:
        names = [meaning_of(label) or found[0] for label, found in words.items()]
        likeness = vectors @ plan.sentences.encode(names).T
        sharpness = 4.0 if plan.task.descriptions else 16.0
        inputs["class names"] = Features.of_scores(likeness, sharpness=sharpness)
        if plan.task.is_multi_label:
            inputs["names in the text"] = Features.of_scores(names_in(texts, names), sharpness=4.0)
    if plan.task.descriptions:
        inputs[DESCRIPTIONS] = Features.of_scores(vectors @ _meanings(plan).T, 1.5, sharpness=14.0)
    inputs["spelling"] = Features(spelling_features(texts, _most_characters(plan))[:, None], spelling_head)
    if plan.task.is_multi_label:
        inputs["words"] = Features(word_features(texts)[:, None], spelling_head)
    return inputs


def pair_features(plan: Plan, rows: Sequence[Row]) -> dict[str, Features]:
    """Return the inputs that pairs get from the sentence model and from the words that they share."""
    vectors = plan.sentence_vectors(rows, is_pair=True)
    first, second, _ = np.split(vectors, 3, axis=1)
    likeness = (first * second).sum(axis=1, keepdims=True)
    return {
        SENTENCE_VECTORS: Features(vectors[:, None], ridge_head, 2.0),
        "likeness in meaning": Features(likeness[:, None], linear_head, 2.0),
        "shared words": Features(overlap_features(rows, _most_characters(plan))[:, None], linear_head, 2.0),
    }


def _at_the_mask(cloze: Cloze, rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
    """Return the templates' vectors side by side (rows, sets, width), and their mean log probabilities."""
    readout = cloze.read(rows)
    vectors = np.concatenate(list(readout.vectors.swapaxes(0, 1)), axis=-1)
    return vectors, np.log(readout.probabilities + 1e-30).mean(axis=1)


def description_vectors(plan: Plan, with_names: bool = True) -> np.ndarray:
    """Return the (classes, width) sentence vectors of each class's description, or else of its name."""
    texts = []
    for label in plan.task.classes:
        name = meaning_of(label)
        description = plan.task.descriptions.get(label, "").strip()
        word = plan.cloze.words[label][0] if plan.cloze.words else label
        is_named = with_names and name and description
        texts.append(f"{name}: {description}" if is_named else description or name or word)
    return plan.sentences.encode(texts)


def _meanings(plan: Plan) -> np.ndarray:
    """Return (classes, width) unit vectors of what sets each class's description apart from the others."""
    vectors = description_vectors(plan, with_names=False) + description_vectors(plan)
    return unit(vectors - vectors.mean(axis=0))


def _most_characters(plan: Plan) -> int | None:
    return TRUNCATED_CHARACTERS if plan.truncates else None
