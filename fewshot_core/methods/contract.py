"""The values that pass between a method and the rest of the program."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..core.deciding import LabelMode, as_marks
from ..core.errors import InputError
from ..core.lazy import cached_property
from ..core.notices import Notice, kind_of
from ..core.rows import Example, Row, count_labels
from ..core.soundness import check_answers
from ..prompts.writer import budget_notes
from ..readers.language import main_language
from ..runtime import nearest_precision, present_precision
from .cloze import Cloze
from .settings import Setting

if TYPE_CHECKING:
    from ..runtime.entailment import EntailmentModel, Pair
    from ..runtime.model import Backbone
    from ..runtime.sentences import SentenceModel

Tensors = Mapping[str, np.ndarray]
_HALF_A_PAIR = 'The examples are pairs, so give every text a "text_b".'


@dataclass(frozen=True)
class Description:
    """What the page, the command line and the store know of a method before it is fitted."""

    name: str  # lower-case letters, digits and hyphens
    title: str
    summary: str  # one sentence in plain words
    settings: tuple[Setting, ...] = ()
    version: int = 1  # raise it when the same inputs learn something else, so that stored fits are made again
    improves: str = ""  # the method that it is meant to beat
    ablations: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # settings, by a short tag
    caveat: str = ""  # what our own measurements say against it


@dataclass(frozen=True)
class Task:
    """Everything that a method may learn from."""

    examples: tuple[Example, ...]
    classes: tuple[str, ...]  # in the order of the answers' columns
    development: tuple[Example, ...] = ()  # the papers' protocol has these, in place of held-out folds
    is_multi_label: bool = False  # a text may have several labels, or none
    descriptions: Mapping[str, str] = field(default_factory=dict)  # what a class means, by its name
    pool: tuple[Row, ...] = ()  # unlabelled texts

    @classmethod
    def of(
        cls,
        examples: Sequence[Example],
        development: Sequence[Example] = (),
        *,
        is_multi_label: bool = False,
        descriptions: Mapping[str, str] | None = None,
        pool: Sequence[Row] = (),
    ) -> Self:
        """Make a task whose classes are the examples' labels and the described ones, sorted."""
        described = dict(descriptions or {})
        classes = sorted({*count_labels(examples), *described})
        return cls(
            tuple(examples), tuple(classes), tuple(development), is_multi_label, described, tuple(pool)
        )

    @property
    def label_mode(self) -> LabelMode:
        """Whether a text has one label or several. A fit's `label_mode_` adds its own threshold."""
        return LabelMode.of(self.is_multi_label)

    @cached_property
    def targets(self) -> np.ndarray:
        """The class number of each example, (examples,), where a text has one label."""
        columns = {name: column for column, name in enumerate(self.classes)}
        return np.array([columns[example.label] for example in self.examples], int)

    @cached_property
    def marks(self) -> np.ndarray:
        """The labels of each example, as (examples, classes) booleans."""
        return as_marks([example.labels or () for example in self.examples], self.classes)

    @property
    def typical_row(self) -> Row:
        """A row with the fields that the task's rows have, even where there is no example."""
        return self.examples[0].row if self.examples else next(iter(self.pool), Row.of(""))

    @cached_property
    def language(self) -> str:
        """The main language of the examples or, without any, of the unlabelled texts."""
        return main_language(row.whole_text for row in [e.row for e in self.examples] or self.pool)

    @property
    def is_pair(self) -> bool:
        return self.typical_row.text_b is not None


@dataclass(frozen=True)
class Entailing:
    """How rows are put to an entailment model."""

    model: "EntailmentModel"
    hypotheses: tuple[str, ...]  # by class, or none for pairs
    verdicts: tuple[int, ...]  # for pairs, the verdict that each class stands for, where its word tells

    def pairs(self, row: Row) -> list["Pair"]:
        """Return the premises and hypotheses that the model judges for `row`."""
        if self.hypotheses:
            return [(row.text, hypothesis) for hypothesis in self.hypotheses]
        if row.text_b is None:
            raise InputError(_HALF_A_PAIR, "query")
        return [(row.text, row.text_b), (row.text_b, row.text)]


@dataclass(frozen=True)
class Plan:
    """The task, settings and models of a fit: all that is settled before anything is learned."""

    task: Task
    settings: Mapping[str, Any]  # every parameter, checked, with "auto" resolved
    notes: tuple[str, ...] = ()
    caption: str = ""  # the settings that should stand beside every result
    prompting: Cloze | None = None
    sentence_model: "SentenceModel | None" = None
    entailing: Entailing | None = None
    is_tuned: bool = False  # whether the method trains a model of its own
    is_restored: bool = False  # a saved fit's settings are settled already, and its texts may be gone
    saved_precision: str | None = None  # a restored fit keeps it, or the nearest that the device has
    truncates: bool = False  # long texts lose their ends, in place of being read in windows

    def resolving(self, **settings: Any) -> Self:
        """Return the plan with these settings changed."""
        return replace(self, settings={**self.settings, **settings})

    def noting(self, *notes: str) -> Self:
        """Return the plan with these notes for the user added."""
        return replace(self, notes=(*self.notes, *notes))

    @property
    def cloze(self) -> Cloze:
        assert self.prompting, "this plan has no prompt"
        return self.prompting

    @property
    def sentences(self) -> "SentenceModel":
        assert self.sentence_model, "this plan has no sentence model"
        return self.sentence_model

    @property
    def entailment(self) -> Entailing:
        assert self.entailing, "this plan has no entailment model"
        return self.entailing

    @property
    def fields(self) -> tuple[str, ...]:
        """The fields of a row that are read."""
        if self.prompting is None:
            return ("text", "text_b")
        return tuple(dict.fromkeys(("text",) * bool(self.sentence_model) + self.cloze.fields))

    @cached_property
    def rows(self) -> list[Row]:
        """The examples' rows, with only the fields that are read."""
        return [example.row.only(self.fields) for example in self.task.examples]

    @property
    def fixed_order(self) -> list[int]:
        """The examples' numbers in an order for training that does not depend on the caller's."""
        columns = [np.flatnonzero(marks).tolist() for marks in self.task.marks]
        return sorted(range(len(self.rows)), key=lambda i: (self.rows[i], columns[i]))

    @property
    def passes(self) -> int:
        """About how many prompts one answer takes."""
        prompts = len(self.cloze.templates) * max(1, self.cloze.sets) if self.prompting else 0
        judged = len(self.entailing.pairs(self.task.typical_row)) if self.entailing else 0
        return prompts + 2 * bool(self.sentence_model) + 2 * judged

    @property
    def precision(self) -> str:
        if self.prompting:
            return self.cloze.backbone.hardware.precision
        return self.sentences.precision if self.sentence_model else "float32"

    @property
    def wanted_precision(self) -> str:
        """The precision to load models in: the device's own, or the nearest to a restored fit's."""
        return nearest_precision(self.saved_precision) if self.is_restored else present_precision()

    @property
    def origin(self) -> dict[str, Any]:
        """What a saved fit records so that it reads texts in the same way again."""
        return {"precision": self.precision, "whole_texts": not self.truncates}

    @property
    def models(self) -> list["Backbone | SentenceModel | EntailmentModel"]:
        backbone = self.prompting.backbone if self.prompting else None
        judge = self.entailing.model if self.entailing else None
        return [model for model in (backbone, self.sentence_model, judge) if model]

    @property
    def model_bytes(self) -> int:
        """The memory that the models' weights take."""
        return sum(model.weight_bytes for model in self.models)

    @property
    def is_multilingual(self) -> bool:
        """Whether none of its models is known to read English alone."""
        return not any(model.is_english_only for model in self.models)

    def passages(self, row: Row) -> list[tuple[str, int, int]]:
        """Return the windows in which the backbone, or else the sentence model, reads `row`.

        Each is a field's name and a range of characters.
        """
        spans = {name: [(0, len(text))] for name, text in row.only(self.fields).fields}
        if self.prompting and self.cloze.prompts([row])[0].later:
            spans |= self.cloze.writers[0].spans(row)
        elif self.sentence_model and not self.prompting:
            spans = {name: self.sentences.spans(row.get(name) or "") for name in spans}
        return [(name, start, end) for name, own in spans.items() for start, end in own]

    def cuts(self, rows: Sequence[Row], subject: str) -> tuple[str, ...]:
        """Return notes on what the models have no room for in `rows`, which `subject` names."""
        notes: list[str] = []
        if self.prompting:
            notes += budget_notes(self.cloze.cuts(rows), subject)
        if not self.truncates:
            return tuple(notes)
        texts = (text for row in rows for text in (row.text, row.text_b or ""))
        if self.sentence_model and any(map(self.sentences.cuts, texts)):
            limit = self.sentences.max_tokens
            sentence = f"Too long for the sentence model: {subject} was cut to its first {limit} tokens."
            notes.append(Notice("text-cut", sentence))
        if (judge := self.entailing) and any(judge.model.cuts(p) for row in rows for p in judge.pairs(row)):
            sentence = (
                f"Too long for the entailment model: {subject} was cut to {judge.model.max_tokens} tokens."
            )
            notes.append(Notice("text-cut", sentence))
        if any(kind_of(note) == "text-cut" for note in notes):
            sentence = "This classifier is from an earlier version. Fit it again to read whole texts."
            notes.append(Notice("older-fit", sentence))
        return tuple(notes)

    def sentence_vectors(self, rows: Sequence[Row], is_pair: bool) -> np.ndarray:
        """Return (rows, width) sentence vectors. A pair is [u, v, |u - v|], as in Sentence-BERT."""
        first = self.sentences.encode([row.text for row in rows]).astype(np.float64)
        check_answers(first, f'The sentence model "{self.sentences.name}"')
        if not is_pair:
            return first
        if any(row.text_b is None for row in rows):
            raise InputError(_HALF_A_PAIR, "query")
        second = self.sentences.encode([row.text_b or "" for row in rows])
        return np.hstack([first, second, np.abs(first - second)])


@dataclass(frozen=True)
class Learned:
    """What a method's `learn` returns."""

    tensors: Tensors = field(default_factory=dict)  # all that is saved, besides the plan
    notes: tuple[str, ...] = ()
    chosen: Mapping[str, Any] = field(default_factory=dict)  # settings that only learning could resolve


@dataclass(frozen=True)
class Cost:
    """The seconds that a fit, and then the answer to each row, are expected to take."""

    fit: float = 0.0
    row: float = 0.0


def under(tensors: Tensors, prefix: str) -> dict[str, np.ndarray]:
    """Return the tensors that are named "prefix.name", by their names without the prefix."""
    start = f"{prefix}."
    return {name.removeprefix(start): value for name, value in tensors.items() if name.startswith(start)}
