"""In-context learning, plain and with contextual calibration."""

from collections.abc import Sequence

import numpy as np

from ..core.rows import Example, Row
from ..prompts.demonstrations import MAX_DEMO_SETS, Demonstrations
from .base import Tensors
from .cloze import ClozeMethod, GivenWords, Templates
from .settings import Setting

CPU_DEMO_SETS = 4
DEMO_SETS = Setting("demo_sets", "Demonstration sets", "whole", 0, MAX_DEMO_SETS, ("auto", "all"))
DEMO_ENCODING = Setting("demo_encoding", "Demonstration encoding", "choice", words=("joint", "cached"))


class DemonstrationMethod(ClozeMethod):
    """A method that writes demonstrations before the text (KNN-C equation 3)."""

    demo_sets_: int | str
    demo_encoding_: str

    def _prepare(self, examples: tuple[Example, ...], classes: np.ndarray) -> None:
        super()._prepare(examples, classes)
        cloze = self.cloze_
        if isinstance(wanted := self.demo_sets_, str):
            wanted = MAX_DEMO_SETS if wanted == "all" or cloze.backbone.hardware.is_gpu else self._cpu_sets()
        if wanted and self.label_words_:
            shown = [Example(row, example.label) for row, example in zip(self.rows_, examples, strict=True)]
            cloze.demonstrations = Demonstrations(shown, wanted, self.seed_)
            if not self._demonstrations_fit():
                cloze.demonstrations = None
                self.notes_.append(
                    f"One demonstration for each of {len(classes)} classes does not fit the model's "
                    f"{cloze.backbone.tokenizer.max_length} tokens, so none are used."
                )
        if self.demo_encoding_ == "cached" and not cloze.backbone.can_cache_demonstrations:
            self.demo_encoding_ = "joint"
            self.notes_.append("Only BERT and RoBERTa models can cache demonstrations, so they are joint.")
        self.demo_sets_, cloze.cached = cloze.sets, self.demo_encoding_ == "cached"

    def _cpu_sets(self) -> int:
        """What "auto" means on a CPU."""
        return CPU_DEMO_SETS

    def _demonstrations_fit(self) -> bool:
        """Judged before a long example, though not so long that it would crowd out any demonstration."""
        by_length = sorted(self.rows_, key=lambda row: len(row.display))
        tokenizer = self.cloze_.backbone.tokenizer
        share = tokenizer.max_length // (4 * len(self.cloze_.fields))
        fields = by_length[len(by_length) * 9 // 10].fields
        probe = Row.of({name: tokenizer.shorten(value, share) for name, value in fields})
        return not any(item.demos_dropped for item in self.cloze_.write([probe]))

    def _caption(self) -> str:
        if not self.demo_sets_:
            return "no demonstrations"
        return f"{self.demo_sets_} demo set{'' if self.demo_sets_ == 1 else 's'}, {self.demo_encoding_}"


class ICL(DemonstrationMethod):
    """The label words' softmax after demonstrations, averaged over the sets (KNN-C equation 3).

    Parameters
    ----------
    demo_sets : how many sets, each with one example per class. "auto" is 4 on a CPU and "all" on a GPU.
    demo_encoding : "joint", as published, or "cached", a faster approximation in which the
        demonstrations do not see the text.

    The others are as for `PVZero`.
    """

    _name = "icl"
    _title = "ICL"
    _summary = "Shows the model one solved example per class before your text."
    _settings = (DEMO_SETS, DEMO_ENCODING)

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
    ) -> None:
        self.templates, self.label_words = templates, label_words
        self.model, self.revision, self.seed = model, revision, seed
        self.demo_sets, self.demo_encoding = demo_sets, demo_encoding


def calibrate(probabilities: np.ndarray, content_free: np.ndarray) -> np.ndarray:
    """Contextual calibration (Zhao et al., 2021). (..., classes), (..., classes) -> (..., classes)"""
    ratios = probabilities / np.maximum(content_free, 1e-30)
    return ratios / ratios.sum(axis=-1, keepdims=True)


class CalibratedICL(ICL):
    """`ICL`, with each prompt's probabilities divided by those that it gives the text "N/A"."""

    _name = "icl-cc"
    _title = "ICL+CC"
    _summary = "ICL, less the bias that the same prompt shows on an empty text."

    def _learn(self) -> Tensors:
        return {"content_free": self.cloze_.read([self.cloze_.content_free_row]).probabilities[0]}

    def _probabilities(self, rows: Sequence[Row]) -> np.ndarray:
        return calibrate(self.cloze_.read(rows).probabilities, self.tensors_["content_free"]).mean(
            axis=(1, 2)
        )
