"""Everything that a comparison depends on, as one immutable value."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from ..core.errors import Field, InputError
from ..core.keys import digest
from ..core.lazy import cached_property
from ..core.rows import Example, Line, Origin, Row, count_labels
from ..core.splits import sample_rows
from ..methods.base import Method
from ..methods.capabilities import LearnsFromDescriptions, LearnsFromPool
from ..methods.contract import Plan, Task
from ..methods.inputs import check_examples
from ..methods.registry import DEFAULT_METHODS, base_of, is_known, method_named
from ..methods.settings import SEED
from ..prompts.label_words import as_meant, check_label_words
from ..prompts.library import default_label_words, is_default_prompt, likeliest_kind
from ..prompts.template import parse_templates
from ..readers.language import main_language
from ..runtime.languages import prompt_language

POOL_ROWS = 2000
_TELLING_EXAMPLES = 8

Words = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Experiment:
    """It may be unfinished or wrong, so that what a user typed can be kept: see `problems`."""

    train: tuple[Example, ...] = ()
    test: tuple[Example, ...] = ()
    templates: tuple[str, ...] = ()
    label_words: Words = field(default_factory=dict)
    methods: tuple[str, ...] = DEFAULT_METHODS
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # only those the user changed
    seed: int = 0
    model: str | None = None
    revision: str | None = None
    limit: int | None = None  # how many of the test examples are scored
    prompt_was_chosen: bool = False  # on these examples, which makes cross-validated scores optimistic
    namespace: str = ""  # keeps an imported session's fits from standing in for anyone else's
    is_multi_label: bool = False  # a text may have several labels, or none
    descriptions: Mapping[str, str] = field(default_factory=dict)  # the codebook, by class
    unfinished: tuple[Line, ...] = ()  # rows that are neither examples nor tests, such as unlabelled ones
    # The rest is the user's work too, but no fit or score depends on it.
    columns: tuple[str, str, str] = ("text", "text_b", "label")  # what the source table calls these three
    own_templates: tuple[str, ...] = ()  # in use or not
    offshoots: Mapping[str, str] = field(default_factory=dict)  # the class that a typed-over class came from
    named_classes: tuple[str, ...] = ()  # in the order of Label's keys, with or without examples
    max_error: float | None = None  # the share of wrong answers that the user accepts
    wanted_tests: int = 0  # how many more rows Label is to draw at random, before it chooses any
    model_is_default: bool = False  # the user named none, so it follows the texts' language
    last_id: int = field(default=0, compare=False)

    def __post_init__(self) -> None:
        if any(example.origin is Origin.EXAMPLE for example in self.test):
            object.__setattr__(self, "test", tuple(map(given_as_test, self.test)))

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """Those with an example or a description."""
        return tuple(sorted({*count_labels(self.train), *self.descriptions}))

    @cached_property
    def is_pair(self) -> bool:
        examples = self.train or self.test or [line.example for line in self.unfinished[:1]]
        return bool(examples) and examples[0].row.text_b is not None

    @cached_property
    def language(self) -> str:
        """Of the examples, and while those are too few to tell, of the texts that wait."""
        rows = [example.row for example in self.train]
        if len(rows) < _TELLING_EXAMPLES:
            rows += self.pool
        return main_language(row.whole_text for row in rows)

    @property
    def prompt_language(self) -> str:
        return prompt_language(self.language, self.model)

    def can_use(self, example: Example) -> bool:
        """Whether a row is whole enough to be an example or a test."""
        if example.labels is None or not (self.is_multi_label or len(example.labels) == 1):
            return False
        return _has_its_texts(example.row)

    @cached_property
    def scored(self) -> tuple[Example, ...]:
        """The tests that copy no example. Within the limit, those that can vouch for most come first."""
        learned = {example.row.key for example in self.train}
        held_out = [example for example in self.test if example.row.key not in learned]
        if self.limit is None or self.limit >= len(held_out):
            return tuple(held_out)
        taken: list[int] = []
        for rank in range(3):
            places = [place for place, example in enumerate(held_out) if _rank(example.origin) == rank]
            taken += sample_rows(places, self.limit - len(taken), self.seed)
        return tuple(held_out[place] for place in sorted(taken))

    @cached_property
    def waiting(self) -> tuple[Example, ...]:
        """The texts that are still to be labelled."""
        examples = (line.example for line in self.unfinished if line.split == "train")
        return tuple(filter(_is_waiting, examples))

    @cached_property
    def off_topic(self) -> tuple[Row, ...]:
        """Texts that belong to no class, for the off-topic check to learn from."""
        return tuple(example.row for example in self._of_no_class("train"))

    @cached_property
    def off_topic_tests(self) -> tuple[Example, ...]:
        """Tests that belong to no class: any answer to one is wrong."""
        return self._of_no_class("test")

    @cached_property
    def pool(self) -> tuple[Row, ...]:
        """The waiting texts that a method may learn from. None is a copy of a test.

        Labelling one leaves the others in it, so the next fit finds their vectors in the cache.
        """
        tested = {example.row.key for example in (*self.test, *self.off_topic_tests)}
        shuffled = in_fixed_shuffle([line.example for line in self.unfinished if line.split == "train"])
        rows = (example.row for example in shuffled if _is_waiting(example))
        return tuple(islice((row for row in rows if row.key not in tested), POOL_ROWS))

    @cached_property
    def pool_digest(self) -> str:
        return _digest_pool(self.pool)

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """The fields that a query needs."""
        named = [] if "templates" in self.problems else [t.fields for t in parse_templates(self.templates)]
        pair = ["text_b"] if self.is_pair else []
        return tuple(dict.fromkeys(["text", *pair, *(name for names in named for name in names)]))

    def with_default_prompt(self) -> "Experiment":
        """A template and label words that suit the classes."""
        return replace(
            self,
            templates=(likeliest_kind(self.classes, self.is_pair, self.prompt_language).templates[0],),
            label_words=default_label_words(self.classes, self.is_pair, self.prompt_language),
            prompt_was_chosen=False,
        )

    def with_model(self, name: str, revision: str) -> "Experiment":
        """Tied to loaded weights. A default prompt follows a default model into another language."""
        is_default = self.model is None or self.model_is_default
        changed = replace(self, model=name, revision=revision, model_is_default=is_default)
        has_switched = changed.prompt_language != self.prompt_language or self.model not in (None, name)
        if has_switched and is_default_prompt(self.templates, self.label_words, self.classes, self.is_pair):
            return changed.with_default_prompt()
        return changed

    def with_task(self, **changes: Any) -> "Experiment":
        """Other rows or descriptions. Classes keep their label words, and chosen templates stay."""
        changed = replace(self, **changes)
        if not changed.classes or (changed.classes, changed.is_pair) == (self.classes, self.is_pair):
            return changed
        default = changed.with_default_prompt()
        reads_pairs = any("{text_b}" in template for template in self.templates)
        is_unsuited = changed.is_pair != self.is_pair and changed.is_pair != reads_pairs
        is_new_task = not set(changed.classes) & set(self.classes)
        was_default = self.templates in ((), self.with_default_prompt().templates)
        templates = default.templates if is_unsuited or (is_new_task and was_default) else self.templates
        worded = changed.with_words(lambda words: {**default.label_words, **words})
        return replace(worded, templates=templates)

    def with_words(self, change: Callable[[Words], Words]) -> "Experiment":
        """With a change to its label words, and to those that a pinned variant holds of its own."""
        settings = {
            name: {**own, "label_words": change(own["label_words"])} if own.get("label_words") else own
            for name, own in self.settings.items()
        }
        return replace(self, label_words=change(self.label_words), settings=settings)

    @cached_property
    def problems(self) -> dict[Field, str]:
        """What is wrong with each field, as far as can be told without a model."""
        checks: list[Callable[[], object]] = [
            lambda: check_examples(self.train, self.descriptions),
            self._check_templates,
            lambda: check_label_words(as_meant(self.label_words), self.classes),
            self._check_settings,
        ]
        found: dict[Field, str] = {}
        for check in checks:
            try:
                check()
            except InputError as error:
                found.setdefault(error.field, str(error))
        return found

    @cached_property
    def lacks_words(self) -> bool:
        """Whether classes such as 0 and 1 still wait for label words. Some methods do without."""
        defaults = default_label_words(self.classes, self.is_pair, self.prompt_language)
        return not all(defaults.values()) and all(self.label_words.get(c) == defaults[c] for c in defaults)

    def build(self, name: str) -> Method:
        return method_named(name)().set_params(**self.parameters(name))

    def task(self, name: str) -> Task:
        """With the pool, if that method learns from one."""
        return Task.of(
            self.train,
            is_multi_label=self.is_multi_label,
            descriptions=self.descriptions,
            pool=self.pool if issubclass(method_named(name), LearnsFromPool) else (),
        )

    def input_key(self, name: str) -> str:
        """What the user asked of a method. A fit's key starts with this, and ends with `fit_stamp`."""
        described = self.descriptions if issubclass(method_named(name), LearnsFromDescriptions) else {}
        asked = self.namespace, base_of(name), self.parameters(name), self.train_digest
        return digest(*asked, *self._kind_of_task(described))

    def is_source_of(self, name: str, fit_key: str) -> bool:
        return is_known(name) and fit_key.startswith(self.input_key(name))

    def score_key(self, fit_key: str) -> str:
        return digest("score", fit_key, self.test_digest)

    def map_key(self, fit_key: str) -> str:
        return digest("map", fit_key, self.test_digest)

    @cached_property
    def run_key(self) -> str:
        asked = self._shared, self.settings, self.train_digest, self.test_digest
        return digest(*asked, *self._kind_of_task(self.descriptions))

    @cached_property
    def _shared(self) -> dict[str, Any]:
        words = {label: list(self.label_words.get(label, ())) for label in self.classes}
        return {
            "templates": list(self.templates),
            "label_words": None if self.lacks_words else words,
            "model": self.model,
            "revision": self.revision,
            "seed": self.seed,
        }

    @cached_property
    def train_digest(self) -> str:
        return _digest_examples(self.train)

    @cached_property
    def test_digest(self) -> str:
        return _digest_examples(self.scored)

    def parameters(self, name: str) -> dict[str, Any]:
        accepted = method_named(name).defaults()
        own = self.settings.get(name, {})
        shared = {key: value for key, value in self._shared.items() if key in accepted}
        if "model" in own:
            shared["revision"] = None  # it belongs to the experiment's model
        return {**shared, **own}

    def _of_no_class(self, split: str) -> tuple[Example, ...]:
        examples = (line.example for line in self.unfinished if line.split == split)
        return tuple(e for e in examples if e.labels == () and _has_its_texts(e.row))

    def _kind_of_task(self, descriptions: Mapping[str, str]) -> tuple[Any, ...]:
        """For a key. It is nothing for one label without a codebook, whose keys are stored already."""
        return (self.is_multi_label, dict(descriptions)) if self.is_multi_label or descriptions else ()

    def _check_templates(self) -> None:
        for template in parse_templates(self.templates):
            for example in (*self.train, *self.test):
                template.check_fields(example.row)

    def _check_settings(self) -> None:
        SEED.check(self.seed)
        for name in filter(is_known, self.settings):
            for setting in method_named(name).description.settings:
                if setting.name in self.settings[name]:
                    setting.check(self.settings[name][setting.name])


def fit_stamp(method: Method, plan: Plan) -> str:
    """What else changes a fit: the algorithm's version, the precision, every resolved default, the pool."""
    pool = [_digest_pool(plan.task.pool)] if plan.task.pool else []
    return digest(method.origin(plan), plan.settings, *pool)[:16]


def given_as_test(example: Example) -> Example:
    """A row with any history, such as that of having been chosen, keeps it."""
    return replace(example, origin=Origin.TEST) if example.origin is Origin.EXAMPLE else example


def in_fixed_shuffle(examples: Sequence[Example]) -> Iterator[Example]:
    """Shuffled by their ids, so that the order stays while rows come and go."""
    ids = np.array([example.id or place for place, example in enumerate(examples)], np.uint64)
    return map(examples.__getitem__, np.argsort(ids * 2654435761 % 2**32, kind="stable").tolist())


def _is_waiting(example: Example) -> bool:
    return example.labels is None and _has_its_texts(example.row)


def _has_its_texts(row: Row) -> bool:
    fields = dict(row.fields)
    return bool(fields.get("text")) and fields.get("text_b") != ""


def _rank(origin: Origin) -> int:
    return 0 if origin is Origin.RANDOM else 1 if origin.is_fair else 2


def _digest_examples(examples: Iterable[Example]) -> str:
    return digest([(e.row.fields, e.label if len(e.labels or ()) == 1 else e.labels) for e in examples])


def _digest_pool(rows: Iterable[Row]) -> str:
    return digest([(row.text, row.text_b) for row in rows])
