"""How a page finds its visit: on a first load, after a reload, and after a lost connection."""

from typing import Any

import gradio as gr

from fewshot_core.app.starters import starters
from fewshot_core.core.errors import FewshotError

from .visits import Visit, Visits, resume_codes, source_at
from .wiring import Updates, Wiring

# A duplicated tab has the same storage, but must be a visit of its own. outbox.js keeps the codes.
_TOKEN_IF_RELOADED = """(code) => {
    const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
    const kept = Object.keys(localStorage).filter((key) => key.startsWith("fewshot-code "));
    return [[code, ...kept].join(" "), isReload ? sessionStorage.getItem("fewshot-visit") : ""];
}"""


def connect_arrival(page: gr.Blocks, script: gr.HTML, identity: gr.BrowserState, wiring: Wiring) -> None:
    """Have the page join a visit when it loads or reconnects, and leave it when it closes."""

    def arrive(request: gr.Request, codes: str, token: str | None) -> Updates:
        visit = _join(wiring.visits, request, codes, token, dict(request.query_params))
        if token:
            visit.catch_up()
        return {**wiring.fill(visit), **wiring.nudged(visit)}

    def rejoin(request: gr.Request, event: gr.EventData) -> Updates:
        name, _, value = str(event.address).partition("=")
        visit = _join(wiring.visits, request, event.codes, event.visit, {name: value})
        wiring.handle(visit, "type", {"values": event.values})
        return {**wiring.fill(visit), **wiring.nudged(visit)}

    quietly: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}
    token = gr.Textbox(visible=False)
    outputs = [wiring.nudge, *wiring.fields]
    page.load(arrive, [identity, token], outputs, js=_TOKEN_IF_RELOADED, **quietly)
    script.rejoin(rejoin, [], outputs, trigger_mode="multiple", **quietly)
    page.unload(wiring.visits.leave)


def _join(visits: Visits, request: gr.Request, stored: str, token: object, address: dict[str, str]) -> Visit:
    """Return the page's earlier visit, or begin one on what its address names or the first starter task."""
    codes = resume_codes(stored)
    if (visit := visits.resume(request, token, address)) is not None:
        visit.resume_codes = list(dict.fromkeys([*visit.resume_codes, *codes]))
        return visit
    first = next(iter(starters().values()))
    asked = next((f"{name}={address[name]}" for name in ("session", "task") if address.get(name)), "")
    try:
        return visits.begin(request, codes, source_at(visits.lab, codes, asked) if asked else first)
    except FewshotError as error:
        visit = visits.begin(request, codes, first)
        visit.announce(str(error), "warning")
        return visit
