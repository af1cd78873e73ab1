"""fewshot distill"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import InputError
from ..core.outputs import Output
from ..core.rows import Example, Origin
from ..readers import Columns, align_test, read_file
from ..readers.unlabelled import read_texts
from .options import AsJson, BlankLabels, LabelColumn, TextBColumn, TextColumn
from .output import plain, print_json, print_table, say, warn, watch
from .predict import Classifier, MaxError


def distill(
    folder: Classifier,
    texts: Annotated[Path, typer.Option(metavar="POOL", help="Unlabelled texts: about 2,000, or more.")],
    output: Annotated[Path, typer.Option(metavar="OUT", help="The folder for the model and its card.")],
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Test examples, for accuracy and the hand-over rule.")
    ] = None,
    max_error: MaxError = None,
    student: Annotated[
        str | None,
        typer.Option(metavar="ID", help="An encoder, or linear. Default: the smallest that keeps up."),
    ] = None,
    epochs: Annotated[int, typer.Option(metavar="N", min=0, help="Passes over the pool.")] = 2,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes every random choice.")] = 0,
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    blank_labels: BlankLabels = None,
    as_json: AsJson = False,
) -> None:
    """Train a small, fast student on a saved classifier's answers, and export it as 8-bit ONNX."""
    from ..deploy.classifier import open_classifier
    from ..deploy.student.distilling import Distillation

    with Output(output, inputs=[texts, test], is_folder=True) as target:
        if any((output / name).exists() for name in ("classifier.json", "tensors.safetensors")):
            raise InputError(f'"{output}" holds a saved classifier. Give the student a folder of its own.')
        with watch("Classifier"):
            teacher = open_classifier(folder)
        pool = read_texts(texts, Columns(text_column, text_b_column), teacher.classes)
        say(f"{texts.name}: {pool.summary}")
        warnings = list(pool.warnings)
        columns = Columns(
            text_column, text_b_column, label_column, teacher.is_multi_label or None, blank_labels
        )
        tests = _read_tests(test, columns, teacher.classes, warnings) if test else []
        work = Distillation(
            teacher, pool.rows, tests, max_error=max_error, student=student, epochs=epochs, seed=seed
        )
        warn(early := [*warnings, *work.warnings])
        with watch("Student", sum(work.seconds())):
            distilled = work.run()
        distilled.student.write_to(target)
    report = distilled.report
    warn(late := [warning for warning in (*report.warnings, *target.notices) if warning not in early])
    say(f"Wrote the student to {output}. `fewshot predict` and `fewshot serve` take that folder.")
    if as_json:
        print_json({**asdict(report), "warnings": early + late})
        return
    print_table(*report.ladder())
    print()
    print_table(["measure", "result"], report.figures().items())
    print(f"\n{plain(report.rule)}")


def _read_tests(path: Path, columns: Columns, classes: list[str], warnings: list[str]) -> list[Example]:
    try:
        reading = read_file(path, columns, classes)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    say(f"{path.name}: {reading.summary}")
    warnings += [f"{path.name}: {warning}" for warning in reading.warnings]
    tests, _ = align_test((), reading.rows, classes)  # the distillation names the unknown labels itself
    return [example.labelled(example.labels, Origin.TEST) for example in tests]
