"""Each method declares its settings once; checking, `--set` and the page's controls all follow from that."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

from ..core.errors import InputError
from ..core.resources import TRUTHS


@dataclass(frozen=True)
class Setting:
    """One parameter of a method, with the values that it may take."""

    name: str
    title: str
    kind: Literal["whole", "number", "switch", "choice", "model"]
    low: float = 0
    high: float = math.inf
    words: tuple[str, ...] = ()  # the choices; beside a number, words such as "auto"
    alias: str = ""

    def check(self, value: Any) -> Any:
        """Return `value` as a plain Python value, or raise an error that says what is allowed."""
        if isinstance(value, str) and (value in self.words or (self.kind == "model" and value.strip())):
            return value
        if self.kind == "switch" and value in (True, False):
            return bool(value)
        is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
        if is_number and self.low <= value <= self.high:
            if self.kind == "number":
                return float(value)
            if self.kind == "whole" and (isinstance(value, Integral) or float(value).is_integer()):
                return int(value)
        raise InputError(f'The setting {self.name} cannot be "{value}". Use {self.allowed}.', "settings")

    def parse(self, typed: str) -> Any:
        """Return the checked value of what a user typed."""
        typed = typed.strip()
        if self.kind == "switch":
            return self.check(TRUTHS.get(typed.lower(), typed))
        try:
            number = float(typed)
        except ValueError:
            return self.check(typed)
        return self.check(int(number) if number.is_integer() else number)

    @property
    def allowed(self) -> str:
        """The allowed values in words, for messages and help."""
        bounds = f"from {self.low:g}" + (f" to {self.high:.10g}" if math.isfinite(self.high) else " up")
        described = {
            "whole": [f"a whole number {bounds}"],
            "number": [f"a number {bounds}"],
            "switch": ["true", "false"],
            "choice": [],
            "model": ["a Hub id", "a folder"],
        }
        return " or ".join([*described[self.kind], *self.words])


SEED = Setting("seed", "Seed", "whole", 0, 2**32 - 1)
SENTENCE_MODEL = Setting("sentence_model", "Sentence model", "model", words=("auto",))
