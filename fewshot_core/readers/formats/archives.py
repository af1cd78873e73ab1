"""Reads one file inside gzip or zip, or a zip with a folder per class and a file per text."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from ...core.errors import InputError
from ...core.limits import MAX_FILE_BYTES
from ...core.notices import Notice
from ..clues import SPLIT_NAMES
from ..decoding import decode, unreadable
from ..table import Record, Table, check_bytes, check_size, check_unpacked, clean, names_of

ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_DOCUMENTS = {"word/document.xml": "Word", "Index/Document.iwa": "Apple Numbers or Pages"}
_LITTER = re.compile(r"(^|/)(__MACOSX/|\.[^./]|Thumbs\.db$|desktop\.ini$|$)")
_ONE_TEXT = re.compile(r"|\.(txt|text|md|eml|\d+)", re.IGNORECASE)


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each library that unpacks has exceptions of its own
        raise InputError(f"This {kind} is damaged, cut short or locked. Save it again, unlocked.") from error


@refusing_damage("archive or workbook")
def unpacked(data: bytes, name: str) -> tuple[bytes, str]:
    """Return the bytes and the name of the only file in an archive, or else those given."""
    if data.startswith(b"\x1f\x8b"):
        with gzip.open(io.BytesIO(data)) as file:
            data = file.read(MAX_FILE_BYTES + 1)
        name = name.removesuffix(".gz")
    elif data.startswith(ZIP):
        archive, names = _opened(data)
        if len(names) == 1:
            name = names[0]
            data = _member(archive, name)
    check_bytes(len(data))
    return data, name


@refusing_damage("archive or workbook")
def read_folders(data: bytes, labelled: bool) -> Table | None:
    """Read a zip of text files, or return None if the zip is a workbook."""
    archive, names = _opened(data)
    if kinds := [kind for member, kind in _DOCUMENTS.items() if member in names]:
        raise unreadable(f"from {kinds[0]}")
    if {"[Content_Types].xml", "META-INF/manifest.xml"} & set(names):
        return None
    paths = {name: PurePosixPath(name.replace("\\", "/")) for name in names}
    folders = {name: path.parent.parts for name, path in paths.items() if _ONE_TEXT.fullmatch(path.suffix)}
    others = len(names) - len(folders)
    if len(folders := _class_folders(folders) if labelled else folders) <= others:
        raise InputError(
            f"This zip archive holds {names_of(names) or 'nothing'}. Unpack it and choose one file, or "
            "give it a folder per class, with a .txt file per text."
        )
    check_size(len(folders))
    records = []
    warnings = []
    for place, (name, folder) in enumerate(folders.items(), 1):
        text, noted = decode(_member(archive, name))
        records.append(Record(place, (clean(text), clean("/".join(folder) if labelled else name))))
        warnings += noted
    if unread := [name for name in names if name not in folders]:
        warnings.append(
            Notice("unread-parts", f"Some files in the archive were not read: {names_of(unread)}.")
        )
    header = ("text", "label" if labelled else "file")
    table = Table("a zip archive", header, tuple(records), "file", has_columns=False)
    return table.warned(*dict.fromkeys(warnings))


def _class_folders(folders: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    """Return each file's class: its folder's path without what all share. Of splits, "train" is read."""
    outer = {folder[:end] for folder in set(folders.values()) for end in range(len(folder))}
    classes = {name: folder for name, folder in folders.items() if folder and folder not in outer}
    tops = {folder[0].casefold() for folder in classes.values()}
    if len(tops) > 1 and tops <= SPLIT_NAMES:
        return _class_folders({n: f[1:] for n, f in classes.items() if f[0].casefold().startswith("train")})
    inner = {name: folder[1:] for name, folder in classes.items()}
    return _class_folders(inner) if len(tops) == 1 else classes


def _opened(data: bytes) -> tuple[zipfile.ZipFile, list[str]]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_unpacked(sum(member.file_size for member in archive.infolist()))
    return archive, [name for name in archive.namelist() if not _LITTER.search(name)]


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as file:  # a read without a size would unpack past an understated one
        return file.read(archive.getinfo(name).file_size)
