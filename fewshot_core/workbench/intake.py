"""How newly read examples enter an experiment."""

from dataclasses import replace

from ..core.errors import InputError
from ..core.limits import MAX_EXAMPLES
from ..core.splits import draw_shots
from ..evaluation.experiment import Experiment
from ..readers import Example, Row, align_test

SHOTS = 16
# The page scores a sample of a large test set, until told otherwise.
PAGE_TEST_ROWS = 200


def take_examples(
    experiment: Experiment, examples: tuple[Example, ...], use: str
) -> tuple[Experiment, tuple[str, ...]]:
    """`use` is "new" (in place of all the examples), "more" or "test". Also gives warnings."""
    is_pair = examples[0].row.text_b is not None
    if use == "new":
        fresh = replace(experiment, train=examples, test=(), limit=PAGE_TEST_ROWS, namespace="")
        is_same_task = (fresh.classes, is_pair) == (experiment.classes, experiment.is_pair)
        return (fresh if is_same_task and not fresh.problems else fresh.with_default_prompt()), ()
    if experiment.train and is_pair != experiment.is_pair:
        kinds = ("pairs", "single texts") if is_pair else ("single texts", "pairs")
        raise InputError(
            "These are {}, but the examples are {}. Choose other columns, or start a new session.".format(
                *kinds
            )
        )
    aligned, warnings = align_test(experiment.train, examples)
    if use == "test":
        return replace(experiment, test=aligned, limit=experiment.limit or PAGE_TEST_ROWS), warnings
    if len(experiment.train) + len(aligned) > MAX_EXAMPLES:
        raise InputError(f"That would make over {MAX_EXAMPLES:,} examples, which is the limit. Add fewer.")
    known = {example.row.display for example in experiment.train}
    repeats = sum(example.row.display in known for example in aligned)
    repeated = (
        (f"{repeats:,} of these were among the examples already, and now stand twice.",) if repeats else ()
    )
    grown = experiment.with_examples(experiment.train + aligned)
    return grown, (*repeated, *align_test(grown.train, grown.test)[1])


def with_examples_of(experiment: Experiment, source: Experiment) -> Experiment:
    """`experiment`, with its own prompt and settings where they still apply, on the examples of `source`."""
    return replace(experiment.with_examples(source.train), test=source.test, limit=source.limit)


def has_plenty(experiment: Experiment) -> bool:
    """Whether there are far more examples than few-shot methods need."""
    return len(experiment.train) >= 2 * SHOTS * max(2, len(experiment.classes))


def hold_out_the_rest(experiment: Experiment) -> Experiment:
    """Keep 16 examples per class, and add the rest to the test examples."""
    train, rest = draw_shots(experiment.train, SHOTS, experiment.seed)
    return replace(
        experiment, train=train, test=experiment.test + rest, limit=experiment.limit or PAGE_TEST_ROWS
    )


def with_label(experiment: Experiment, row: Row, label: str) -> Experiment:
    """`row` as a training example of `label`: relabelled if it is one already, and else added.

    It leaves the test examples, since it would no longer be held out.
    """

    def is_it(example: Example) -> bool:
        return example.row.display == row.display

    train = tuple(
        replace(example, label=label) if is_it(example) else example for example in experiment.train
    )
    if not any(map(is_it, train)):
        blank = {name: "" for example in train[:1] for name, _ in example.row.fields}
        train += (Example(Row.of(blank | row.as_dict()), label),)
    test = tuple(example for example in experiment.test if not is_it(example))
    return replace(experiment.with_examples(train), test=test)
