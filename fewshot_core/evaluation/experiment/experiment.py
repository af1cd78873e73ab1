"""The experiment itself: a table of rows, a list of classes, their sources and a setup."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...core.deciding import LabelMode
from ...core.errors import Field, InputError
from ...core.keys import digest
from ...core.lazy import cached_property
from ...core.rows import Example, Line, Origin, Row, Split, count_labels
from ...methods.base import Method
from ...methods.capabilities import LearnsFromDescriptions, LearnsFromPool
from ...methods.contract import Task
from ...methods.registry import base_of, is_known, method_named
from ...prompts.library import is_default_prompt
from ...prompts.template import parse_templates
from ...readers.language import main_language
from ...runtime.languages import prompt_language
from . import building, keys, prompt
from . import table as tables
from .classes import TaskClass, Words
from .problems import problems_of
from .setup import Setup
from .sources import Source

_EXAMPLES_THAT_TELL_A_LANGUAGE = 8


@dataclass(frozen=True)
class LastIds:
    """The highest ids given out so far. None is used twice, or a late edit could reach the wrong thing."""

    row: int = 0
    task_class: int = 0
    source: int = 0


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """Make one with `of`, and change it with the `with_` methods, which keep rows and classes in step.

    It may be unfinished or wrong, so that what a user typed can be kept: see `problems`.
    """

    table: tuple[Line, ...] = ()  # in the order of the rows' ids
    class_list: tuple[TaskClass, ...] = ()  # every class that is named, described or used, oldest first
    sources: tuple[Source, ...] = ()
    setup: Setup = field(default_factory=Setup)
    last_ids: LastIds = field(default_factory=LastIds, compare=False)

    @classmethod
    def of(
        cls,
        train: Sequence[Example] = (),
        test: Sequence[Example] = (),
        *,
        unlabelled: Iterable[Row] = (),
        label_words: Words | None = None,
        descriptions: Mapping[str, str] | None = None,
        **setup: Any,
    ) -> "Experiment":
        """Make an experiment from rows that have no source. Other keywords are fields of `Setup`."""
        made = building.described(cls(setup=Setup(**setup)), descriptions or {})
        made = building.replacing_examples(made, train, test)
        made = building.adding(made, "train", [Example(row, None) for row in unlabelled])
        return made.with_label_words(label_words or {})

    # Changes

    def with_setup(self, **changes: Any) -> "Experiment":
        return replace(self, setup=replace(self.setup, **changes))

    def with_table(self, lines: Iterable[Line]) -> "Experiment":
        """Return the experiment with these rows, which have ids and are in their order.

        A new label becomes a class, and the rows whose labels did not change are not checked for it yet.
        """
        table = tuple(lines)
        named = building.naming(self, building.labels_in(table))
        if len(named.class_list) > len(self.class_list):
            added = named.class_names[len(self.class_list) :]
            earlier = {line.example.id: line.example.labels for line in self.table}
            table = tuple(
                tables.marked_unchecked(line, added, self.is_multi_label)
                if line.example.labels == earlier.get(line.example.id)
                else line
                for line in table
            )
        return prompt.following_classes(building.holding(named, table), self)

    def with_examples(
        self, train: Sequence[Example] | None = None, test: Sequence[Example] | None = None
    ) -> "Experiment":
        """Return the experiment with other examples or tests, as a study needs. Other rows stay."""
        return prompt.following_classes(building.replacing_examples(self, train, test), self)

    def with_classes(self, names: Iterable[str]) -> "Experiment":
        """Add a class for each name that has none. Rows that are labelled already are not checked for it."""
        named = building.naming(self, names)
        if not (added := named.class_names[len(self.class_list) :]):
            return self
        return building.holding(
            named, (tables.marked_unchecked(x, added, self.is_multi_label) for x in self.table)
        )

    def with_class_list(self, class_list: Iterable[TaskClass]) -> "Experiment":
        """Return the experiment with changed attributes of classes. Its rows' labels must still be named."""
        return prompt.following_classes(replace(self, class_list=tuple(class_list)), self)

    def with_label_words(self, words: Words) -> "Experiment":
        """Set label words by class name. Those for a class that does not exist yet are kept for it."""
        class_list = tuple(
            replace(each, label_words=tuple(words[each.name])) if each.name in words else each
            for each in self.class_list
        )
        spare = {name: tuple(own) for name, own in words.items() if name not in self.class_names}
        return replace(self, class_list=class_list).with_setup(
            spare_words={**self.setup.spare_words, **spare}
        )

    def with_source(self, source: Source) -> "Experiment":
        """Add a source, or replace the one that has its id."""
        by_id = {each.id: each for each in (*self.sources, source)}
        last_ids = replace(self.last_ids, source=max(self.last_ids.source, source.id))
        return replace(self, sources=tuple(by_id.values()), last_ids=last_ids)

    def with_default_prompt(self) -> "Experiment":
        """Return the experiment with the library's template and label words for its classes."""
        worded = self.with_label_words(prompt.default_words(self))
        return worded.with_setup(templates=prompt.default_templates(self), prompt_was_chosen=False)

    def with_model(self, name: str, revision: str) -> "Experiment":
        """Tie the experiment to loaded weights. A default prompt follows a model into another language."""
        is_default = self.model is None or self.setup.model_is_default
        changed = self.with_setup(model=name, revision=revision, model_is_default=is_default)
        has_switched = changed.prompt_language != self.prompt_language or self.model not in (None, name)
        if has_switched and is_default_prompt(self.templates, self.label_words, self.classes, self.is_pair):
            return changed.with_default_prompt()
        return changed

    # Rows

    @cached_property
    def train(self) -> tuple[Example, ...]:
        return tuple(self._labelled.train)

    @cached_property
    def test(self) -> tuple[Example, ...]:
        return tuple(self._labelled.test)

    @cached_property
    def off_topic(self) -> tuple[Row, ...]:
        """The texts that belong to no class, for the off-topic check to learn from."""
        return tuple(example.row for example in self._labelled.off_topic)

    @cached_property
    def off_topic_tests(self) -> tuple[Example, ...]:
        """The tests that belong to no class, to which any answer is wrong."""
        return tuple(self._labelled.off_topic_tests)

    @cached_property
    def all_tests(self) -> tuple[Example, ...]:
        """Every labelled test in the table's order, those of no class included."""
        return tuple(sorted((*self.test, *self.off_topic_tests), key=lambda example: example.id))

    @cached_property
    def scored(self) -> tuple[Example, ...]:
        """The tests that methods are scored on: up to `limit` of those that copy no example."""
        return tables.scored_tests(self.train, self.test, self.limit, self.seed)

    @cached_property
    def waiting(self) -> tuple[Example, ...]:
        """The texts that are still to be labelled."""
        return tuple(tables.unlabelled(self._in_split("train"), self.setup.non_answers))

    @cached_property
    def pool(self) -> tuple[Row, ...]:
        """The sample of unlabelled texts that a method may learn from."""
        return tables.sample_to_learn_from(self.table, self.all_tests, self.setup.non_answers)

    @cached_property
    def skipped(self) -> tuple[Example, ...]:
        """The rows that were drawn at random and then left without a label."""
        return tuple(e for e in self._in_split("test") if e.labels is None and e.origin is Origin.RANDOM)

    @cached_property
    def unanswered(self) -> int:
        """How many rows of the random test sample were skipped or deleted. Each counts as an error."""
        return len(self.skipped) + len(self.setup.deleted_tests)

    @cached_property
    def rechecks_due(self) -> int:
        """How many times someone has yet to say whether a newer class applies to a labelled row."""
        return sum(len(line.example.unchecked) for line in self.table)

    @cached_property
    def is_pair(self) -> bool:
        examples = self.train or self.test or [line.example for line in self.table[:1]]
        return bool(examples) and examples[0].row.text_b is not None

    @cached_property
    def language(self) -> str:
        """The main language of the examples, and of the unlabelled texts too while examples are few."""
        rows = [example.row for example in self.train]
        if len(rows) < _EXAMPLES_THAT_TELL_A_LANGUAGE:
            rows += self.pool
        return main_language(row.whole_text for row in rows)

    # Classes

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The sorted names of the classes that can be predicted: those with an example or a description."""
        return tuple(sorted({*count_labels(self.train), *self.descriptions}))

    @cached_property
    def class_names(self) -> tuple[str, ...]:
        """The names of all classes, oldest first, including those that are only named so far."""
        return tuple(each.name for each in self.class_list)

    @cached_property
    def descriptions(self) -> Mapping[str, str]:
        return {each.name: each.description for each in self.class_list if each.description is not None}

    @cached_property
    def label_words(self) -> Words:
        by_name = sorted(self.class_list, key=lambda each: each.name)
        return {each.name: each.label_words for each in by_name if each.label_words is not None}

    @cached_property
    def colours(self) -> Mapping[str, int]:
        """Each class's place in the palette, by name."""
        return {each.name: each.colour for each in self.class_list}

    def class_with_id(self, class_id: int) -> TaskClass:
        for each in self.class_list:
            if each.id == class_id:
                return each
        raise InputError("That class has been removed or merged, so the change was not made. Choose another.")

    def class_named(self, name: str) -> TaskClass:
        if name not in self.class_names:
            raise InputError(f'There is no class "{name:.60}". Add it first.')
        return self.class_list[self.class_names.index(name)]

    # Sources

    def source_with_id(self, source_id: int) -> Source:
        for source in self.sources:
            if source.id == source_id:
                return source
        raise InputError("That file is no longer in the session. Add it again.")

    def lines_of(self, source_id: int) -> dict[tuple[str, int], Line]:
        """Return the rows that came from a source, by their position in it."""
        return {line.position: line for line in self.table if line.source == source_id}

    # The parts of the setup that most of the program reads

    @property
    def templates(self) -> tuple[str, ...]:
        return self.setup.templates

    @property
    def methods(self) -> tuple[str, ...]:
        return self.setup.methods

    @property
    def settings(self) -> Mapping[str, Mapping[str, Any]]:
        return self.setup.settings

    @property
    def seed(self) -> int:
        return self.setup.seed

    @property
    def model(self) -> str | None:
        return self.setup.model

    @property
    def revision(self) -> str | None:
        return self.setup.revision

    @property
    def limit(self) -> int | None:
        return self.setup.limit

    @property
    def is_multi_label(self) -> bool:
        return self.setup.is_multi_label

    @property
    def label_mode(self) -> LabelMode:
        return LabelMode.of(self.is_multi_label)

    @property
    def max_error(self) -> float | None:
        return self.setup.max_error

    @property
    def text_columns(self) -> tuple[str, str | None]:
        return self.setup.text_columns

    # What a method is given

    @cached_property
    def problems(self) -> dict[Field, str]:
        return problems_of(self)

    @property
    def prompt_language(self) -> str:
        return prompt_language(self.language, self.model)

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """The fields that a query needs."""
        named = [] if "templates" in self.problems else [t.fields for t in parse_templates(self.templates)]
        pair = ["text_b"] if self.is_pair else []
        return tuple(dict.fromkeys(["text", *pair, *(name for names in named for name in names)]))

    @cached_property
    def lacks_words(self) -> bool:
        """Whether classes such as 0 and 1 still wait for label words. Some methods do without."""
        defaults = prompt.default_words(self)
        return not all(defaults.values()) and all(self.label_words.get(c) == defaults[c] for c in defaults)

    def parameters(self, name: str) -> dict[str, Any]:
        """Return the keyword arguments of a method: the shared ones that it takes, and then its own."""
        accepted = method_named(name).defaults()
        own = self.settings.get(name, {})
        shared = {key: value for key, value in self._shared.items() if key in accepted}
        if "model" in own:
            shared["revision"] = None  # it belongs to the experiment's model
        return {**shared, **own}

    def build(self, name: str) -> Method:
        return method_named(name)().set_params(**self.parameters(name))

    def task(self, name: str) -> Task:
        """Return what a method is fitted on, with unlabelled texts only if it learns from them."""
        return Task.of(
            self.train,
            is_multi_label=self.is_multi_label,
            descriptions=self.descriptions,
            pool=self.pool if issubclass(method_named(name), LearnsFromPool) else (),
        )

    # Keys of stored results

    def input_key(self, name: str) -> str:
        """Digest what the user asked of a method. A fit's key starts with this, and ends with `fit_stamp`."""
        described = self.descriptions if issubclass(method_named(name), LearnsFromDescriptions) else {}
        kind = keys.kind_of_task(self.is_multi_label, described)
        return digest(self.setup.namespace, base_of(name), self.parameters(name), self.train_digest, *kind)

    def is_source_of(self, name: str, fit_key: str) -> bool:
        """Whether a fit of that method was made from the experiment as it is now."""
        return is_known(name) and fit_key.startswith(self.input_key(name))

    def score_key(self, fit_key: str) -> str:
        return digest("score", fit_key, self.test_digest)

    def map_key(self, fit_key: str) -> str:
        return digest("map", fit_key, self.test_digest)

    @cached_property
    def run_key(self) -> str:
        kind = keys.kind_of_task(self.is_multi_label, self.descriptions)
        return digest(self._shared, self.settings, self.train_digest, self.test_digest, *kind)

    @cached_property
    def train_digest(self) -> str:
        return keys.digest_checked(self.train, self.train if self.is_multi_label else ())

    @cached_property
    def test_digest(self) -> str:
        return keys.digest_checked(self.scored, (self.scored or self.train) if self.is_multi_label else ())

    @cached_property
    def pool_digest(self) -> str:
        return keys.digest_texts(self.pool)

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
    def _labelled(self) -> tables.LabelledRows:
        return tables.labelled_rows(self.table, self.is_multi_label)

    def _in_split(self, split: Split) -> list[Example]:
        return [line.example for line in self.table if line.split == split]
