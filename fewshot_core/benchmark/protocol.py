"""Which runs make up the protocol. A cell is one method on one split under one template."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from ..core.errors import InputError
from ..core.rows import Example
from ..core.splits import assign_folds, draw_shots, sample_rows
from ..evaluation.experiment import Experiment
from ..evaluation.variant_names import settings_named_by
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
    """The options of a benchmark. Those left as None follow the reduced protocol, or the `full` one."""

    variants: Sequence[str]  # names of methods and variants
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
class BenchmarkCell:
    """One run: a method on one split under one template."""

    task: str
    variant: str
    shots: int
    split_seed: int
    source: str
    experiment: Experiment
    development: tuple[Example, ...]

    @property
    def was_trained_on_task(self) -> bool:
        settings = {**method_named(self.variant).defaults(), **self.experiment.parameters(self.variant)}
        seen = TRAINED_ON.get(settings.get("entailment_model", ""), ())
        return settings.get("use_entailment", True) and self.task.lower() in seen

    @property
    def unsuited(self) -> str:
        """The reason to skip this cell, or "" if it can run."""
        if self.was_trained_on_task:
            return f"{self.variant} is not scored on {self.task}, which its model was trained on."
        if self.experiment.is_multi_label and not issubclass(method_named(self.variant), SeveralLabels):
            return f"{self.variant} is not scored on {self.task}: it gives each text one label."
        return ""


def set_aside_test(examples: Sequence[Example]) -> tuple[tuple[Example, ...], tuple[Example, ...]]:
    """Split examples into those to draw training splits from, and a third of each class to test on."""
    folds = assign_folds(examples, 3, _TEST_SAMPLE_SEED)
    training = tuple(example for example, fold in zip(examples, folds, strict=True) if fold != 2)
    test = tuple(example for example, fold in zip(examples, folds, strict=True) if fold == 2)
    if not test:
        raise InputError("There are too few examples to set any aside for scoring. Add more, or give --test.")
    return training, test


def cells(
    protocol: Protocol,
    task: str,
    training: Sequence[Example],
    test: Sequence[Example],
    prompts: Sequence[PaperPrompt],
) -> Iterator[BenchmarkCell]:
    """Yield every cell of one task. Cells that share forward passes come one after another."""
    is_pair = training[0].row.text_b is not None
    reduced_limit = 200 if is_pair else 300
    limit = protocol.limit or (None if protocol.full else reduced_limit)
    scored = sample_rows(test, limit, _TEST_SAMPLE_SEED)
    for shots, seed in product(protocol.shots, _split_seeds(protocol, is_pair)):
        # The training split is drawn first, so that a small class fills it.
        train, rest = draw_shots(training, shots, seed)
        development, _ = draw_shots(rest, shots, seed)
        splits = train, development, scored
        for prompt in (*prompts, None):
            for variant in protocol.variants:
                if prompt in _prompts_for(protocol, variant, prompts, is_pair):
                    yield from _runs(protocol, task, variant, shots, seed, prompt, splits)


def _split_seeds(protocol: Protocol, is_pair: bool) -> list[int]:
    """Return a seed for each split: the papers' five first, then the numbers that follow them."""
    reduced_count = 1 if is_pair else 3
    count = protocol.splits or (len(SPLIT_SEEDS) if protocol.full else reduced_count)
    seeds = (*SPLIT_SEEDS, *range(SPLIT_SEEDS[-1] + 1, SPLIT_SEEDS[-1] + count))
    return [seed + protocol.seed for seed in seeds[:count]]


def _prompts_for(
    protocol: Protocol, variant: str, prompts: Sequence[PaperPrompt], is_pair: bool
) -> Sequence[PaperPrompt | None]:
    """Return the papers' prompts that a variant runs under. None stands for the library's own prompt."""
    kind = method_named(variant)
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
) -> Iterator[BenchmarkCell]:
    """Yield a cell for each training seed. `splits` holds the training, development and test rows."""
    accepted = method_named(variant).defaults()
    as_published = {
        "demo_sets": "all" if protocol.full else 4,
        "center": False,
        "preset": "paper" if protocol.full else "quick",
    }
    is_in_a_paper = is_own(variant) and base_of(variant) not in _IN_NEITHER_PAPER
    chosen = {key: value for key, value in as_published.items() if key in accepted and is_in_a_paper}
    chosen |= {**settings_named_by(variant), **protocol.settings.get(variant, {})}
    prepare = prompt.prepare if prompt and "templates" in accepted else lambda example: example
    train, development, test = (tuple(map(prepare, split)) for split in splits)
    for repeat in range(_FULL_TRAINING_SEEDS.get(base_of(variant), 1) if protocol.full else 1):
        experiment = Experiment.of(
            train,
            test,
            settings={variant: chosen},
            seed=seed + 1000 * repeat,
            is_multi_label=protocol.is_multi_label,
        ).with_default_prompt()
        if prompt:
            theirs = {label: (word,) for label, word in prompt.label_words.items()}
            template = prompt.template_for(has_demonstrations="demo_sets" in accepted)
            experiment = experiment.with_setup(templates=(template,)).with_label_words(theirs)
        experiment = experiment.with_setup(templates=protocol.templates or experiment.templates)
        experiment = experiment.with_label_words(protocol.label_words)
        source = prompt.source if prompt else "library"
        if protocol.templates or protocol.label_words:
            source = "own"
        yield BenchmarkCell(task, variant, shots, seed, source, experiment, development)
