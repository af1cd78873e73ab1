"""Runs an exported student as its users will: on onnxruntime and tokenizers alone."""

import os
from collections.abc import Iterator, Sequence

import numpy as np
from tokenizers import Tokenizer

from ...core.progress import checkpoint, report
from ...core.rows import Row
from ...runtime.owner import OWNER

VECTORS = "vectors"
# The graph has one output, which is what other programs unpack. Protocol buffers merge when joined, and
# these bytes are a model whose graph (field 7) has one more output (12) of that name (1).
_WITH_VECTORS = b"\x3a\x0b\x62\x09\x0a\x07" + VECTORS.encode()
_TOKENS_AT_ONCE = 1024


class Exported:
    def __init__(self, model: bytes, tokenizer: bytes, has_vectors: bool = True) -> None:
        """The first release's students have no vectors."""
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it is read at the import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        cores = os.environ.get("OMP_NUM_THREADS") or os.environ.get("CPU_CORES", "")
        options.intra_op_num_threads = int(cores) if cores.isdecimal() else 0  # as torch does; 0 is all
        options.add_session_config_entry("session.force_spinning_stop", "1")  # a server needs the cores back
        model = model + _WITH_VECTORS if has_vectors else model
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_buffer(tokenizer)
        self._tokenizer.no_padding()

    def run(self, rows: Sequence[Row]) -> list[np.ndarray]:
        """(rows, classes) probabilities, and (rows, width) unit vectors if it has them."""
        texts, parts, order = token_ids(self._tokenizer, rows), [], list[int]()
        with OWNER.section():
            for batch in batches_by_length([len(ids) for ids in texts], _TOKENS_AT_ONCE):
                checkpoint()
                report(len(order) / len(texts))
                lengths = np.array([len(texts[index]) for index in batch])
                mask = np.arange(lengths.max()) < lengths[:, None]
                ids = np.zeros(mask.shape, np.int64)
                ids[mask] = np.concatenate([texts[index] for index in batch])
                parts.append(
                    self._session.run(None, {"input_ids": ids, "attention_mask": mask.astype(np.int64)})
                )
                order += batch
        return [np.concatenate(output)[np.argsort(order)] for output in zip(*parts, strict=True)]

    def cuts(self, row: Row) -> bool:
        """Only the first release's tokenizers do."""
        return bool(self._tokenizer.encode(_encodable(row.text)).overflowing)


def token_ids(tokenizer: Tokenizer, rows: Sequence[Row]) -> list[np.ndarray]:
    texts = [
        _encodable(row.text) if row.text_b is None else (_encodable(row.text), _encodable(row.text_b))
        for row in rows
    ]
    return [np.array(tokenizer.encode_batch_fast([text])[0].ids, np.int64) for text in texts]


def batches_by_length(lengths: Sequence[int], room: int) -> Iterator[list[int]]:
    """Positions, shortest first, in batches of at most `room` tokens with their padding, or of one."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > room:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def _encodable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()
