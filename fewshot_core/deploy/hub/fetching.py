"""Turns what a user names, a folder or a Hub id, into a folder."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from ...core.errors import StoreError

HUB_ID = re.compile(r"(?P<repository>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(@(?P<revision>\S+))?", re.ASCII)
# One of these tells a saved classifier or a student from any other model.
_MANIFESTS = ["classifier.json", "labels.json"]
_FILES = ["*.json", "*.safetensors", "model.onnx", "README.md"]


def resolve(source: str | os.PathLike[str]) -> Path:
    """A folder as it is. A string OWNER/NAME or OWNER/NAME@REVISION that is no folder is downloaded."""
    folder = Path(os.path.expanduser(source))  # noqa: PTH111 (pathlib raises on an unknown user)
    if os.path.isdir(folder):  # noqa: PTH112 (and on a name that is too long)
        return folder
    named = HUB_ID.fullmatch(source) if isinstance(source, str) else None
    # "saved/blnd" has the shape of a Hub id, where a stranger's classifier might answer to it.
    if not named or (Path(named["owner"]).is_dir() and not named["revision"]):
        raise StoreError(_no_folder(folder))
    with explaining_hub_errors(f'There is no folder "{source}", and it could not be fetched from the Hub'):
        return _download(named["repository"], named["revision"])


@contextmanager
def explaining_hub_errors(failure: str) -> Iterator[None]:
    import httpx2

    try:
        yield
    except (OSError, ValueError, RuntimeError, httpx2.HTTPError) as error:  # Xet raises RuntimeError
        raise StoreError(f"{failure}. {_cause(error)}") from error


def _download(repository: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    folder = Path(snapshot_download(repository, revision=revision, allow_patterns=_MANIFESTS))
    if not any((folder / name).is_file() for name in _MANIFESTS):
        raise StoreError(f'"{repository}" is on the Hub, but holds no classifier that `fewshot push` sent.')
    return Path(snapshot_download(repository, revision=folder.name, allow_patterns=_FILES))


def _no_folder(folder: Path) -> str:
    if os.path.isfile(folder):  # noqa: PTH113
        return (
            f'"{folder}" is a file. Name the folder of a saved classifier or a student; unpack a zip first.'
        )
    cure = "Name the folder of a classifier or a student, or a Hub id as OWNER/NAME@REVISION."
    if close := get_close_matches(folder.name, [path.name for path in folder.parent.glob("*/")], 1):
        cure = f'Did you mean "{folder.parent / close[0]}"?'
    return f'There is no folder "{folder}", so no saved classifier. {cure}'


def _cause(error: BaseException) -> str:
    from huggingface_hub import errors

    if isinstance(error, errors.LocalEntryNotFoundError):
        error = error.__cause__ or error
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.RevisionNotFoundError):
        return "The repository has no such revision. Name a branch, a tag or a commit after the @."
    if status in (401, 403, 404) or isinstance(error, errors.HFValidationError):
        return "Check the spelling, and that HF_TOKEN or `hf auth login` gives you access to it."
    if status == 429:
        return "The Hub is limiting your requests. Try again in five minutes."
    return f"Check the spelling, your connection and your free disk space ({type(error).__name__})."
