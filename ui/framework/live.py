"""The routes by which live.js sends events and fetches changed HTML.

A request is identified by its visit's token, which is given only to a page that got past any password.
"""

import time
from importlib.resources import files
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel

from .visits import Visit
from .wiring import Wiring

_IDLE_PAUSE_MS = 3000
_SYNC_SECONDS = 1.0
# While jobs run, a request for changes waits this long for news before it reports their progress.
_BUSY_WAIT_SECONDS = 0.4


class FromVisit(BaseModel):
    visit: str


class Events(FromVisit):
    events: list[tuple[str, dict[str, Any]]]


class ChangesWanted(FromVisit):
    seen: int  # the number of the last reply that arrived


def live_routes(wiring: Wiring) -> APIRouter:
    router = APIRouter(prefix="/fewshot", include_in_schema=False)

    def visit_of(token: str) -> Visit:
        if (visit := wiring.visits.with_token(token)) is None:
            raise HTTPException(410, "This visit has ended.")
        return visit

    @router.post("/events")
    def events(sent: Events) -> None:
        visit = visit_of(sent.visit)
        for name, payload in sent.events:
            wiring.handle(visit, name, payload)

    @router.post("/changes")
    def changes(wanted: ChangesWanted) -> dict[str, Any]:
        return _changes(wiring, visit_of(wanted.visit), wanted.seen)

    @router.post("/file")
    def file(sent: FromVisit) -> Response:
        visit = visit_of(sent.visit)
        download = visit.download
        visit.download = None
        if download is None:
            return Response(status_code=204)
        headers = {"X-Name": quote(download.name)}
        return Response(download.content, headers=headers, media_type="application/octet-stream")

    @router.get("/plotly.js")
    def plotly_script() -> FileResponse:
        path = files("plotly") / "package_data" / "plotly.min.js"
        return FileResponse(str(path), headers={"Cache-Control": "max-age=86400"})

    return router


def _changes(wiring: Wiring, visit: Visit, seen: int) -> dict[str, Any]:
    """Return the regions that have changed since reply number `seen`, and when the page should ask again."""
    if seen != visit.replies:  # a reply was lost, so all is sent again
        visit.shown.clear()
    elif visit.workspace.is_busy or visit.is_waiting:
        # After a key this spares the browser a redraw that would only say "Answering".
        visit.workspace.news.wait(_BUSY_WAIT_SECONDS)
    visit.workspace.news.clear()

    if not visit.workspace.is_watched or time.monotonic() > visit.synced_at + _SYNC_SECONDS:
        visit.synced_at = time.monotonic()
        visit.workspace.sync()
    visit.is_waiting = wiring.run_steps(visit)
    with visit.lock:
        visit.drawn_after = dict(visit.taken)
        opened = visit.opened
        view = visit.workspace.view()
    regions = wiring.changes(visit, view)
    visit.replies += 1
    return {
        "number": visit.replies,
        "opened": opened,
        "regions": regions,
        "file": visit.download is not None,
        "refills": visit.refills,
        "pause": 0 if view.is_busy or visit.is_waiting else _IDLE_PAUSE_MS,
    }
