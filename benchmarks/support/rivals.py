"""The other ways to run a model that ours is measured against. Each gives label-word logits."""

import os
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

from fewshot_core.prompts.tokenizer import Prompt, Tokens
from fewshot_core.runtime.download import find_model

BATCH = 16
_AXES = {"tokens": {0: "rows", 1: "length"}, "real": {0: "rows", 1: "length"}, "masks": {0: "rows"}}


def padded_batches(prompts: Sequence[Prompt], size: int, padding: int) -> Iterator[tuple[torch.Tensor, ...]]:
    """Yield each batch's tokens, attention mask and mask positions."""
    for start in range(0, len(prompts), size):
        batch = prompts[start : start + size]
        tokens = pad_sequence(
            [torch.tensor(p.tokens) for p in batch], batch_first=True, padding_value=padding
        )
        yield tokens, (tokens != padding).long(), torch.tensor([p.mask for p in batch])


class PlainLoop:
    """AutoModelForMaskedLM in float32, on padded batches of 16."""

    def __init__(self, model: str, device: str) -> None:
        folder = find_model(model).folder
        load = transformers.AutoModelForMaskedLM.from_pretrained
        self.model = load(folder, dtype=torch.float32, use_kernels=False).to(device)

    @torch.inference_mode()
    def logits(self, prompts: Sequence[Prompt], words: Tokens) -> np.ndarray:
        device = self.model.device
        rows = []
        for tokens, real, masks in padded_batches(prompts, BATCH, self.model.config.pad_token_id):
            logits = self.model(input_ids=tokens.to(device), attention_mask=real.to(device)).logits
            rows.append(logits[range(len(masks)), masks][:, list(words)].cpu())
        return torch.cat(rows).numpy()


class _MaskHead(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: torch.Tensor, real: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        states = self.model.base_model(input_ids=tokens, attention_mask=real).last_hidden_state
        at_masks = states.gather(1, masks[:, None, None].expand(-1, 1, states.shape[-1]))[:, 0]
        head = self.model.lm_head
        return head.layer_norm(torch.nn.functional.gelu(head.dense(at_masks)))


Run = Callable[[dict[str, np.ndarray]], np.ndarray]


class Peer:
    """Another runtime, given every help: the head at the mask alone, and batches of like length."""

    def __init__(self, name: str, run: Run, source: Any) -> None:
        self.name = name
        self._run = run
        self._decoder = source.get_output_embeddings()
        self._padding = source.config.pad_token_id

    def logits(self, prompts: Sequence[Prompt], words: Tokens, batch: int) -> np.ndarray:
        order = sorted(range(len(prompts)), key=lambda index: len(prompts[index].tokens))
        rows = []
        for tensors in padded_batches([prompts[index] for index in order], batch, self._padding):
            rows.append(self._run({name: t.numpy() for name, t in zip(_AXES, tensors, strict=True)}))
        weights, biases = (
            p.detach()[list(words)].numpy() for p in (self._decoder.weight, self._decoder.bias)
        )
        return np.concatenate(rows)[np.argsort(order)] @ weights.T + biases


def load_peers(model: str) -> list[Peer]:
    """Return the model in ONNX Runtime and in OpenVINO, each quantised to 8 bits without training."""
    import nncf
    import onnxruntime
    import openvino
    from onnxruntime.quantization import quantize_dynamic

    source = transformers.AutoModelForMaskedLM.from_pretrained(
        find_model(model).folder, dtype=torch.float32, attn_implementation="eager", use_kernels=False
    )
    prompts = [Prompt((0, 9, 9, 9, 2), 1), Prompt((0, 9, 2), 1)]
    sample = next(padded_batches(prompts, 2, source.config.pad_token_id))
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # the next contender needs the cores
    options.intra_op_num_threads = threads = torch.get_num_threads()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        path = os.fspath(Path(folder, "model.onnx"))
        torch.onnx.export(
            _MaskHead(source).eval(), sample, path, input_names=list(_AXES), dynamic_axes=_AXES, dynamo=False
        )
        small = os.fspath(Path(folder, "small.onnx"))
        quantize_dynamic(path, small, ["MatMul"], per_channel=True, reduce_range=True)
        session = onnxruntime.InferenceSession(small, options, providers=["CPUExecutionProvider"])
        compressed = nncf.compress_weights(openvino.Core().read_model(path))
        compiled = openvino.Core().compile_model(compressed, "CPU", {"INFERENCE_NUM_THREADS": threads})
    return [
        Peer(f"ONNX Runtime {onnxruntime.__version__}", lambda feed: session.run(None, feed)[0], source),
        Peer(f"OpenVINO {openvino.__version__.split('-')[0]}", lambda feed: compiled(feed)[0], source),
    ]
