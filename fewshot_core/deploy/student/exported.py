"""Runs an exported student as its users will: on onnxruntime and tokenizers alone."""

import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext

import numpy as np
from tokenizers import Tokenizer

from ...core.progress import checkpoint, report
from ...core.rows import Row, encodable
from ...methods.passages import PassageRule
from ...runtime.owner import OWNER

# Values inside the graph that our off-topic check reads. Other programs see one output, and unpack that.
CLOSENESS = "closeness"
VECTORS = "vectors"
_TOKENS_AT_ONCE = 1024
_MOST_PADDING = 32  # tokens in a batch, beyond which another run is cheaper


class Exported:
    """An ONNX graph with its tokenizer. `inner_outputs` names values inside it that are to be read too.

    With a `passage_rule`, long texts are read passage by passage, and the first inner output is closeness.
    """

    def __init__(
        self,
        model: bytes,
        tokenizer: bytes,
        inner_outputs: Sequence[str] = (CLOSENESS, VECTORS),
        passage_rule: PassageRule | None = None,
    ) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it is read at the import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        cores = os.environ.get("OMP_NUM_THREADS") or os.environ.get("CPU_CORES", "")
        options.intra_op_num_threads = int(cores) if cores.isdecimal() else 0  # as torch does; 0 is all
        options.add_session_config_entry("session.force_spinning_stop", "1")  # a server needs the cores back
        model = b"".join([model, *map(_extra_output, inner_outputs)])
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_buffer(tokenizer)
        self._tokenizer.no_padding()
        self._passage_rule = passage_rule

    def run(self, rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
        """Return the (rows, classes) probabilities, and the inner outputs side by side as (rows, width)."""
        rule = self._passage_rule
        if rule is None or not any(map(rule.is_long, rows)):
            return self._run_whole(rows)
        by_row = [rule.split(row) for row in rows]
        counts = [len(passages) for passages in by_row]
        probabilities, inner = self._run_whole([passage for passages in by_row for passage in passages])
        # A refused passage gives no label, and a text is as close to the subject as its closest passage.
        is_passage = np.repeat(counts, counts) > 1
        probabilities[is_passage & (inner[:, 0] < 0)] = 0
        closest = [own[own[:, 0].argmax()] for own in np.split(inner, np.cumsum(counts[:-1]))]
        return rule.joined(probabilities, counts), np.stack(closest)

    def _run_whole(self, rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
        texts = token_ids(self._tokenizer, rows)
        parts = []
        order: list[int] = []
        with OWNER.section():
            for batch in batches_by_length([len(ids) for ids in texts], _TOKENS_AT_ONCE, _MOST_PADDING):
                checkpoint()
                report(len(order) / len(texts))
                ids, mask = padded([texts[index] for index in batch])
                # A long text is one run that cannot pause, so other work need not wait for it.
                with OWNER.stepped_out() if ids.size > _TOKENS_AT_ONCE else nullcontext():
                    outputs = self._session.run(
                        None, {"input_ids": ids, "attention_mask": mask.astype(np.int64)}
                    )
                parts.append(np.hstack(outputs))
                order += batch
        joined = np.concatenate(parts)[np.argsort(order)]
        classes = outputs[0].shape[1]
        return joined[:, :classes], joined[:, classes:]

    def truncates(self, rows: Sequence[Row]) -> bool:
        """Return whether the tokenizer cuts any of these texts short, as only those of format 1 do."""
        if self._tokenizer.truncation is None:
            return False
        return any(self._tokenizer.encode(encodable(row.text)).overflowing for row in rows)


def token_ids(tokenizer: Tokenizer, rows: Sequence[Row]) -> list[np.ndarray]:
    """Return each row's token ids, with both texts of a pair in one sequence."""
    texts = [
        encodable(row.text) if row.text_b is None else (encodable(row.text), encodable(row.text_b))
        for row in rows
    ]
    return [np.array(tokenizer.encode_batch_fast([text])[0].ids, np.int64) for text in texts]


def padded(sequences: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return (sequences, longest) token ids with zeros on the right, and booleans that mark the real ones."""
    lengths = np.array([len(ids) for ids in sequences])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = np.concatenate(sequences)
    return ids, mask


def batches_by_length(lengths: Sequence[int], room: int, most_padding: float = np.inf) -> Iterator[list[int]]:
    """Yield positions, shortest first, in batches of at most `room` tokens with their padding, or of one."""
    batch: list[int] = []
    real = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        length = lengths[index]
        if batch and ((len(batch) + 1) * length > room or len(batch) * length - real > most_padding):
            yield batch
            batch = []
            real = 0
        batch.append(index)
        real += length
    if batch:
        yield batch


def _extra_output(name: str) -> bytes:
    """Return bytes that, appended to a model, make the value `name` one of its outputs.

    Protocol buffers merge when joined. These are a model whose graph (field 7) has an output (12) with that
    name (1), which saves a student's install the onnx package.
    """
    message = name.encode()
    for number in (1, 12, 7):
        message = bytes([number << 3 | 2, len(message)]) + message
    return message
