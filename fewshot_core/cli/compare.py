"""fewshot compare"""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import InputError
from ..core.outputs import Output
from ..core.resources import default_database
from ..core.rows import Example, Line, count_labels
from ..core.splits import draw_shots, sample_rows
from ..prompts.label_words import name_some
from ..readers import Columns, align_test
from .options import (
    AsJson,
    BlankLabels,
    Db,
    LabelColumn,
    LabelWords,
    Model,
    MultiLabel,
    Settings,
    Templates,
    TextBColumn,
    TextColumn,
)
from .output import describe_words, print_json, say, warn, watch
from .parsing import (
    parse_label_words,
    parse_method_names,
    parse_settings,
    read_descriptions,
    read_labelled,
    read_pool,
)

if TYPE_CHECKING:
    from ..app.comparison import Comparison
    from ..evaluation.experiment import Experiment


def compare(
    train: Annotated[Path | None, typer.Argument(help="Labelled examples. --classes may stand in.")] = None,
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Test examples. Default: 4-fold cross-validation.")
    ] = None,
    classes: Annotated[
        Path | None, typer.Option(metavar="FILE", help='A codebook: a table of "class" and "description".')
    ] = None,
    pool: Annotated[Path | None, typer.Option(metavar="FILE", help="Unlabelled texts to learn from.")] = None,
    methods: Annotated[str, typer.Option(metavar="A,B", help="The methods to compare.")] = (
        "pv-zero,icl,knn-c,consprompt,blend"
    ),
    template: Templates = None,
    label_word: LabelWords = None,
    model: Model = None,
    shots: Annotated[int | None, typer.Option(metavar="N", min=1, help="Draw N examples per class.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes every random choice.")] = 0,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Score a sample of N test rows.")
    ] = None,
    settings: Settings = None,
    save: Annotated[Path | None, typer.Option(metavar="DIR", help="Write each fit to DIR/METHOD.")] = None,
    db: Db = None,
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    multi_label: MultiLabel = None,
    blank_labels: BlankLabels = None,
    as_json: AsJson = False,
) -> None:
    """Fit and score several methods on the same examples, and keep the run as a session."""
    if not (source := train or classes):
        raise InputError("Name a file of labelled examples, or a codebook with --classes.")
    from ..app import comparison as use_case
    from ..app.lab import Lab
    from ..evaluation.meaning import cautions
    from . import scoreboard

    names, warnings = parse_method_names(methods), list[str]()
    columns = Columns(text_column, text_b_column, label_column, multi_label, blank_labels)
    experiment = _read_task(train, test, classes, pool, columns, (shots, limit, seed), warnings)
    experiment = replace(experiment, methods=names, model=model).with_default_prompt()
    experiment = replace(
        experiment,
        templates=tuple(template or experiment.templates),
        label_words=parse_label_words(label_word, experiment.classes)
        if label_word
        else experiment.label_words,
        settings=parse_settings(settings or [], names, experiment.classes),
    )
    use_case.check(experiment)
    warnings += [*cautions(experiment), *_unused(experiment)]
    warn(warnings)
    say(f"Templates: {' | '.join(experiment.templates)}")
    say(f"Label words: {describe_words(experiment.label_words)}")

    with ExitStack() as stack:
        outputs = {name: stack.enter_context(Output(save / name, is_folder=True)) for name in names if save}
        result = use_case.compare(Lab(db or default_database()), experiment, source.name, watch)
        later = _remarks(result)
        warn(later)
        if not as_json:
            scoreboard.print_scoreboard(result)
        saved = {name: _save(result, name, outputs[name]) for name in result.fits if save}
    if as_json:
        about = {"session": result.autosave.id, "saved": saved, "warnings": warnings + later}
        print_json({**scoreboard.as_json(result), **about})


def _read_task(
    train: Path | None,
    test: Path | None,
    classes: Path | None,
    pool: Path | None,
    columns: Columns,
    sampling: tuple[int | None, int | None, int],
    warnings: list[str],
) -> "Experiment":
    from ..evaluation.experiment import Experiment
    from ..labelling import used_up
    from ..labelling.classes import with_codebook

    shots, limit, seed = sampling
    descriptions = read_descriptions(classes, warnings) if classes else {}
    examples, columns = read_labelled(train, columns, warnings, list(descriptions))
    if shots:
        examples = draw_shots(examples, shots, seed)[0]
        if short := [label for label, count in count_labels(examples).items() if count < shots]:
            warnings.append(f"There are fewer than {shots} examples of {name_some(short)}; all are used.")
    tests, columns = read_labelled(test, columns, warnings, [*descriptions, *count_labels(examples)])
    if limit and not test:
        warnings.append("--limit samples test rows, and there is no --test. Use --shots for fewer examples.")
    experiment = Experiment(examples, seed=seed, is_multi_label=bool(columns.multi_label))
    if descriptions:
        experiment = with_codebook(experiment, descriptions)
    tests, mismatches = align_test(examples, sample_rows(tests, limit, seed), experiment.classes)
    warnings += mismatches
    examples, tests = used_up.noted(experiment.train, tests)
    rows = read_pool(pool, columns, experiment.classes, warnings) if pool else ()
    waiting = tuple(Line("train", Example(row, None)) for row in rows)
    return replace(experiment, train=examples, test=tests, unfinished=waiting)


def _unused(experiment: "Experiment") -> list[str]:
    from ..methods.capabilities import LearnsFromDescriptions, LearnsFromPool
    from ..methods.registry import method_named

    given = {
        "--classes": (experiment.descriptions, LearnsFromDescriptions),
        "--pool": (experiment.waiting, LearnsFromPool),
    }
    return [
        f"None of these methods learns from {option}. Add blend to --methods."
        for option, (rows, capability) in given.items()
        if rows and not any(issubclass(method_named(name), capability) for name in experiment.methods)
    ]


def _remarks(result: "Comparison") -> list[str]:
    """A note that several methods make is said once, with all their names."""
    makers: dict[str, list[str]] = {}
    for name, fit in result.fits.items():
        for note in result.scores[name].notes if name in result.scores else fit.method.notes_:
            makers.setdefault(note, []).append(name)
    remarks = [f"{name} did not run. {reason}" for name, reason in result.skipped.items()]
    remarks += [f"{', '.join(names)}: {note}" for note, names in makers.items()]
    return [*remarks, *filter(None, [result.autosave.notice])]


def _save(result: "Comparison", name: str, output: Output) -> str:
    from ..deploy.building import save_keeping_rule

    with watch(f"Saving {name}"):
        said = " ".join(save_keeping_rule(result.classifier(name), output))
    say(f"Saved {output.path}. {said}")
    warn(output.notices)
    return said
