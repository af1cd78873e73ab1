"""Which runs make up the protocol. A cell is one method on one split under one template."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from ..core.errors import InputError
from ..core.rows import Example
from ..core.splits import assign_folds, draw_shots, sample_rows
from ..evaluation.experiment import Experiment
from ..evaluation.variant_names import settings_named_by, variant_name
from ..methods.blend.entailed import TRAINED_ON
from ..methods.capabilities import SeveralLabels, Tuned
from ..methods.registry import base_of, is_own, method_named
from .prompts import PaperPrompt

SINGLE_TASKS = ("sst2", "sst5", "cr", "mr", "subj", "trec")
PAIR_TASKS = ("cb", "rte", "qnli", "mrpc", "qqp", "wic", "snli")
SPLIT_SEEDS = (13, 21, 42, 87, 100)
_TEST_SAMPLE_SEED = 13
_FULL_TRAINING_SEEDS = {"knn-c": 4}
_IN_NEITHER_PAPER = ("blend",)  # and so run with their own defaults
# The reduced protocol's one template. A task that has none of these takes its first.
_REDUCED_TEMPLATES = ("{text} It was {mask}.", "{text} This is {mask}.", "{text} Answer: {mask}.")


@dataclass(frozen=True)
class Protocol:
    variants: Sequence[str]  # methods and variants, as the results are to call them
    shots: Sequence[int] = (16,)
    full: bool = False
    splits: int | None = None
    limit: int | None = None
    source: str | None = None  # whose templates, where not each method's own paper's
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    seed: int = 0  # added to every split's
    templates: tuple[str, ...] = ()  # the user's own, in place of the papers' and the library's
    label_words: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    is_multi_label: bool = False


@dataclass(frozen=True)
class Cell:
    task: str
    variant: str
    shots: int
    split_seed: int
    source: str
    experiment: Experiment
    development: tuple[Example, ...]

    @property
    def method(self) -> str:
        return variant_name(self.variant)

    @property
    def was_trained_on_task(self) -> bool:
        settings = {**method_named(self.method).defaults(), **self.experiment.parameters(self.method)}
        seen = TRAINED_ON.get(settings.get("entailment_model", ""), ())
        return settings.get("use_entailment", True) and self.task.lower() in seen

    @property
    def unsuited(self) -> str:
        """Why it is not to be run, if it is not."""
        if self.was_trained_on_task:
            return f"{self.variant} is not scored on {self.task}, which its model was trained on."
        if self.experiment.is_multi_label and not issubclass(method_named(self.method), SeveralLabels):
            return f"{self.variant} is not scored on {self.task}: it gives each text one label."
        return ""


def set_aside_test(examples: Sequence[Example]) -> tuple[tuple[Example, ...], tuple[Example, ...]]:
    """The pool that splits are drawn from, and a third of each class as test rows."""
    folds = assign_folds(examples, 3, _TEST_SAMPLE_SEED)
    pool, test = (
        tuple(e for e, f in zip(examples, folds, strict=True) if (f == 2) == held) for held in (0, 1)
    )
    if not test:
        raise InputError("There are too few examples to set any aside for scoring. Add more, or give --test.")
    return pool, test


def cells(
    protocol: Protocol,
    task: str,
    pool: Sequence[Example],
    test: Sequence[Example],
    prompts: Sequence[PaperPrompt],
) -> Iterator[Cell]:
    """Cells that share forward passes come one after another."""
    is_pair = pool[0].row.text_b is not None
    splits = protocol.splits or (len(SPLIT_SEEDS) if protocol.full else 1 if is_pair else 3)
    limit = protocol.limit or (None if protocol.full else 200 if is_pair else 300)
    scored = sample_rows(test, limit, _TEST_SAMPLE_SEED)
    seeds = (*SPLIT_SEEDS, *range(SPLIT_SEEDS[-1] + 1, SPLIT_SEEDS[-1] + splits))[:splits]
    for shots, seed in product(protocol.shots, (seed + protocol.seed for seed in seeds)):
        train, rest = draw_shots(pool, shots, seed)  # first, so that a small class fills the training split
        splits_of = train, draw_shots(rest, shots, seed)[0], scored
        for prompt in (*prompts, None):
            for variant in protocol.variants:
                if prompt in _prompts_for(protocol, variant, prompts, is_pair):
                    yield from _runs(protocol, task, variant, shots, seed, prompt, splits_of)


def _prompts_for(
    protocol: Protocol, variant: str, prompts: Sequence[PaperPrompt], is_pair: bool
) -> Sequence[PaperPrompt | None]:
    kind = method_named(variant_name(variant))
    if not prompts:
        return [None]
    from_lm_bff = issubclass(kind, Tuned) and (is_pair or protocol.full)
    source = protocol.source or ("lm-bff" if from_lm_bff else "perfect")
    offered = [prompt for prompt in prompts if prompt.source == source]
    if protocol.source and not offered:
        return []
    offered = offered or list(prompts)
    if protocol.full and "templates" in kind.defaults() and not protocol.templates:
        return offered
    return [next((prompt for prompt in offered if prompt.template in _REDUCED_TEMPLATES), offered[0])]


def _runs(
    protocol: Protocol,
    task: str,
    variant: str,
    shots: int,
    seed: int,
    prompt: PaperPrompt | None,
    splits: tuple[Sequence[Example], ...],
) -> Iterator[Cell]:
    name = variant_name(variant)
    accepted = method_named(name).defaults()
    as_published = {
        "demo_sets": "all" if protocol.full else 4,
        "center": False,
        "preset": "paper" if protocol.full else "quick",
    }
    is_in_a_paper = is_own(name) and base_of(name) not in _IN_NEITHER_PAPER
    own = {key: value for key, value in as_published.items() if key in accepted and is_in_a_paper}
    own |= {**settings_named_by(name), **protocol.settings.get(name, {})}
    prepare = prompt.prepare if prompt and "templates" in accepted else lambda example: example
    train, development, test = (tuple(map(prepare, split)) for split in splits)
    for repeat in range(_FULL_TRAINING_SEEDS.get(base_of(name), 1) if protocol.full else 1):
        experiment = Experiment(
            train,
            test,
            settings={name: own},
            seed=seed + 1000 * repeat,
            is_multi_label=protocol.is_multi_label,
        ).with_default_prompt()
        if prompt:
            theirs = {label: (word,) for label, word in prompt.label_words.items()}
            template = prompt.template_for(has_demonstrations="demo_sets" in accepted)
            experiment = replace(experiment, templates=(template,), label_words=theirs)
        templates, words = protocol.templates or experiment.templates, protocol.label_words
        experiment = replace(experiment, templates=templates, label_words=words or experiment.label_words)
        source = "own" if protocol.templates or words else prompt.source if prompt else "library"
        yield Cell(task, variant, shots, seed, source, experiment, development)
