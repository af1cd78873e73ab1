"""Finds a model's files: in a folder, in the Hub's cache, or by downloading them."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import errors
from huggingface_hub.utils import tqdm

from ..core.errors import FewshotError, ModelError
from ..core.keys import digest
from ..core.progress import current_monitor

_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model")
_SMALL_FILES = ["*.json", "vocab.txt", "merges.txt", "*.model", "*/model.safetensors"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]
_SUGGESTION = "Use a Hub id such as FacebookAI/roberta-base, or a folder with a saved model."


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    revision: str  # a Hub commit, or a fingerprint of a folder's weights


def find_model(
    model: str, revision: str | None = None, check_config: Callable[[dict[str, Any]], None] = lambda _: None
) -> ModelFiles:
    """Return a model's files. `check_config` may refuse the model before its weights are downloaded."""
    if not model.strip():
        raise ModelError(f"No model is named. {_SUGGESTION}")
    with explaining_downloads(model):
        if (folder := Path(model).expanduser()).is_dir():
            return _in_folder(folder, revision, check_config)
        cached = hub.try_to_load_from_cache(model, "config.json", revision=revision)
        config = Path(
            cached
            if isinstance(cached, str)
            else hub.hf_hub_download(model, "config.json", revision=revision)
        )
        check_config(json.loads(config.read_text(encoding="utf-8")))
        files = ModelFiles(config.parent, config.parent.name)
        if not (_has_weights(files.folder) and _holds(files.folder, _VOCABULARIES)):
            download_model(model, files.revision)
        return files


@contextmanager
def explaining_downloads(model: str) -> Iterator[None]:
    """Turn a failure to find or download the model inside the block into a message for the user."""
    try:
        yield
    except FewshotError:
        raise
    except (OSError, ValueError, RuntimeError) as error:  # a failed Xet transfer is a RuntimeError
        raise ModelError(_explain(model, error)) from error
    except Exception as error:
        # The HTTP client's own errors share no base class with the Hub's.
        if type(error).__module__.startswith("http"):
            raise ModelError(_explain(model, error)) from error
        raise


def _in_folder(
    folder: Path, revision: str | None, check_config: Callable[[dict[str, Any]], None]
) -> ModelFiles:
    weights = sorted([*folder.glob("*.safetensors"), *folder.glob("pytorch_model*.bin")])
    if not (weights and (folder / "config.json").is_file() and _holds(folder, _VOCABULARIES)):
        raise ModelError(
            f'The folder "{folder}" lacks a config.json, weights or a tokenizer. Save both the model and '
            "its tokenizer there with save_pretrained."
        )
    check_config(json.loads((folder / "config.json").read_text(encoding="utf-8")))
    return folder_files(folder, revision, weights)


def folder_files(folder: Path, revision: str | None, weights: list[Path]) -> ModelFiles:
    """Return a folder's model with its fingerprint, and refuse it if that is not `revision`."""
    found = _fingerprint([*weights, *sorted(folder.glob("[0-9]*_*/*.safetensors"))])
    if revision not in (None, found) and revision != _sampled_fingerprint(weights):
        raise ModelError(
            f'The weights in "{folder}" are not the ones that this was fitted on. Restore them, or choose '
            "the model again and refit."
        )
    return ModelFiles(folder, found)


def _fingerprint(paths: list[Path]) -> str:
    """Return a digest of every byte. A process reads a file once, unless it has changed since."""
    states = ((path, path.stat()) for path in paths)
    digests = [_file_digest(path, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in states]
    return f"folder-{digest(digests)}"


@lru_cache(256)
def _file_digest(path: Path, *_state: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sampled_fingerprint(paths: list[Path]) -> str:
    """Return the digest that formats 1 and 2 recorded. Nothing is stored or cached under it."""
    fingerprint = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            for offset in range(0, path.stat().st_size, 2**22):
                file.seek(offset)
                fingerprint.update(file.read(2**16))
    return f"folder-{fingerprint.hexdigest()[:16]}"


def _has_weights(folder: Path) -> bool:
    if (index := folder / "model.safetensors.index.json").is_file():
        shards = json.loads(index.read_text(encoding="utf-8"))["weight_map"].values()
        if all((folder / shard).is_file() for shard in shards):
            return True
    return _holds(folder, _WEIGHTS)


def _holds(folder: Path, patterns: tuple[str, ...]) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def download_model(model: str, commit: str) -> None:
    """Fetch a model's files into the Hub's cache, reporting the weights' progress."""

    class Bar(SilentBar):
        """Passes the weights' progress on to whoever watches this computation."""

        furthest = 0.0  # one download may have two bars, for bytes received and bytes written

        def __init__(self, *args: Any, **options: Any) -> None:
            self.received = options.get("initial") or 0
            self.size = options.get("total") or 0
            super().__init__(*args, **options)

        def update(self, n: float | None = 1) -> None:
            self.received += n or 0
            if self.size:
                Bar.furthest = max(Bar.furthest, min(1.0, self.received / self.size))
            monitor.progress(f"Downloading {model}", Bar.furthest)

    monitor = current_monitor()
    monitor.progress(f"Downloading {model}", 0.0)
    download_files(model, commit, _SMALL_FILES)
    # The weights come last, so that finding them in the cache means that the model is whole.
    for name in _WEIGHTS:
        try:
            hub.hf_hub_download(model, name, revision=commit, tqdm_class=Bar)
        except errors.RemoteEntryNotFoundError:
            continue
        return
    download_files(model, commit, ["model-*.safetensors"])


def download_files(model: str, commit: str, patterns: list[str]) -> None:
    """Fetch the files that match `patterns` into the Hub's cache."""
    hub.snapshot_download(
        model, revision=commit, allow_patterns=patterns, ignore_patterns=_OTHER_RUNTIMES, tqdm_class=SilentBar
    )


class SilentBar(tqdm):
    """A progress bar that prints nothing."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **{**options, "disable": True})


def _explain(model: str, error: Exception) -> str:
    cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
    status = getattr(getattr(cause, "response", None), "status_code", None)
    if isinstance(cause, errors.GatedRepoError):
        return (
            f'The model "{model}" is gated. Accept its terms at https://huggingface.co/{model}, then set '
            "HF_TOKEN to a token of that account."
        )
    if status == 429:
        return (
            f'The Hub is limiting your requests, so "{model}" was not downloaded. Wait five minutes, or set '
            "HF_TOKEN for a higher limit."
        )
    if isinstance(error, errors.HFValidationError) or status in (401, 403, 404):
        return (
            f'The model "{model}" was not found. Check its spelling. {_SUGGESTION} For a private model, '
            "set HF_TOKEN."
        )
    if isinstance(error, json.JSONDecodeError):
        return f'The config.json of "{model}" is damaged. Download or save the model again.'
    return (
        f'Could not download "{model}" ({type(error).__name__}). Check its spelling, your connection to '
        "huggingface.co and your free disk space, then try again. Offline, copy the model to a folder "
        "and name that folder as the model."
    )
