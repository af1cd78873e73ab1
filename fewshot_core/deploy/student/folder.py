"""The files of a student. Nothing in them is code."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ... import __version__
from ...core.errors import StoreError
from ...core.files import is_written, read_whole

FORMAT = 3  # the first release wrote no manifest
MODEL, TOKENIZER, LABELS, REPORT = "model.onnx", "tokenizer.json", "labels.json", "report.json"
MANIFEST, TRACES = "student.json", "traces.safetensors"
CARD, CARD_BESIDE = "README.md", "STUDENT.md"
_FOR_TRANSFORMERS = ("config.json", "tokenizer_config.json", "model.safetensors")
NAMES = (MODEL, TOKENIZER, LABELS, REPORT, MANIFEST, TRACES, *_FOR_TRANSFORMERS)


class FolderFiles(Mapping[str, bytes]):
    """Read when asked for, since answering needs only some. A README.md that is not its card is left out."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        names = NAMES if is_written(folder / MANIFEST) else (MODEL, TOKENIZER, LABELS, REPORT)
        cards = [name for name in (CARD, CARD_BESIDE) if is_card(folder / name)]
        self._names = [name for name in names if is_written(folder / name)] + cards[:1]

    def __getitem__(self, name: str) -> bytes:
        if name not in self._names:
            raise KeyError(name)
        return read_whole(self._folder / name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def holds_student(folder: Path) -> bool:
    return is_written(folder / MODEL) or is_written(folder / MANIFEST)


def is_card(path: Path) -> bool:
    text = read_whole(path) if is_written(path) else b""
    return b"# A text classifier with " in text and b"\nFewshot Lab " in text


def manifest_of(files: Mapping[str, bytes], **content: Any) -> bytes:
    """With the checksums of the files that only answer rightly together."""
    checksums = {name: hashlib.sha256(files[name]).hexdigest() for name in (MODEL, TOKENIZER, LABELS, TRACES)}
    about = {"format": FORMAT, "written_by": f"fewshot-lab {__version__}"}
    return json.dumps({**content, **about, "sha256": checksums}).encode()


def read_manifest(files: Mapping[str, bytes]) -> dict[str, Any]:
    manifest = dict(json.loads(files[MANIFEST]))
    if manifest["format"] > FORMAT:
        raise StoreError("This student was saved by a newer Fewshot Lab. Upgrade to open it.")
    for name, checksum in manifest["sha256"].items():
        if hashlib.sha256(files[name]).hexdigest() != checksum:
            raise ValueError(f"{name} is not the file that was saved")
    return manifest
