"""Builds the `View` of a workspace from its state and from what its jobs have found. It starts no work."""

from dataclasses import replace

from ...core.errors import Field, InputError
from ...methods.capabilities import Neighbourhood
from .method_run import MethodRun, status_of
from .planner import Planner
from .state import State
from .view import Card, View


def take_snapshot(state: State, planner: Planner) -> View:
    """Return all that the page shows. The caller holds the workspace's lock."""
    autosave = state.autosave
    mapped, uses_fr = _mapped_method(planner)
    stored = planner.head_start.get(mapped)
    return View(
        name=autosave.wanted.name,
        session_id=autosave.id,
        experiment=state.experiment,
        query=planner.query,
        is_off_topic=planner.is_off_topic,
        model=planner.loading.result if planner.loading else None,
        loading=status_of(planner.loading),
        problems=_problems(state, planner),
        cards=tuple(_card(planner, run) for run in planner.ticked),
        preview=planner.preview,
        map=planner.map or (stored.map if stored else None),
        mapping=status_of(planner.mapping),
        mapped=mapped,
        uses_fr=uses_fr,
        neighbourhood=_neighbourhood(planner),
        reasons=planner.reasons,
        findings=planner.studies.findings(state.experiment),
        notice=autosave.notice,
        is_saved=not autosave.has_failed,
        is_behind=autosave.is_behind,
        undoable=state.undoable,
        fits=autosave.wanted.fits,
        records_version=autosave.writes,
        is_busy=planner.jobs.busy,
    )


def _card(planner: Planner, run: MethodRun) -> Card:
    """Return a method's card, with its answer to the query or, while that is awaited, its last one."""
    card = run.card()
    card = replace(card, score=planner.studies.allowing_for_choice(card.name, card.score))
    if not card.score and (stored := planner.head_start.get(run.name)):
        card = replace(card, score=stored.score, settings=card.settings or stored.settings)
    if not (planner.query and run.fit):
        return card
    latest = planner.live.latest.get(run.name)
    is_running = planner.live.is_running
    if latest and latest.is_for(planner.query, run.fit_key) and (is_running or not latest.is_provisional):
        return replace(card, answer=latest)
    return replace(card, answer=latest if is_running else None, is_answering=is_running)


def _mapped_method(planner: Planner) -> tuple[str, bool]:
    """Return the name of the method whose datastore the maps show, and whether it uses FR."""
    if planner.mapped:
        run, method = planner.mapped
        return run.name, method.is_regularised
    for name, stored in planner.head_start.items():
        if stored.map and planner.map_of in ("", name):
            return name, bool(stored.settings.get("use_fr"))
    return planner.map_of, False


def _neighbourhood(planner: Planner) -> Neighbourhood | None:
    if not (planner.query and planner.mapped):
        return None
    run, _ = planner.mapped
    return planner.live.neighbourhood(run.name, run.fit_key)


def _problems(state: State, planner: Planner) -> dict[Field, str]:
    errors = [error for run in planner.ticked for error in run.errors]
    found = {error.field: str(error) for error in errors if isinstance(error, InputError)}
    if planner.loading and planner.loading.error:
        found["model"] = str(planner.loading.error)
    if state.query_problem:
        found["query"] = state.query_problem
    return {**found, **state.experiment.problems}
