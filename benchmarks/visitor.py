"""A visitor without a browser: it sends the page's own events, so that the cores are left to the server."""

import asyncio
import json
import secrets
from typing import Any

import httpx
from gradio_client.utils import apply_diff

_PATIENCE_SECONDS = 600


class Visitor:
    def __init__(self, url: str, resume_code: str, session: int) -> None:
        self._client = httpx.AsyncClient(base_url=url, timeout=_PATIENCE_SECONDS, trust_env=False)
        self._resume_code, self._session, self._tab = resume_code, session, secrets.token_hex(8)
        self.shown: dict[str, str] = {}  # the latest HTML, by element id

    async def arrive(self) -> None:
        config = (await self._client.get("config")).json()
        self._names = {
            c["id"]: c["props"].get("elem_id") or c["props"].get("id") for c in config["components"]
        }
        self._events = config["dependencies"]
        await self._send(self._event("load"), [self._resume_code, ""])

    async def leave(self) -> None:
        await self._client.aclose()

    async def go(self, part: str) -> None:
        await self._send(self._event("look"), [], {"part": part})

    async def type(self, text: str) -> None:
        event = self._event("change", "query-0")
        await self._send(event, [text, *[""] * (len(event["inputs"]) - 1)])

    async def press(self, **payload: str) -> None:
        await self._send(self._event("act"), [], payload)

    async def refresh_until(self, element: str, wanted: str, pause: float = 0.05) -> None:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while True:
                await self._send(self._event("tick"), [])
                if wanted in self.shown.get(element, ""):
                    return
                await asyncio.sleep(pause)

    def _event(self, name: str, element: str | None = None) -> dict[str, Any]:
        return next(
            event
            for event in self._events
            for source, trigger in event["targets"]
            if event["backend_fn"] and trigger == name and element in (None, self._names.get(source))
        )

    async def _send(self, event: dict[str, Any], data: list[Any], payload: object = None) -> None:
        body = {"fn_index": event["id"], "data": data, "event_data": payload, "session_hash": self._tab}
        joined = await self._client.post(f"gradio_api/queue/join?session={self._session}", json=body)
        joined.raise_for_status()
        values: list[Any] = []
        async with self._client.stream("GET", f"gradio_api/queue/data?session_hash={self._tab}") as stream:
            async for line in stream.aiter_lines():
                message = json.loads(line.removeprefix("data:")) if line else {}
                if message.get("success") is False:
                    raise RuntimeError(f"The server refused an event: {message}")
                if message.get("msg") == "process_generating":  # after the first, each is a difference
                    sent = message["output"]["data"]
                    values = list(map(apply_diff, values, sent)) if values else sent
                    for component, value in zip(event["outputs"], values, strict=True):
                        if isinstance(value, str):
                            self.shown[self._names[component]] = value
