"""Zip files: an exported session is read and imported, and a session's rows are packed as CSV.

An imported file is untrusted. It is read within size limits, its names never become paths, and its fits are
stored under keys of their own.
"""

import io
import json
import secrets
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..core.errors import StoreError
from ..core.keys import KEY_LENGTH
from ..core.limits import MAX_CLASSES, MAX_EXAMPLES, MAX_LABEL_WORD_CHARACTERS, MAX_TEXT_CHARACTERS
from ..core.manifest import MANIFEST, TENSORS, read_manifest
from ..core.rows import Row, count_labels
from ..core.writing.spreadsheet import examples_as_csv, table_bytes
from ..evaluation.experiment import Experiment
from ..evaluation.metrics import Score
from ..labelling import used_up
from ..methods.registry import base_of, is_known, method_named, methods
from .fits import FitStore
from .old_formats import upgraded_document
from .receipts import under_way
from .records import SavedQuery, Session
from .schema import FORMAT, Document, ExportedFit, source_file, student_folder, version_folder
from .sessions import Sessions
from .students import Students
from .versions import Versions

DOCUMENT = "session.json"
# How much larger than the file its contents may be. The file itself may have any size.
MAX_GROWTH_BYTES = 512 * 2**20

_CURE = "Choose a .zip file made by Export, or export the session again."

# Sees a method's name and settings, and raises if they are not allowed.
SettingsCheck = Callable[[str, dict[str, Any]], None]


def pack_examples(experiment: Experiment) -> bytes:
    """Return a zip of train.csv, test.csv, the rows that still lack a label or a text, and the codebook."""
    used = {example.id for example in (*experiment.train, *experiment.all_tests)}
    others = [line for line in experiment.table if line.example.id not in used]
    off_topic = [line.example for line in others if line.split == "train" and line.example.labels == ()]
    parts = {
        "train": [*used_up.with_fingerprints(experiment.train, experiment.test), *off_topic],
        "test": experiment.all_tests,
        "unfinished_train": [x.example for x in others if x.split == "train" and x.example.labels != ()],
        "unfinished_test": [x.example for x in others if x.split == "test"],
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for part, examples in parts.items():
            if examples:
                table = examples_as_csv(examples, experiment.is_multi_label)
                archive.writestr(f"{part}.csv", table.encode("utf-8-sig"))
        if experiment.descriptions:
            codebook = [("class", "description"), *experiment.descriptions.items()]
            archive.writestr("classes.csv", table_bytes("classes.csv", codebook))
    return content.getvalue()


@dataclass(frozen=True)
class Folders:
    """The folders of an export, each read when it is asked for."""

    path: Path

    def __getitem__(self, folder: str) -> dict[str, bytes]:
        """Return the files of a saved classifier. For the latest fits, the folder's name is the method."""
        return self.read(folder, (MANIFEST, TENSORS))

    def read(self, folder: str, names: Iterable[str]) -> dict[str, bytes]:
        with _opened(self.path) as archive:
            return {name: _member(archive, f"{folder}/{name}") for name in names}


@dataclass(frozen=True)
class Export:
    document: Document
    experiment: Experiment
    files: Folders
    settings: dict[str, dict[str, Any]]  # of the saved classifier in each folder

    @property
    def fits(self) -> dict[str, ExportedFit]:
        return self.document.fits


def read_export(path: Path) -> Export:
    with _opened(path) as archive:
        if DOCUMENT not in archive.namelist():
            raise StoreError(f'"{path.name}" is a zip file, but not an exported session. {_CURE}')
        raw = json.loads(_member(archive, DOCUMENT))
        if raw["format"] > FORMAT:
            raise StoreError("This session was exported by a newer Fewshot Lab. Upgrade to import it.")
        document = Document.model_validate(upgraded_document(raw))
        _check_methods(document)
        settings = {}
        for folder, method in document.folders.items():
            manifest = read_manifest(_member(archive, f"{folder}/{MANIFEST}"))
            if manifest["method"] != base_of(method) or not isinstance(manifest["settings"], dict):
                raise ValueError(f"its {folder} folder holds another method")
            settings[folder] = manifest["settings"]
        files = {source.id: source_file(source.id) for source in document.sources}
        contents = {key: _member(archive, name) for key, name in files.items() if name in archive.NameToInfo}
    experiment = document.filled([row.line for row in document.rows], contents)
    return Export(document, _within_limits(experiment), Folders(path), settings)


def unpack(
    path: Path,
    sessions: Sessions,
    fits: FitStore,
    check: SettingsCheck,
    kept_with: Callable[[int], tuple[Versions, Students]],
) -> int:
    """Store the session in an exported file, with its fits, and return its id."""
    export = read_export(path)
    document = export.document
    experiment = export.experiment.with_setup(namespace=secrets.token_hex(16))
    snapshots = [
        _within_limits(version.experiment).with_setup(namespace=experiment.setup.namespace)
        for version in document.versions
    ]
    for each in (experiment, *snapshots):
        for method in {*methods(), *each.settings}:
            check(method, each.parameters(method))
    for folder, method in document.folders.items():
        check(method, export.settings[folder])

    # One fit may be a method's outdated one, and also a pinned variant's current one or a version's.
    keys = _Keys()
    latest = {
        m: keys.new(fit.key, experiment.input_key(m)) for m, fit in document.fits.items() if fit.current
    }
    released = [
        keys.new(version.key, snapshot.input_key(version.method) if version.key else None)
        for version, snapshot in zip(document.versions, snapshots, strict=True)
    ]
    latest |= {method: keys.new(fit.key, None) for method, fit in document.fits.items() if not fit.current}
    queries = []
    for query in document.queries:
        answers = {m: replace(p, fit_key=keys.get(p.fit_key, "")) for m, p in query.predictions.items()}
        queries.append(SavedQuery(0, query.created_at, Row.of(query.fields), answers))
    runs = tuple(run for run in document.runs if is_known(run.method))
    session = Session(
        document.name, experiment, queries=tuple(queries), runs=runs, fits=latest, commands=under_way()
    )
    session_id = sessions.create(session)
    versions, students = kept_with(session_id)
    try:
        for number, version in enumerate(document.versions, 1):
            key = released[number - 1]
            snapshot = snapshots[number - 1]
            versions.add(version.method, key, version.evidence, snapshot, made_at=version.created_at)
            if version.seconds is not None:
                fits.add(key, version.method, version.seconds, export.files[version_folder(number)])
        for method, fit in document.fits.items():
            fits.add(latest[method], method, fit.seconds, export.files[method])
            if fit.current and fit.score and _scores_these(fit.score, experiment):
                fits.save_result(experiment.score_key(latest[method]), latest[method], fit.score.as_json())
        for number, student in enumerate(document.students, 1):
            files = export.files.read(student_folder(number), student.files)
            teacher = keys.new(student.teacher_key, None)
            kept = students.keep(
                student.method, teacher, files, student.seconds, student.created_at, student.taught_by
            )
            for version_number, version in enumerate(document.versions, 1):
                if version.student == number:
                    versions.attach_student(version_number, kept.key)
    except BaseException:
        sessions.delete(session_id)
        raise
    return session_id


class _Keys(dict[str, str]):
    """Maps the key of each fit in an export to its key in this database."""

    def new(self, exported: str, input_key: str | None) -> str:
        """Return a key for an exported fit. Without an `input_key` it is outdated, and gets a random one."""
        key = (input_key or secrets.token_hex(16)) + exported[KEY_LENGTH:]
        return self.setdefault(exported, key) if exported else key


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open an export, and report whatever goes wrong inside the block as damage to the file."""
    if not path.is_file():
        raise StoreError(f'There is no file "{path}". {_CURE}')
    if not zipfile.is_zipfile(path):
        raise StoreError(f'"{path.name}" is not an exported session, or it is cut short. {_CURE}')
    try:
        with zipfile.ZipFile(path) as archive:
            if (
                sum(member.file_size for member in archive.infolist())
                > path.stat().st_size + MAX_GROWTH_BYTES
            ):
                raise ValueError(f"it unpacks to over {MAX_GROWTH_BYTES // 2**20} MB more than its size")
            yield archive
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise _damaged(f"{place}: {first['msg']}" if place else first["msg"]) from error
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise _damaged("part of it cannot be unpacked") from error
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError, OSError) as error:
        raise _damaged(str(error)) from error


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if name not in archive.NameToInfo:
        raise ValueError(f"{name} is missing")
    with archive.open(name) as file:  # a read without a size would unpack past an understated one
        return file.read(archive.getinfo(name).file_size)


def _check_methods(document: Document) -> None:
    setups = [document.setup, *(version.setup for version in document.versions)]
    names = [*document.fits, *(version.method for version in document.versions)]
    names += [student.method for student in document.students]
    names += [name for setup in setups for name in (*setup.methods, *setup.settings)]
    names += [name for query in document.queries for name in query.predictions]
    for name in names:
        if not is_known(name):
            raise ValueError(f"unknown method {name!r:.40}; install the package that adds it")
    for setup in setups:
        for name, values in setup.settings.items():
            method_named(name)().set_params(**values)


def _within_limits(experiment: Experiment) -> Experiment:
    rows = [line.example for line in experiment.table]
    used = len(experiment.train), len(experiment.test)
    labels = experiment.class_names
    texts = [text for example in rows for text in (example.row.text, example.row.text_b or "")]
    texts += [*experiment.templates, *experiment.descriptions.values()]
    sizes = {
        "examples": (max(*used, len(rows) - sum(used)), MAX_EXAMPLES),
        "classes": (len(experiment.classes), MAX_CLASSES),
        "characters in a label": (max(map(len, labels), default=0), MAX_LABEL_WORD_CHARACTERS),
        "characters in a text": (max(map(len, texts), default=0), MAX_TEXT_CHARACTERS),
    }
    for what, (size, limit) in sizes.items():
        if size > limit:
            raise StoreError(
                f"This session has {size:,} {what}, and the limit is {limit:,}. Reduce them where it was "
                "made, and export it again."
            )
    return experiment


def _scores_these(score: Score, experiment: Experiment) -> bool:
    truths = [example.labels for example in experiment.scored or experiment.train]
    widths = {len(row) for row in score.probabilities}
    shape_fits = len(score.probabilities) == len(truths) > 0 and widths == {len(score.classes)}
    classes = (experiment.classes, tuple(count_labels(experiment.train)))
    return shape_fits and list(score.true_labels) == truths and tuple(score.classes) in classes


def _damaged(reason: str) -> StoreError:
    return StoreError(f"This exported session is damaged ({reason:.160}). {_CURE}")
