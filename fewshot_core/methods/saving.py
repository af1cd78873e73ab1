"""Saved classifiers: a folder with classifier.json and tensors.safetensors. Nothing in it is code."""

import hashlib
import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from .. import __version__
from ..core.errors import FewshotError, StoreError
from ..core.files import write_whole
from ..core.rows import Example, Row
from .base import Method
from .registry import method_named

FORMAT = 1
MANIFEST, TENSORS = "classifier.json", "tensors.safetensors"


def save(method: Method, folder: str | PathLike[str]) -> None:
    write_whole({Path(folder, name): content for name, content in as_files(method).items()})


def as_files(method: Method) -> dict[str, bytes]:
    tensors = safetensors.numpy.save({name: np.ascontiguousarray(t) for name, t in method.tensors_.items()})
    # Columns that no template reads stay out: they may be private, and the folder is made to be shared.
    manifest = {
        "format": FORMAT,
        "written_by": f"fewshot-lab {__version__}",
        "method": method._name,
        "settings": method._resolved_settings(),
        "classes": method.classes_.tolist(),
        "notes": method.notes_,
        "examples": [
            {"fields": example.row.only(method._fields()).as_dict(), "label": example.label}
            for example in method.examples_
        ],
        "tensors_sha256": hashlib.sha256(tensors).hexdigest(),
    }
    return {TENSORS: tensors, MANIFEST: json.dumps(manifest, indent=1).encode()}


def load(folder: str | PathLike[str]) -> Method:
    """The fitted classifier that `save` wrote to `folder`. Its model is downloaded if need be."""
    try:
        files = {MANIFEST: Path(folder, MANIFEST).read_bytes()}
        read_manifest(files[MANIFEST])  # a newer format may have other files
        return from_files({**files, TENSORS: Path(folder, TENSORS).read_bytes()})
    except FewshotError:
        raise
    except OSError as error:
        raise StoreError(
            f'"{folder}" holds no saved classifier ({error.strerror}). Name the folder that has {MANIFEST} '
            f"and {TENSORS} in it."
        ) from error
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError, SafetensorError) as error:
        raise StoreError(
            f'The classifier in "{folder}" is damaged ({error!r:.120}). Copy or save it again.'
        ) from error


def from_files(files: dict[str, bytes]) -> Method:
    manifest = read_manifest(files[MANIFEST])
    if hashlib.sha256(files[TENSORS]).hexdigest() != manifest["tensors_sha256"]:
        raise ValueError(f"{TENSORS} is not the file that was saved")
    method = method_named(manifest["method"])(**manifest["settings"])
    examples = tuple(Example(Row.of(item["fields"]), item["label"]) for item in manifest["examples"])
    method._prepare(examples, np.array(manifest["classes"]))
    method.notes_ = [str(note) for note in manifest["notes"]]
    method._finish(safetensors.numpy.load(files[TENSORS]))
    return method


def read_manifest(content: bytes) -> dict[str, Any]:
    manifest = json.loads(content)
    if manifest["format"] > FORMAT:
        raise StoreError("This classifier was saved by a newer Fewshot Lab. Upgrade to open it.")
    return dict(manifest)
