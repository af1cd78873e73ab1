"""The folder of a saved classifier: its manifest, its files' names, and the one function that writes it.

A folder holds either a fitted method or a distilled model (a student), and the manifest's "holds" says which.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .errors import InputError, StoreError
from .notices import Notice
from .writing.files import is_written, read_whole
from .writing.outputs import Output

FORMAT = 4
MANIFEST = "classifier.json"
# The values of "holds".
METHOD = "method"
STUDENT = "student"

TENSORS = "tensors.safetensors"  # a method's only other file

MODEL = "model.onnx"
TOKENIZER = "tokenizer.json"
LABELS = "labels.json"
REPORT = "report.json"
CARD = "README.md"
CARD_BESIDE = "STUDENT.md"  # the card's name where the folder has a README.md of the user's own
_FOR_TRANSFORMERS = ("config.json", "tokenizer_config.json", "model.safetensors")

# Students of format 3 had a manifest of their own, and those of format 1 had none.
OLD_STUDENT_MANIFEST = "student.json"
OLD_STUDENT_TRACES = "traces.safetensors"

OUR_MANIFESTS = (MANIFEST, OLD_STUDENT_MANIFEST)
_NAMES_ONLY_WE_USE = (*OUR_MANIFESTS, TENSORS, OLD_STUDENT_TRACES)
_OF_EVERY_STUDENT = (MODEL, TOKENIZER, LABELS, REPORT)
FILE_NAMES = (*_NAMES_ONLY_WE_USE, *_OF_EVERY_STUDENT, *_FOR_TRANSFORMERS)


def read_manifest(content: bytes) -> dict[str, Any]:
    """Parse a manifest, and refuse one that a newer release wrote."""
    manifest = dict(json.loads(content))
    if manifest["format"] > FORMAT:
        raise StoreError("This classifier was saved by a newer Fewshot Lab. Upgrade to open it.")
    return manifest


def holds_student(folder: Path) -> bool:
    """Return whether the folder holds a student. Before format 4, only its files' names showed that."""
    if stated := _stated_kind(folder):
        return stated == STUDENT
    return is_written(folder / MODEL) or is_written(folder / OLD_STUDENT_MANIFEST)


def student_files_in(folder: Path) -> list[str]:
    """Return the names of the files that belong to the folder's student, and not to the user."""
    if _stated_kind(folder) == STUDENT:
        names = [MANIFEST, OLD_STUDENT_TRACES, *_OF_EVERY_STUDENT, *_FOR_TRANSFORMERS]
    elif is_written(folder / OLD_STUDENT_MANIFEST):
        names = [OLD_STUDENT_MANIFEST, OLD_STUDENT_TRACES, *_OF_EVERY_STUDENT, *_FOR_TRANSFORMERS]
    else:
        names = list(_OF_EVERY_STUDENT)
    cards = [name for name in (CARD, CARD_BESIDE) if _is_card(folder / name)]
    return [name for name in names if is_written(folder / name)] + cards[:1]


def write_folder(output: Output, files: Mapping[str, bytes]) -> None:
    """Write a classifier's files, all or none, and remove those of the classifier that was there."""
    folder = output.path
    files = dict(files)
    if MODEL in files:
        check_room_for_student(folder)
    if CARD_BESIDE in files:
        files[CARD] = files.pop(CARD_BESIDE)
    if CARD in files and is_written(folder / CARD) and not _is_card(folder / CARD):
        files[CARD_BESIDE] = files.pop(CARD)
        sentence = f'"{CARD}" was there already, so the model\'s card is "{CARD_BESIDE}".'
        output.notices.append(Notice("card-beside", sentence))
    earlier = student_files_in(folder) if holds_student(folder) else []
    replaced: set[str] = set()
    if set(_OF_EVERY_STUDENT) <= set(earlier):  # a lone model.onnx or labels.json may be the user's own
        # The same model with a new rule keeps the top of its card, so no copy of the old one is needed.
        is_same_model = files.get(MODEL) == read_whole(folder / MODEL)
        replaced = set(earlier) if is_same_model else set(earlier) - set(files)
    output.write_files(files, only_ours={*_NAMES_ONLY_WE_USE, *replaced})


def check_room_for_student(folder: Path) -> None:
    """Refuse to write a student over a fitted method, which is likely to be its teacher."""
    if is_written(folder / TENSORS) and not holds_student(folder):
        raise InputError(
            f'"{folder}" holds a saved classifier. Give the distilled model a folder of its own.'
        )


def _stated_kind(folder: Path) -> str | None:
    with suppress(OSError, ValueError, AttributeError):  # loading the classifier reports what is damaged
        return json.loads(read_whole(folder / MANIFEST)).get("holds")
    return None


def _is_card(path: Path) -> bool:
    text = read_whole(path) if is_written(path) else b""
    return b"# A text classifier with " in text and b"\nFewshot Lab " in text
