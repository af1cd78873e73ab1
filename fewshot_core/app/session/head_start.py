"""Scores and maps that were stored earlier, for showing during the seconds that the model takes to load."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.manifest import MANIFEST, read_manifest
from ...evaluation.experiment import Experiment
from ...evaluation.metrics import Score
from ...explain.maps import Map
from ..lab import Lab
from ..starter_fits import made_elsewhere, opened


@dataclass(frozen=True)
class StoredResult:
    """One method's stored score and map, with the settings of the fit that gave them."""

    score: Score | None = None
    map: Map | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)


def shipped_results(experiment: Experiment, path: Path, model: str | None) -> dict[str, StoredResult]:
    """Return, by method, the results in a starter task's export that were made from the same inputs.

    `model` is the one being loaded. None stands for the device's default, which is not known yet.
    """
    if not path.is_file():
        return {}
    export = opened(path)
    shipped = export.experiment
    if model not in (None, shipped.model) or shipped.test_digest != experiment.test_digest:
        return {}
    shipped = shipped.with_setup(namespace="")
    asked = experiment.with_setup(model=shipped.model, revision=shipped.revision)
    return {
        name: StoredResult(
            score=made_elsewhere(fit.score) if fit.score else None,
            map=Map.from_json(fit.map) if fit.map else None,
            settings=export.settings[name],
        )
        for name, fit in export.fits.items()
        if fit.current and shipped.input_key(name) == asked.input_key(name)
    }


def saved_results(lab: Lab, experiment: Experiment, fit_keys: Mapping[str, str]) -> dict[str, StoredResult]:
    """Return, by method, the results of a session's latest fits, where no edit has overtaken them."""
    results = {}
    for name, key in fit_keys.items():
        manifest = lab.fits.folder(key) / MANIFEST
        if experiment.is_source_of(name, key) and manifest.is_file():
            stored_map = lab.fits.result(experiment.map_key(key))
            results[name] = StoredResult(
                score=lab.stored_score(experiment, key),
                map=Map.from_json(stored_map) if stored_map else None,
                settings=read_manifest(manifest.read_bytes())["settings"],
            )
    return results
