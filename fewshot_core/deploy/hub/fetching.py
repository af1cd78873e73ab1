"""Turns what a user names, a folder or a Hub id, into a folder."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from ...core.errors import StoreError
from ...core.manifest import OUR_MANIFESTS, REPORT

HUB_ID = re.compile(r"(?P<repository>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(@(?P<revision>\S+))?", re.ASCII)
_FILES = ["*.json", "*.safetensors", "model.onnx", "README.md"]
_COMMIT = re.compile(r"[0-9a-f]{40}")
_log = logging.getLogger(__name__)


class Location(NamedTuple):
    folder: Path
    commit: str | None  # where the folder was fetched from the Hub


def resolve(source: str | os.PathLike[str]) -> Path:
    """Return the folder of a classifier that is named by its folder or by a Hub id."""
    return locate(source).folder


def locate(source: str | os.PathLike[str]) -> Location:
    """Find a folder. A string OWNER/NAME or OWNER/NAME@REVISION that is no folder is downloaded."""
    folder = Path(os.path.expanduser(source))  # noqa: PTH111 (pathlib raises on an unknown user)
    if os.path.isdir(folder):  # noqa: PTH112 (and on a name that is too long)
        return Location(folder, None)
    named = HUB_ID.fullmatch(source) if isinstance(source, str) else None
    # "saved/blnd" has the shape of a Hub id, where a stranger's classifier might answer to it.
    if not named or (Path(named["owner"]).is_dir() and not named["revision"]):
        raise StoreError(_no_folder(folder))
    with explaining_hub_errors(f'There is no folder "{source}", and it could not be fetched from the Hub'):
        return _download(named["repository"], named["revision"])


@contextmanager
def explaining_hub_errors(failure: str) -> Iterator[None]:
    """Turn the block's errors into a `StoreError` that gives `failure`, the Hub's reason and a cure."""
    import httpx2

    try:
        yield
    except (OSError, ValueError, RuntimeError, httpx2.HTTPError) as error:  # Xet raises RuntimeError
        raise StoreError(f"{failure}. {_cause(error)}") from error


def _download(repository: str, revision: str | None) -> Location:
    from huggingface_hub import snapshot_download

    commit = revision if revision and _COMMIT.fullmatch(revision) else _commit_of(repository, revision)
    telling = [*OUR_MANIFESTS, REPORT]  # the first release's students had no manifest
    folder = Path(snapshot_download(repository, revision=commit, allow_patterns=telling))
    if not any((folder / name).is_file() for name in telling):
        raise StoreError(f'"{repository}" is on the Hub, but holds no classifier that `fewshot push` sent.')
    return Location(Path(snapshot_download(repository, revision=commit, allow_patterns=_FILES)), commit)


def _commit_of(repository: str, revision: str | None) -> str:
    """Ask the Hub for a branch's or a tag's commit, and say which it is.

    Left to itself, `snapshot_download` takes an older copy from its cache after any error, without a word.
    """
    import httpx2
    from huggingface_hub import HfApi, errors, snapshot_download

    try:
        commit = str(HfApi().model_info(repository, revision=revision, timeout=30).sha)
    except (httpx2.TransportError, errors.OfflineModeIsEnabled):
        if not (cached := _cached_commit(repository, revision)):
            raise
        _log.warning("The Hub is out of reach, so %s@%s is used, which may be outdated.", repository, cached)
        return cached
    except errors.HfHubHTTPError as error:
        if not (cached := _cached_commit(repository, revision)):
            raise
        raise StoreError(
            f'The Hub did not say which commit of "{repository}" is the latest. {_cause(error)} '
            f"To use the copy that was fetched earlier, name {repository}@{cached}."
        ) from error
    snapshot_download(
        repository, revision=revision, allow_patterns=[*OUR_MANIFESTS]
    )  # caches the branch's commit
    _log.warning("Using %s@%s.", repository, commit)
    return commit


def _cached_commit(repository: str, revision: str | None) -> str | None:
    from huggingface_hub import try_to_load_from_cache

    paths = (try_to_load_from_cache(repository, name, revision=revision) for name in OUR_MANIFESTS)
    return next((Path(path).parent.name for path in paths if isinstance(path, str)), None)


def _no_folder(folder: Path) -> str:
    if os.path.isfile(folder):  # noqa: PTH113
        return f'"{folder}" is a file. Name the folder of a saved classifier; unpack a zip first.'
    cure = "Name the folder of a saved classifier, or a Hub id as OWNER/NAME@REVISION."
    if close := get_close_matches(folder.name, [path.name for path in folder.parent.glob("*/")], 1):
        cure = f'Did you mean "{folder.parent / close[0]}"?'
    return f'There is no folder "{folder}", so no saved classifier. {cure}'


def _cause(error: BaseException) -> str:
    from huggingface_hub import errors

    if isinstance(error, errors.LocalEntryNotFoundError):
        error = error.__cause__ or error
    if isinstance(error, errors.RevisionNotFoundError):
        return "The repository has no such revision. Name a branch, a tag or a commit after the @."
    if isinstance(error, errors.HFValidationError):
        return "Check the spelling."
    if not isinstance(error, errors.HfHubHTTPError):
        return f"Check the spelling, your connection and your free disk space ({error!r:.300})."
    status = error.response.status_code
    reason = f'The Hub answered {status}: "{error.server_message or error.response.reason_phrase:.300}".'
    if status in (401, 403, 404):
        return f"{reason} Check the spelling, and that HF_TOKEN or `hf auth login` gives you access to it."
    return f"{reason} Try again in five minutes." if status == 429 or status >= 500 else reason
