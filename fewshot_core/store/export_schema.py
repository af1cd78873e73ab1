"""What an exported session's session.json may hold."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from ..core.limits import MAX_TEXT_CHARACTERS
from ..evaluation.experiment import Experiment
from ..evaluation.metrics import Score
from ..methods.registry import is_known
from .records import Run, SavedPrediction


def _known_method(name: str) -> str:
    if not is_known(name):
        raise ValueError(f"unknown method {name!r:.40}; install the package that adds it")
    return name


_Text = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)]
_MethodName = Annotated[str, AfterValidator(_known_method)]


class _Checked(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Example(_Checked):
    fields: dict[_Text, _Text]
    label: _Text
    id: Annotated[int, Field(ge=0, lt=2**53)] = 0


class _Setup(_Checked):
    templates: list[_Text]
    label_words: dict[_Text, list[_Text]]
    methods: list[_MethodName]
    settings: dict[_MethodName, dict[str, Any]]
    seed: int
    model: _Text | None
    revision: _Text | None
    limit: Annotated[int, Field(gt=0)] | None
    prompt_was_chosen: bool
    columns: tuple[_Text, _Text, _Text] = Experiment.columns
    own_templates: list[_Text] = []
    offshoots: dict[_Text, _Text] = {}
    namespace: _Text = ""
    last_id: Annotated[int, Field(ge=0, lt=2**53)] = 0


class _Query(_Checked):
    created_at: _Text
    fields: dict[_Text, _Text]
    predictions: dict[_MethodName, SavedPrediction]


class ExportedFit(_Checked):
    seconds: float
    current: bool
    stamp: Annotated[str, Field(pattern="^([0-9a-f]{16})?$")] = ""
    key: _Text | None = None
    score: Score | None
    map: dict[str, Any] | None = None


class _Rule(_Checked):
    model_config = ConfigDict(extra="allow")
    max_error: Annotated[float, Field(gt=0, lt=1)] | None = None


class _Evidence(_Checked):
    model_config = ConfigDict(extra="allow")
    rule: _Rule


class Rows(_Checked):
    setup: _Setup
    train: list[_Example]
    test: list[_Example]


class _Version(Rows):
    method: _MethodName
    created_at: _Text
    seconds: float
    evidence: _Evidence


class Document(Rows):
    name: _Text
    unfinished_train: list[_Example] = []
    unfinished_test: list[_Example] = []
    queries: list[_Query]
    runs: list[Run]
    fits: dict[_MethodName, ExportedFit]
    versions: list[_Version] = []

    @property
    def folders(self) -> dict[str, str]:
        """The method of the saved classifier in each of the zip's folders."""
        numbered = {version_folder(n): version.method for n, version in enumerate(self.versions, 1)}
        return {**{method: method for method in self.fits}, **numbered}


def version_folder(number: int) -> str:
    return f"versions/{number}"
