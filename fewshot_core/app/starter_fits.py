"""Takes a starter task's fits, scores and maps from an exported session, where they still hold."""

import threading
from dataclasses import replace
from pathlib import Path

from cachetools import cached

from ..core.keys import digest
from ..core.manifest import MANIFEST, read_manifest
from ..evaluation.experiment import Experiment
from ..evaluation.metrics import Score
from ..methods.contract import Task
from ..store.archive import Export, read_export
from .lab import Lab, Prospect

MADE_ELSEWHERE = "These scores and times were made ahead, on another computer."


@cached({}, condition=threading.Condition())  # every method asks at once, and one reads
def opened(path: Path) -> Export:
    """Read an exported session, once for the whole process."""
    return read_export(path)


def made_elsewhere(score: Score) -> Score:
    """Return `score` with a note that it was not measured on this machine."""
    return replace(score, notes=[*score.notes, MADE_ELSEWHERE])


def take_ready(
    lab: Lab, experiment: Experiment, name: str, prospect: Prospect, path: Path, is_ours: bool
) -> Prospect:
    """Copy a method's fit, score and map from the export at `path` into the store, if its inputs are these.

    A host's own export is taken in any precision. The one that ships with the app (`is_ours`) must have this
    machine's precision, or float32 for a tuned method, and the same resolved settings.
    """
    if prospect.is_fitted or not path.is_file():
        return prospect
    export = opened(path)
    fit = export.fits.get(name)
    shipped = export.experiment.with_setup(namespace="")
    if fit is None or not fit.current or shipped.input_key(name) != experiment.input_key(name):
        return prospect

    files = export.files[name]
    manifest = read_manifest(files[MANIFEST])
    origin = manifest.get("origin", {})
    method = experiment.build(name)
    plan = method.plan(Task.of(experiment.train))
    precisions = (plan.precision, "float32") if plan.is_tuned else (plan.precision,)
    has_same_settings = digest(manifest["settings"]) == digest(plan.settings)
    if origin.get("version", 1) != method.description.version:
        return prospect
    if is_ours and not (has_same_settings and origin.get("precision") in precisions):
        return prospect

    key = prospect.key
    lab.fits.add(key, method.description.name, fit.seconds, files, kept=True)
    if shipped.test_digest == experiment.test_digest:
        if fit.score:
            lab.fits.save_result(experiment.score_key(key), key, made_elsewhere(fit.score).as_json())
        if fit.map:
            lab.fits.save_result(experiment.map_key(key), key, fit.map)
    return replace(prospect, is_fitted=True)
