"""Runs the papers' protocol, saving each cell as it ends."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..core.progress import span
from ..evaluation.papers.prompts import read_prompts
from ..evaluation.papers.protocol import Cell, Protocol, cells
from ..evaluation.papers.results import Result, ResultsFile
from ..evaluation.scoring import fit_on, score_on
from ..readers import read_file
from ..runtime import load_backbone
from .comparison import Watch


def plan_cells(protocol: Protocol, data: Path, tasks: Sequence[str]) -> list[Cell]:
    prompts, planned = read_prompts(data), list[Cell]()
    for task in tasks:
        pool, test = (read_file(data / task / name).examples for name in ("train.jsonl", "test.jsonl"))
        planned += cells(protocol, task, pool, test, prompts.get(task, []))
    return planned


def reproduce(
    protocol: Protocol, data: Path, tasks: Sequence[str], model: str | None, file: ResultsFile, watch: Watch
) -> list[Result]:
    """Every cell's result. Those already in `file` are not run again."""
    planned = plan_cells(protocol, data, tasks)
    with watch("Model", 0):
        backbone = load_backbone(model)
    results = []
    for number, cell in enumerate(planned, 1):
        experiment = replace(cell.experiment, model=backbone.name, revision=backbone.revision)
        method = experiment.build(cell.method)
        # Precision is left out, so that one results file can be resumed on another machine.
        key = f"{cell.variant}:{experiment.score_key(experiment.input_key(cell.method))}"
        key += f":{method.description.version}" if method.description.version > 1 else ""
        if key not in file.results:
            with watch(f"{number}/{len(planned)} {cell.task}, {cell.variant}, split {cell.split_seed}", 0):
                with span(0.0, 0.3):
                    fit = fit_on(method, experiment.train, cell.development)
                with span(0.3, 1.0):
                    score = score_on(fit, experiment.test)
            described = cell.task, cell.variant, cell.shots, cell.split_seed, cell.source, len(score.truths)
            measured = score.accuracy, score.macro_f1, score.calibration_error
            seconds = round(score.fit_seconds + score.predict_seconds, 1)
            settings = dict(method.plan_.settings)
            file.add(Result(key, *described, *measured, seconds, str(backbone.hardware), settings))
        results.append(file.results[key])
    return results
