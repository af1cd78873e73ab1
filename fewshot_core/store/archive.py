"""Exported sessions: a zip of session.json and the session's saved classifiers.

An imported file is untrusted. It is read in memory within size limits, its names never become paths, and
its fits are stored under keys of their own.
"""

import io
import json
import secrets
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..core.errors import StoreError
from ..core.keys import KEY_LENGTH
from ..core.limits import MAX_CLASSES, MAX_EXAMPLES, MAX_LABEL_WORD_CHARACTERS
from ..core.rows import Example, Row
from ..core.spreadsheet import examples_as_csv
from ..evaluation.experiment import Experiment
from ..evaluation.metrics import Score
from ..methods.base import Method
from ..methods.registry import base_of, is_known, method_named, methods
from ..methods.saving import MANIFEST, TENSORS, read_manifest
from .export_schema import Document, ExportedFit, Rows, version_folder
from .fits import FitStore
from .records import SavedQuery, Session, experiment_from_json, parts_of, setup_to_json
from .sessions import Sessions
from .versions import Versions

FORMAT = 2
MAX_UNPACKED_BYTES = 512 * 2**20
_DOCUMENT = "session.json"

# Sees a method's name and settings, and raises if they are not allowed.
SettingsCheck = Callable[[str, dict[str, Any]], None]


def describe(session: Session, fits: FitStore) -> dict[str, Any]:
    """The whole session as JSON, but for its fitted state."""
    experiment = session.experiment
    return {
        "format": FORMAT,
        "name": session.name,
        **_rows_as_json(experiment),
        "queries": [
            {
                "created_at": query.created_at,
                "fields": query.row.as_dict(),
                "predictions": {method: asdict(answer) for method, answer in query.predictions.items()},
            }
            for query in session.queries
        ],
        "runs": [asdict(run) for run in session.runs],
        "fits": {
            method: {
                "seconds": seconds,
                "current": (is_current := experiment.is_source_of(method, key)),
                "key": key,
                "stamp": key[KEY_LENGTH:],
                "map": fits.result(experiment.map_key(key)) if is_current else None,
                "score": fits.result(experiment.score_key(key)) if is_current else None,
            }
            for method, key in session.fits.items()
            if (seconds := fits.seconds(key)) is not None
        },
    }


def _rows_as_json(experiment: Experiment) -> dict[str, Any]:
    return {"setup": setup_to_json(experiment)} | {
        part: [{"fields": e.row.as_dict(), "label": e.label, "id": e.id} for e in examples]
        for part, examples in parts_of(experiment).items()
    }


def pack(session: Session, fits: FitStore, versions: Versions) -> bytes:
    document, content = describe(session, fits), io.BytesIO()
    document["versions"] = []
    keys = {method: session.fits[method] for method in document["fits"]}
    for version in versions.all():
        # Callers name versions by number, so they stop at the first whose files are gone.
        if (seconds := fits.seconds(version.fit_key)) is None:
            break
        about = {name: getattr(version, name) for name in ("method", "created_at", "evidence")}
        document["versions"].append(
            {**_rows_as_json(versions.experiment(version.number)), **about, "seconds": seconds}
        )
        keys[version_folder(version.number)] = version.fit_key
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_DOCUMENT, json.dumps(document, indent=1))
        for folder, key in keys.items():
            for name in (MANIFEST, TENSORS):
                archive.write(fits.folder(key) / name, f"{folder}/{name}")
    return content.getvalue()


def pack_classifier(method: Method) -> bytes:
    """A zip of the folder that `save` writes."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in method.saved().as_files().items():
            archive.writestr(f"{method.description.name}/{name}", part)
    return content.getvalue()


def pack_examples(experiment: Experiment) -> bytes:
    """A zip of train.csv and test.csv, and of any rows that still lack a label or a text."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for part, examples in parts_of(experiment).items():
            if examples:
                archive.writestr(f"{part}.csv", examples_as_csv(examples).encode("utf-8-sig"))
    return content.getvalue()


@dataclass(frozen=True)
class Export:
    document: Document
    experiment: Experiment
    files: dict[str, dict[str, bytes]]  # by folder, which for the latest fits is the method

    @property
    def fits(self) -> dict[str, ExportedFit]:
        return self.document.fits


def read_export(path: Path) -> Export:
    document, files = _read(path)
    return Export(document, _experiment_of(document), files)


def _experiment_of(rows: Rows) -> Experiment:
    parts = {
        part: [Example(Row.of(item.fields), item.label, item.id) for item in getattr(rows, part, ())]
        for part in parts_of(Experiment())
    }
    _check_limits(parts)
    return experiment_from_json(rows.setup.model_dump(), parts)


def unpack(
    path: Path,
    sessions: Sessions,
    fits: FitStore,
    check: SettingsCheck,
    versions_of: Callable[[int], Versions],
) -> int:
    """Stores the session in an exported file, with its fits, and gives its id."""
    export = read_export(path)
    document, experiment = export.document, replace(export.experiment, namespace=secrets.token_hex(16))
    snapshots = [replace(_experiment_of(v), namespace=experiment.namespace) for v in document.versions]
    for each in (experiment, *snapshots):
        for method in {*methods(), *each.settings}:
            check(method, each.parameters(method))
    for folder, method in document.folders.items():
        check(method, read_manifest(export.files[folder][MANIFEST])["settings"])

    keys, earlier = {}, export.experiment
    renamed = {}  # saved answers name the fit that gave them
    for method, fit in document.fits.items():
        keys[method] = (experiment.input_key(method) if fit.current else secrets.token_hex(16)) + fit.stamp
        renamed[fit.key or earlier.input_key(method)] = keys[method] if fit.key or fit.current else ""
    queries = []
    for query in document.queries:
        answers = {m: replace(p, fit_key=renamed.get(p.fit_key, "")) for m, p in query.predictions.items()}
        queries.append(SavedQuery(0, query.created_at, Row.of(query.fields), answers))
    runs = tuple(run for run in document.runs if is_known(run.method))
    session_id = sessions.create(
        Session(document.name, experiment, queries=tuple(queries), runs=runs, fits=keys)
    )
    try:
        for method, fit in document.fits.items():
            fits.add(keys[method], method, fit.seconds, export.files[method])
            if fit.current and fit.score and _scores_these(fit.score, experiment):
                fits.save_result(experiment.score_key(keys[method]), keys[method], fit.score.as_json())
        for number, (version, snapshot) in enumerate(zip(document.versions, snapshots, strict=True), 1):
            key, evidence = secrets.token_hex(16), version.evidence.model_dump()
            versions_of(session_id).add(version.method, key, evidence, snapshot, made_at=version.created_at)
            fits.add(key, version.method, version.seconds, export.files[version_folder(number)])
    except StoreError:
        sessions.delete(session_id)
        raise
    return session_id


def _check_limits(parts: dict[str, list[Example]]) -> None:
    labels = {example.label for examples in parts.values() for example in examples}
    sizes = {
        "examples": (max(map(len, parts.values())), MAX_EXAMPLES),
        "classes": (len({example.label for example in parts["train"]}), MAX_CLASSES),
        "characters in a label": (max(map(len, labels), default=0), MAX_LABEL_WORD_CHARACTERS),
    }
    for what, (size, limit) in sizes.items():
        if size > limit:
            raise StoreError(
                f"This session has {size:,} {what}, and the limit is {limit:,}. Reduce them where it was "
                "made, and export it again."
            )


def _read(path: Path) -> tuple[Document, dict[str, dict[str, bytes]]]:
    """The document, and each fit's files."""
    try:
        with zipfile.ZipFile(path) as archive:
            # zipfile never unpacks more than a member declares.
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES // 2**20} MB")
            raw = json.loads(archive.read(_DOCUMENT))
            if raw["format"] > FORMAT:
                raise StoreError("This session was exported by a newer Fewshot Lab. Upgrade to import it.")
            document = Document.model_validate(raw)
            files = {}
            for folder, method in document.folders.items():
                parts = {name: archive.read(f"{folder}/{name}") for name in (MANIFEST, TENSORS)}
                manifest = read_manifest(parts[MANIFEST])
                if manifest["method"] != base_of(method) or not isinstance(manifest["settings"], dict):
                    raise ValueError(f"its {folder} folder holds another method")
                files[folder] = parts
            for rows in (document, *document.versions):
                for method, values in rows.setup.settings.items():
                    method_named(method)().set_params(**values)
    except ValidationError as error:
        first = error.errors()[0]
        raise _refusal(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        ValueError,
        LookupError,
        TypeError,
        RuntimeError,
        EOFError,
        OSError,
    ) as error:
        raise _refusal(str(error)) from error
    return document, files


def _scores_these(score: Score, experiment: Experiment) -> bool:
    truths = [example.label for example in experiment.scored or experiment.train]
    shape_fits = len(score.probabilities) == len(truths) > 0 and {len(p) for p in score.probabilities} == {
        len(score.classes)
    }
    return shape_fits and score.truths == truths and tuple(score.classes) == experiment.classes


def _refusal(reason: str) -> StoreError:
    return StoreError(
        f"This is not an exported session, or it is damaged ({reason:.160}). Choose a .zip file made by "
        "Export, or export the session again."
    )
