"""Uploads a classifier or a student, in one commit."""

import json
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token

from ...core.errors import InputError
from ...core.notices import Notice
from ..classifier import Classifier
from ..student import folder as names
from ..student.answering import Student
from .card import hub_card, models_of
from .fetching import HUB_ID, explaining_hub_errors

_OF_A_METHOD = ("classifier.json", "tensors.safetensors")


class Upload:
    """What would be sent. Nothing is until `send`, so that `texts` can be shown first.

    Attributes
    ----------
    texts : the user's own texts among the files, which anyone who may read the repository can read.
    contents : a sentence on those.
    """

    def __init__(self, classifier: Classifier, repository: str, is_public: bool = False) -> None:
        check_repository(repository)
        self.repository, self.is_public = repository, is_public
        self._classifier = classifier
        self._files = dict(classifier.as_files())
        is_student = isinstance(classifier.model, Student)
        manifest = {} if is_student else json.loads(self._files[_OF_A_METHOD[0]])
        held = {
            "training texts": [
                " | ".join(e["fields"].values())
                for e in manifest.get("examples", ())
                if any(e["fields"].values())
            ],
            "examples of off-topic texts": [row.display for row in classifier.off_topic],
            "descriptions of classes": list(manifest.get("descriptions", {}).values()),
        }
        self.texts = [text for texts in held.values() for text in texts]
        counts = [f"{len(texts):,} {kind}" for kind, texts in held.items() if texts]
        self.contents = (
            f"It holds {' and '.join(counts)}, in plain text."
            if counts
            else "It holds no training texts, only weights and vectors that were computed from them."
        )
        self.warnings = [
            Notice("local-model", f'It needs the folder "{name}", which is named in it but not uploaded.')
            for name in models_of(classifier)
            if not is_student and Path(name).is_absolute()
        ]
        self._own_card = self._files.pop(names.CARD_BESIDE, None) or self._files.pop(names.CARD, None)

    def send(self) -> str:
        """Gives the Hub id of exactly this commit, as OWNER/NAME@COMMIT."""
        api = HfApi()
        with explaining_hub_errors(f'"{self.repository}" could not be pushed'):
            repository = api.create_repo(self.repository, private=not self.is_public, exist_ok=True).repo_id
            found = api.model_info(repository)
        there = {file.rfilename for file in found.siblings or ()}
        self._check_destination(bool(found.private), there)
        own_card = self._own_card and self._own_card.decode()
        card = hub_card(self._classifier, repository, self.contents, own_card or None)
        files = {**self._files, names.CARD: card.encode("utf-8", "replace")}
        stale = (there & {*names.NAMES, *_OF_A_METHOD}) - set(files)
        changes: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(name, content) for name, content in files.items()),
            *(CommitOperationDelete(name) for name in sorted(stale)),
        ]
        with explaining_hub_errors(f'"{repository}" could not be pushed'):
            commit = api.create_commit(
                repository, changes, commit_message="Upload a classifier from Fewshot Lab"
            )
        return f"{repository}@{commit.oid}"

    def _check_destination(self, is_private: bool, there: set[str]) -> None:
        """A repository that was there already keeps its visibility, whatever is asked for."""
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
        if there - {".gitattributes", names.CARD} and not there & {names.LABELS, _OF_A_METHOD[0]}:
            raise InputError(
                f'"{self.repository}" holds something other than a classifier. Choose another name.'
            )


def check_repository(repository: str) -> None:
    """Needs no request."""
    named = HUB_ID.fullmatch(repository if "/" in repository else f"you/{repository}")
    if not named or named["revision"]:
        raise InputError(
            f'"{repository}" cannot name a repository. Write it as OWNER/NAME, such as acme/tickets.'
        )
    if not get_token():
        raise InputError(
            "You are not logged in to the Hub. Run `hf auth login`, or put a write token in HF_TOKEN."
        )
