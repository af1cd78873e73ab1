"""The edits that take up what a comparison shows: a text as an example, a suggested word, a template."""

from ...core.cells import labels_cell
from ...core.errors import InputError
from ...core.rows import Example, Row
from ...evaluation.experiment import Experiment
from ...labelling import adding
from ...prompts.template import parse_templates
from ..session.view import View


def labels_of(experiment: Experiment, row: Row) -> tuple[str, ...]:
    """Return the labels that a text has as an example, or none if it is not one."""
    key = row.key
    return next((example.labels or () for example in experiment.train if example.row.key == key), ())


def taught(experiment: Experiment, row: Row, class_id: int) -> Experiment:
    """Make a text an example of a class. Where a text may have several labels, it keeps those it has."""
    if experiment.is_pair and not row.text_b:
        raise InputError("This task reads pairs. Type the second text too.")
    earlier = labels_of(experiment, row) if experiment.is_multi_label else ()
    return adding.with_label(experiment, row, (*earlier, experiment.class_with_id(class_id).name))


def what_changed(before: Experiment, after: Experiment, row: Row) -> str:
    """Say what making a text an example did, in words that follow the text."""
    earlier = labels_of(before, row)
    now = labels_of(after, row)
    if set(earlier) == set(now):
        return f"was already an example of {labels_cell(now)}."
    if earlier:
        return f"was an example of {labels_cell(earlier)}, and is relabelled as {labels_cell(now)}."
    test = next((example for example in before.all_tests if example.row.key == row.key), None)
    if test is None:
        return f"is now an example of {labels_cell(now)}."
    was = "" if set(test.labels or ()) == set(now) else f", labelled {labels_cell(test.labels)}"
    return f"is now an example of {labels_cell(now)}. It was a test text{was}, and is no longer scored."


def test_with_id(experiment: Experiment, row_id: object) -> Example:
    if (example := next((example for example in experiment.test if example.id == row_id), None)) is None:
        raise InputError("That text is no longer a test example. Choose another.")
    return example


def said_of(view: View, example: Example) -> dict[str, str]:
    """Return each method's scored answer to a test example, in words."""
    places = [place for place, scored in enumerate(view.experiment.scored) if scored.id == example.id]
    return {
        card.name: f"{labels_cell(card.score.predicted_labels[place])}, {card.score.confidences[place]:.0%}"
        for card in view.cards
        if card.score
        for place in places
    }


def moved_into_training(experiment: Experiment, example: Example) -> Experiment:
    return adding.with_label(experiment, example.row, example.labels or ())


def with_word(experiment: Experiment, class_id: int, word: str, is_used: bool) -> Experiment:
    """Add a suggested word to a class's label words, or take it out. The class's other words stay."""
    own = experiment.class_with_id(class_id)
    others = tuple(other for other in own.label_words or () if other != word)
    words = (*others, word) if is_used else others
    return experiment.with_label_words({own.name: words}).with_setup(prompt_was_chosen=True)


def with_template(experiment: Experiment, template: str) -> Experiment:
    """Use one template of the study in place of the present ones, which stay on offer."""
    parse_templates([template])
    kept = tuple(dict.fromkeys([*experiment.setup.own_templates, *experiment.templates]))
    return experiment.with_setup(templates=(template,), own_templates=kept, prompt_was_chosen=True)
