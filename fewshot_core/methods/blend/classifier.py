"""Blend as a classifier."""

from collections.abc import Sequence
from copy import copy
from dataclasses import asdict

import numpy as np
from scipy.special import softmax

from ...core.progress import span
from ...core.rows import Example, Row
from ...prompts.library import meaning_of
from ...runtime import load_sentence_model
from ..base import Tensors, under
from ..baselines import sentence_features, sentence_notes
from ..cloze import GivenWords, Templates
from ..icl import CPU_DEMO_SETS, DEMO_ENCODING, DEMO_SETS, DemonstrationMethod
from ..settings import SENTENCE_MODEL
from .combining import Profiles, fit_profiles, fit_trust
from .heads import Head, centring_head, ridge_head
from .spelling import spelling_features

# Sources of class scores, which are only centred. The others are vectors, which get a ridge head.
_SCORES = ("label words", "label words after demonstrations", "class names")
# The sources' weights relative to the others', where the examples do not say otherwise.
_USUAL_TRUST = {"mask vectors after demonstrations": 4.0, "mask vectors": 2.0, "sentence vectors": 2.0}
# On a CPU, "auto" takes fewer sets as the classes make each longer: about this many demonstrations in all.
_CPU_DEMONSTRATIONS = 12
# A text is far when it is less like any example than this share of the loneliest examples' likeness.
_FAR_SHARE, _LONELY_QUANTILE = 0.7, 0.1


class Blend(DemonstrationMethod):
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

    _name = "blend"
    _title = "Blend"
    _summary = "Weighs the prompt and several kinds of vector by how they do on your examples."
    _needs_label_words = False
    _settings = (DEMO_SETS, DEMO_ENCODING, SENTENCE_MODEL)

    sentence_model_: str

    def __init__(
        self,
        templates: Templates = None,
        label_words: GivenWords = None,
        *,
        model: str | None = None,
        revision: str | None = None,
        seed: int = 0,
        demo_sets: int | str = "auto",
        demo_encoding: str = "joint",
        sentence_model: str = "sentence-transformers/all-mpnet-base-v2",
        sentence_revision: str | None = None,
    ) -> None:
        self.templates, self.label_words = templates, label_words
        self.model, self.revision, self.seed = model, revision, seed
        self.demo_sets, self.demo_encoding = demo_sets, demo_encoding
        self.sentence_model, self.sentence_revision = sentence_model, sentence_revision

    def _prepare(self, examples: tuple[Example, ...], classes: np.ndarray) -> None:
        super()._prepare(examples, classes)
        self.encoder_ = load_sentence_model(self.sentence_model_, self.sentence_revision)
        self.sentence_model_, self.sentence_revision_ = self.encoder_.name, self.encoder_.revision
        self.plain_cloze_ = copy(self.cloze_)
        self.plain_cloze_.demonstrations = None

    def _cpu_sets(self) -> int:
        return max(1, min(CPU_DEMO_SETS, _CPU_DEMONSTRATIONS // len(self.classes_)))

    def _sources(self, rows: Sequence[Row]) -> dict[str, np.ndarray]:
        """(rows, width) each."""
        sources, share = {}, 1 / (2 + 4 * self.cloze_.sets)
        readers = {"": (self.plain_cloze_, 0, share), " after demonstrations": (self.cloze_, 2 * share, 1)}
        for suffix, (cloze, start, end) in list(readers.items())[: 2 if self.cloze_.sets else 1]:
            with span(start, end):
                readout = cloze.read(rows)
            sources[f"mask vectors{suffix}"] = readout.vectors.mean(axis=2).reshape(len(rows), -1)
            if self.label_words_:
                sources[f"label words{suffix}"] = np.log(readout.probabilities + 1e-30).mean(axis=(1, 2))
        is_pair = "text_b" in self.cloze_.fields
        with span(1, 1):
            sources["sentence vectors"] = sentence_features(self.encoder_, rows, is_pair)
            if self.label_words_ and not is_pair:
                names = [meaning_of(label) or words[0] for label, words in self.label_words_.items()]
                sources["class names"] = sources["sentence vectors"] @ self.encoder_.encode(names).T
        if not is_pair:
            sources["spelling"] = spelling_features([row.text for row in rows])
        return {name: values.astype(np.float64) for name, values in sources.items()}

    def _learn(self) -> Tensors:
        rows = [example.row for example in self.examples_]
        with span(0.0, 1.0, "Reading the examples"):
            sources = self._sources(rows)
        fitted = {
            name: (centring_head if name in _SCORES else ridge_head)(values, self.targets_)
            for name, values in sources.items()
        }
        left_out = np.stack([scores for _, scores in fitted.values()])
        trust = fit_trust(left_out, self.targets_, np.array([_USUAL_TRUST.get(name, 1) for name in fitted]))
        profiles, logits = fit_profiles(np.tensordot(trust, left_out, 1), self.targets_)
        tensors = {"left_out": softmax(logits, axis=1)}
        tensors |= {f"profiles.{part}": value for part, value in asdict(profiles).items()}
        for (name, (head, _)), weight in zip(fitted.items(), trust, strict=True):
            tensors[f"trust.{name}"] = np.array([weight])
            tensors |= {f"{name}.{part}": value for part, value in asdict(head).items() if value is not None}
        tensors["sentences"] = self.encoder_.encode([row.text for row in rows])
        self.notes_ += self._cuts(rows, "an example")
        return tensors

    def _adopt(self, tensors: Tensors) -> None:
        weights = {name: float(weight[0]) for name, weight in sorted(under(tensors, "trust").items())}
        self.heads_ = {name: (weight, Head(**under(tensors, name))) for name, weight in weights.items()}
        self.trust_ = {name: weight / max(sum(weights.values()), 1e-9) for name, weight in weights.items()}
        saved = under(tensors, "profiles")
        self.profiles_ = Profiles(**saved) if saved else Profiles.plain(len(self.classes_))
        sentences = tensors["sentences"]
        sample = range(0, len(sentences), max(1, len(sentences) // 500))
        likeness = [np.partition(sentences @ sentences[i], -2)[-2] for i in sample]  # the nearest but itself
        self.far_below_ = _FAR_SHARE * float(np.quantile(likeness, _LONELY_QUANTILE))

    def _probabilities(self, rows: Sequence[Row]) -> np.ndarray:
        sources = self._sources(rows)
        scores = [weight * head.scores(sources[name]) for name, (weight, head) in self.heads_.items()]
        return softmax(self.profiles_.logits(np.sum(scores, axis=0)), axis=1)

    def _fields(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(("text", *super()._fields())))

    def _notes_for(self, rows: Sequence[Row], subject: str) -> tuple[str, ...]:
        far = (f"Take care: {subject} is far from every example.",) if any(map(self._is_far, rows)) else ()
        return (*self._cuts(rows, subject), *far)

    def _cuts(self, rows: Sequence[Row], subject: str) -> tuple[str, ...]:
        return (*super()._notes_for(rows, subject), *sentence_notes(self.encoder_, rows, subject))

    def _is_far(self, row: Row) -> bool:
        return bool(
            (self.tensors_["sentences"] @ self.encoder_.encode([row.text])[0]).max() < self.far_below_
        )

    def _estimate_seconds(self) -> tuple[float, float]:
        # The sentence model costs about as much as one prompt without demonstrations.
        per_row = 2 * self.plain_cloze_.seconds_per_row(self.rows_)
        per_row += super()._estimate_seconds()[1] if self.cloze_.sets else 0
        return per_row * len(self.rows_) + 1, per_row

    def _passes(self) -> int:
        return super()._passes() + 2

    def _shares(self) -> dict[str, float]:
        return self.trust_
