"""fewshot distill"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ..core.files import writing_in
from ..readers import Columns, align_test
from ..readers.unlabelled import read_texts
from .options import AsJson, LabelColumn, TextBColumn, TextColumn
from .output import print_json, print_table, say, warn, watch
from .predict import Classifier, MaxError
from .suggest import read_labelled


def distill(
    folder: Classifier,
    texts: Annotated[Path, typer.Option(metavar="POOL", help="Unlabelled texts: about 2,000, or more.")],
    output: Annotated[Path, typer.Option(metavar="OUT", help="The folder for the model and its card.")],
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Test examples, for accuracy and the hand-over rule.")
    ] = None,
    max_error: MaxError = None,
    student: Annotated[
        str | None, typer.Option(metavar="ID", help="The encoder to train. Default: all-MiniLM-L6-v2.")
    ] = None,
    epochs: Annotated[int, typer.Option(metavar="N", min=0, help="Passes over the pool.")] = 2,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes every random choice.")] = 0,
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    as_json: AsJson = False,
) -> None:
    """Train a small, fast student on a saved classifier's answers, and export it as 8-bit ONNX."""
    from ..deploy.student.distilling import Distillation
    from ..methods.registry import load

    with watch("Classifier"):
        teacher = load(folder)
    pool = read_texts(texts, Columns(text_column, text_b_column), teacher.class_names_)
    tested = read_labelled(test, Columns(text_column, text_b_column, label_column))
    tested, mismatches = align_test(teacher.examples_, tested)
    work = Distillation(
        teacher,
        pool.rows,
        [example.row for example in tested],
        [example.label for example in tested],
        max_error=max_error,
        student=student,
        epochs=epochs,
        seed=seed,
    )
    warn(warnings := [*pool.table.warnings, *mismatches, *work.warnings])
    with writing_in(output):  # a bad path fails before the wait
        pass
    with watch("Student", sum(work.seconds())):
        distilled = work.run()
    distilled.save(output)
    say(f"Wrote the student to {output}. Its README.md says how to run it.")
    if as_json:
        print_json({**asdict(distilled.report), "warnings": warnings})
    else:
        print_table(["measure", "result"], distilled.report.figures().items())
        print(f"\n{distilled.report.rule}")
