"""Checks a caller's token, and limits how many requests and bytes may wait."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Request

from ...core.addresses import is_loopback
from .limits import BODY_SECONDS, MAX_BODY_BYTES, MAX_REQUESTS, MAX_WAITING_BYTES, RequestRefused

TOKEN_VARIABLE = "FEWSHOT_TOKEN"
_TOO_LARGE = f"The request is over {MAX_BODY_BYTES:,} bytes. Send fewer texts at a time."
_BUSY = "Too many texts are waiting. Try again in a moment."


class Admission:
    def __init__(self, token: str) -> None:
        self._token = token.encode()
        self.requests = 0
        self._bytes = 0

    def check_caller(self, request: Request) -> None:
        """Refuse a caller without the token or, if there is none, one that names another host."""
        if self._token:
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            if not (
                scheme.lower() == "bearer"
                and secrets.compare_digest(given.strip().encode("latin-1"), self._token)
            ):
                raise RequestRefused(
                    "Unauthorized", 'Send the server\'s token, as "Authorization: Bearer TOKEN".'
                )
        # A web page can point a name of its own at this machine, and would then read the answers.
        elif not is_loopback(request.url.hostname or ""):
            message = f"Call this server as 127.0.0.1 or localhost, or start it with {TOKEN_VARIABLE} set."
            raise RequestRefused("Unauthorized", message, 403)

    @asynccontextmanager
    async def body_of(self, request: Request) -> AsyncIterator[bytes]:
        """Read a request's body. It counts against the limits until the block ends."""
        self.check_caller(request)
        if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise RequestRefused("Validation", _TOO_LARGE, 413)
        if self.requests >= MAX_REQUESTS:
            raise RequestRefused("Overloaded", _BUSY)
        body = bytearray()
        self.requests += 1
        try:
            await self._read(request, body)
            yield bytes(body)
        finally:
            self.requests -= 1
            self._bytes -= len(body)

    async def _read(self, request: Request, body: bytearray) -> None:
        try:
            async with asyncio.timeout(BODY_SECONDS):
                async for chunk in request.stream():
                    if len(body) + len(chunk) > MAX_BODY_BYTES:
                        raise RequestRefused("Validation", _TOO_LARGE, 413)
                    if self._bytes + len(chunk) > MAX_WAITING_BYTES:
                        raise RequestRefused("Overloaded", _BUSY)
                    body += chunk
                    self._bytes += len(chunk)
        except TimeoutError:
            raise RequestRefused(
                "Validation", f"The request took over {BODY_SECONDS} s to arrive.", 408
            ) from None
