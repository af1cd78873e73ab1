"""Makes the maps of a datastore: PCA at once, and UMAP when its process has them."""

from contextlib import suppress

from ...core.errors import StoreError
from ...core.rows import Example
from ...evaluation.experiment import Experiment
from ...explain.maps import Map, pca, sample_for_map
from ...explain.umap_client import MIN_UMAP_POINTS
from ...methods.capabilities import HasNeighbours, Space
from ...runtime.owner import Priority
from ..jobs import Holdings, Job
from ..lab import Lab


def held_out_points(experiment: Experiment) -> tuple[Example, ...]:
    """Return the test examples that the maps show."""
    return sample_for_map(experiment.scored, experiment.seed)


def advance_map(
    lab: Lab, jobs: Holdings, experiment: Experiment, fit_key: str, method: HasNeighbours
) -> tuple[Map | None, Job]:
    """Return the best map so far, and the job that is working on a better one."""
    key = experiment.map_key(fit_key)
    stored = jobs.want(("look up", key), lambda _: lab.fits.result(key), Priority.ASIDE)
    if stored.state != "done" or stored.result:
        return (Map.from_json(stored.result) if stored.result else None), stored

    def measure(held_out: tuple[Example, ...]) -> tuple[Map, tuple[Space, Space]]:
        spaces = method.spaces(held_out)
        return Map.of(spaces, "PCA", pca), spaces

    # The examples' own vectors are in the fit. Held-out ones need the model, and so wait their turn.
    sketching = jobs.want(("sketch", key), lambda _: measure(()), Priority.ASIDE)
    measuring = sketching
    if experiment.scored:
        measuring = jobs.want(
            ("survey", key), lambda _: measure(held_out_points(experiment)), Priority.BACKGROUND
        )
    if not (measured := measuring.result or sketching.result):
        return None, measuring
    rough, spaces = measured
    if measuring.state != "done" or len(spaces[0].points) < MIN_UMAP_POINTS:
        return rough, measuring

    def project(_: Job) -> Map:
        final = Map.of(spaces, "UMAP", lambda points: lab.umap.project(points, experiment.seed))
        with suppress(StoreError):  # it can be drawn again
            lab.fits.save_result(key, fit_key, final.as_json())
        return final

    projecting = jobs.want(("umap", key), project, Priority.ASIDE)
    return projecting.result or rough, projecting
