"""Uploads a classifier to the Hub, in one commit."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, ModelInfo, get_token

from ...core.errors import InputError
from ...core.manifest import CARD, CARD_BESIDE, FILE_NAMES, OUR_MANIFESTS
from ...core.notices import Notice
from ..classifier import as_classifier
from .card import hub_card, models_of
from .fetching import HUB_ID, explaining_hub_errors


class Upload:
    """A classifier's files, ready for the Hub. Nothing leaves until `send`, so `texts` can be shown first.

    Attributes
    ----------
    texts : the user's own texts among the files, which anyone who may read the repository can read.
    contents : sentences on what the files hold of the user's texts, in plain or as vectors.
    """

    def __init__(self, classifier: Any, repository: str, is_public: bool = False) -> None:
        check_repository(repository)
        self.repository = repository
        self.is_public = is_public
        self._classifier = as_classifier(classifier)
        self._files = dict(self._classifier.as_files())
        self.texts = [text for texts in self._classifier.plain_texts.values() for text in texts]
        self.contents = self._classifier.contents
        self.warnings = [
            Notice("local-model", f'It needs the folder "{name}", which is named in it but not uploaded.')
            for name in models_of(self._classifier)
            if not self._classifier.is_student and Path(name).is_absolute()
        ]
        self._own_card = self._files.pop(CARD_BESIDE, None) or self._files.pop(CARD, None)

    def send(self) -> str:
        """Upload the files, and return the commit's Hub id as OWNER/NAME@COMMIT."""
        api = HfApi()
        with explaining_hub_errors(f'"{self.repository}" could not be pushed'):
            repository = api.create_repo(self.repository, private=not self.is_public, exist_ok=True).repo_id
            found = api.model_info(repository)
            there = {file.rfilename for file in found.siblings or ()}
            is_ours = there <= {".gitattributes", CARD} or _holds_our_manifest(api, found, there)
        self._check_destination(bool(found.private), is_ours)
        own_card = self._own_card and self._own_card.decode()
        card = hub_card(self._classifier, repository, self.contents, own_card or None)
        files = {**self._files, CARD: card.encode("utf-8", "replace")}
        stale = (there & set(FILE_NAMES)) - set(files)
        changes: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(name, content) for name, content in files.items()),
            *(CommitOperationDelete(name) for name in sorted(stale)),
        ]
        with explaining_hub_errors(f'"{repository}" could not be pushed'):
            commit = api.create_commit(
                repository,
                changes,
                commit_message="Upload a classifier from Fewshot Lab",
                parent_commit=found.sha,
            )
        return f"{repository}@{commit.oid}"

    def _check_destination(self, is_private: bool, is_ours: bool) -> None:
        """Refuse to change a repository's visibility, or to write over another kind of model."""
        if not is_private and not self.is_public:
            raise InputError(
                f'"{self.repository}" exists and is public, so nothing was sent. Add --public, or choose '
                "another name."
            )
        if is_private and self.is_public:
            raise InputError(
                f'"{self.repository}" exists and is private, so nothing was sent: making it public would '
                "also publish its history. Leave out --public, choose another name, or change its settings "
                "on the Hub."
            )
        if not is_ours:
            raise InputError(
                f'"{self.repository}" holds something other than a classifier. Choose another name.'
            )


def _holds_our_manifest(api: HfApi, found: ModelInfo, there: set[str]) -> bool:
    """Return whether a repository holds one of our classifiers. Other models may use its file names."""
    for name in there.intersection(OUR_MANIFESTS):
        content = Path(api.hf_hub_download(found.id, name, revision=found.sha)).read_bytes()
        with suppress(ValueError, TypeError, KeyError):
            manifest = json.loads(content)
            if isinstance(manifest["format"], int) and "written_by" in manifest:
                return True
    return False


def check_repository(repository: str) -> None:
    """Refuse a malformed name or a missing token, without making a request."""
    named = HUB_ID.fullmatch(repository if "/" in repository else f"you/{repository}")
    if not named or named["revision"]:
        raise InputError(
            f'"{repository}" cannot name a repository. Write it as OWNER/NAME, such as acme/tickets.'
        )
    if not get_token():
        raise InputError(
            "You are not logged in to the Hub. Run `hf auth login`, or put a write token in HF_TOKEN."
        )
