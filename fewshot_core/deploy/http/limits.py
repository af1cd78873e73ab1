"""The server's limits, and its errors, which have the form of text-embeddings-inference's."""

from typing import Literal

from fastapi.responses import JSONResponse

from ...core.rows import encodable

MAX_TEXTS = 32  # in a request
MAX_BODY_BYTES = 2_000_000
MAX_REQUESTS = 512  # at once
MAX_WAITING_BYTES = 16_000_000  # of those requests together
HEADER_SECONDS = 10  # for a client to send its headers
BODY_SECONDS = 30  # and then its body

Kind = Literal["Empty", "Validation", "Backend", "Overloaded", "Unauthorized", "Unhealthy"]
_STATUSES = {
    "Empty": 400,
    "Unauthorized": 401,
    "Validation": 422,
    "Backend": 424,
    "Overloaded": 429,
    "Unhealthy": 503,
}
_HEADERS = {"Unauthorized": {"WWW-Authenticate": "Bearer"}, "Overloaded": {"Retry-After": "1"}}


class RequestRefused(Exception):
    """An error whose message is sent to the client, and never logged."""

    def __init__(self, kind: Kind, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status or _STATUSES[kind]

    def as_response(self) -> JSONResponse:
        message = encodable(str(self))
        return JSONResponse({"error": message, "error_type": self.kind}, self.status, _HEADERS.get(self.kind))
