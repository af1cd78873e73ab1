"""How a page finds its visit: on a first load, after a reload, and after a lost connection."""

from typing import Any

import gradio as gr

from fewshot_core.app.starters import Starter, starters
from fewshot_core.core.errors import FewshotError
from fewshot_core.store.records import Session

from . import markup
from .visits import Visit, Visits, resume_codes
from .wiring import Updates, Wiring

# A duplicated tab has the same storage, but must be a visit of its own.
_TOKEN_IF_RELOADED = """(codes) => {
    const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
    return [codes, isReload ? sessionStorage.getItem("fewshot-visit") : ""];
}"""
_BACK = (
    "The connection is back, and the page shows what is saved. Edits in tables and settings were "
    "kept; check any other change that you made meanwhile."
)


def connect_arrival(page: gr.Blocks, script: gr.HTML, identity: gr.BrowserState, wiring: Wiring) -> None:
    def arrive(request: gr.Request, codes: str, token: str | None) -> Updates:
        visit = _join(wiring.visits, request, codes, token, dict(request.query_params))
        return {**wiring.fill(visit), **wiring.nudged(visit)}

    def rejoin(request: gr.Request, event: gr.EventData, codes: str) -> Updates:
        name, _, value = str(event.address).partition("=")
        visit = _join(wiring.visits, request, codes, event.visit, {name: value})
        visit.messages.setdefault("arrival", markup.message(_BACK, "info"))
        query = visit.workspace.view().query
        visit.workspace.ask({**(query.as_dict() if query else {}), "text": str(event.text or "")})
        return {**wiring.fill(visit), **wiring.nudged(visit)}

    quietly: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}
    token, outputs = gr.Textbox(visible=False), [wiring.nudge, *wiring.fields]
    page.load(arrive, [identity, token], outputs, js=_TOKEN_IF_RELOADED, **quietly)
    script.rejoin(rejoin, [identity], outputs, trigger_mode="multiple", **quietly)
    page.unload(wiring.visits.leave)


def _join(visits: Visits, request: gr.Request, stored: str, token: object, address: dict[str, str]) -> Visit:
    if (visit := visits.resume(request, token, address)) is None:
        codes = resume_codes(stored)
        source, problem = _asked_for(visits, codes[0], address)
        visit = visits.begin(request, codes, source)
        if problem:
            visit.messages["arrival"] = markup.message(problem, "warning")
    return visit


def _asked_for(visits: Visits, code: str, address: dict[str, str]) -> tuple[Session | Starter, str]:
    """The session or starter task in the page's address, or else the first starter task and the reason."""
    starter = starters().get(address.get("task", ""), next(iter(starters().values())))
    number = address.get("session", "")[:18]
    try:
        return (visits.sessions_of(code).get(int(number)) if number.isdecimal() else starter), ""
    except FewshotError as error:
        return starter, str(error)
