"""Loads each model once per process."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from ..core.errors import ModelError
from ..core.progress import current_monitor
from ..prompts.tokenizer import Tokenizer
from . import packed
from .batching import explaining_out_of_memory
from .device import Hardware, claim_lent_gpu, detect_hardware
from .download import ModelFiles, find_model
from .model import Backbone, decodes_linearly

# Longer prompts would not be live, even where the model allows them.
_MAX_PROMPT_TOKENS = 512
_MAX_LOADED = 3

_loaded: dict[tuple[str, str, Hardware], Backbone] = {}
_loading = threading.RLock()
if hasattr(os, "register_at_fork"):  # a worker forked in mid-load would inherit a lock that nobody releases
    os.register_at_fork(
        before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release
    )


def load(model: str | None, revision: str | None = None, hardware: Hardware | None = None) -> Backbone:
    hardware = hardware or detect_hardware()
    name = hardware.default_model if model is None else str(model).strip()
    if revision and (backbone := _loaded.get((name, revision, hardware))):
        return backbone
    files = find_model(name, revision, lambda config: _check_masked(name, config))
    key = (name, files.revision, hardware)
    if backbone := _loaded.get(key):
        return backbone
    with loading_quietly(name), explaining_out_of_memory():
        if key not in _loaded:
            _loaded[key] = _build(name, files, hardware)
            if len(_loaded) > _MAX_LOADED:
                del _loaded[next(iter(_loaded))]
        return _loaded[key]


def begin_in_gpu_worker() -> None:
    """Forget the parent's models: they are on its CPU, and its threads may have held their locks."""
    from . import sentences

    claim_lent_gpu()
    _loaded.clear()
    sentences.load.cache_clear()


@contextmanager
def loading_quietly(name: str) -> Iterator[None]:
    """One load at a time, since transformers changes global state meanwhile, and without its chatter."""
    current_monitor().progress(f"Loading {name}", 0.0)
    logging = transformers.logging
    with _loading:
        verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        except ModelError:
            raise
        except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
            reason = str(error).partition("\n")[0]
            raise ModelError(
                f'The files of "{name}" could not be loaded ({reason[:200]}). Delete '
                "them and download or save the model again, or choose another."
            ) from error
        finally:
            logging.set_verbosity(verbosity)
            if had_bars:
                logging.enable_progress_bar()


def _check_masked(name: str, config: dict[str, Any]) -> None:
    if config.get("model_type") not in MODEL_FOR_MASKED_LM_MAPPING_NAMES or config.get("is_encoder_decoder"):
        raise _unusable(name, "is not a masked language model")


def _build(name: str, files: ModelFiles, hardware: Hardware) -> Backbone:
    model, report = transformers.AutoModelForMaskedLM.from_pretrained(
        files.folder, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
    )
    if report["missing_keys"]:
        raise _unusable(name, "was saved without the head that fills in a mask")
    pretrained = transformers.AutoTokenizer.from_pretrained(files.folder, trust_remote_code=False)
    if pretrained.mask_token_id is None or not hasattr(pretrained, "backend_tokenizer"):
        raise _unusable(name, "has no fast tokenizer with a mask token")
    positions = getattr(model.config, "max_position_embeddings", _MAX_PROMPT_TOKENS)
    # RoBERTa and its kin count positions from just past the padding token.
    padding = getattr(getattr(model.base_model, "embeddings", None), "padding_idx", None)
    usable = positions if padding is None else positions - padding - 1
    tokenizer = Tokenizer(pretrained, min(usable, _MAX_PROMPT_TOKENS))
    backbone = Backbone(name, files.revision, model, tokenizer, hardware)
    if not packed.supports(model.config) and not decodes_linearly(backbone):
        raise _unusable(name, "has a head that Fewshot Lab cannot read")
    return backbone


def _unusable(name: str, reason: str) -> ModelError:
    return ModelError(
        f'The model "{name}" {reason}. Choose a RoBERTa, BERT, XLM-R or ModernBERT model, such as '
        "FacebookAI/roberta-base."
    )
