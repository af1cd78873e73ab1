"""The exceptions that are meant to be shown to users."""

from typing import Literal

Field = Literal["examples", "test", "templates", "label_words", "model", "settings", "query", "session"]


class FewshotError(Exception):
    """A failure whose message names the cause and the cure, and is shown without a traceback."""


class InputError(FewshotError, ValueError):
    """Input that cannot be used. `field` tells the page where to show the message."""

    def __init__(self, message: str, field: Field = "examples") -> None:
        super().__init__(message)
        self.field: Field = field


class Unsuited(InputError):
    """Raised when a method cannot learn this kind of task. A comparison then skips that method."""


class ModelError(InputError):
    """A model that cannot be found, downloaded or used."""

    def __init__(self, message: str, field: Field = "model") -> None:
        super().__init__(message, field)


class StoreError(FewshotError):
    """A database, exported session or saved classifier that cannot be read or written."""


class OutOfMemory(FewshotError):
    """The device, or the host, had too little memory for a piece of work."""

    def __init__(
        self, message: str = "Memory ran out. Close other programs, or choose a smaller model."
    ) -> None:
        super().__init__(message)
