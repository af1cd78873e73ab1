"""A model's tokenizer, from its own file where transformers would not change it."""

import json
from dataclasses import dataclass
from pathlib import Path

import tokenizers


@dataclass(frozen=True)
class Vocabulary:
    backend: tokenizers.Tokenizer
    mask: int | None
    unknown: int | None
    special: frozenset[int]


def read_vocabulary(folder: Path) -> Vocabulary | None:
    """Return a model's tokenizer and special tokens, or None if it has no fast tokenizer."""
    if plain := _from_file(folder):
        return plain
    import transformers

    pretrained = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if not hasattr(pretrained, "backend_tokenizer"):
        return None
    special = frozenset(pretrained.all_special_ids)
    return Vocabulary(
        pretrained.backend_tokenizer, pretrained.mask_token_id, pretrained.unk_token_id, special
    )


def _from_file(folder: Path) -> Vocabulary | None:
    """Read tokenizer.json directly, or return None where transformers would build another tokenizer."""
    try:
        backend = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        options = json.loads((folder / "tokenizer_config.json").read_text(encoding="utf-8"))
    except Exception:  # tokenizers raises nothing narrower
        return None
    if isinstance(backend.model, tokenizers.models.WordPiece):
        cleaning = (getattr(backend.normalizer, name, ...) for name in ("lowercase", "strip_accents"))
        is_as_filed = tuple(cleaning) == (options.get("do_lower_case", True), options.get("strip_accents"))
    else:
        adds_space = getattr(backend.pre_tokenizer, "add_prefix_space", True) or options.get(
            "add_prefix_space"
        )
        is_as_filed = isinstance(backend.model, tokenizers.models.BPE) and not adds_space
    special = {token.content: n for n, token in backend.get_added_tokens_decoder().items() if token.special}
    mask, unknown = (special.get(f"[{name.upper()}]", special.get(f"<{name}>")) for name in ("mask", "unk"))
    if not is_as_filed or None in (mask, unknown, backend.post_processor):
        return None
    return Vocabulary(backend, mask, unknown, frozenset(special.values()))
