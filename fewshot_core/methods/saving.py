"""Saved classifiers: a folder with classifier.json and tensors.safetensors. Nothing in it is code."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from .. import __version__
from ..core.manifest import FORMAT, MANIFEST, METHOD, TENSORS, read_manifest, write_folder
from ..core.notices import Notice
from ..core.rows import Example, Row
from ..core.writing.files import read_whole, staged
from ..core.writing.outputs import Output
from .contract import Task, Tensors, under
from .old_formats import upgraded
from .traces import Traces

_TRACES = "traces"


@dataclass(frozen=True)
class Saved:
    """A fitted method as plain values, from which `Method.restore` makes it again."""

    method: str
    settings: Mapping[str, Any]
    task: Task
    classes: list[Any]  # in the caller's own type
    notes: Sequence[str]
    tensors: Tensors
    origin: Mapping[str, Any]  # the algorithm's version, the precision, and whether texts are read whole
    evidence: Mapping[str, Any] = field(default_factory=dict)
    traces: Traces | None = None  # of all the examples, where `task` lacks some of their texts
    answers_as_matrix: bool = False

    def as_files(self) -> dict[str, bytes]:
        """Return the contents of the manifest and of the tensors' file, by their names."""
        arrays = dict(self.tensors)
        if self.traces:
            arrays |= {f"{_TRACES}.{name}": array for name, array in self.traces.as_tensors().items()}
        tensors = safetensors.numpy.save({name: np.ascontiguousarray(a) for name, a in arrays.items()})
        manifest = {
            "format": FORMAT,
            "holds": METHOD,
            "written_by": f"fewshot-lab {__version__}",
            "method": self.method,
            "origin": self.origin,
            "evidence": self.evidence,
            "settings": self.settings,
            "classes": self.classes,
            "class_names": self.task.classes,
            "multi_label": self.task.is_multi_label,
            "answers_as_matrix": self.answers_as_matrix,
            "descriptions": dict(self.task.descriptions),
            "notes": self.notes,
            "note_kinds": {note: note.kind for note in self.notes if isinstance(note, Notice)},
            "examples": [_example_as_json(e, self.task.is_multi_label) for e in self.task.examples],
            "traces": self.traces and self.traces.as_json(),
            "tensors_sha256": hashlib.sha256(tensors).hexdigest(),
        }
        return {TENSORS: tensors, MANIFEST: json.dumps(manifest, indent=1).encode()}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> "Saved":
        """Read the contents of the two files, in any released format."""
        manifest = upgraded(read_manifest(files[MANIFEST]))
        if hashlib.sha256(files[TENSORS]).hexdigest() != manifest["tensors_sha256"]:
            raise ValueError(f"{TENSORS} is not the file that was saved")
        task = Task(
            tuple(map(_example_from_json, manifest["examples"])),
            tuple(map(str, manifest["class_names"])),
            is_multi_label=manifest["multi_label"],
            descriptions=manifest["descriptions"],
        )
        tensors = safetensors.numpy.load(files[TENSORS])
        traces = None
        if manifest["traces"]:
            traces = Traces.from_stored(manifest["traces"], under(tensors, _TRACES))
            tensors = {name: array for name, array in tensors.items() if not name.startswith(f"{_TRACES}.")}
        kinds = manifest["note_kinds"]
        return cls(
            method=manifest["method"],
            settings=manifest["settings"],
            task=task,
            classes=manifest["classes"],
            notes=[Notice(kinds[note], note) if note in kinds else str(note) for note in manifest["notes"]],
            tensors=tensors,
            origin=manifest["origin"],
            evidence=manifest["evidence"],
            traces=traces,
            answers_as_matrix=manifest["answers_as_matrix"],
        )

    def write_to(self, output: Output) -> None:
        write_folder(output, self.as_files())

    def write(self, folder: Path) -> None:
        with Output(folder, is_folder=True) as output:
            self.write_to(output)

    @classmethod
    def read(cls, folder: Path) -> "Saved":
        """Read the two files from the folder that `write` made."""
        manifest = read_whole(folder / MANIFEST)
        try:
            tensors = read_whole(folder / TENSORS)
        except FileNotFoundError:
            read_manifest(manifest)  # a newer format may have other files
            raise
        # A save of format 2 that was killed between its two renames left the right manifest waiting.
        waiting = staged(folder / MANIFEST)
        if waiting.is_file() and hashlib.sha256(tensors).hexdigest().encode() not in manifest:
            manifest = waiting.read_bytes()
        return cls.from_files({MANIFEST: manifest, TENSORS: tensors})


def _example_as_json(example: Example, is_multi_label: bool) -> dict[str, Any]:
    labels = {"labels": example.labels} if is_multi_label else {"label": example.label}
    return {"fields": example.row.as_dict(), **labels}


def _example_from_json(item: Mapping[str, Any]) -> Example:
    return Example(Row.of(item["fields"]), item["labels"] if "labels" in item else item["label"])
