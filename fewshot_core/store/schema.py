"""The one description of what is stored: in the database, in a version and in an export's session.json."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ..core.rows import Example, Line, Origin, Row, Split
from ..evaluation.experiment import Experiment, LastIds, Setup, Source, SourceKind, TaskClass
from ..evaluation.metrics import Score
from ..readers import Columns
from .records import Run, SavedPrediction

FORMAT = 4

_Count = Annotated[int, Field(ge=0, lt=2**53)]
_Key = Annotated[str, Field(pattern="^[0-9a-f]{0,48}$")]  # empty where an older format did not say
_FileName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,80}$")]


class _Checked(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class StoredSource(_Checked):
    """A source without its file, which is stored once beside the session."""

    id: _Count
    name: str
    kind: SourceKind
    columns: Columns
    column_names: tuple[str, ...] = ()

    def source(self, content: bytes) -> Source:
        return Source(**dict(self), content=content)


class StoredRow(_Checked):
    id: _Count
    split: Split
    fields: dict[str, str]
    labels: tuple[str, ...] | None  # null while not labelled, and [] for "none of these"
    origin: Origin
    unchecked: tuple[str, ...] = ()
    source: _Count = 0
    position: tuple[str, _Count] = ("", 0)

    @classmethod
    def of(cls, line: Line) -> Self:
        example = line.example
        return cls(
            id=example.id,
            split=line.split,
            fields=example.row.as_dict(),
            labels=example.labels,
            origin=example.origin,
            unchecked=example.unchecked,
            source=line.source,
            position=line.position,
        )

    @property
    def line(self) -> Line:
        example = Example(Row.of(self.fields), self.labels, self.id, self.origin, self.unchecked)
        return Line(self.split, example, self.source, self.position)


class Outline(_Checked):
    """All of an experiment but its rows and files."""

    setup: Setup
    classes: tuple[TaskClass, ...]
    sources: tuple[StoredSource, ...]
    last_ids: LastIds

    @classmethod
    def of(cls, experiment: Experiment, **more: Any) -> Self:
        sources = [StoredSource.model_validate(source, from_attributes=True) for source in experiment.sources]
        return cls(
            setup=experiment.setup,
            classes=experiment.class_list,
            sources=tuple(sources),
            last_ids=experiment.last_ids,
            **more,
        )

    def filled(self, table: Sequence[Line], contents: Mapping[int, bytes]) -> Experiment:
        """Return the experiment with these rows, and with the files in `contents` by source id."""
        sources = (stored.source(contents.get(stored.id, b"")) for stored in self.sources)
        return Experiment(
            table=tuple(table),
            class_list=self.classes,
            sources=tuple(sources),
            setup=self.setup,
            last_ids=self.last_ids,
        )


class Snapshot(Outline):
    """An experiment with its rows, but without the files of its sources."""

    rows: list[StoredRow]

    @classmethod
    def of(cls, experiment: Experiment, **more: Any) -> Self:
        return super().of(experiment, rows=list(map(StoredRow.of, experiment.table)), **more)

    @property
    def experiment(self) -> Experiment:
        return self.filled([row.line for row in self.rows], {})

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        """Refuse repeated ids and unlisted classes or sources, since an imported file may hold anything."""
        _check_ids("row", [row.id for row in self.rows], self.last_ids.row)
        _check_ids("class", sorted(each.id for each in self.classes), self.last_ids.task_class)
        _check_ids("source", sorted(each.id for each in self.sources), self.last_ids.source)
        names = {each.name for each in self.classes}
        if len(names) < len(self.classes) or any(each.colour < 0 for each in self.classes):
            raise ValueError("two classes have one name, or a class has no colour")
        sources = {0, *(source.id for source in self.sources)}
        for row in self.rows:
            if not names.issuperset((*(row.labels or ()), *row.unchecked)) or row.source not in sources:
                raise ValueError(f"row {row.id} names a class or a source that is not listed")
        limit = self.setup.limit
        rate = self.setup.max_error
        if (limit is not None and limit < 1) or (rate is not None and not 0 < rate < 1):
            raise ValueError("the limit or the error rate is out of range")
        return self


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
    student: int | None = None  # the number of its student in the export, from 1


class ExportedStudent(_Checked):
    method: str
    teacher_key: _Key
    taught_by: str = ""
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
        """The zip's folders that hold a saved classifier, each with the name of its method."""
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


def source_file(source_id: int) -> str:
    return f"sources/{source_id}"


def _check_ids(kind: str, ids: Sequence[int], last: int) -> None:
    if last >= 2**53 or any(earlier >= later for earlier, later in pairwise([0, *ids, last + 1])):
        raise ValueError(f"the {kind} ids are repeated or out of order")
