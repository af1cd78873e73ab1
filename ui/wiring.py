"""How panels are connected to the workspace.

A handler changes the workspace and nudges the page. One refresher then draws every live component, so two
updates can never arrive out of order. Input fields are never live: they change only when a handler says so.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Protocol

import gradio as gr

from fewshot_core.core.errors import FewshotError
from fewshot_core.workbench.view import View

from . import markup
from .visits import Visit, Visits

Updates = dict[Any, Any]

_BUSY_SECONDS, _IDLE_SECONDS = 0.7, 5.0
_FOLLOW_SECONDS = 3.0
_LOST = "<p data-lost></p>"  # editing.js then joins again
_ARRIVAL_SECONDS = 2.0


@dataclass(frozen=True)
class Lazy:
    """A value that is costly to draw, and is drawn only when `signature` has changed."""

    signature: Any
    draw: Callable[[], Any]


class Panel(Protocol):
    @property
    def fields(self) -> Sequence[Any]: ...

    @property
    def displays(self) -> Sequence[Any]: ...

    def fill(self, visit: Visit) -> Updates:
        """The input fields, as they are in the workspace."""

    def draw(self, visit: Visit, view: View) -> Updates:
        """The live components."""

    def connect(self, wiring: "Wiring") -> None: ...


class Wiring:
    def __init__(self, visits: Visits, panels: Sequence[Panel], script: gr.HTML, notice: gr.HTML) -> None:
        self.visits, self._script = visits, script
        self.nudge = gr.State(0)
        self.fields = [field for panel in panels for field in panel.fields]
        self._panels, self._notice = panels, notice
        self._timer = gr.Timer(_BUSY_SECONDS, active=False)
        displays = [display for panel in panels for display in panel.displays]
        gr.on(
            [self._timer.tick, self.nudge.change],
            self._refresh,
            outputs=[*displays, self._timer],
            trigger_mode="always_last",
            show_progress="hidden",
            api_visibility="private",
        )

    def on(
        self,
        triggers: Sequence[Any] | str,
        handler: Callable[..., Updates | None],
        inputs: Sequence[Any] = (),
        where: str = "",
        outputs: Sequence[Any] | None = None,
        mode: Literal["once", "multiple", "always_last"] = "always_last",
        preprocess: bool = True,
    ) -> None:
        """Call `handler(visit, *inputs)`, or `handler(visit, payload)` for a named event of page.js.

        An error shows as the message `where`, and no field is touched.
        """
        from_script = isinstance(triggers, str)
        listen = getattr(self._script, triggers) if isinstance(triggers, str) else partial(gr.on, triggers)

        def run(request: gr.Request, event: gr.EventData, *values: Any) -> Updates:
            if (visit := self.visits.find(request)) is None:
                # Its values are those of a page that is still arriving, or that the server has forgotten.
                return {self.nudge: time.monotonic()}
            visit.messages.pop(where, None)
            try:
                updates = handler(visit, *([event._data] if from_script else values))
            except FewshotError as error:
                updates, visit.messages[where] = None, markup.message(str(error), "error")
            return {**(updates or {}), **self.nudged(visit)}

        listen(
            run,
            inputs=list(inputs),
            outputs=[self.nudge, *(self.fields if outputs is None else outputs)],
            trigger_mode=mode,
            preprocess=preprocess,
            show_progress="hidden",
            api_visibility="private",
        )

    def fill(self, visit: Visit) -> Updates:
        return {field: update for panel in self._panels for field, update in panel.fill(visit).items()}

    def nudged(self, visit: Visit) -> Updates:
        visit.nudges += 1
        return {self.nudge: (id(visit), visit.nudges)}

    def _refresh(self, request: gr.Request) -> Iterator[Updates]:
        if (visit := self.visits.find(request, _ARRIVAL_SECONDS)) is None:
            yield {self._notice: _LOST}
            return
        visit.workspace.sync()
        # While answers are coming, stay and send each as it arrives.
        deadline = time.monotonic() + _FOLLOW_SECONDS
        while True:
            with visit.lock:
                visit.drawn_after, view = visit.taken, visit.workspace.view()
            is_last = not view.is_answering or time.monotonic() > deadline
            if (changes := self._changes(visit, view)) or is_last:
                yield changes or {self._timer: gr.skip()}
            if is_last:
                return
            visit.workspace.wait_for_answer(0.25)

    def _changes(self, visit: Visit, view: View) -> Updates:
        pace = _BUSY_SECONDS if view.is_busy else _IDLE_SECONDS
        drawn: Updates = {self._timer: Lazy(pace, lambda: gr.Timer(pace, active=True))}
        for panel in self._panels:
            drawn |= panel.draw(visit, view)
        changes = {}
        for component, value in drawn.items():
            signature = value.signature if isinstance(value, Lazy) else value
            if component not in visit.shown or visit.shown[component] != signature:
                changes[component] = value.draw() if isinstance(value, Lazy) else value
                visit.shown[component] = signature
        return changes


def display(elem_id: str, value: str = "") -> gr.HTML:
    """A live block of HTML. Whatever goes into it must come from `markup`, which escapes users' text."""
    return gr.HTML(value, elem_id=elem_id, js_on_load=None, apply_default_css=False, elem_classes="fl")
