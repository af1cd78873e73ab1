"""The one runner of all encoders: its cache, its batches, and what it does when they fail."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from safetensors.torch import load_file, save_file

from fewshot_core.core.errors import FewshotError
from fewshot_core.runtime import load_backbone, load_sentence_model
from fewshot_core.runtime.device import Hardware
from fewshot_core.runtime.encoders import backlog, runner
from fewshot_core.runtime.encoders.runner import Results, Runner

from ..support.engine import TEXTS
from ..support.tiny import save_tiny_model

CPU = Hardware("cpu", "float32")


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(backlog, "CPU_BATCH_TOKENS", 80)
    monkeypatch.setattr(backlog, "GPU_BATCH_TOKENS", (80, 80))


def with_room_for(room, error, sizes, hardware=CPU, **options):
    """The runner's items are numbers, and so are its results."""

    def read(numbers):
        sizes.append(len(numbers))
        if len(numbers) > room:
            raise error
        return torch.tensor(numbers, dtype=torch.float32)[:, None]

    return Runner(read, hardware, **{"length": lambda _: 10, **options})


def test_results_keep_their_order_and_nothing_is_read_twice():
    sizes = []
    cached = with_room_for(9, None, sizes, length=lambda number: number, cache_bytes=10**6)
    assert cached.run([3, 80, 3, 40]).ravel().tolist() == [3, 80, 3, 40]
    assert cached.run([40, 7, 3]).ravel().tolist() == [40, 7, 3]
    assert (sizes, cached.tokens_read) == ([1, 2, 1], 130)


@pytest.mark.parametrize(("count", "expected"), [(11, [11]), (12, [6, 6]), (19, [10, 9])])
def test_a_cpus_batches_are_about_equal(count, expected):
    sizes = []
    with_room_for(99, None, sizes).run(range(count))
    assert sizes == expected


@pytest.mark.parametrize(("is_padded", "expected"), [(False, [6]), (True, [2, 4])])
def test_padding_counts_towards_a_batch(is_padded, expected):
    sizes = []
    with_room_for(9, None, sizes, length=lambda number: number, is_padded=is_padded).run([1, 30, 1, 1, 30, 1])
    assert sizes == expected


def test_a_gpu_is_given_the_next_batch_before_the_last_is_read(monkeypatch):
    events, wait = [], runner.PendingCopy.wait
    monkeypatch.setattr(runner.PendingCopy, "wait", lambda copy: events.append("read") or wait(copy))
    results = with_room_for(9, None, events, Hardware("gpu", "float32")).run(range(17))
    assert events == [8, 8, "read", 1, "read", "read"]
    assert results.ravel().tolist() == list(range(17))


@pytest.mark.parametrize(
    ("hardware", "expected"),
    [
        (Hardware("gpu", "float32"), ["made", 8, *["made"] * 3, 8, "made", 8, 8, 8]),
        (CPU, [*["made"] * 5, 8, 8, 8, 8, 8]),
    ],
)
def test_a_gpu_starts_on_the_first_part_while_the_others_are_made(hardware, expected):
    events, results = [], Results(40)

    def parts():
        for start in range(5):
            events.append("made")
            yield range(start, 40, 5), range(100 + start, 140, 5)

    with_room_for(9, None, events, hardware).run_parts(parts(), results)
    assert events == expected
    assert results.rows.ravel().tolist() == list(range(100, 140))


@given(st.lists(st.lists(st.integers(1, 40), max_size=12), min_size=1, max_size=6), st.integers(1, 9))
def test_any_parts_give_each_item_its_row_and_run_it_at_most_once(parts, room):
    items = [item for part in parts for item in part]
    places = iter(np.random.default_rng(0).permutation(len(items)).tolist())
    placed = [([next(places) for _ in part], part) for part in parts]
    gpu = Hardware("gpu", "float32")
    cached = with_room_for(room, MemoryError(), [], gpu, length=lambda number: number, cache_bytes=10**6)
    cached.run([7, 30])
    results = Results(len(items))
    cached.run_parts(placed, results)
    assert all(results.rows[own].ravel().tolist() == part for own, part in placed)
    assert cached.tokens_read == sum({7, 30, *items})


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError(),
        MemoryError(),
        RuntimeError("MPS backend out of memory"),
        RuntimeError("DefaultCPUAllocator: not enough memory: you tried to allocate 8589934592 bytes."),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        RuntimeError("Invalid buffer size: 18.00 GB"),
    ],
)
def test_batches_halve_when_memory_runs_out(error):
    sizes = []
    assert with_room_for(2, error, sizes).run(range(9)).ravel().tolist() == list(range(9))
    assert sizes == [9, 4, 2, 2, 2, 2, 1]
    with pytest.raises(FewshotError, match="Memory ran out"):
        with_room_for(0, error, []).run(range(9))


def test_other_failures_are_not_taken_for_lack_of_memory():
    with pytest.raises(RuntimeError, match="shapes differ"):
        with_room_for(1, RuntimeError("shapes differ"), []).run([0, 1])


def test_what_overflows_in_float16_is_read_again_in_float32(tmp_path):
    folder = save_tiny_model(tmp_path)
    tensors = load_file(tmp_path / "model.safetensors")
    tensors["roberta.encoder.layer.1.output.dense.weight"] *= 5e4
    save_file(tensors, tmp_path / "model.safetensors")
    backbone = load_backbone(folder)
    prompts = [backbone.tokenizer.masked(text, ".") for text in TEXTS]
    with torch.no_grad():
        assert not backbone.at("float16").encoder.encode(prompts).isfinite().all()
    expected = backbone.at("float32").mask_states(prompts)
    assert_allclose(backbone.at("float16").mask_states(prompts), expected, atol=0.05)
    sentences = load_sentence_model(folder)
    assert np.abs(sentences.at("float16").encode(TEXTS) - sentences.encode(TEXTS)).max() < 0.01
