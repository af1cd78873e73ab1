"""The one description of what is stored: in the database, in a version and in an export's session.json."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field

from ..core.rows import Example, Line, Origin, Row
from ..evaluation.experiment import Experiment
from ..evaluation.metrics import Score
from .records import Run, SavedPrediction, parts_of

FORMAT = 3
PARTS = tuple(parts_of(Experiment()))

Parts = Mapping[str, Sequence[Example]]

_Count = Annotated[int, Field(ge=0, lt=2**53)]
_Key = Annotated[str, Field(pattern="^[0-9a-f]{0,48}$")]  # empty where an older format did not say
_FileName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,80}$")]


class _Checked(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Setup(_Checked):
    """All of an experiment but its rows. Whatever an older format lacks has a default."""

    templates: tuple[str, ...]
    label_words: dict[str, tuple[str, ...]]
    methods: tuple[str, ...]
    settings: dict[str, dict[str, Any]]
    seed: int
    model: str | None
    revision: str | None
    limit: Annotated[int, Field(gt=0)] | None
    prompt_was_chosen: bool
    namespace: str = ""
    is_multi_label: bool = False
    descriptions: dict[str, str] = {}
    columns: tuple[str, str, str] = Experiment.columns
    own_templates: tuple[str, ...] = ()
    offshoots: dict[str, str] = {}
    named_classes: tuple[str, ...] = ()
    max_error: Annotated[float, Field(gt=0, lt=1)] | None = None
    wanted_tests: _Count = 0
    model_is_default: bool = False
    last_id: _Count = 0

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        return cls(**{name: getattr(experiment, name) for name in cls.model_fields})

    def with_rows(self, parts: Parts) -> Experiment:
        unfinished = [Line("train", example) for example in parts.get("unfinished_train", ())]
        unfinished += [Line("test", example) for example in parts.get("unfinished_test", ())]
        return Experiment(
            train=tuple(parts.get("train", ())),
            test=tuple(parts.get("test", ())),
            unfinished=tuple(sorted(unfinished, key=lambda line: line.example.id)),
            **dict(self),
        )


class StoredRow(_Checked):
    fields: dict[str, str]
    labels: tuple[str, ...] | None  # null while not labelled, and [] for "none of these"
    origin: Origin
    id: _Count

    @classmethod
    def of(cls, example: Example) -> Self:
        return cls(fields=example.row.as_dict(), labels=example.labels, origin=example.origin, id=example.id)

    @property
    def example(self) -> Example:
        return Example(Row.of(self.fields), self.labels, self.id, self.origin)


class Snapshot(_Checked):
    """An experiment, whole."""

    setup: Setup
    train: list[StoredRow]
    test: list[StoredRow]
    unfinished_train: list[StoredRow] = []
    unfinished_test: list[StoredRow] = []

    @classmethod
    def of(cls, experiment: Experiment, **more: Any) -> Self:
        rows = {part: list(map(StoredRow.of, examples)) for part, examples in parts_of(experiment).items()}
        return cls(setup=Setup.of(experiment), **rows, **more)

    @property
    def experiment(self) -> Experiment:
        return self.setup.with_rows({part: [row.example for row in getattr(self, part)] for part in PARTS})


class ExportedQuery(_Checked):
    created_at: str
    fields: dict[str, str]
    predictions: dict[str, SavedPrediction]


class ExportedFit(_Checked):
    seconds: float
    current: bool
    key: _Key
    score: Score | None
    map: dict[str, Any] | None = None


class ExportedVersion(Snapshot):
    method: str
    created_at: str
    evidence: dict[str, Any]
    key: _Key
    seconds: float | None  # null where its files were lost or damaged


class ExportedStudent(_Checked):
    method: str
    teacher_key: _Key
    created_at: str
    seconds: float
    files: list[_FileName]


class Document(Snapshot):
    """An export's session.json."""

    format: int = FORMAT
    name: str
    queries: list[ExportedQuery]
    runs: list[Run]
    fits: dict[str, ExportedFit]
    versions: list[ExportedVersion] = []
    students: list[ExportedStudent] = []

    @property
    def folders(self) -> dict[str, str]:
        """The method of the saved classifier in each of the zip's folders."""
        numbered = {
            version_folder(number): version.method
            for number, version in enumerate(self.versions, 1)
            if version.seconds is not None
        }
        return {**{method: method for method in self.fits}, **numbered}


def version_folder(number: int) -> str:
    return f"versions/{number}"


def student_folder(number: int) -> str:
    return f"students/{number}"
