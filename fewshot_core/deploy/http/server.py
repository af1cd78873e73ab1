"""Runs the application on uvicorn."""

import os
import signal
import socket
import sys
from collections.abc import Callable

import uvicorn

from ...core.addresses import is_loopback
from ...core.errors import FewshotError, InputError
from ..classifier import Classifier, open_classifier
from .admission import TOKEN_VARIABLE
from .routes import build_app

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8000


class Server:
    """Takes its address at once, so that a wrong one fails before a model is loaded."""

    def __init__(self, host: str | None = None, port: int | None = None) -> None:
        host, port = host or DEFAULT_HOST, DEFAULT_PORT if port is None else port
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not (self._token or is_loopback(host)):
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

    def run(self, classifier: Classifier, name: str, on_ready: Callable[[], object]) -> None:
        """Until SIGTERM or Ctrl+C, after which the requests that were accepted are finished."""
        app = build_app(classifier, name, self._token)
        # With no access log, since an address can hold a text.
        server = uvicorn.Server(
            uvicorn.Config(app, log_level="error", access_log=False, ws="none", lifespan="off")
        )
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


def opened(source: str) -> Classifier:
    """After a first answer, which loads all that the rest will use."""
    classifier = open_classifier(source)
    fields = [name for name in classifier.answerer.fields if name != "text_b" or classifier.answerer.is_pair]
    classifier.decide([dict.fromkeys(["text", *fields], "A first text.")])
    return classifier
