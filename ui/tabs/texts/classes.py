"""A session's classes: how many examples each has, its name and its description."""

from fewshot_core.app.bringing import with_a_reader_of_descriptions
from fewshot_core.app.session.view import View
from fewshot_core.core.rows import count_labels
from fewshot_core.evaluation.experiment import Experiment, TaskClass
from fewshot_core.labelling import classes
from fewshot_core.readers.checks import align_test, review

from ...framework import html
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Panel, Updates, Wiring, display

_TAGS_SHOWN = 16
_ABOUT = "A description lets a class be found before it has examples. Two classes of one name are merged."


class ClassesPanel(Panel):
    def __init__(self) -> None:
        self._summary = display("examples-summary")
        self._classes = display("classes")

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "texts":
            return {}
        experiment = view.experiment
        starter = visit.workspace.starter
        about = f"{starter.description} {starter.provenance}" if starter and not view.session_id else ""
        said = visit.messages.get("classes", "")
        return {
            self._summary: Lazy((experiment, about), lambda: _summary(experiment, about)),
            self._classes: Lazy((experiment, said), lambda: _editor(experiment, said)),
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.edit("classes", classes.name_classes, ["value"], "adding classes", "classes")
        wiring.edit("rename", classes.rename_class, ["class_id", "value"], "renaming a class", "classes")
        wiring.edit("describe", _described, ["class_id", "value"], "describing a class", "classes")
        wiring.edit("remove class", classes.remove_class, ["class_id"], "removing a class", "classes")
        wiring.edit("several", classes.with_several_labels, ["value"], "allowing several labels", "classes")


def _described(experiment: Experiment, class_id: int, description: str) -> Experiment:
    return with_a_reader_of_descriptions(classes.describe_class(experiment, class_id, description))


def _summary(experiment: Experiment, about: str) -> html.Markup:
    """Draw each class's number of examples, and what looks wrong with the examples and tests."""
    numbers = {line.example.id: number for number, line in enumerate(experiment.table, 1)}
    warnings = [
        *review(experiment.train, [numbers[example.id] for example in experiment.train], "row"),
        *align_test(experiment.train, experiment.test, experiment.classes)[1],
    ]
    # Having no examples yet is no fault while there are texts to label.
    problem = None if experiment.waiting else experiment.problems.get("examples")
    parts = [
        _counts(experiment) if experiment.train else "",
        html.hint(about) if about else "",
        html.message(problem, "error"),
        *(html.message(warning, "warning") for warning in warnings),
    ]
    return html.join(parts)


def _counts(experiment: Experiment) -> html.Markup:
    colours = html.class_colours(experiment)
    counts = count_labels(experiment.train)
    names = sorted(experiment.class_names)
    tags = [html.label_tag(name, colours, f"{counts.get(name, 0):,}") for name in names[:_TAGS_SHOWN]]
    if len(names) > _TAGS_SHOWN:
        tags.append(html.fill("<span>and {} more</span>", len(names) - _TAGS_SHOWN))
    return html.fill('<div class="counts">{}</div>', html.join(tags))


def _editor(experiment: Experiment, said: str) -> html.Markup:
    colours = html.class_colours(experiment)
    used = count_labels(line.example for line in experiment.table)
    listed = sorted(experiment.class_list, key=lambda each: each.name)
    rows = [_row(each, colours, used.get(each.name, 0)) for each in listed]
    table = html.table(["", "Name", "Description", ""], rows, "sheet", ids=[each.id for each in listed])
    parts = [
        html.fill("<div>{}</div>", said),
        html.fill("<div>{}</div>", table + html.hint(_ABOUT) if rows else ""),
        html.entry("Add classes", "billing, shipping", "Add", op="classes"),
        html.tick("A text can have several labels", experiment.is_multi_label, op="several"),
    ]
    return html.fold("Classes and their descriptions", html.join(parts), is_open=not experiment.train)


def _row(task_class: TaskClass, colours: html.Colours, rows_with_it: int) -> list[html.Markup]:
    name = task_class.name
    class_id = task_class.id
    description = task_class.description or ""
    remove = html.button("✕", "edit", "quiet", title=f"Remove {name}", op="remove class", class_id=class_id)
    return [
        html.fill('<span class="tag"><i style="background:{}"></i></span>', html.colour_of(name, colours)),
        html.cell(name, f"New name of {name}", op="rename", class_id=class_id),
        html.cell(description, f"Description of {name}", is_long=True, op="describe", class_id=class_id),
        html.fill("<small>{}</small>", html.count(rows_with_it, "row")) if rows_with_it else remove,
    ]
