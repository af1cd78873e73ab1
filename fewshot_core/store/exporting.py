"""Writes a session as a zip: session.json, a saved classifier for each fit and version, and its students."""

import json
import zipfile
from collections.abc import Mapping
from typing import Any, BinaryIO

from safetensors import SafetensorError

from ..core.errors import StoreError
from ..core.notices import Notice
from ..methods.saving import Saved
from . import archive
from .fits import FitStore
from .records import Session
from .schema import (
    Document,
    ExportedFit,
    ExportedQuery,
    ExportedStudent,
    ExportedVersion,
    source_file,
    student_folder,
    version_folder,
)
from .students import KeptStudent, Students
from .versions import Versions


def describe(session: Session, fits: FitStore) -> Document:
    """Return the whole session as a document, but for its versions, its students and its files."""
    experiment = session.experiment
    exported = {}
    for method, key in session.fits.items():
        if (seconds := fits.seconds(key)) is not None:
            is_current = experiment.is_source_of(method, key)
            results: dict[str, Any] = {
                "score": fits.result(experiment.score_key(key)) if is_current else None,
                "map": fits.result(experiment.map_key(key)) if is_current else None,
            }
            exported[method] = ExportedFit(seconds=seconds, current=is_current, key=key, **results)
    queries = [
        ExportedQuery(created_at=query.created_at, fields=query.row.as_dict(), predictions=query.predictions)
        for query in session.queries
    ]
    return Document.of(experiment, name=session.name, queries=queries, runs=session.runs, fits=exported)


def pack(
    file: BinaryIO, session: Session, fits: FitStore, versions: Versions, students: Students
) -> list[Notice]:
    """Write the export, one fit at a time. A damaged fit is left out, and the returned notice names it."""
    document = describe(session, fits)
    damaged = []
    with zipfile.ZipFile(file, "w") as zipped:
        folders = _Folders(zipped, fits)
        for method, fit in list(document.fits.items()):
            if not folders.add_fit(method, fit.key):
                del document.fits[method]
                damaged.append(method)
        for source in session.experiment.sources:
            if source.content:
                folders.write(source_file(source.id), source.content)
        numbers = {}  # of the exported students, by key
        for student in students.all():
            if not (files := fits.files(student.key)):
                damaged.append(f"the student of {student.method}")
                continue
            document.students.append(_exported_student(student, fits, list(files)))
            numbers[student.key] = len(document.students)
            folders.add(student_folder(numbers[student.key]), files)
        for version in versions.all():
            is_whole = folders.add_fit(version_folder(version.number), version.fit_key)
            if not is_whole:
                damaged.append(f"version {version.number}")
            exported = ExportedVersion.of(
                versions.experiment(version.number),
                method=version.method,
                created_at=version.created_at,
                evidence=version.evidence,
                key=version.fit_key,
                seconds=fits.seconds(version.fit_key) if is_whole else None,
                student=numbers.get(version.student_key or ""),
            )
            document.versions.append(exported)
        folders.write(archive.DOCUMENT, json.dumps(document.model_dump(), indent=1).encode())
    sentence = (
        f"The fitted files of {', '.join(damaged)} are lost or damaged, and are not in the export. "
        "All the rows and settings are, so they can be fitted again."
    )
    return [Notice("damaged-fits", sentence)] if damaged else []


def _exported_student(student: KeptStudent, fits: FitStore, names: list[str]) -> ExportedStudent:
    return ExportedStudent(
        method=student.method,
        teacher_key=student.teacher_key,
        taught_by=student.taught_by,
        created_at=student.created_at,
        seconds=fits.seconds(student.key) or 0.0,
        files=names,
    )


class _Folders:
    """Compresses only as much as an import will unpack, and stores the rest as it is."""

    def __init__(self, zipped: zipfile.ZipFile, fits: FitStore) -> None:
        self._zipped = zipped
        self._fits = fits
        self._room = archive.MAX_GROWTH_BYTES

    def add_fit(self, folder: str, key: str) -> bool:
        """Add a fit if its files are whole, and return whether they were."""
        files = self._fits.files(key)
        try:
            Saved.from_files(files)
        except (LookupError, ValueError, TypeError, SafetensorError, StoreError):
            return False
        self.add(folder, files)
        return True

    def add(self, folder: str, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            self.write(f"{folder}/{name}", content)

    def write(self, name: str, content: bytes) -> None:
        has_room = len(content) <= self._room
        self._zipped.writestr(name, content, zipfile.ZIP_DEFLATED if has_room else zipfile.ZIP_STORED)
        self._room -= len(content) - self._zipped.getinfo(name).compress_size
