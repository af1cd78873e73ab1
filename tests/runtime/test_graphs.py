"""CUDA graphs and kernels give the plain computation's results, or step aside."""

import pytest
import torch
from numpy.testing import assert_allclose

from fewshot_core.evaluation import scoring
from fewshot_core.runtime.encoders import cuda_kernels
from fewshot_core.runtime.gpu import graphs
from fewshot_core.runtime.gpu.graphs import Replays

from ..support.engine import LABELS, QUERIES, TEXTS, build, examples

on_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")


def test_a_graph_that_cannot_be_recorded_gives_way_to_the_plain_path_once(monkeypatch, caplog):
    def refuse(*_):
        raise RuntimeError("operation not permitted when stream is capturing")

    monkeypatch.setattr(graphs, "can_replay", lambda _: True)
    monkeypatch.setattr(torch.cuda, "graph_pool_handle", refuse)
    replays = Replays()
    assert [replays.run(torch.neg, torch.tensor([n])).item() for n in range(4)] == [0, -1, -2, -3]
    assert len(caplog.messages) == 1
    assert "not permitted" in caplog.messages[0]


def test_zerogpu_records_no_graphs(monkeypatch):
    assert graphs.can_replay("cuda")
    monkeypatch.setenv("SPACES_ZERO_GPU", "true")
    assert not graphs.can_replay("cuda")


@on_cuda
def test_only_so_many_graphs_are_kept():
    replays = Replays()
    for size in range(1, graphs.MOST_GRAPHS + 5):
        for value in range(3):
            x = torch.full((size,), float(value), device="cuda")
            assert replays.run(torch.neg, x).tolist() == [-value] * size
    assert len(replays) == graphs.MOST_GRAPHS


@on_cuda
def test_a_graph_that_differs_from_the_plain_computation_is_not_used(caplog):
    calls, replays = [], Replays()

    def counting(x):
        calls.append(None)
        return x * len(calls)

    results = [replays.run(counting, torch.ones(1, device="cuda")).item() for _ in range(3)]
    assert (results, len(replays)) == ([1, 4, 5], 0)
    assert "differs" in caplog.messages[0]


@on_cuda
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("consprompt", {"steps": 6, "dropout": 0.1}),
        ("supcon", {"steps": 4}),
        ("prefix-tuning", {"steps": 4, "learning_rate": 0.01}),
        ("p-tuning", {"steps": 4}),
        ("knn-c", {}),
    ],
)
def test_a_fit_with_graphs_is_the_fit_without(tiny_model, backbone, monkeypatch, caplog, name, settings):
    def answers():
        backbone.clear_caches()
        method = build(name, tiny_model, **settings).fit(TEXTS, LABELS)
        return [method.predict_proba([query])[0] for query in QUERIES]

    replayed, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replayed.append(1) or replay(graph))
    with_graphs = answers()
    assert (len(replayed) > 4, caplog.messages) == (True, [])
    monkeypatch.setattr(graphs, "can_replay", lambda _: False)
    assert_allclose(with_graphs, answers(), atol=1e-3)


@on_cuda
def test_folds_side_by_side_are_the_same_with_graphs(tiny_model, monkeypatch, caplog):
    monkeypatch.setattr(scoring, "trains_side_by_side", lambda: True)
    method = build("consprompt", tiny_model, steps=6)
    with_graphs = scoring.cross_validate(method, examples(), 0).probabilities
    assert caplog.messages == []
    monkeypatch.setattr(graphs, "can_replay", lambda _: False)
    assert_allclose(with_graphs, scoring.cross_validate(method, examples(), 0).probabilities, atol=1e-3)


def test_a_private_kernel_is_left_out_if_it_is_missing_or_differs():
    ones = torch.ones(3)
    assert cuda_kernels._agrees("trial", ones.clone, ones)
    assert not cuda_kernels._agrees("trial", ones.neg, ones)
    assert not cuda_kernels._agrees("trial", lambda: ones * torch.nan, ones)
    assert not cuda_kernels._agrees("trial", lambda: torch.ops.aten._no_such_operator(ones), ones)


@on_cuda
def test_the_private_kernels_are_used_and_keep_the_states(backbone):
    prompts = [backbone.tokenizer.masked(" ".join(TEXTS[:count]), ".") for count in (1, 5, 18)]
    assert_allclose(backbone.at("float16").mask_states(prompts), backbone.mask_states(prompts), atol=0.05)
    assert cuda_kernels.has_linear_gelu()
    assert cuda_kernels.has_flash_attention(64) == (torch.cuda.get_device_capability()[0] >= 8)
