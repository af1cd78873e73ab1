"""What the user has in one tab: the experiment, the way back from it, and the text being asked."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from ...core.errors import InputError
from ...core.inputs import as_rows
from ...core.rows import Row, encodable
from ...evaluation.experiment import Experiment
from ...evaluation.experiment.prompt import noting_own_templates
from ...labelling.undoing import step_back, undone
from ...store.records import Session
from ...store.sessions import Sessions
from ..lab import Lab
from ..starters import Starter
from .autosave import Autosave

UNDO_STEPS = 50


class State:
    def __init__(self, lab: Lab, sessions: Sessions, source: Session | Starter) -> None:
        self.starter = source if isinstance(source, Starter) else None
        session = Session(source.title, source.experiment) if isinstance(source, Starter) else source
        self.autosave = Autosave(
            lab, sessions, replace(session, experiment=noting_own_templates(session.experiment))
        )
        self.is_unedited_starter = self.starter is not None
        self.query_problem = ""
        self.wants_preview = True
        self.wants_reasons = False
        self._typed = (
            self.starter.query if self.starter else session.queries[-1].row if session.queries else None
        )
        if not (self.starter or session.id):
            self.autosave.commit()

    @property
    def experiment(self) -> Experiment:
        return self.autosave.wanted.experiment

    @property
    def query(self) -> Row | None:
        """The text being asked about, with every field that the templates need."""
        typed = self._typed
        return typed and Row.of({name: typed.get(name) or "" for name in self.experiment.fields})

    @property
    def undoable(self) -> str:
        steps = self.autosave.wanted.steps
        return steps[-1].what if steps else ""

    def edit(self, change: Callable[[Experiment], Experiment], what: str) -> None:
        before = self.experiment
        steps = self.autosave.wanted.steps
        if (edited := noting_own_templates(change(before))) != before:
            step = step_back(before, edited, what, steps[-1].number + 1 if steps else 1)
            self.is_unedited_starter &= _differ_only_in_ticks(before, edited)
            self.autosave.commit(edited, steps=(*steps, step)[-UNDO_STEPS:])

    def undo(self) -> bool:
        """Undo the last edit, and return whether there was one."""
        if steps := self.autosave.wanted.steps:
            self.autosave.commit(undone(self.experiment, steps[-1]), steps=steps[:-1])
        return bool(steps)

    def ask(self, fields: Mapping[str, str]) -> None:
        cleaned = {name: encodable(value).strip() for name, value in fields.items()}
        self._typed = None
        self.query_problem = ""
        try:
            self._typed = as_rows([cleaned])[0] if cleaned.get("text") else None
        except InputError as error:
            self.query_problem = str(error)


def _differ_only_in_ticks(before: Experiment, after: Experiment) -> bool:
    return after.with_setup(methods=before.methods, chosen_method=before.setup.chosen_method) == before
