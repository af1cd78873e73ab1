"""The pretrained encoder that a student starts from."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from tokenizers import Tokenizer

from ...core.errors import ModelError
from ...runtime import full_name
from ...runtime.download import ModelFiles, find_model
from ...runtime.loading import without_chatter
from ...runtime.owner import OWNER


class Pretrained:
    """A pretrained encoder and its tokenizer. It is a private copy, since training changes it."""

    def __init__(self, name: str) -> None:
        name = full_name(name)
        files = find_encoder(name)
        self.title = Path(name).name if Path(name).is_dir() else name  # a path is private
        self.revision = files.revision
        with OWNER.section(), _loading(name):
            self.encoder = transformers.AutoModel.from_pretrained(
                files.folder,
                dtype=torch.float32,
                add_pooling_layer=False,
                use_kernels=False,
                trust_remote_code=False,
            )
            loaded = transformers.AutoTokenizer.from_pretrained(files.folder, trust_remote_code=False)
        self.special_ids: list[int] = loaded.all_special_ids
        self.pad_token: str = loaded.pad_token
        described = json.loads(loaded.backend_tokenizer.to_str())
        # A "[SEP]" that someone wrote is text.
        described["added_tokens"] = [token for token in described["added_tokens"] if not token["special"]]
        self.tokenizer = Tokenizer.from_str(json.dumps({**described, "truncation": None, "padding": None}))

    def tokenizer_file(self) -> bytes:
        """Return tokenizer.json, which pads a batch and truncates nothing."""
        padding = Tokenizer.from_str(self.tokenizer.to_str())
        padding.enable_padding(pad_id=padding.token_to_id(self.pad_token), pad_token=self.pad_token)
        return padding.to_str().encode()


def find_encoder(name: str) -> ModelFiles:
    """Find or download an encoder, and refuse one that cannot be exported."""
    return find_model(name, None, lambda config: _check_exportable(name, config))


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """Silence transformers' report of the unused weights, and put a failure in plain words."""
    try:
        with without_chatter():
            yield
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise ModelError(f'"{name}" could not be loaded ({error!s:.200}). Download it again.') from error


def _check_exportable(name: str, config: dict[str, Any]) -> None:
    has_plain_positions = config.get("position_embedding_type") in (None, "absolute")
    is_known = config.get("model_type") in ("bert", "roberta", "xlm-roberta")
    if not (is_known and has_plain_positions and config.get("hidden_act") == "gelu"):
        raise ModelError(
            f'"{name}" cannot be distilled into. Choose a BERT, RoBERTa or XLM-R encoder, such as '
            "sentence-transformers/all-MiniLM-L6-v2."
        )
