"""Several open questions in one file: each is a source with another text column.

Questions with the same themes are sources of one session. One with other themes has a session of its own,
which is found again by the file's content.
"""

from dataclasses import dataclass, replace

from ...core.rows import text_key
from ...evaluation.experiment import Experiment, Source
from ...readers import clues
from ...store.records import Session
from ...store.sessions import Sessions
from ..bringing import IncomingFile, bring
from .user_files import UserFile


@dataclass(frozen=True)
class OpenQuestion:
    """One text column of a file, and where it is coded. `session` is None for the open session."""

    source: Source
    session: Session | None = None

    @property
    def title(self) -> str:
        return self.source.columns.text or self.source.name


def questions_in(
    file: UserFile, experiment: Experiment, sessions: Sessions, session_id: int | None
) -> list[OpenQuestion]:
    """Return the file's coded questions, in the order of their columns.

    Where several sessions code one column, the open one counts, or else the one that was saved last.
    """
    if not file.source:
        return []
    sharing = set(sessions.sharing_source(file.content)) - {session_id}
    others = [sessions.get(listing.id) for listing in reversed(sessions.listing()) if listing.id in sharing]
    found = [
        OpenQuestion(source, session)
        for session in others
        if session.experiment.classes
        for source in session.experiment.sources
    ]
    found += [
        OpenQuestion(source) for source in sorted(experiment.sources, key=lambda s: s.id == file.source)
    ]
    by_column = {
        (question.source.columns.sheet, question.title): question
        for question in found
        if question.source.content == file.content and question.source.kind in ("pile", "examples")
    }
    places = {name: place for place, name in enumerate(file.texts.header)}
    return sorted(by_column.values(), key=lambda question: places.get(question.title, len(places)))


def uncoded_columns(file: UserFile, coded: list[OpenQuestion]) -> list[str]:
    """Return the file's other columns that look like answers to an open question."""
    taken = {text_key(name or "") for each in coded for name in (each.title, each.source.columns.text_b)}
    sample = clues.spread(list(file.texts.entries()))
    return [
        name
        for index, name in enumerate(file.texts.header)
        if text_key(name) not in taken
        and (values := [entry.cells[index] for entry in sample if entry.cells[index]])
        and clues.could_be_text(name, values)
    ]


def with_question(experiment: Experiment, source_id: int, column: str, is_new: bool) -> Experiment:
    """Add the answers in another column of a source, to this session or to an empty new one."""
    source = experiment.source_with_id(source_id)
    columns = replace(source.columns, text=column, text_b="", label=None)
    incoming = IncomingFile(source.content, source.name, "pile", is_new, columns)
    added = bring(experiment, incoming).change(experiment)
    return added.with_setup(groupings=experiment.setup.groupings, weight=experiment.setup.weight)
