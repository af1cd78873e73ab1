"""The route by which live.js sends events and fetches HTML. The visit's token, which only a page that got
past any password is given, says who is asking.
"""

import time
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel

from .visits import Visit
from .wiring import Wiring

_BUSY_MS, _IDLE_MS = 400, 3000
_SYNC_SECONDS = 1.0


class Events(BaseModel):
    visit: str
    events: list[tuple[str, dict[str, Any]]]


class Fetching(BaseModel):
    visit: str


class Asking(BaseModel):
    visit: str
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

    @router.post("/file")
    def file(fetching: Fetching) -> Response:
        visit = visit_of(fetching.visit)
        gift, visit.gift = visit.gift, None
        if gift is None:
            return Response(status_code=204)
        return Response(
            gift.content, headers={"X-Name": quote(gift.name)}, media_type="application/octet-stream"
        )

    @router.post("/changes")
    def changes(asking: Asking) -> dict[str, Any]:
        visit = visit_of(asking.visit)
        if asking.seen != visit.replies:
            visit.shown.clear()
        if not visit.workspace.is_watched or time.monotonic() > visit.synced_at + _SYNC_SECONDS:
            visit.synced_at = time.monotonic()
            visit.workspace.sync()
        is_waiting = wiring.run_steps(visit)
        for is_last_try in (False, True):
            with visit.lock:
                visit.drawn_after = dict(visit.taken)
                opened, view = visit.opened, visit.workspace.view()
            regions, must_redraw = wiring.changes(visit, view, of_regions=True)
            if regions or is_last_try or not view.is_answering:
                break
            visit.workspace.wait_for_answer(0.25)
        visit.replies += 1
        is_busy = view.is_busy or is_waiting or visit.is_waiting
        return {
            "number": visit.replies,
            "opened": opened,
            "regions": {region.name: html for region, html in regions.items()},
            "redraw": must_redraw,
            "file": visit.gift is not None,
            "refills": visit.refills,
            "pause": 0 if view.is_answering else _BUSY_MS if is_busy else _IDLE_MS,
        }

    return router
