"""Runs the jobs that explain the query. They start once every method has answered it."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from ...core.rows import Example, Row
from ...evaluation.experiment import Experiment
from ...evaluation.scoring import fit_without
from ...explain.similar import example_vectors, most_similar, shows_similar_examples
from ...explain.tuning import ContrastedExample, Movement, contrast_near, movement
from ...explain.walkthrough import Walkthrough, walk_through
from ...methods.base import Method
from ...methods.capabilities import MovesVectors
from ...methods.explaining.explanation import Explanation
from ...runtime.owner import Priority
from ..jobs import Holdings, Job


@dataclass(frozen=True)
class Reasons:
    """What Why shows of one method. Each part is missing until it is ready."""

    examples: tuple[Example, ...] = ()  # of the fitted model, which may be an earlier one
    walkthrough: Walkthrough | None = None
    explanation: Explanation | None = None
    problem: str = ""
    similar: tuple[Example, ...] = ()
    movement: Movement | None = None
    contrast: ContrastedExample | None = None
    is_held_out: bool = False  # they are of the fit that cross-validation made without this text

    @property
    def is_settled(self) -> bool:
        return bool(self.problem or (self.explanation and not self.explanation.unmeasured))


def advance_reasons(jobs: Holdings, method: Method, fit_key: Hashable, row: Row) -> Reasons:
    """Start or keep the jobs that explain `row`, and return what they have found so far."""
    walking = jobs.want(("walkthrough", fit_key, row), lambda _: walk_through(method, row), Priority.FIT)
    reasons = Reasons(method.examples_, walking.result, problem=str(walking.error or ""))
    if walking.state == "done":
        explaining = _advance_marks(jobs, method, fit_key, row)
        reasons = replace(reasons, explanation=explaining.result, problem=str(explaining.error or ""))
    if shows_similar_examples(method):
        among = jobs.want(
            ("example_vectors", fit_key), lambda _: example_vectors(method), Priority.BACKGROUND
        ).result
        if among:
            near = jobs.want(
                ("similar", fit_key, row), lambda _: most_similar(method, among, row), Priority.FIT
            )
            reasons = replace(reasons, similar=near.result or ())
    if isinstance(method, MovesVectors):
        moved = jobs.want(("movement", fit_key), lambda _: movement(method), Priority.BACKGROUND).result
        if moved:
            near = jobs.want(
                ("contrast", fit_key, row), lambda _: contrast_near(method, moved, row), Priority.FIT
            )
            reasons = replace(reasons, movement=moved, contrast=near.result)
    return reasons


def advance_held_out_reasons(
    jobs: Holdings, experiment: Experiment, name: str, fit_key: str, position: int, row: Row
) -> Reasons:
    """Explain a cross-validated answer, by fitting its fold again.

    The model that was fitted on all the examples has seen this one, and would explain another answer.
    """
    key = "without", fit_key, position
    refitting = jobs.want(
        key,
        lambda _: fit_without(experiment.build(name), experiment.task(name), position, experiment.seed),
        Priority.BACKGROUND,
    )
    if refitting.result is None:
        return Reasons(problem=str(refitting.error or ""), is_held_out=True)
    return replace(advance_reasons(jobs, refitting.result.method, key, row), is_held_out=True)


def _advance_marks(jobs: Holdings, method: Method, fit_key: Hashable, row: Row) -> Job:
    """Measure word importances in two jobs, so that every method has its first before any has them all."""

    def begin(_: Job) -> Explanation:
        begun = Explanation.begun(method, method.predict_proba, method.class_names_, row)
        return next(begun.measuring(method.predict_proba), begun)

    def finish(job: Job) -> Explanation:
        job.result = first.result
        for found in first.result.measuring(method.predict_proba):
            job.result = found
        return job.result

    first = jobs.want(("first marks", fit_key, row), begin, Priority.FIT)
    if first.state != "done" or not first.result.unmeasured:
        return first
    rest = jobs.want(("marks", fit_key, row), finish, Priority.FIT)
    return rest if rest.result else first
