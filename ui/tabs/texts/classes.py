"""A session's classes: how many examples each has, its name and its description."""

from typing import Any

from fewshot_core.app.bringing import with_a_reader_of_descriptions
from fewshot_core.app.session.view import View
from fewshot_core.core.rows import count_labels
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import classes, row_table
from fewshot_core.readers.checks import align_test, review

from ...framework import markup
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Updates, Wiring, display

_TAGS_SHOWN = 16


class ClassesPanel:
    def __init__(self) -> None:
        self._summary, self._classes = display("examples-summary"), display("classes")
        self.fields, self.displays = list[Any](), list[Any]()

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "texts":
            return {}
        experiment, starter = view.experiment, visit.workspace.starter
        about = f"{starter.description} {starter.provenance}" if starter and not view.session_id else ""
        said = visit.messages.get("classes", "")
        return {
            self._summary: Lazy((experiment, about), lambda: _summary(experiment, about)),
            self._classes: Lazy((experiment, said), lambda: _editor(experiment, said)),
        }

    def connect(self, wiring: Wiring) -> None:
        def describe(experiment: Experiment, label: str, value: str) -> Experiment:
            return with_a_reader_of_descriptions(classes.describe_class(experiment, label, value))

        wiring.edit("classes", classes.name_classes, ["value"], "adding classes", "classes")
        wiring.edit("rename", row_table.rename_class, ["label", "value"], "renaming a class", "classes")
        wiring.edit("describe", describe, ["label", "value"], "describing a class", "classes")
        wiring.edit("remove class", classes.remove_class, ["label"], "removing a class", "classes")
        wiring.edit("several", classes.with_several_labels, ["value"], "allowing several labels", "classes")


def _names(experiment: Experiment) -> list[str]:
    return sorted({*experiment.classes, *experiment.named_classes})


def _summary(experiment: Experiment, about: str) -> str:
    colours, counts, names = (
        markup.class_colours(experiment.classes),
        count_labels(experiment.train),
        _names(experiment),
    )
    tags = "".join(
        markup.label_tag(name, colours, f"{counts.get(name, 0):,}") for name in names[:_TAGS_SHOWN]
    )
    if len(names) > _TAGS_SHOWN:
        tags += f"<span>and {len(names) - _TAGS_SHOWN} more</span>"
    numbers = {line.example.id: number for number, line in enumerate(row_table.lines(experiment), 1)}
    warnings = [
        *review(experiment.train, [numbers[example.id] for example in experiment.train], "row"),
        *align_test(experiment.train, experiment.test, experiment.classes)[1],
    ]
    # Having no examples yet is no fault while there are texts to label.
    problem = None if experiment.waiting else experiment.problems.get("examples")
    return (
        (f'<div class="counts">{tags}</div>' if experiment.train else "")
        + (markup.hint(about) if about else "")
        + markup.message(problem, "error")
        + "".join(markup.message(warning, "warning") for warning in warnings)
    )


def _editor(experiment: Experiment, said: str) -> str:
    colours = markup.class_colours(experiment.classes)
    used = count_labels(line.example for line in row_table.lines(experiment))

    def row(name: str) -> list[str]:
        description = experiment.descriptions.get(name, "")
        remove = markup.button("✕", "edit", "quiet", title=f"Remove {name}", op="remove class", label=name)
        return [
            f'<span class="tag"><i style="background:{markup.colour_of(name, colours)}"></i></span>',
            markup.cell(name, f"New name of {name}", op="rename", label=name),
            markup.cell(description, f"Description of {name}", is_long=True, op="describe", label=name),
            f"<small>{markup.count(used[name], 'row')}</small>" if name in used else remove,
        ]

    rows = [row(name) for name in _names(experiment)]
    about = "A description lets a class be found before it has examples. Two classes of one name are merged."
    content = (
        f"<div>{said}</div>"
        + (markup.table(["", "Name", "Description", ""], rows, "sheet") + markup.hint(about) if rows else "")
        + markup.entry("Add classes", "billing, shipping", "Add", op="classes")
        + markup.tick("A text can have several labels", experiment.is_multi_label, op="several")
    )
    return markup.fold("Classes and their descriptions", content, is_open=not experiment.train)
