"""fewshot distill"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import InputError
from ..core.outputs import Output
from ..core.rows import Example, Origin, Row
from ..readers import Columns, align_test
from ..readers.unlabelled import read_texts
from .options import AsJson, LabelColumn, TextBColumn, TextColumn
from .output import plain, print_json, print_table, say, warn, watch
from .parsing import read_examples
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
        warnings = list(pool.warnings)
        tests = (
            read_examples(test, Columns(text_column, text_b_column, label_column), warnings) if test else ()
        )
        tests, _ = align_test([Example(Row.of(""), name) for name in teacher.classes], tests)
        tests = tuple(example.labelled(example.labels, Origin.TEST) for example in tests)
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
