"""What the tab's panels have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fewshot_core.app.session.view import View
from fewshot_core.app.use.file_in_use import FileInUse
from fewshot_core.app.use.in_use import InUse

from ...framework.visits import Visit
from ...framework.wiring import Updates


@dataclass
class _UseMemory:
    in_use: InUse | None = None
    file: FileInUse | None = None


def in_use(visit: Visit) -> InUse:
    memory = visit.kept(_UseMemory)
    if memory.in_use is None:
        memory.in_use = InUse(visit.lab, visit.workspace)
    return memory.in_use


def file_in_use(visit: Visit) -> FileInUse:
    memory = visit.kept(_UseMemory)
    if memory.file is None:
        memory.file = FileInUse(in_use(visit))
    return memory.file


class UsePanel:
    """A panel that is drawn only while the tab is open."""

    fields: Sequence[Any] = ()
    displays: Sequence[Any] = ()

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        return self.draw_open(visit, view) if visit.part == "use" else {}

    def draw_open(self, visit: Visit, view: View) -> Updates:
        raise NotImplementedError
