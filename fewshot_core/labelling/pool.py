"""A session's unlabelled texts: how they come in, and how they get a label."""

from collections.abc import Iterable, Sequence

from ..core.errors import InputError
from ..core.limits import MAX_EXAMPLES
from ..core.rows import Line, Origin, Row
from ..evaluation.experiment import Experiment
from . import adding, row_table
from .class_names import labels_typed

TextKeys = set[tuple[str, str]]


def with_texts(experiment: Experiment, rows: Sequence[Row]) -> Experiment:
    """Add texts to label, unless the session has them already."""
    return adding.with_rows(experiment, [adding.unlabelled(row) for row in rows if not row.is_blank], "train")


def asking_for_random(experiment: Experiment, count: int) -> Experiment:
    """Have Label offer only rows drawn at random, until `count` of them are labelled."""
    if not 0 <= count <= MAX_EXAMPLES:
        raise InputError(f"Ask for a number of rows from 0 to {MAX_EXAMPLES:,}.")
    if count and not experiment.waiting:
        raise InputError("There are no unlabelled texts to draw from. Add some in Texts first.")
    return experiment.with_setup(wanted_tests=min(count, len(experiment.waiting)))


def with_answer(experiment: Experiment, row_id: int, labels: Sequence[str], is_random: bool) -> Experiment:
    """Label a text, with no labels for "none of these". A row that was drawn at random becomes a test."""
    line = row_table.line_with_id(experiment, row_id)
    example = line.example
    if example.labels is not None:
        if set(example.labels) != set(labels):
            raise InputError(f'"{example.row.display:.60}" has been labelled meanwhile. Change it in Texts.')
        return experiment
    if len(set(labels)) > 1 and not experiment.is_multi_label:
        raise InputError("Each text has one label here. Choose one, or allow several labels.")

    # Label offers no text as both an example and a test, but either may have grown since the offer.
    learned, tested = texts_in_use(experiment)
    is_learned = example.row.key in learned
    if not _was_skipped(line) and (is_learned or not is_random):
        is_test = example.row.key in tested and not is_learned
        chosen = line.holding(example.labelled(labels, Origin.CHOSEN), "test" if is_test else "train")
        return row_table.with_changed(experiment, [chosen])

    edited = row_table.with_changed(
        experiment, [line.holding(example.labelled(labels, Origin.RANDOM), "test")]
    )
    drawn = sum(test.origin is Origin.RANDOM for test in edited.test)
    limit = edited.limit and max(edited.limit, drawn)  # a row that was labelled for it is always scored
    return edited.with_setup(limit=limit, wanted_tests=max(0, edited.setup.wanted_tests - 1))


def with_skipped(experiment: Experiment, row_id: int) -> Experiment:
    """Keep a row that was drawn at random and skipped in the test sample, where it counts as an error.

    People skip the hard texts, so the labelled ones alone would flatter the classifier.
    """
    line = row_table.line_with_id(experiment, row_id)
    if line.example.labels is not None:
        return experiment
    skipped = line.holding(line.example.labelled(None, Origin.RANDOM), "test")
    return row_table.with_changed(experiment, [skipped])


def with_group(experiment: Experiment, ids: Sequence[int], typed: str) -> Experiment:
    """Label the texts among `ids` that have no class yet, which may make a new class of them."""
    labels = labels_typed(typed, experiment.class_names, experiment.is_multi_label)
    if labels is None:
        return experiment
    named = set(ids)
    tested = texts_in_use(experiment)[1]
    changed = []
    for line in experiment.table:
        example = line.example
        if example.id in named and line.split == "train" and not example.labels:
            labelled = example.labelled(labels, Origin.CHOSEN)
            changed.append(line.holding(labelled, "test" if example.row.key in tested else "train"))
    return row_table.with_changed(experiment, changed)


def put_back(experiment: Experiment, ids: Iterable[int]) -> Experiment:
    """Take back the answers or skips of these rows, so that they wait for a label again."""
    taken = set(ids)
    lines = [line for line in experiment.table if line.example.id in taken]
    waiting = (line.holding(line.example.labelled(None, Origin.EXAMPLE), "train") for line in lines)
    edited = row_table.with_changed(experiment, waiting)
    if not (wanted := edited.setup.wanted_tests):
        return edited
    drawn = sum(x.example.origin is Origin.RANDOM and x.example.labels is not None for x in lines)
    return edited.with_setup(wanted_tests=wanted + drawn)


def texts_in_use(experiment: Experiment) -> tuple[TextKeys, TextKeys]:
    """Return the keys of the texts that are learned from, and of those in the test sample."""
    learned = {example.row.key for example in experiment.train} | {row.key for row in experiment.off_topic}
    return learned, {example.row.key for example in (*experiment.all_tests, *experiment.skipped)}


def _was_skipped(line: Line) -> bool:
    return line.split == "test" and line.example.origin is Origin.RANDOM
