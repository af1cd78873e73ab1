"""A visitor without a browser: it sends the page's own events, so that the cores are left to the server."""

import asyncio
import json
import re
import secrets
from typing import Any

import httpx

_PATIENCE_SECONDS = 600


class Visitor:
    def __init__(self, url: str, resume_code: str, session: int) -> None:
        self._client = httpx.AsyncClient(base_url=url, timeout=_PATIENCE_SECONDS, trust_env=False)
        self._resume_code = resume_code
        self._session = session
        self._tab = secrets.token_hex(8)
        self._seen = -1
        self.shown: dict[str, str] = {}  # the latest HTML, by region

    async def arrive(self) -> None:
        self._events = (await self._client.get("config")).json()["dependencies"]
        nudge, *_ = await self._through_gradio("load", [self._resume_code, ""])
        (self._token,) = re.findall(r'data-visit="(\w+)"', nudge)

    async def leave(self) -> None:
        await self._client.aclose()

    async def go(self, part: str) -> None:
        await self._post("events", events=[("look", {"part": part})])

    async def type(self, text: str) -> None:
        await self._post("events", events=[("type", {"values": [text]})])

    async def press(self, **payload: str) -> None:
        await self._through_gradio("act", [], payload)

    async def refresh_until(self, element: str, wanted: str, pause: float = 0.0) -> None:
        """Ask for changes until the region `element` holds `wanted`."""
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while True:
                reply = await self._post("changes", seen=self._seen)
                self._seen = reply["number"]
                self.shown |= reply["regions"]
                if wanted in self.shown.get(element, ""):
                    return
                await asyncio.sleep(pause)

    async def _post(self, route: str, **body: object) -> Any:
        response = await self._client.post(f"fewshot/{route}", json={"visit": self._token, **body})
        return response.raise_for_status().json()

    async def _through_gradio(self, name: str, data: list[Any], payload: object = None) -> list[Any]:
        event = next(e for e in self._events if e["backend_fn"] and any(t == name for _, t in e["targets"]))
        body = {"fn_index": event["id"], "data": data, "event_data": payload, "session_hash": self._tab}
        joined = await self._client.post(f"gradio_api/queue/join?session={self._session}", json=body)
        joined.raise_for_status()
        async with self._client.stream("GET", f"gradio_api/queue/data?session_hash={self._tab}") as stream:
            messages = [json.loads(line.removeprefix("data:")) async for line in stream.aiter_lines() if line]
        done = next(message for message in messages if message["msg"] == "process_completed")
        if not done["success"]:
            raise RuntimeError(f"The server refused an event: {done}")
        return list(done["output"]["data"])
