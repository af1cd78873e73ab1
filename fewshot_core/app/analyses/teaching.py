"""Taking up what a comparison shows: a text as an example, a suggested word, a template."""

from dataclasses import replace

from ...core.cells import labels_cell
from ...core.errors import InputError
from ...core.rows import Example, Row
from ...evaluation.experiment import Experiment
from ...labelling import adding
from ..session.view import View


def labels_of(experiment: Experiment, row: Row) -> tuple[str, ...]:
    """Those that the text has as an example, if it is one."""
    key = row.key
    return next((example.labels or () for example in experiment.train if example.row.key == key), ())


def taught(experiment: Experiment, row: Row, label: str) -> Experiment:
    """Where a text may have several labels, this one joins those that it has."""
    _check_class(experiment, label)
    earlier = labels_of(experiment, row) if experiment.is_multi_label else ()
    return adding.with_label(experiment, row, (*earlier, label))


def test_numbered(experiment: Experiment, row_id: object) -> Example:
    if (example := next((example for example in experiment.test if example.id == row_id), None)) is None:
        raise InputError("That text is no longer a test example. Choose another.")
    return example


def said_of(view: View, example: Example) -> dict[str, str]:
    """Each method's scored answer to a test example, in words."""
    places = [place for place, scored in enumerate(view.experiment.scored) if scored.id == example.id]
    return {
        card.name: f"{labels_cell(card.score.predicted_labels[place])}, {card.score.confidences[place]:.0%}"
        for card in view.cards
        if card.score
        for place in places
    }


def moved_into_training(experiment: Experiment, example: Example) -> Experiment:
    return adding.with_label(experiment, example.row, example.labels or ())


def with_word(experiment: Experiment, label: str, word: str) -> Experiment:
    _check_class(experiment, label)
    return replace(experiment, label_words={**experiment.label_words, label: (word,)}, prompt_was_chosen=True)


def with_template(experiment: Experiment, template: str) -> Experiment:
    return replace(experiment, templates=(template,), prompt_was_chosen=True)


def _check_class(experiment: Experiment, label: str) -> None:
    if label not in experiment.classes:
        raise InputError("That class is no longer among the examples. Choose another.")
