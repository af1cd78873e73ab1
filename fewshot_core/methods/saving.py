"""Saved classifiers: a folder with classifier.json and tensors.safetensors. Nothing in it is code."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from .. import __version__
from ..core.errors import StoreError
from ..core.files import staged, write_whole, writing_in
from ..core.rows import Example, Row
from .contract import Task, Tensors

FORMAT = 2
MANIFEST, TENSORS = "classifier.json", "tensors.safetensors"


@dataclass(frozen=True)
class Saved:
    method: str
    settings: Mapping[str, Any]
    task: Task
    classes: list[Any]  # in the caller's own type
    notes: Sequence[str]
    tensors: Tensors
    origin: Mapping[str, Any]  # the algorithm's version and the precision; format 1 recorded neither
    evidence: Mapping[str, Any] = field(default_factory=dict)

    def as_files(self) -> dict[str, bytes]:
        tensors = safetensors.numpy.save({name: np.ascontiguousarray(t) for name, t in self.tensors.items()})
        manifest = {
            "format": FORMAT,
            "written_by": f"fewshot-lab {__version__}",
            "method": self.method,
            "origin": self.origin,
            "evidence": self.evidence,
            "settings": self.settings,
            "classes": self.classes,
            "class_names": self.task.classes,
            "notes": self.notes,
            "examples": [{"fields": e.row.as_dict(), "label": e.label} for e in self.task.examples],
            "tensors_sha256": hashlib.sha256(tensors).hexdigest(),
        }
        return {TENSORS: tensors, MANIFEST: json.dumps(manifest, indent=1).encode()}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> "Saved":
        manifest = read_manifest(files[MANIFEST])
        if hashlib.sha256(files[TENSORS]).hexdigest() != manifest["tensors_sha256"]:
            raise ValueError(f"{TENSORS} is not the file that was saved")
        examples = tuple(Example(Row.of(item["fields"]), item["label"]) for item in manifest["examples"])
        task = Task(examples, tuple(map(str, manifest.get("class_names", manifest["classes"]))))
        notes, tensors = [str(note) for note in manifest["notes"]], safetensors.numpy.load(files[TENSORS])
        described = manifest["method"], manifest["settings"], task, manifest["classes"]
        return cls(*described, notes, tensors, manifest.get("origin", {}), manifest.get("evidence", {}))

    def write(self, folder: Path) -> None:
        """The new classifier counts from the moment that its tensors take their name."""
        with writing_in(folder):
            settle(folder)
        write_whole({folder / name: content for name, content in self.as_files().items()})

    @classmethod
    def read(cls, folder: Path) -> "Saved":
        manifest = _manifest_in(folder).read_bytes()
        try:
            return cls.from_files({MANIFEST: manifest, TENSORS: (folder / TENSORS).read_bytes()})
        except FileNotFoundError:
            read_manifest(manifest)  # a newer format may have other files
            raise


def read_manifest(content: bytes) -> dict[str, Any]:
    manifest = json.loads(content)
    if manifest["format"] > FORMAT:
        raise StoreError("This classifier was saved by a newer Fewshot Lab. Upgrade to open it.")
    return dict(manifest)


def settle(folder: Path) -> None:
    """Finishes or undoes a save that was killed."""
    if (manifest := _manifest_in(folder)).name != MANIFEST:
        manifest.replace(folder / MANIFEST)
    for name in (MANIFEST, TENSORS):
        staged(folder / name).unlink(missing_ok=True)


def _manifest_in(folder: Path) -> Path:
    """After a kill between the two renames, it is the one that was about to take its name."""
    waiting = staged(folder / MANIFEST)
    with suppress(OSError, ValueError, LookupError):
        checksum = json.loads(waiting.read_bytes())["tensors_sha256"]
        if checksum == hashlib.sha256((folder / TENSORS).read_bytes()).hexdigest():
            return waiting
    return folder / MANIFEST
