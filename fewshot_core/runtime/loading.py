"""Loads each model once per process."""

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
from .device import Hardware, detect_hardware
from .download import ModelFiles, find_model
from .model import Backbone, decodes_linearly
from .owner import OWNER

# Longer prompts would not be live, even where the model allows them.
_MAX_PROMPT_TOKENS = 512


def load(model: str | None, revision: str | None = None, hardware: Hardware | None = None) -> Backbone:
    hardware = hardware or detect_hardware()
    name = hardware.default_model if model is None else str(model).strip()
    if backbone := OWNER.loaded((name, revision, hardware)):
        return backbone
    files = find_model(name, revision, lambda config: _check_masked(name, config))
    build = loading_quietly(name)(_build)
    return OWNER.one_copy((name, files.revision, hardware), lambda: build(name, files, hardware))


@contextmanager
def loading_quietly(name: str) -> Iterator[None]:
    """Without transformers' chatter, and with failures in plain words."""
    current_monitor().progress(f"Loading {name}", 0.0)
    logging = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with explaining_out_of_memory():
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
