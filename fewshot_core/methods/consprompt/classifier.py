"""ConsPrompt as a classifier."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...backbone import load_sentence_model
from ...examples.model import Example, Row
from ...progress import span
from ...prompts.template import Template
from ...prompts.writer import PromptWriter
from ..base import Tensors
from ..cloze import ClozeMethod, GivenWords, Templates
from ..settings import SENTENCE_MODEL, Setting

if TYPE_CHECKING:
    from ...backbone.tuned import TunedModel

_MIN_STEPS, _MAX_STEPS, _EPOCHS = 60, 400, 6


def second_template(source: str) -> str:
    """Another template with the same words around the mask, so that it suits the same label words."""
    if len(Template.parse(source).fields) == 1:
        if source.startswith("{text} "):
            return source.removeprefix("{text} ") + " {text}"
        if source.endswith(" {text}"):
            return "{text} " + source.removesuffix(" {text}")
    return "Consider this: " + source


class ConsPrompt(ClozeMethod):
    """Prompt-based tuning with a batch-level and a prompt-level contrastive loss.

    "ConsPrompt: Exploiting Contrastive Samples for Few-shot Prompt Learning". Low-rank adapters on the
    upper layers are tuned, and the shared model stays as it is.

    Parameters
    ----------
    sampling, filter_ratio : "label" or "sim", and the share of other-label candidates that "sim" keeps.
    t, a, tau : the weights of the batch-level and prompt-level losses, and their temperature.
    steps, batch_size, learning_rate : "auto" steps are six passes over the examples, from 60 to 400.
    layers, rank : how many upper layers get adapters ("auto": half, at most 8), and their rank.
    sentence_model : the sentence-transformers model that ranks the candidates.

    The others are as for `PVZero`.
    """

    _name = "consprompt"
    _title = "ConsPrompt"
    _summary = "Tunes the model on your examples, pulling like ones together and unlike ones apart."
    _tunes_model = True
    _settings = (
        Setting("sampling", "Sampling", "choice", words=("label", "sim")),
        Setting("filter_ratio", "Filter ratio", "number", 0, 1),
        Setting("t", "Batch-level weight t", "number", 0, 1000),
        Setting("a", "Prompt-level weight a", "number", 0, 1000),
        Setting("tau", "Temperature tau", "number", 1e-3, 100),
        Setting("steps", "Steps", "whole", 1, 10_000, ("auto",)),
        Setting("batch_size", "Batch size", "whole", 4, 64),
        Setting("learning_rate", "Learning rate", "number", 1e-7, 0.1),
        Setting("layers", "Tuned layers", "whole", 1, 64, ("auto",)),
        Setting("rank", "Adapter rank", "whole", 1, 64),
        SENTENCE_MODEL,
    )

    sampling_: str
    filter_ratio_: float
    t_: float
    a_: float
    tau_: float
    steps_: int
    batch_size_: int
    learning_rate_: float
    layers_: int
    rank_: int
    sentence_model_: str

    def __init__(
        self,
        templates: Templates = None,
        label_words: GivenWords = None,
        *,
        model: str | None = None,
        revision: str | None = None,
        seed: int = 0,
        sampling: str = "label",
        filter_ratio: float = 0.5,
        t: float = 0.5,
        a: float = 0.5,
        tau: float = 0.07,
        steps: int | str = "auto",
        batch_size: int = 8,
        learning_rate: float = 2e-3,
        layers: int | str = "auto",
        rank: int = 8,
        sentence_model: str = "sentence-transformers/all-MiniLM-L6-v2",
    ) -> None:
        self.templates, self.label_words = templates, label_words
        self.model, self.revision, self.seed = model, revision, seed
        self.sampling, self.filter_ratio, self.sentence_model = sampling, filter_ratio, sentence_model
        self.t, self.a, self.tau = t, a, tau
        self.steps, self.batch_size, self.learning_rate = steps, batch_size, learning_rate
        self.layers, self.rank = layers, rank

    def _prepare(self, examples: tuple[Example, ...], classes: np.ndarray) -> None:
        super()._prepare(examples, classes)
        backbone = self.cloze_.backbone
        if self.steps == "auto":
            passes = math.ceil(_EPOCHS * len(examples) / self.batch_size_)
            self.steps_ = min(max(passes, _MIN_STEPS), _MAX_STEPS)
        self.layers_ = min(math.ceil(backbone.depth / 2), 8) if self.layers == "auto" else self.layers_
        if len(examples) == len(classes):
            self.notes_.append("With one example per class, the batch-level loss has no positives to use.")
        self.writers_ = list(self.cloze_.writers)
        if len(self.writers_) == 1:
            added = second_template(self.templates_[0])
            self.writers_.append(PromptWriter(backbone.tokenizer, Template.parse(added), None))
            self.notes_.append(f'The prompt-level loss needs a second template, so "{added}" was added.')

    def _learn(self) -> Tensors:
        from .training import Lesson, Schedule, tune

        order = self._fixed_order()
        rows = [self.rows_[i] for i in order]
        with span(0.0, 0.03, "Ranking the examples"):
            texts = [" ".join(value for _, value in row.fields) for row in rows]
            sentences = load_sentence_model(self.sentence_model_).encode(texts)
            prompts = [[writer.write(row).prompt for row in rows] for writer in self.writers_]
            lesson = Lesson(prompts, self.targets_[order], sentences, *self.cloze_.head)
        schedule = Schedule(
            self.steps_,
            self.batch_size_,
            self.learning_rate_,
            self.sampling_,
            self.filter_ratio_,
            self.t_,
            self.a_,
            self.tau_,
            self.seed_,
        )
        model = self._untrained_model()
        with span(0.03, 1.0, "Training"):
            losses = tune(model, lesson, schedule)
        self.notes_ += self._notes_for(rows, "an example")
        return {"losses": losses, **model.state()}

    def _adopt(self, tensors: Tensors) -> None:
        self.tuned_ = self._untrained_model()
        self.tuned_.restore(tensors)

    def _probabilities(self, rows: Sequence[Row]) -> np.ndarray:
        states = self.tuned_.mask_states([item.prompt for item in self.cloze_.write(rows)])
        return self.cloze_.readout(states).probabilities.mean(axis=(1, 2))

    def _estimate_seconds(self) -> tuple[float, float]:
        per_row = super()._estimate_seconds()[1]
        # Two views of each example go forward and back through the tuned layers.
        tuned_share = min(1.0, self.layers_ / self.cloze_.backbone.depth)
        per_example = per_row / len(self.templates_) * 2 * 2.5 * tuned_share
        return self.steps_ * self.batch_size_ * per_example + per_row * len(self.rows_) + 3, per_row

    def _caption(self) -> str:
        return f"{self.steps_} steps, {self.sampling_} sampling"

    def _loss_curves(self) -> dict[str, tuple[float, ...]]:
        from .training import LOSS_NAMES

        return dict(zip(LOSS_NAMES, map(tuple, self.tensors_["losses"].T.tolist()), strict=True))

    def _untrained_model(self) -> "TunedModel":
        from ...backbone.tuned import TunedModel

        return TunedModel(self.cloze_.backbone, self.layers_, self.rank_, self.seed_)
