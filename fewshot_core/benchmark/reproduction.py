"""Runs the papers' protocol, saving each cell as it ends."""

import hashlib
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from ..core.progress import Watch, report, span
from ..evaluation.scoring import fit_on, score_on
from ..evaluation.variant_names import settings_named_by
from ..methods.capabilities import Tuned
from ..methods.contract import Task
from ..methods.registry import base_of, is_own, method_named
from ..readers import read_file
from ..runtime import load_backbone
from .cluster import on_ray
from .prompts import read_prompts
from .protocol import Cell, Protocol, cells
from .results import Result, ResultsFile


def plan_cells(protocol: Protocol, data: Path, tasks: Sequence[str]) -> list[Cell]:
    prompts, planned = read_prompts(data), list[Cell]()
    for task in tasks:
        pool, test = (read_file(data / task / name).examples for name in ("train.jsonl", "test.jsonl"))
        planned += cells(protocol, task, pool, test, prompts.get(task, []))
    return planned


def reproduce(
    planned: Sequence[Cell], model: str | None, file: ResultsFile, watch: Watch, ray: str | None = None
) -> list[Result]:
    """Every cell's result. Those already in `file` are not run again."""
    with watch("Model", 0):
        backbone = load_backbone(model)
    pinned = [
        replace(cell, experiment=replace(cell.experiment, model=backbone.name, revision=backbone.revision))
        for cell in planned
    ]
    keys = [_key(cell) for cell in pinned]
    missing = {key: cell for key, cell in zip(keys, pinned, strict=True) if key not in file.results}
    if ray and missing:
        # Ray prints its news, such as a worker's death.
        with watch(f"{len(missing)} cells on Ray", 0), redirect_stdout(sys.stderr):
            for results in on_ray(ray, _run_cells, _sharing_passes(missing)):
                for result in results:
                    file.add(result)
                report(sum(key in file.results for key in missing) / len(missing))
    for number, (key, cell) in enumerate(zip(keys, pinned, strict=True), 1):
        if key not in file.results:
            with watch(f"{number}/{len(planned)} {cell.task}, {cell.variant}, split {cell.split_seed}", 0):
                file.add(_run_cell(key, cell))
    return [replace(file.results[key], variant=cell.variant) for key, cell in zip(keys, pinned, strict=True)]


def _key(cell: Cell) -> str:
    """Precision is left out, so that one results file can be resumed on another machine."""
    experiment, version = cell.experiment, method_named(cell.method).description.version
    # Results files spell an ablation with a slash.
    name = cell.method.replace("@", "/") if settings_named_by(cell.method) else cell.method
    key = f"{name}:{experiment.score_key(experiment.input_key(cell.method))}"
    key += f":{version}" if version > 1 else ""
    return key if is_own(cell.method) else f"{key}:{code_digest(base_of(cell.method))}"


def code_digest(method: str) -> str:
    """Of the source of a plug-in's whole package, whose author may change it without raising its version."""
    package = sys.modules[method_named(method).__module__.partition(".")[0]]
    files = [path for folder in getattr(package, "__path__", ()) for path in Path(folder).rglob("*.py")]
    digest = hashlib.sha256()
    for path in sorted(files) or [Path(str(package.__file__))]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _sharing_passes(keyed: Mapping[str, Cell]) -> list[dict[str, Cell]]:
    """Cells that read the same prompts through the frozen model go to one worker."""

    def passes(item: tuple[str, Cell]) -> object:
        key, cell = item
        is_tuned = issubclass(method_named(cell.method), Tuned)
        return key if is_tuned else (cell.task, cell.shots, cell.split_seed, cell.experiment.templates)

    return [dict(group) for _, group in groupby(keyed.items(), passes)]


def _run_cells(keyed: Mapping[str, Cell]) -> list[Result]:
    return [_run_cell(key, cell) for key, cell in keyed.items()]


def _run_cell(key: str, cell: Cell) -> Result:
    experiment = cell.experiment
    method = experiment.build(cell.method)
    with span(0.0, 0.3):
        fit = fit_on(
            method, Task.of(experiment.train, cell.development, is_multi_label=experiment.is_multi_label)
        )
    with span(0.3, 1.0):
        score = score_on(fit, experiment.test)
    described = cell.task, cell.variant, cell.shots, cell.split_seed, cell.source, len(score.truths)
    measured = score.accuracy, score.macro_f1, score.calibration_error
    seconds = round(score.fit_seconds + score.predict_seconds, 1)
    hardware = replace(
        load_backbone(experiment.model, experiment.revision).hardware, precision=method.plan_.precision
    )
    return Result(
        key,
        *described,
        *measured,
        seconds,
        str(hardware),
        dict(method.plan_.settings),
        micro_f1=score.micro_f1 if score.is_multi_label else None,
        row_values=score.row_values.round(3).tolist(),
    )
