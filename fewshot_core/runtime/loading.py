"""Loads each model once per process."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from safetensors import SafetensorError

from ..core.errors import ModelError
from ..core.progress import current_monitor
from ..prompts.tokenizer import Tokenizer
from .device import Hardware, detect_hardware
from .download import ModelFiles, find_model
from .encoders.weights import read_weights, weights_in
from .memory import explaining_out_of_memory
from .model import Backbone, SharedModel, decodes_linearly
from .owner import OWNER
from .vocabulary import read_vocabulary

# Longer prompts would not be live, even where the model allows them.
_MAX_PROMPT_TOKENS = 512
_FAST_TYPES = ("bert", "roberta", "xlm-roberta", "camembert")
_COMMON_NAMES = ("hidden_size", "num_hidden_layers", "vocab_size")  # which some configs spell otherwise


def load(model: str | None, revision: str | None = None, hardware: Hardware | None = None) -> Backbone:
    hardware = hardware or detect_hardware()
    name = hardware.default_model if model is None else str(model).strip()
    if backbone := OWNER.loaded((name, revision, hardware)):
        return backbone
    files = find_model(name, revision, lambda config: _check_masked(name, config))
    build = explaining_failures(name)(_build)
    return OWNER.one_copy((name, files.revision, hardware), lambda: build(name, files, hardware))


@contextmanager
def explaining_failures(name: str) -> Iterator[None]:
    """Turn a failure to load the model inside the block into a message for the user."""
    current_monitor().progress(f"Loading {name}", 0.0)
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


@contextmanager
def without_chatter() -> Iterator[None]:
    """Silence transformers' warnings and progress bars inside the block."""
    from transformers import logging

    verbosity = logging.get_verbosity()
    had_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def _check_masked(name: str, config: dict[str, Any]) -> None:
    if config.get("model_type") in _FAST_TYPES:
        return
    from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

    if config.get("model_type") not in MODEL_FOR_MASKED_LM_MAPPING_NAMES or config.get("is_encoder_decoder"):
        raise _unusable(name, "is not a masked language model")


def _build(name: str, files: ModelFiles, hardware: Hardware) -> Backbone:
    config = json.loads((files.folder / "config.json").read_text(encoding="utf-8"))
    load_model = partial(_whole_model, name, files, hardware.device)
    is_fast = config["model_type"] in _FAST_TYPES
    weights = read_weights(files.folder) if is_fast else None
    if not (weights and weights.has_head):
        model = load_model()
        config = {**model.config.to_dict(), **{n: getattr(model.config, n) for n in _COMMON_NAMES}}
        weights = weights_in(config, model.state_dict()) if is_fast else None
        weights = weights if weights and weights.has_head else None
    if (vocabulary := read_vocabulary(files.folder)) is None or vocabulary.mask is None:
        raise _unusable(name, "has no fast tokenizer with a mask token")
    positions = config.get("max_position_embeddings", _MAX_PROMPT_TOKENS)
    if weights:
        positions -= weights.first_position
        with OWNER.section():
            weights = weights.to(hardware.device)
    elif (padding := getattr(getattr(model.base_model, "embeddings", None), "padding_idx", None)) is not None:
        positions -= padding + 1
    special = vocabulary.mask, vocabulary.unknown, vocabulary.special
    tokenizer = Tokenizer(vocabulary.backend, *special, min(positions, _MAX_PROMPT_TOKENS))
    hardware = hardware if weights else replace(hardware, precision=hardware.float_precision)
    backbone = Backbone(SharedModel(name, files.revision, config, tokenizer, weights, load_model), hardware)
    if not weights and not decodes_linearly(backbone):
        raise _unusable(name, "has a head that Fewshot Lab cannot read")
    return backbone


def _whole_model(name: str, files: ModelFiles, device: str) -> Any:
    """Return the model as transformers runs it, without the compiled kernels that it would download."""

    @explaining_failures(name)
    @without_chatter()
    def build() -> Any:
        from transformers import AutoModelForMaskedLM

        model, report = AutoModelForMaskedLM.from_pretrained(
            files.folder,
            dtype=torch.float32,
            output_loading_info=True,
            trust_remote_code=False,
            use_kernels=False,
        )
        if report["missing_keys"]:
            raise _unusable(name, "was saved without the head that fills in a mask")
        with OWNER.section():
            return model.eval().requires_grad_(False).to(device)

    return OWNER.one_copy(("transformers", name, files.revision, device), build)


def _unusable(name: str, reason: str) -> ModelError:
    return ModelError(
        f'The model "{name}" {reason}. Choose a RoBERTa, BERT, XLM-R or ModernBERT model, such as '
        "FacebookAI/roberta-base."
    )
