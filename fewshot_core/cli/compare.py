"""fewshot compare"""

import os
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import FewshotError, InputError
from ..core.resources import default_database
from ..core.writing.outputs import Output
from ..readers import Columns
from .shared.options import (
    AsJson,
    BlankLabels,
    Db,
    LabelColumn,
    LabelWords,
    Model,
    MultiLabel,
    Settings,
    Sheet,
    Templates,
    TextBColumn,
    TextColumn,
)
from .shared.output import describe_words, print_json, say, warn, watch
from .shared.parsing import parse_label_words, parse_method_names, parse_settings

if TYPE_CHECKING:
    from ..app.comparison import Comparison
    from ..app.lab import Lab
    from ..app.session.autosave import Autosave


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
    each_template: Annotated[
        bool, typer.Option("--each-template", help="Score each --template by itself, not as an ensemble.")
    ] = False,
    label_word: LabelWords = None,
    model: Model = None,
    shots: Annotated[int | None, typer.Option(metavar="N", min=1, help="Draw N examples per class.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes every random choice.")] = 0,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Score a sample of N test rows.")
    ] = None,
    settings: Settings = None,
    save: Annotated[Path | None, typer.Option(metavar="DIR", help="Save each method in DIR/METHOD.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write the report there.")] = None,
    db: Db = None,
    sheet: Sheet = None,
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
    from ..app.comparing import with_prompt
    from ..app.comparison import Comparison
    from ..app.from_files import experiment_from_files
    from ..app.lab import Lab
    from ..app.session.autosave import Autosave
    from ..evaluation.meaning import cautions
    from ..store.records import Session
    from .report import write_report
    from .shared import scoreboard

    names = parse_method_names(methods)
    columns = Columns(text_column, text_b_column, label_column, multi_label, blank_labels, sheet)
    loaded = experiment_from_files(
        train, test, classes, pool, columns=columns, shots=shots, limit=limit, seed=seed
    )
    for summary in loaded.summaries:
        say(summary)
    known = loaded.experiment.classes
    experiment = loaded.experiment.with_setup(
        methods=names, model=model, settings=parse_settings(settings or [], names, known)
    )
    templates = tuple(dict.fromkeys(template or ()))
    words = parse_label_words(label_word, known) if label_word else None
    experiment = with_prompt(experiment, templates, words, each_template)
    warnings = [*loaded.warnings, *cautions(experiment), *_unused_files(names, classes, pool)]
    warn(warnings)
    say(f"Templates: {' | '.join(templates or experiment.templates)}")
    say(f"Label words: {describe_words(experiment.label_words)}")

    with ExitStack() as stack:
        folders = {name: stack.enter_context(Output(save / name, is_folder=True)) for name in names if save}
        document = stack.enter_context(Output(report, [train, test, classes, pool])) if report else None
        result = Comparison.begin(source.name, experiment, watch)
        lab = Lab(db or default_database())
        autosave = Autosave(lab, lab.sessions(), Session(result.title, result.experiment))
        autosave.commit()
        address = _address(autosave.id, db) if autosave.id else ""
        say(address)
        saved = {}
        for name in result.run(watch):
            _keep(result, name, lab, autosave)
            if name in folders:
                saved[name] = _save(result, name, folders[name])
        if each_template:
            result.score_each(templates, watch)
        remarks = [*result.absences, *result.notes, *filter(None, [autosave.notice])]
        warn(remarks)
        if as_json:
            about = {"session": autosave.id, "saved": saved, "warnings": warnings + remarks}
            print_json({**scoreboard.as_json(result), **about})
        else:
            scoreboard.print_scoreboard(result)
            print(f"\n{address}")
        if document:
            write_report(result, document)
    for name, reason in result.broken.items():
        raise FewshotError(f"{name} is broken, and was neither scored nor saved. {reason}")


def _keep(result: "Comparison", name: str, lab: "Lab", autosave: "Autosave") -> None:
    """Store a method that has just ended in the session, and say its score."""
    key = lab.prospect(result.experiment, name).key
    autosave.link(name, key, result.fits[name])
    if score := result.results.get(name):
        autosave.record(name, key, score)
        measure = result.scoreboard.measure
        say(f"{name}: {measure.name} {measure.value(score):.1%}")
    autosave.flush()


def _address(session_id: int, db: Path | None) -> str:
    """Say how to open a session in the page."""
    command = shlex.join(["fewshot", "serve", *(["--db", str(db)] if db else [])])
    port = os.environ.get("GRADIO_SERVER_PORT") or 7860
    return f"Session {session_id}: run `{command}`, and open http://127.0.0.1:{port}/?session={session_id}"


def _unused_files(names: tuple[str, ...], classes: Path | None, pool: Path | None) -> list[str]:
    """Warn of each file that none of the methods `names` learns from."""
    from ..methods.capabilities import LearnsFromDescriptions, LearnsFromPool
    from ..methods.registry import method_named

    given = {
        "--classes": (classes, LearnsFromDescriptions),
        "--pool": (pool, LearnsFromPool),
    }
    return [
        f"None of these methods learns from {option}. Add blend to --methods."
        for option, (path, capability) in given.items()
        if path and not any(issubclass(method_named(name), capability) for name in names)
    ]


def _save(result: "Comparison", name: str, output: Output) -> str:
    from ..deploy.building import save_keeping_rule

    with watch(f"Saving {name}"):
        said = " ".join(save_keeping_rule(result.classifier(name), output))
    say(f"Saved {output.path}. {said}")
    warn(output.notices)
    return said
