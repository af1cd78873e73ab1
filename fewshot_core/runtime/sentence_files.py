"""Finds a sentence model's files, with those of the modules that follow its transformer."""

import json
from contextlib import suppress
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import errors

from ..core.errors import ModelError
from .download import (
    ModelFiles,
    SilentBar,
    download_files,
    download_model,
    explaining_downloads,
    find_model,
    folder_files,
)

_LISTING = "modules.json"
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
# The files that each kind of module cannot do without. Any one of an inner tuple will do.
_NEEDED: dict[str, list[tuple[str, ...]]] = {
    "Pooling": [("config.json",)],
    "Dense": [("config.json",), _WEIGHTS],
    "StaticEmbedding": [("tokenizer.json",), _WEIGHTS],
}


def find_sentence_model(model: str, revision: str | None = None) -> ModelFiles:
    """Return a sentence model's files, downloading any that are missing.

    Without the files that say how it pools, a model would silently take the mean.
    """
    folder = Path(model).expanduser()
    with explaining_downloads(model):
        if not folder.is_dir():
            files = _on_the_hub(model, revision)
        elif _is_static(folder):
            files = folder_files(folder, revision, sorted(folder.glob("*.safetensors")))
        else:
            files = find_model(model, revision)
        if missing := _missing(files.folder):
            raise ModelError(
                f'The sentence model "{model}" lacks {missing[0][0]}. Download or save it again.'
            )
    return files


def _on_the_hub(model: str, revision: str | None) -> ModelFiles:
    files = _transformer_or_static(model, revision)
    # The Hub's cache also remembers the files that a model does not have.
    for name in (_LISTING, "sentence_bert_config.json"):
        if hub.try_to_load_from_cache(model, name, revision=files.revision) is None:
            with suppress(errors.RemoteEntryNotFoundError):
                hub.hf_hub_download(model, name, revision=files.revision, tqdm_class=SilentBar)
    if _missing(files.folder):
        download_model(model, files.revision)
    if missing := _missing(files.folder):
        download_files(model, files.revision, [path for choices in missing for path in choices])
    return files


def _transformer_or_static(model: str, revision: str | None) -> ModelFiles:
    """Find the model's transformer. One with static embeddings has none, and so may have no config.json."""
    listing = hub.try_to_load_from_cache(model, _LISTING, revision=revision)
    if not (isinstance(listing, str) and _is_static(Path(listing).parent)):
        try:
            return find_model(model, revision)
        except ModelError as error:
            if not isinstance(error.__cause__, errors.RemoteEntryNotFoundError):
                raise
            listing = hub.hf_hub_download(model, _LISTING, revision=revision, tqdm_class=SilentBar)
            if not _is_static(Path(listing).parent):
                raise
    folder = Path(listing).parent
    return ModelFiles(folder, folder.name)


def _modules(folder: Path) -> list[tuple[str, Path]]:
    """Return each module's kind, such as "Pooling", and its path inside the folder."""
    listing = folder / _LISTING
    modules = json.loads(listing.read_text(encoding="utf-8")) if listing.is_file() else []
    return [(module["type"].rpartition(".")[2], Path(module["path"])) for module in modules]


def _is_static(folder: Path) -> bool:
    return any(kind == "StaticEmbedding" for kind, _ in _modules(folder))


def _missing(folder: Path) -> list[list[str]]:
    """Return the files that the modules lack, each as a list of the names that it may have."""
    needed = [
        [(path / name).as_posix() for name in names]
        for kind, path in _modules(folder)
        for names in _NEEDED.get(kind, ())
    ]
    return [choices for choices in needed if not any((folder / choice).is_file() for choice in choices)]
