"""Runs an exported student as its users will: on onnxruntime and tokenizers alone."""

import os
from collections.abc import Sequence

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from ...core.progress import checkpoint
from ...runtime.owner import OWNER

_BATCH = 16


class Exported:
    def __init__(self, model: bytes, tokenizer: str) -> None:
        options = onnxruntime.SessionOptions()
        cores = os.environ.get("OMP_NUM_THREADS") or os.environ.get("CPU_CORES", "")
        options.intra_op_num_threads = int(cores) if cores.isdecimal() else 0  # as torch does; 0 is all
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_str(tokenizer)

    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        order, parts = np.argsort([len(text) for text in texts], kind="stable"), []
        with OWNER.section():
            for start in range(0, len(texts), _BATCH):
                checkpoint()
                encodings = self._tokenizer.encode_batch([texts[i] for i in order[start : start + _BATCH]])
                inputs = {
                    "input_ids": np.array([encoding.ids for encoding in encodings], np.int64),
                    "attention_mask": np.array([encoding.attention_mask for encoding in encodings], np.int64),
                }
                parts.append(self._session.run(["probabilities"], inputs)[0])
        return np.concatenate(parts)[np.argsort(order)]
