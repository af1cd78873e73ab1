"""Connects panels to the workspace.

A handler changes the workspace, and the page then asks what has changed. HTML and the scripts' events take
a route of their own (live.py), since each of Gradio's events costs the browser a good part of a second.
Gradio carries only its own input fields, which change only when a handler says so.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Protocol

import gradio as gr

from fewshot_core.app.lab import Lab
from fewshot_core.app.session.view import View
from fewshot_core.core.errors import FewshotError
from fewshot_core.evaluation.experiment import Experiment

from . import html
from .outbox import Operation, Outboxes, QueuedCommand
from .outbox import Updates as Updates
from .visits import Visit, Visits

Handler = Callable[..., Updates | None]

# "act" starts trainings, and only within Gradio's events does ZeroGPU know whose quota to charge.
_THROUGH_GRADIO = ("act", "refill")
# Gradio reads a component's first value as a template, in which these characters are special.
_INERT = str.maketrans({"{": "&#123;", "}": "&#125;", "$": "&#36;", "@": "&#64;", "`": "&#96;"})
_QUIETLY: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}


@dataclass(frozen=True)
class Region:
    """A block of the page that a panel redraws. A plain string given for it is shown as text."""

    name: str


@dataclass(frozen=True)
class Lazy:
    """A value that is costly to draw, and is drawn only when `signature` has changed."""

    signature: Any
    draw: Callable[[], Any]


class Panel(Protocol):
    """A part of a tab. One that has none of Gradio's input fields inherits from this, for the defaults."""

    @property
    def fields(self) -> Sequence[Any]:
        """Gradio's input components, which `fill` sets."""
        return ()

    def fill(self, visit: Visit) -> Updates:
        """Return the value of each input field, as it is in the workspace."""
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        """Return the HTML of each region. This only reads: it starts no work and gives no download."""

    def connect(self, wiring: "Wiring") -> None: ...


@dataclass(frozen=True)
class Frame:
    """What a tab's `build` is given. It makes its components, and returns its panels."""

    lab: Lab
    identity: gr.BrowserState  # the browser's resume codes


class Wiring:
    """Registers the panels' handlers, calls them for the page's events, and finds what must be redrawn."""

    def __init__(self, visits: Visits, panels: Sequence[Panel], script: gr.HTML) -> None:
        self.visits = visits
        self._script = script
        self._panels = panels
        self.nudge = gr.HTML(elem_id="nudge", js_on_load=None)
        self.fields = [field for panel in panels for field in panel.fields]
        self._handlers: dict[str, list[tuple[Handler, str]]] = defaultdict(list)
        self.on("refill", _refill)
        self._outboxes = Outboxes()
        self._steps: list[Callable[[Visit, View], bool | None]] = []
        self.on("edits", self._take_commands, where="arrival")

    def command(self, op: str, handler: Handler, where: str = "query", stands_alone: bool = False) -> None:
        """Call `handler(visit, payload)` for each "edit" with this `op`, which is how a session is changed.

        It may be called after a restart, so the payload must say all. An error shows as the message `where`.
        One that `stands_alone` begins, copies or deletes a session, and leaves the open one as it is.
        """
        self._outboxes.operations[op] = Operation(handler, where, stands_alone)

    def edit(
        self, op: str, change: Callable[..., Experiment], names: Sequence[str], what: str, where: str
    ) -> None:
        """Register a command that applies `change(experiment, *values)`, with the payload's `names`.

        The Undo button calls it `what`.
        """

        def handler(visit: Visit, payload: dict[str, Any]) -> None:
            visit.workspace.edit(lambda now: change(now, *(payload[name] for name in names)), what)

        self.command(op, handler, where)

    def on(
        self,
        triggers: Sequence[Any] | str,
        handler: Handler,
        inputs: Sequence[Any] = (),
        where: str = "",
        outputs: Sequence[Any] | None = None,
        mode: Literal["once", "multiple", "always_last"] = "always_last",
        preprocess: bool = True,
        js: str | None = None,
    ) -> None:
        """Call `handler(visit, *inputs)`, or `handler(visit, payload)` for a named event of page.js.

        An error shows as the message `where`, and no field is touched.
        """
        if isinstance(triggers, str) and triggers not in _THROUGH_GRADIO:
            self._handlers[triggers].append((handler, where))
            return

        def run(request: gr.Request, event: gr.EventData, *values: Any) -> Updates:
            if (visit := self.visits.find(request)) is None:
                return {self.nudge: gr.skip()}  # the page is still arriving, or is about to join again
            updates = _attempt(visit, where, handler, *([event._data] if triggers == "act" else values))
            return {**updates, **self.nudged(visit)}

        listen = getattr(self._script, triggers) if isinstance(triggers, str) else partial(gr.on, triggers)
        outputs = [self.nudge, *(self.fields if outputs is None else outputs)]
        listen(
            run,
            inputs=list(inputs),
            outputs=outputs,
            trigger_mode=mode,
            preprocess=preprocess,
            js=js,
            **_QUIETLY,
        )

    def before_drawing(self, step: Callable[[Visit, View], bool | None]) -> None:
        """Call `step(visit, view)` before each redraw, to start work or to give a download that is now ready.

        A step returns True while it waits for something, and the page then asks again soon.
        """
        self._steps.append(step)

    def run_steps(self, visit: Visit) -> bool:
        """Run every step that comes before drawing, and return whether any of them is still waiting."""
        view = visit.workspace.view()
        is_waiting = False
        for step in self._steps:
            is_waiting |= bool(step(visit, view))
        return is_waiting

    def handle(self, visit: Visit, name: str, payload: Any) -> None:
        """Call every handler of the event `name`."""
        for handler, where in self._handlers.get(name, ()):
            if updates := _attempt(visit, where, handler, payload):
                visit.unfilled |= updates
                visit.refills += 1
        if name != "type":  # a key's redraw waits for its first answers
            _nudge(visit)

    def fill(self, visit: Visit) -> Updates:
        """Return the value that each of Gradio's input fields should have."""
        return {field: update for panel in self._panels for field, update in panel.fill(visit).items()}

    def nudged(self, visit: Visit) -> Updates:
        """Return the update by which one of Gradio's events makes the page ask for changes."""
        _nudge(visit)
        state = {
            "data-visit": visit.token,
            "data-arrival": visit.arrivals,
            "data-refilled": visit.refilled,
            "data-nudge": visit.nudges,
        }
        return {self.nudge: str(html.fill("<i {}></i>", html.attributes(state)))}

    def changes(self, visit: Visit, view: View) -> dict[str, str]:
        """Return the HTML of each region that differs from what the page was last sent, by its name."""
        changed: dict[str, str] = {}
        for panel in self._panels:
            for region, value in panel.draw(visit, view).items():
                signature = value.signature if isinstance(value, Lazy) else value
                if visit.shown.get(region, ...) != signature:
                    content = value.draw() if isinstance(value, Lazy) else value
                    changed[region.name] = html.fill("{}", content)
                    visit.shown[region] = signature
        return changed

    def _take_commands(self, visit: Visit, payload: dict[str, Any]) -> Updates:
        before = self.fill(visit)
        updates = self._outboxes.take(
            visit, [QueuedCommand.model_validate(sent) for sent in payload["commands"]]
        )
        changed = {field: update for field, update in self.fill(visit).items() if update != before.get(field)}
        return changed | updates


def _nudge(visit: Visit) -> None:
    visit.nudges += 1
    visit.workspace.news.set()  # a request for changes may be waiting


def _refill(visit: Visit) -> Updates:
    """Hand Gradio the fields' new values, which handlers on the live route could only set aside."""
    visit.refilled = visit.refills
    updates = visit.unfilled
    visit.unfilled = {}
    return updates


def _attempt(visit: Visit, where: str, handler: Handler, *values: Any) -> Updates:
    """Call a handler, and show its error, if any, as the message `where`."""
    visit.messages.pop(where, None)
    try:
        return handler(visit, *values) or {}
    except FewshotError as error:
        visit.messages[where] = html.message(str(error), "error")
        return {}


def display(elem_id: str, value: str = "") -> Region:
    """Add a region to the tab that is being built, with `value` in it until it is first drawn."""
    content = str(html.fill('<div data-region="{}">{}</div>', elem_id, value)).translate(_INERT)
    gr.HTML(content, elem_id=elem_id, js_on_load=None, apply_default_css=False, elem_classes="fl")
    return Region(elem_id)
