"""The forms of requests and replies, as text-embeddings-inference (TEI) and the Hub's client have them."""

from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, Field, PositiveInt, ValidationError

from ...core.deciding import LabelMode
from ...core.errors import InputError
from ...core.inputs import as_rows
from ...core.rows import Row
from ..answerer import Answerer
from ..decisions import Decisions
from .limits import MAX_TEXTS, RequestRefused

_SHAPES = 'Send "a text", a pair as ["first", "second"], or a batch as [["one text"], ["another"]].'


class PredictRequest(BaseModel):
    """TEI's `truncate` and `truncation_direction` are accepted, and do nothing: whole texts are read."""

    inputs: Any = Field(description=_SHAPES)
    raw_scores: bool | None = Field(default=None, description="Give logits in place of probabilities.")


class Parameters(BaseModel):
    top_k: PositiveInt | None = Field(default=None, description="Give only the likeliest classes.")
    function_to_apply: Literal["softmax", "sigmoid", "none"] | None = Field(
        default=None, description='"none" gives logits.'
    )


class HubRequest(BaseModel):
    inputs: Any = Field(description='A text, a pair as {"text", "text_pair"}, or a list of either.')
    parameters: Parameters | None = None


class Prediction(BaseModel):
    """The score of one class for one text. The last two flags are the same for all of a text's classes."""

    label: str
    score: float
    applies: bool = Field(description="Whether the text gets this label.")
    handed_over: bool = Field(description="Whether a person should review the text.")
    off_topic: bool


@dataclass(frozen=True)
class Reply:
    """The classifier's decision on one text."""

    probabilities: np.ndarray
    labels: tuple[str, ...]
    handed_over: bool
    off_topic: bool

    @classmethod
    def of(cls, decided: Decisions, index: int) -> "Reply":
        flags = bool(decided.handed_over[index]), bool(decided.off_topic[index])
        return cls(decided.probabilities[index], decided.labels[index] or (), *flags)

    def ranked(
        self, model: Answerer, as_logits: bool = False, top: int | None = None
    ) -> list[dict[str, Any]]:
        """Return a `Prediction` for each class, as a dict, the likeliest first."""
        mode = LabelMode.from_threshold(model.threshold_)
        scores = mode.logits(self.probabilities) if as_logits else self.probabilities
        flags = {"handed_over": self.handed_over, "off_topic": self.off_topic}
        order = np.argsort(-self.probabilities, kind="stable")[:top]
        named = ((model.class_names_[column], float(scores[column])) for column in order)
        return [
            {"label": name, "score": score, "applies": name in self.labels, **flags} for name, score in named
        ]


Asked = TypeVar("Asked", bound=BaseModel)


def parse(kind: type[Asked], body: bytes) -> Asked:
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "The request"
        message = f'{place}: {first["msg"]}. Send JSON, such as {{"inputs": "A text to classify."}}.'
        raise RequestRefused(
            "Validation", message, 400 if first["type"] == "json_invalid" else None
        ) from None


def is_tei_batch(inputs: Any) -> bool:
    """Return whether TEI takes `inputs` for a batch. One or two strings are a text or a pair."""
    return isinstance(inputs, list) and not (inputs and isinstance(inputs[0], str))


def wants_logits(parameters: Parameters, model: Answerer) -> bool:
    own = LabelMode.from_threshold(model.threshold_).link
    if parameters.function_to_apply not in (None, "none", own):
        raise RequestRefused(
            "Validation", f'This classifier\'s scores are a {own}. Ask for "{own}" or "none".'
        )
    return parameters.function_to_apply == "none"


def rows_of(inputs: list[Any], model: Answerer) -> list[Row]:
    """Return a request's rows, checked here so that it cannot spoil a batch that it shares with others."""
    if not inputs:
        raise RequestRefused("Empty", f"There is no text. {_SHAPES}")
    if len(inputs) > MAX_TEXTS:
        raise RequestRefused(
            "Validation", f"There are {len(inputs):,} texts. Send at most {MAX_TEXTS} at a time."
        )
    try:
        rows = as_rows([_fields_of(item, number) for number, item in enumerate(inputs, 1)])
    except InputError as error:
        raise RequestRefused("Validation", str(error)) from None
    for number, row in enumerate(rows, 1):
        if row.is_blank:
            raise RequestRefused("Empty", f"Text {number} is blank, and so has no label. Leave it out.")
        if row.text_b is not None and not model.is_pair:
            raise RequestRefused(
                "Validation", f"Input {number} is a pair, and this classifier reads one text. {_SHAPES}"
            )
        if row.text_b is None and model.is_pair:
            raise RequestRefused(
                "Validation", f"Input {number} is one text, and this classifier reads pairs. {_SHAPES}"
            )
        if lacking := [name for name in model.fields if name != "text_b" and row.get(name) is None]:
            shape = f'{{"text": "...", "{lacking[0]}": "..."}}'
            raise RequestRefused(
                "Validation", f"This classifier also reads a column. Send input {number} as {shape}."
            )
    return [_as_in_a_file(row.only(model.fields)) for row in rows]


def _as_in_a_file(row: Row) -> Row:
    """Trim each field as the file reader does, since spaces can change an answer."""
    return Row.of({name: value.strip() for name, value in row.fields})


def _fields_of(item: Any, number: int) -> dict[str, Any]:
    parts = [item] if isinstance(item, str) else item
    if isinstance(parts, list) and len(parts) in (1, 2) and all(isinstance(part, str) for part in parts):
        return dict(zip(("text", "text_b"), parts, strict=False))
    if isinstance(item, dict) and isinstance(item.get("text"), str):
        return {"text_b" if name == "text_pair" else name: value for name, value in item.items()}
    raise RequestRefused("Validation", f"Input {number} is neither a text nor a pair. {_SHAPES}")
