"""ConsPrompt as a classifier."""

from typing import TYPE_CHECKING

import numpy as np

from ...core.rows import Example
from ...prompts.template import Template
from ...prompts.writer import PromptWriter
from ...runtime import load_sentence_model
from ..cloze import GivenWords, Templates
from ..settings import SENTENCE_MODEL, Setting
from ..tuning.method import TUNING_SETTINGS, TunedMethod

if TYPE_CHECKING:
    from ...runtime.tuned import TunedModel
    from ..tuning.loop import Head, Objective


def second_template(source: str) -> str:
    """Another template with the same words around the mask, so that it suits the same label words."""
    if len(Template.parse(source).fields) == 1:
        if source.startswith("{text} "):
            return source.removeprefix("{text} ") + " {text}"
        if source.endswith(" {text}"):
            return "{text} " + source.removesuffix(" {text}")
    return "Consider this: " + source


class ConsPrompt(TunedMethod):
    """Prompt-based tuning with a batch-level and a prompt-level contrastive loss.

    "ConsPrompt: Exploiting Contrastive Samples for Few-shot Prompt Learning". The shared model stays as
    it is.

    Parameters
    ----------
    preset : "quick" tunes adapters on the upper layers, and "paper" a copy of all the weights. Every
        "auto" follows from it; docs/methods.md has the values.
    sampling, filter_ratio : "label" or "sim", and the share of other-label candidates that "sim" keeps.
    t, a, tau : the weights of the batch-level and prompt-level losses, and their temperature.
    steps, batch_size, learning_rate : for AdamW.
    layers, rank : for "quick", how many upper layers get adapters, and their rank.
    sentence_model : the sentence-transformers model that ranks the candidates.

    The others are as for `PVZero`.
    """

    _name = "consprompt"
    _title = "ConsPrompt"
    _summary = "Tunes the model on your examples, pulling like ones together and unlike ones apart."
    _loss_names = ("cross-entropy", "batch-level", "prompt-level")
    _views = 2
    _settings = (
        *TUNING_SETTINGS,
        Setting("sampling", "Sampling", "choice", words=("auto", "label", "sim")),
        Setting("filter_ratio", "Filter ratio", "number", 0, 1),
        Setting("t", "Batch-level weight t", "number", 0, 1000),
        Setting("a", "Prompt-level weight a", "number", 0, 1000),
        Setting("tau", "Temperature tau", "number", 1e-3, 100),
        SENTENCE_MODEL,
    )

    sampling_: str
    filter_ratio_: float
    t_: float
    a_: float
    tau_: float
    sentence_model_: str

    def __init__(
        self,
        templates: Templates = None,
        label_words: GivenWords = None,
        *,
        model: str | None = None,
        revision: str | None = None,
        seed: int = 0,
        preset: str = "quick",
        sampling: str = "auto",
        filter_ratio: float = 0.5,
        t: float = 0.5,
        a: float = 0.5,
        tau: float = 0.07,
        steps: int | str = "auto",
        batch_size: int = 8,
        learning_rate: float | str = "auto",
        layers: int | str = "auto",
        rank: int = 8,
        sentence_model: str = "sentence-transformers/all-MiniLM-L6-v2",
    ) -> None:
        self.templates, self.label_words = templates, label_words
        self.model, self.revision, self.seed = model, revision, seed
        self.sampling, self.filter_ratio, self.sentence_model = sampling, filter_ratio, sentence_model
        self.t, self.a, self.tau = t, a, tau
        self.preset, self.steps, self.batch_size = preset, steps, batch_size
        self.learning_rate, self.layers, self.rank = learning_rate, layers, rank

    def _prepare(self, examples: tuple[Example, ...], classes: np.ndarray) -> None:
        super()._prepare(examples, classes)
        if self.sampling_ == "auto":
            # In a small batch the most similar example is often of another class.
            self.sampling_ = "label" if self.preset_ == "quick" else "sim"
        if len(examples) == len(classes):
            self.notes_.append("With one example per class, the batch-level loss has no positives to use.")
        self.writers_ = list(self.cloze_.writers)
        if len(self.writers_) == 1:
            added = second_template(self.templates_[0])
            self.writers_.append(PromptWriter(self.cloze_.backbone.tokenizer, Template.parse(added), None))
            self.notes_.append(f'The prompt-level loss needs a second template, so "{added}" was added.')

    def _objective(self, model: "TunedModel", head: "Head", trained: list[int]) -> "Objective":
        from .objective import Contrast, ContrastiveObjective

        rows = [self.rows_[i] for i in trained]
        texts = [" ".join(value for _, value in row.fields) for row in rows]
        sentences = load_sentence_model(self.sentence_model_).encode(texts)
        settings = self.sampling_, self.filter_ratio_, self.t_, self.a_, self.tau_, self.seed_
        prompts = [[writer.write(row).prompt for row in rows] for writer in self.writers_]
        contrast = Contrast(sentences, np.array(trained), *settings)
        return ContrastiveObjective(model, head, prompts, self.targets_[trained], contrast)

    def _caption(self) -> str:
        return f"{super()._caption()}, {self.sampling_} sampling"
