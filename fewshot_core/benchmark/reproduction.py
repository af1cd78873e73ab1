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
from ..methods.capabilities import Tuned
from ..methods.contract import Task
from ..methods.registry import base_of, is_own, method_named
from ..readers import read_file
from ..runtime import load_backbone
from .cluster import on_ray
from .prompts import read_prompts
from .protocol import BenchmarkCell, Protocol, cells
from .results import CellResult, ResultsFile


def plan_cells(protocol: Protocol, data: Path, tasks: Sequence[str]) -> list[BenchmarkCell]:
    """Return every cell of the named tasks, which are read from the folder `data`."""
    prompts = read_prompts(data)
    planned: list[BenchmarkCell] = []
    for task in tasks:
        training = read_file(data / task / "train.jsonl").examples
        test = read_file(data / task / "test.jsonl").examples
        planned += cells(protocol, task, training, test, prompts.get(task, []))
    return planned


def reproduce(
    planned: Sequence[BenchmarkCell],
    model: str | None,
    file: ResultsFile,
    watch: Watch,
    ray: str | None = None,
) -> list[CellResult]:
    """Run the cells that `file` lacks, on Ray if `ray` is an address, and return every cell's result."""
    with watch("Model", 0):
        backbone = load_backbone(model)
    pinned = [
        replace(cell, experiment=cell.experiment.with_setup(model=backbone.name, revision=backbone.revision))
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
    return [file.results[key] for key in keys]


def _key(cell: BenchmarkCell) -> str:
    """Return the key of a cell's result. It leaves precision out, so that another machine can resume."""
    experiment = cell.experiment
    version = method_named(cell.variant).description.version
    key = f"{cell.variant}:{experiment.score_key(experiment.input_key(cell.variant))}"
    key += f":{version}" if version > 1 else ""
    return key if is_own(cell.variant) else f"{key}:{code_digest(base_of(cell.variant))}"


def code_digest(method: str) -> str:
    """Return a hash of a plug-in's whole package, since its author may edit it without a new version."""
    package = sys.modules[method_named(method).__module__.partition(".")[0]]
    files = [path for folder in getattr(package, "__path__", ()) for path in Path(folder).rglob("*.py")]
    digest = hashlib.sha256()
    for path in sorted(files) or [Path(str(package.__file__))]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _sharing_passes(keyed: Mapping[str, BenchmarkCell]) -> list[dict[str, BenchmarkCell]]:
    """Group the cells that send the same prompts through the frozen model, so that one worker runs them."""

    def passes(item: tuple[str, BenchmarkCell]) -> object:
        key, cell = item
        is_tuned = issubclass(method_named(cell.variant), Tuned)
        return key if is_tuned else (cell.task, cell.shots, cell.split_seed, cell.experiment.templates)

    return [dict(group) for _, group in groupby(keyed.items(), passes)]


def _run_cells(keyed: Mapping[str, BenchmarkCell]) -> list[CellResult]:
    return [_run_cell(key, cell) for key, cell in keyed.items()]


def _run_cell(key: str, cell: BenchmarkCell) -> CellResult:
    experiment = cell.experiment
    method = experiment.build(cell.variant)
    with span(0.0, 0.3):
        fit = fit_on(
            method, Task.of(experiment.train, cell.development, is_multi_label=experiment.is_multi_label)
        )
    with span(0.3, 1.0):
        score = score_on(fit, experiment.test)
    hardware = replace(
        load_backbone(experiment.model, experiment.revision).hardware, precision=method.plan_.precision
    )
    return CellResult(
        key=key,
        task=cell.task,
        variant=cell.variant,
        shots=cell.shots,
        split_seed=cell.split_seed,
        source=cell.source,
        rows=len(score.truths),
        accuracy=score.accuracy,
        macro_f1=score.macro_f1,
        calibration_error=score.calibration_error,
        seconds=round(score.fit_seconds + score.predict_seconds, 1),
        hardware=str(hardware),
        settings=dict(method.plan_.settings),
        micro_f1=score.micro_f1 if score.is_multi_label else None,
        row_values=score.row_values.round(3).tolist(),
    )
