"""The command `fewshot distill`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import InputError
from ..core.manifest import check_room_for_student, write_folder
from ..core.rows import Origin
from ..core.writing.outputs import Output
from ..readers import Columns
from .predict import Classifier, MaxError
from .shared.classifier_files import read_labelled, read_unlabelled
from .shared.options import AsJson, BlankLabels, LabelColumn, Sheet, TextBColumn, TextColumn
from .shared.output import plain, print_json, print_table, say, warn, watch


def distill(
    folder: Classifier,
    texts: Annotated[Path, typer.Option(metavar="POOL", help="Unlabelled texts: about 2,000, or more.")],
    output: Annotated[Path, typer.Option(metavar="OUT", help="The folder for the model and its card.")],
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Test examples, for accuracy and the error rate.")
    ] = None,
    max_error: MaxError = None,
    student: Annotated[
        str | None,
        typer.Option(metavar="ID", help="An encoder, or linear. Default: the smallest that keeps up."),
    ] = None,
    epochs: Annotated[int, typer.Option(metavar="N", min=0, help="Passes over the texts.")] = 2,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes every random choice.")] = 0,
    sheet: Sheet = None,
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    blank_labels: BlankLabels = None,
    as_json: AsJson = False,
) -> None:
    """Train a small, fast model on a saved classifier's answers, and export it as 8-bit ONNX."""
    from ..deploy.classifier import open_classifier
    from ..deploy.student.distilling import Distillation

    with Output(output, inputs=[texts, test], is_folder=True) as target:
        check_room_for_student(output)
        with watch("Classifier"):
            teacher = open_classifier(folder)
        pool = read_unlabelled(texts, Columns(text_column, text_b_column, sheet=sheet), teacher)
        say(f"{texts.name}: {pool.summary}")
        warnings = list(pool.warnings)
        columns = Columns(
            text_column, text_b_column, label_column, teacher.is_multi_label or None, blank_labels
        )
        tests = []
        if test:
            try:
                reading = read_labelled(test, columns, teacher)
            except InputError as error:
                raise InputError(f"{test.name}: {error}") from error
            say(f"{test.name}: {reading.summary}")
            warnings += [f"{test.name}: {warning}" for warning in reading.warnings]
            tests = [row.labelled(row.labels, Origin.TEST) for row in teacher.as_spelled(reading.rows)]
        work = Distillation(
            teacher, pool.rows, tests, max_error=max_error, student=student, epochs=epochs, seed=seed
        )
        early = [*warnings, *work.warnings]
        warn(early)
        with watch("Distilling", sum(work.seconds())):
            distilled = work.run()
        write_folder(target, distilled.files)
    report = distilled.report
    late = [warning for warning in (*report.warnings, *target.notices) if warning not in early]
    warn(late)
    say(f"Wrote the distilled model to {output}. `fewshot predict` and `fewshot serve` take that folder.")
    if as_json:
        print_json({**asdict(report), "warnings": early + late})
        return
    print_table(*report.candidates_table())
    print()
    print_table(["Measure", "Result"], report.figures().items())
    print(f"\n{plain(report.rule)}")
