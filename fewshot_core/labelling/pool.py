"""A session's pool, which is its texts without a label: how they come in, and how they get one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..core.errors import InputError
from ..core.limits import MAX_EXAMPLES
from ..core.rows import Example, Line, Origin, Row, field_of
from ..evaluation.experiment import Experiment
from . import adding, row_table
from .class_names import known_classes, labels_typed


def with_texts(experiment: Experiment, rows: Sequence[Row]) -> Experiment:
    """Those that the session has already are not added again."""
    examples = [Example(_without_a_label_field(row), None) for row in rows if not row.is_blank]
    return adding.with_rows(experiment, examples, "train")


def asking_for_random(experiment: Experiment, count: int) -> Experiment:
    """Label offers only rows drawn at random, until `count` of them are labelled."""
    if not 0 <= count <= MAX_EXAMPLES:
        raise InputError(f"Ask for a number of rows from 0 to {MAX_EXAMPLES:,}.")
    if count and not experiment.waiting:
        raise InputError("There are no unlabelled texts to draw from. Add some in Texts first.")
    return replace(experiment, wanted_tests=min(count, len(experiment.waiting)))


def with_answer(experiment: Experiment, row_id: int, labels: Sequence[str], is_random: bool) -> Experiment:
    """No labels are "none of these". A row that was drawn at random becomes a test."""
    example = next((line.example for line in experiment.unfinished if line.example.id == row_id), None)
    if example is None or example.labels is not None:
        _check_is_answered_so(experiment, row_id, labels)
        return experiment
    if len(set(labels)) > 1 and not experiment.is_multi_label:
        raise InputError("Each text has one label here. Choose one, or allow several labels.")
    # Label offers no text on both sides, but either side may have grown since the offer.
    is_learned, is_tested = (example.row.key in keys for keys in texts_in_use(experiment))
    is_fair = is_random and not is_learned
    answered = example.labelled(labels, Origin.RANDOM if is_fair else Origin.CHOSEN)
    line = Line("test" if is_fair or (is_tested and not is_learned) else "train", answered)
    edited = row_table.with_changed(experiment, [line])
    if not is_fair:
        return edited
    drawn = sum(test.origin is Origin.RANDOM for test in edited.test)
    limit = edited.limit and max(edited.limit, drawn)  # a row that was labelled for it is always scored
    return replace(edited, limit=limit, wanted_tests=max(0, edited.wanted_tests - 1))


def with_group(experiment: Experiment, ids: Sequence[int], typed: str) -> Experiment:
    """Names the texts among `ids` that have no class yet, which may make a new class of them."""
    labels = labels_typed(typed, known_classes(experiment), experiment.is_multi_label)
    if labels is None:
        return experiment
    named, tested = set(ids), texts_in_use(experiment)[1]
    lines = (line for line in row_table.lines(experiment) if line.example.id in named)
    examples = (line.example for line in lines if line.split == "train" and not line.example.labels)
    return row_table.with_changed(
        experiment,
        (
            Line("test" if e.row.key in tested else "train", e.labelled(labels, Origin.CHOSEN))
            for e in examples
        ),
    )


def put_back(experiment: Experiment, ids: Iterable[int]) -> Experiment:
    """Those rows lose their labels, and wait in the pool again."""
    taken = set(ids)
    examples = [line.example for line in row_table.lines(experiment) if line.example.id in taken]
    edited = row_table.with_changed(
        experiment, (Line("train", example.labelled(None, Origin.EXAMPLE)) for example in examples)
    )
    drawn = sum(example.origin is Origin.RANDOM for example in examples)
    return replace(edited, wanted_tests=edited.wanted_tests + drawn) if edited.wanted_tests else edited


def texts_in_use(experiment: Experiment) -> tuple[set[tuple[str, str]], set[tuple[str, str]]]:
    """The keys of the texts that are learned from, and of those that are tests."""
    learned = {example.row.key for example in experiment.train} | {row.key for row in experiment.off_topic}
    return learned, {example.row.key for example in (*experiment.test, *experiment.off_topic_tests)}


def _without_a_label_field(row: Row) -> Row:
    """A pile's own column of that name must not pass for the table's."""
    if row.get("label") is None:
        return row
    return Row.of({field_of(name) if name == "label" else name: value for name, value in row.fields})


def _check_is_answered_so(experiment: Experiment, row_id: int, labels: Sequence[str]) -> None:
    example = next((x.example for x in row_table.lines(experiment) if x.example.id == row_id), None)
    if example is None:
        raise InputError("That text is no longer in the session, so its label was not kept.")
    if set(example.labels or ()) != set(labels):
        raise InputError(f'"{example.row.display:.60}" has been labelled meanwhile. Change it in Texts.')
