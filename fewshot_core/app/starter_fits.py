"""A starter task's fits, scores and maps, taken from an exported session where they still hold."""

import threading
from dataclasses import replace
from pathlib import Path

from cachetools import cached

from ..core.keys import digest
from ..evaluation.experiment import Experiment
from ..methods.contract import Task
from ..methods.saving import MANIFEST, read_manifest
from ..store.archive import Export, read_export
from .lab import Lab, Prospect

MADE_ELSEWHERE = "These scores and times were made ahead, on another computer."


@cached({}, condition=threading.Condition())  # every method asks at once, and one reads
def opened(path: Path) -> Export:
    return read_export(path)


def take_ready(
    lab: Lab, experiment: Experiment, name: str, prospect: Prospect, path: Path, is_ours: bool
) -> Prospect:
    """A host's export stands in any precision. Ours must be in this machine's, or if tuned in float32."""
    if prospect.is_fitted or not path.is_file() or name not in (export := opened(path)).fits:
        return prospect
    fit, files, earlier = export.fits[name], export.files[name], replace(export.experiment, namespace="")
    manifest, method = read_manifest(files[MANIFEST]), experiment.build(name)
    if not fit.current or earlier.input_key(name) != experiment.input_key(name):
        return prospect
    plan, origin = method.plan(Task.of(experiment.train)), manifest.get("origin", {})
    precisions = (plan.precision, "float32") if plan.is_tuned else (plan.precision,)
    is_the_same = origin.get("precision") in precisions and digest(manifest["settings"]) == digest(
        plan.settings
    )
    if origin.get("version", 1) != method.description.version or (is_ours and not is_the_same):
        return prospect
    lab.fits.add(prospect.key, method.description.name, fit.seconds, files, kept=True)
    if earlier.test_digest == experiment.test_digest:
        if fit.score:
            score = replace(fit.score, notes=[*fit.score.notes, MADE_ELSEWHERE])
            lab.fits.save_result(experiment.score_key(prospect.key), prospect.key, score.as_json())
        if fit.map:
            lab.fits.save_result(experiment.map_key(prospect.key), prospect.key, fit.map)
    return replace(prospect, is_fitted=True)
