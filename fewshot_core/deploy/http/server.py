"""Runs the application on uvicorn."""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

from ...core.addresses import is_loopback
from ...core.errors import FewshotError, InputError
from ..classifier import Classifier, open_classifier
from . import limits
from .admission import TOKEN_VARIABLE
from .batching import probe

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000


class _Connection(H11Protocol):
    """Closes a connection whose next request's headers are late. uvicorn itself would wait for ever."""

    _header_timer: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._header_timer = self.loop.call_later(limits.HEADER_SECONDS, self._close_unless_answering)

    def on_response_complete(self) -> None:
        self._header_timer.cancel()
        self._header_timer = self.loop.call_later(limits.HEADER_SECONDS, self._close_unless_answering)
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._header_timer.cancel()
        super().connection_lost(exc)

    def _close_unless_answering(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()


class Server:
    """An HTTP server that binds its address at once, so that a wrong one fails before a model is loaded."""

    def __init__(self, host: str | None = None, port: int | None = None) -> None:
        host = host or DEFAULT_HOST
        port = DEFAULT_PORT if port is None else port
        self.token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not (self.token or is_loopback(host)):
            raise InputError(
                f"On {host}, other machines could use this classifier. Set {TOKEN_VARIABLE} to a long random "
                "token for them to send, or leave out --host."
            )
        try:
            self._socket = _bound(host.strip("[]"), port)
        except (OSError, UnicodeError) as error:
            raise FewshotError(
                f"Cannot listen on {host}:{port} ({error}). Stop the program that uses that port, or choose "
                "another --host or --port."
            ) from error
        address, port = self._socket.getsockname()[:2]
        self.url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"

    def run(self, app: FastAPI, on_ready: Callable[[], object]) -> None:
        """Serve until SIGTERM or Ctrl+C, and then finish the requests that were accepted."""
        # There is no access log, since an address can hold a text.
        config = uvicorn.Config(
            app, http=_Connection, log_level="error", access_log=False, ws="none", lifespan="off"
        )
        server = uvicorn.Server(config)
        for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn passes them on when it has finished
            signal.signal(number, server.handle_exit)
        with self._socket:
            self._socket.listen()
            on_ready()
            server.run([self._socket])


def _bound(host: str, port: int) -> socket.socket:
    # With the protocol named, or asyncio leaves Nagle's algorithm on, which delays replies by 40 ms.
    family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    listener = socket.socket(family, kind, protocol or socket.IPPROTO_TCP)
    try:
        if sys.platform != "win32":  # where it would let two servers share a port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError:
        listener.close()
        raise
    return listener


def opened(source: str | os.PathLike[str]) -> Classifier:
    """Open a classifier and have it answer once, which loads its models and refuses a broken one."""
    classifier = open_classifier(source)
    probe(classifier)
    return classifier
