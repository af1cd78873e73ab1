"""The 8-bit path, and the precision that a saved classifier keeps."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from fewshot_core import load
from fewshot_core.evaluation.experiment import fit_stamp
from fewshot_core.methods.contract import Task
from fewshot_core.runtime import cores, load_backbone
from fewshot_core.runtime.device import detect_hardware
from fewshot_core.runtime.encoders import calibration, eight_bit

from ..support.engine import LABELS, QUERIES, TEXTS, build, examples

on_x86 = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="oneDNN's 8 bits need x86"
)


@pytest.fixture
def precision(monkeypatch):
    return lambda name: monkeypatch.setattr("fewshot_core.methods.contract.present_precision", lambda: name)


def layer_for(weight, x):
    return eight_bit.quantise(weight, torch.ones(len(weight)), x.mean(dim=0), x.std(dim=0))


@on_x86
def test_it_is_the_default_of_a_cpu(monkeypatch):
    monkeypatch.delenv("FEWSHOT_PRECISION")
    monkeypatch.setenv("FEWSHOT_DEVICE", "cpu")
    assert detect_hardware.__wrapped__().precision == "int8"


@pytest.mark.parametrize("shape", [(96, 64), (32, 128)])
def test_inputs_that_dwarf_the_rest_do_not_drown_them(shape):
    generator = torch.Generator().manual_seed(0)
    weight, x = (torch.randn(size, generator=generator) for size in (shape, (50, shape[1])))
    x[:, 3], weight[:, 3] = 40 * x[:, 3] + 500, weight[:, 3] / 40
    found = eight_bit.EightBitLinear(layer_for(weight, x))(x)
    exact = x @ weight.T + 1
    assert 0 < (found - exact).norm() < 0.02 * (exact - exact.mean(dim=0)).norm()


def test_the_largest_input_does_not_wrap_round_to_the_smallest():
    """The middle of this range is half a step, which is rounded down."""
    parts = {
        "weight": torch.tensor([[0, 1]], dtype=torch.int8),
        "scales": torch.ones(1),
        "bias": torch.zeros(1),
    }
    layer = eight_bit.EightBitLinear({**parts, "gain": torch.ones(2), "shift": torch.zeros(2)})
    assert layer(torch.tensor([[-126.5, 127.5]])).item() == pytest.approx(127.5, abs=0.5)


@on_x86
@pytest.mark.parametrize("kind", [eight_bit._MatrixProduct, eight_bit._PointwiseConvolution])
@pytest.mark.parametrize(("tokens", "inputs", "outputs"), [(1, 64, 32), (17, 70, 33), (300, 768, 96)])
def test_both_of_onednns_products_are_exact(kind, tokens, inputs, outputs):
    generator = torch.Generator().manual_seed(0)
    weight = torch.randint(-63, 64, (outputs, inputs), dtype=torch.int8, generator=generator)
    levels = torch.randint(0, 256, (tokens, inputs), dtype=torch.uint8, generator=generator)
    assert torch.equal(kind(weight)(levels).double(), levels.double() @ weight.double().T)


@on_x86
def test_the_kernels_sums_are_exact_at_the_extremes(monkeypatch):
    """Without VNNI, two large neighbouring products would overflow 16 bits."""
    weight, x = torch.ones(64, 64), torch.ones(8, 64) * torch.tensor([1.0, -1] * 4)[:, None]
    parts = layer_for(weight, x)
    fast = eight_bit.EightBitLinear(parts)
    monkeypatch.setattr(eight_bit, "has_eight_bit_kernel", lambda: False)
    plain = eight_bit.EightBitLinear(parts)
    assert (fast._product is None, plain._product is None) == (False, True)
    assert_allclose(fast(x), plain(x), rtol=1e-6)


@on_x86
@pytest.mark.parametrize("shape", [(96, 64), (32, 128), (5, 37)])
def test_the_fused_way_agrees_with_the_plain_one_to_the_bit(shape):
    generator = torch.Generator().manual_seed(0)
    weight, x = (torch.randn(size, generator=generator) for size in (shape, (2000, shape[1])))
    layer = eight_bit.EightBitLinear(layer_for(weight, x))
    x[0], x[1], x[2], x[3, 0] = 0, x[1].abs(), -x[2].abs(), 1e6
    assert torch.equal(layer.fused(x, eight_bit.FUSED_LOOPS.wait()), layer.plain(x))


@on_x86
def test_a_real_models_layer_loads_the_loops_and_many_threads_keep_them_for_few_tokens(monkeypatch):
    monkeypatch.setattr(eight_bit, "FUSED_LOOPS", loops := eight_bit._FusedLoops())
    eight_bit.EightBitLinear(layer_for(torch.eye(32), torch.eye(32)))
    assert loops._loader.ident is None
    layer, fused = eight_bit.EightBitLinear(layer_for(torch.eye(384), torch.eye(384))), []
    assert loops._loader.ident is not None
    loops.wait()
    monkeypatch.setattr(layer, "fused", lambda x, _: fused.append(len(x)))
    for threads, tokens in ((2, 500), (16, 17), (16, 501)):
        monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
        layer(torch.ones(tokens, 384))
    assert fused == [500, 17]


def test_without_numba_there_are_no_fused_kernels(monkeypatch):
    monkeypatch.delitem(sys.modules, "fewshot_core.runtime.encoders.fused", raising=False)
    monkeypatch.setitem(sys.modules, "numba", None)
    assert eight_bit._FusedLoops().wait() is None


@on_x86
@pytest.mark.slow
def test_kernels_for_batches_of_every_length_do_not_pile_up():
    """oneDNN's own log shows that the first of 200 lengths is compiled again, and the last is not."""
    script = """import torch
from fewshot_core.runtime.encoders.eight_bit import EightBitLinear, quantise
ones = torch.ones(64)
layer = EightBitLinear(quantise(torch.eye(64), ones, ones, ones))
for rows in (*range(101, 301), 300, 101):
    layer(torch.ones(rows, 64))"""
    own = {name: value for name, value in os.environ.items() if not name.endswith("CACHE_CAPACITY")}
    log = subprocess.check_output(
        [sys.executable, "-c", script], env={**own, "ONEDNN_VERBOSE": "profile_create"}, text=True
    )
    compiled = [line for line in log.splitlines() if "cache_miss" in line]
    shapes = [f",{rows}x64:|_ih{rows}oh" for rows in (300, 101)]  # of a matrix product, or of a convolution
    assert [sum(bool(re.search(shape, line)) for line in compiled) for shape in shapes] == [1, 2]


@pytest.mark.parametrize("name", ["icl", "knn-c", "blend", "embedding", "prompt-ft"])
def test_a_fit_stays_close_ignores_its_batch_and_keeps_its_precision(tiny_model, precision, tmp_path, name):
    # A GPU runs 8-bit weights in float16, whose third digit varies with the batch.
    batch_tolerance = 2e-3 if detect_hardware().is_gpu else 1e-4
    exact = build(name, tiny_model).fit(TEXTS, LABELS)
    exact.save(tmp_path / "float32")
    precision("int8")
    small = build(name, tiny_model).fit(TEXTS, LABELS)
    small.save(tmp_path / "int8")
    answers = small.predict_proba([*TEXTS, *QUERIES])[-4:]
    assert 1e-6 < np.abs(answers - exact.predict_proba(QUERIES)).mean() < 0.05
    assert_allclose(
        load(tmp_path / "float32").predict_proba(QUERIES), exact.predict_proba(QUERIES), atol=1e-5
    )

    precision("float32")
    loaded = load(tmp_path / "int8")
    assert loaded.origin_["precision"] == loaded.plan_.precision == "int8"
    for query, expected in zip(QUERIES, answers, strict=True):
        load_backbone(tiny_model).at("int8").clear_caches()
        assert_allclose(loaded.predict_proba([query])[0], expected, atol=batch_tolerance)


def test_other_architectures_stay_in_floating_point(tiny_models, precision):
    precision("int8")
    assert build("icl", tiny_models["modernbert"]).fit(TEXTS, LABELS).origin_["precision"] != "int8"


@pytest.mark.parametrize("shape", [(96, 64), (32, 128)])
def test_the_weights_that_a_gpu_takes_are_the_8_bit_ones(shape):
    generator = torch.Generator().manual_seed(0)
    weight, x = (torch.randn(size, generator=generator) for size in (shape, (50, shape[1])))
    parts = layer_for(weight, x + 3)
    found = torch.nn.functional.linear(x + 3, *eight_bit.dequantise(parts))
    rounded = eight_bit.EightBitLinear(parts)(x + 3)
    assert (found - rounded).norm() < (torch.nn.functional.linear(x + 3, weight) + 1 - rounded).norm()


def test_a_fits_key_covers_its_precision_version_and_defaults(tiny_model, precision, monkeypatch):
    def stamp():
        method = build("icl", tiny_model, demo_sets="auto")
        return fit_stamp(method, method.plan(Task.of(examples())))

    stamps, kind = [stamp(), stamp()], type(build("icl", tiny_model))
    precision("int8")
    stamps.append(stamp())
    monkeypatch.setattr(kind, "description", replace(kind.description, version=9))
    stamps.append(stamp())
    monkeypatch.setattr("fewshot_core.methods.planning.MAX_DEMO_SETS", 3)
    monkeypatch.setattr("fewshot_core.methods.planning.CPU_DEMO_SETS", 3)
    assert len({*stamps, stamp()}) == 4


def test_the_weights_are_made_once_and_again_if_their_file_is_damaged(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(calibration, "_SMALLEST_CACHED", 0)
    made, make = [], calibration._make
    monkeypatch.setattr(calibration, "_make", lambda *given: made.append(1) or make(*given))

    def states(copy):
        backbone = load_backbone(str(shutil.copytree(tiny_model, tmp_path / copy))).at("int8")
        return backbone.mask_states([backbone.tokenizer.masked("It was", ".")]).tolist(), len(made)

    first, _ = states("first")
    assert states("second") == (first, 1)
    (cached,) = (tmp_path / "cache").iterdir()
    cached.unlink()
    cached.write_bytes(b"damaged")
    assert states("third") == (first, 2)
    content = bytearray(cached.read_bytes())
    content[-100] ^= 0x40  # its length and its header are as they were
    cached.unlink()
    cached.write_bytes(content)
    assert states("fourth") == (first, 3)


def test_fewer_threads_are_used_for_a_while_once_a_core_is_seen_to_be_taken(monkeypatch):
    clock, threads = {"wall": 0.0, "cpu": 0.0}, [4]
    fake = {"monotonic": lambda: clock["wall"], "process_time": lambda: clock["cpu"]}
    monkeypatch.setattr(cores, "time", type("Clock", (), fake))
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads[-1])
    monkeypatch.setattr(torch, "set_num_threads", threads.append)
    monkeypatch.setattr(cores, "_RETRY_SECONDS", (0.5, 1.0))
    watcher, used = cores.Cores(), []
    for free in (4, 2.5, 2, 2, 2, 2, 4, 4):
        with watcher.those_free():
            used.append(threads[-1])
            clock.update(wall=clock["wall"] + 0.6, cpu=clock["cpu"] + 0.6 * min(free, threads[-1]))
    assert (used, threads[-1]) == ([4, 4, 2, 4, 2, 2, 4, 4], 4)  # the second wait is twice as long


@pytest.mark.model
def test_on_real_weights_it_is_close_and_each_row_is_alone(real_model):
    backbone = load_backbone(real_model)
    prompts = [backbone.tokenizer.masked(f"{text} It was", ".") for text in TEXTS]
    weights, _ = backbone.decoder(backbone.tokenizer.encode(" great terrible"))
    exact, small = (backbone.at(name).mask_states(prompts) for name in ("float32", "int8"))
    assert 0 < np.abs((exact - small)[:, 1] @ (weights[0] - weights[1])).mean() < 0.2
    for prompt, together in zip(prompts[:6], small, strict=False):
        backbone.at("int8").clear_caches()
        assert_allclose(backbone.at("int8").mask_states([prompt])[0], together, atol=1e-4)
