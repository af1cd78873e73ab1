"""Everything that a comparison depends on, as one immutable value."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..core.errors import Field, InputError
from ..core.keys import digest
from ..core.lazy import cached_property
from ..core.rows import Example, Line, count_labels
from ..core.splits import sample_rows
from ..methods.base import Method
from ..methods.contract import Plan
from ..methods.inputs import check_examples
from ..methods.registry import DEFAULT_METHODS, base_of, is_known, method_named
from ..methods.settings import SEED
from ..prompts.label_words import as_meant, check_label_words
from ..prompts.library import default_label_words, likeliest_kind
from ..prompts.template import parse_templates


@dataclass(frozen=True)
class Experiment:
    """It may be unfinished or wrong, so that what a user typed can be kept: see `problems`."""

    train: tuple[Example, ...] = ()
    test: tuple[Example, ...] = ()
    templates: tuple[str, ...] = ()
    label_words: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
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
    # The rest is the user's work too, but no result depends on it.
    columns: tuple[str, str, str] = ("text", "text_b", "label")  # what the source table calls these three
    unfinished: tuple[Line, ...] = ()
    own_templates: tuple[str, ...] = ()  # in use or not
    offshoots: Mapping[str, str] = field(default_factory=dict)  # the class that a typed-over class came from
    named_classes: tuple[str, ...] = ()  # in the order of Label's keys, with or without examples
    max_error: float | None = None  # the share of wrong answers that the user accepts
    last_id: int = field(default=0, compare=False)

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(count_labels(self.train))

    @property
    def is_pair(self) -> bool:
        return bool(self.train) and self.train[0].row.text_b is not None

    @cached_property
    def scored(self) -> tuple[Example, ...]:
        return sample_rows(self.test, self.limit, self.seed)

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
            templates=(likeliest_kind(self.classes, self.is_pair).templates[0],),
            label_words=default_label_words(self.classes, self.is_pair),
            prompt_was_chosen=False,
        )

    def with_examples(self, train: tuple[Example, ...]) -> "Experiment":
        """Other examples. Classes keep their label words, and templates stay if the user chose them."""
        changed = replace(self, train=train)
        if not train or (changed.classes, changed.is_pair) == (self.classes, self.is_pair):
            return changed
        default = changed.with_default_prompt()
        reads_pairs = any("{text_b}" in template for template in self.templates)
        is_unsuited = changed.is_pair != self.is_pair and changed.is_pair != reads_pairs
        is_new_task = not set(changed.classes) & set(self.classes)
        was_default = self.templates in ((), self.with_default_prompt().templates)
        templates = default.templates if is_unsuited or (is_new_task and was_default) else self.templates
        return replace(changed, templates=templates, label_words={**default.label_words, **self.label_words})

    @cached_property
    def problems(self) -> dict[Field, str]:
        """What is wrong with each field, as far as can be told without a model."""
        checks: list[Callable[[], object]] = [
            lambda: check_examples(self.train),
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
        defaults = default_label_words(self.classes, self.is_pair)
        return not all(defaults.values()) and all(self.label_words.get(c) == defaults[c] for c in defaults)

    def build(self, name: str) -> Method:
        return method_named(name)().set_params(**self.parameters(name))

    def input_key(self, name: str) -> str:
        """What the user asked of a method. A fit's key starts with this, and ends with `fit_stamp`."""
        return digest(self.namespace, base_of(name), self.parameters(name), self.train_digest)

    def is_source_of(self, name: str, fit_key: str) -> bool:
        return is_known(name) and fit_key.startswith(self.input_key(name))

    def score_key(self, fit_key: str) -> str:
        return digest("score", fit_key, self.test_digest)

    def map_key(self, fit_key: str) -> str:
        return digest("map", fit_key, self.test_digest)

    @cached_property
    def run_key(self) -> str:
        return digest(self._shared, self.settings, self.train_digest, self.test_digest)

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
    """What else changes a fit: the algorithm's version, the precision and every default as resolved.

    Fits of format 1 have none.
    """
    return digest(method.origin(plan), plan.settings)[:16]


def _digest_examples(examples: Iterable[Example]) -> str:
    return digest([(example.row.fields, example.label) for example in examples])
