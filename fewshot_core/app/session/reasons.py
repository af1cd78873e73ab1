"""The jobs that explain the query. They wait for every live answer."""

from dataclasses import dataclass

from ...core.rows import Example, Row
from ...evaluation.scoring import Fit
from ...explain.tuning import Contrast, Movement, contrast_near, movement
from ...methods.capabilities import MovesVectors
from ...methods.explanation import Explanation
from ...runtime.owner import Priority
from ..jobs import Holdings


@dataclass(frozen=True, eq=False)
class Reasons:
    """Each part is None until it is ready."""

    examples: tuple[Example, ...]  # of the fit, which may be an earlier one
    explanation: Explanation | None
    problem: str = ""
    movement: Movement | None = None
    contrast: Contrast | None = None


def advance_reasons(jobs: Holdings, fit: Fit, fit_key: str, row: Row) -> Reasons:
    method, moved, contrast = fit.method, None, None
    job = jobs.want(("explain", fit_key, row), lambda _: method.explanation(row), Priority.FIT)
    if isinstance(method, MovesVectors):
        moved = jobs.want(("movement", fit_key), lambda _: movement(method), Priority.BACKGROUND).result
    if moved:
        near = jobs.want(
            ("contrast", fit_key, row), lambda _: contrast_near(method, moved, row), Priority.FIT
        )
        contrast = near.result
    return Reasons(method.examples_, job.result, str(job.error or ""), moved, contrast)
