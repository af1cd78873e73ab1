"""Choosing a device, and every method on a stand-in for one."""

import shutil
import sys

import pytest
import torch
from numpy.testing import assert_allclose

from fewshot_core import load
from fewshot_core.core.errors import InputError
from fewshot_core.methods import cloze
from fewshot_core.methods.registry import methods
from fewshot_core.prompts.tokenizer import Prompt
from fewshot_core.runtime import device, load_backbone
from fewshot_core.runtime.device import detect_hardware
from fewshot_core.runtime.encoders import backlog

from ..support.device import on_the_device
from ..support.engine import LABELS, QUERIES, TEXTS, build
from ..support.stand_in import DEVICE, stand_in_device

ASKED = [*QUERIES, " ".join(TEXTS * 4)]


def test_the_stand_in_refuses_what_a_gpu_refuses():
    with stand_in_device():
        there = torch.tensor([1.0, 2.0], device=DEVICE)
        assert (there * 2).cpu().tolist() == [2, 4]
        with pytest.raises(RuntimeError, match="same device"):
            there + torch.ones(2)
        with pytest.raises(TypeError, match="to the CPU"):
            there.numpy()
        with pytest.raises(TypeError, match="float64"):
            there.double()


@pytest.mark.parametrize(
    ("name", "kind", "settings"),
    [
        *((name, "roberta", {}) for name in sorted(set(methods()) - {"majority"})),
        ("icl", "roberta", {"demo_encoding": "cached"}),
        ("prompt-ft", "roberta", {"preset": "paper", "dropout": 0}),
        ("prompt-ft", "modernbert", {}),
    ],
)
def test_a_method_answers_there_as_on_the_cpu(tiny_models, copies, tmp_path, name, kind, settings):
    def fitted(model):
        method = build(name, model, **settings)
        short = {"steps": 1, "demo_sets": 1}
        return method.set_params(**{k: short[k] for k in short.keys() & method.get_params()}).fit(
            TEXTS, LABELS
        )

    expected = fitted(tiny_models[kind]).predict_proba(ASKED)
    with on_the_device() as record:
        load_backbone(copies[kind]).clear_caches()
        fitted(copies[kind]).save(tmp_path)
        assert_allclose(load(tmp_path).predict_proba(ASKED), expected, atol=5e-3)
    assert record.product_shapes or name == "embedding"  # whose vectors Blend has left in the cache


@pytest.mark.parametrize("encoding", ["joint", "cached"])
def test_a_files_prompts_are_written_while_its_batches_run(tiny_model, copies, monkeypatch, encoding):
    texts = [*ASKED, *(f"{first} {second}" for first in TEXTS[:2] for second in TEXTS), ASKED[0]]
    expected = build("icl", tiny_model, demo_encoding=encoding).fit(TEXTS, LABELS).predict_proba(texts)
    monkeypatch.setattr(cloze, "_ROWS_A_PART", 8)
    monkeypatch.setattr(backlog, "GPU_BATCH_TOKENS", (400, 400))
    with on_the_device() as record:
        method = build("icl", copies["roberta"], demo_encoding=encoding).fit(TEXTS, LABELS)
        load_backbone(copies["roberta"]).clear_caches()
        operations, write = [], cloze.Cloze.prompts
        monkeypatch.setattr(
            cloze.Cloze, "prompts", lambda *x: operations.append(record.operations) or write(*x)
        )
        assert_allclose(method.predict_proba(texts), expected, atol=5e-3)
    assert len(operations) == 6
    assert len(set(operations)) > 2


def test_a_fit_in_8_bits_keeps_its_answers_there(tiny_model, copies):
    prompts = [load_backbone(tiny_model).tokenizer.masked(text, ".") for text in TEXTS[:3]]
    expected = load_backbone(tiny_model).at("int8").mask_states(prompts)
    with on_the_device():
        assert_allclose(load_backbone(copies["roberta"]).at("int8").mask_states(prompts), expected, atol=0.05)


@pytest.mark.parametrize("kind", ["roberta", "modernbert"])
def test_batches_of_like_size_have_the_same_shapes(copies, kind):
    with on_the_device() as record:
        backbone, counts = load_backbone(copies[kind]), []
        for size, length in ((5, 33), (6, 34), (5, 37), (6, 35)):
            backbone.mask_states(
                [Prompt((0, 4, *[9 + n] * (length - 2 + 6 * (size == 5))), 1) for n in range(size)]
            )
            counts.append(len(record.product_shapes))
    assert len(set(counts)) == 1


@pytest.mark.parametrize("name", ["consprompt", "perfect", "supcon"])
def test_training_does_not_wait_for_the_device_at_every_step(copies, name):
    reads = []
    with on_the_device() as record:
        for steps in (2, 2, 5):  # the first also fills the caches
            before = record.reads
            build(name, copies["roberta"], steps=steps).fit(TEXTS, LABELS)
            reads.append(record.reads - before)
    assert reads[1] == reads[2] > 0


@pytest.fixture
def machine(monkeypatch):
    def detect(gpus=(), failure=None, **variables):
        def trial(name):
            if failure:
                raise failure

        monkeypatch.setenv("FEWSHOT_DEVICE", "")
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: "cuda" in gpus)
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: "mps" in gpus)
        monkeypatch.setattr(device, "_try_out", trial)
        return detect_hardware.__wrapped__()

    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.13.0"))
    return detect


@pytest.mark.parametrize(
    ("gpus", "zero_gpu", "expected"),
    [
        (("cuda", "mps"), "", ("cuda", "FacebookAI/roberta-large")),
        (("mps",), "", ("mps", "FacebookAI/roberta-large")),
        ((), "", ("cpu", "FacebookAI/roberta-base")),
        (("cuda",), "true", ("cpu", "FacebookAI/roberta-base")),
        (("cuda",), "false", ("cuda", "FacebookAI/roberta-large")),
    ],
)
def test_the_device_sets_the_default_model(machine, gpus, zero_gpu, expected):
    hardware = machine(gpus, SPACES_ZERO_GPU=zero_gpu)
    assert (hardware.device, hardware.default_model, hardware.notice) == (*expected, "")


def test_a_card_answers_in_float16_trains_in_bfloat16_and_keeps_older_fits_precision(machine):
    hardware = machine(["cuda"], FEWSHOT_PRECISION="")
    assert (hardware.precision, hardware.training_precision) == ("float16", "bfloat16")
    assert [hardware.nearest(name) for name in ("bfloat16", "int8", None)] == ["bfloat16", "int8", "float16"]


def test_a_card_that_fails_its_trial_gives_way_to_the_cpu_unless_it_was_demanded(machine, caplog):
    failure = RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore.")
    hardware = machine(["cuda"], failure)
    assert (hardware.device, hardware.default_model) == ("cpu", "FacebookAI/roberta-base")
    assert "no kernel image" in hardware.notice
    assert caplog.messages == [hardware.notice]
    with pytest.raises(InputError, match=r"no kernel image.*FEWSHOT_DEVICE"):
        machine(["cuda"], failure, FEWSHOT_DEVICE="cuda")
    assert machine(["cuda"], failure, FEWSHOT_DEVICE="cpu").notice == ""


def test_the_trial_catches_wrong_values_and_a_device_that_is_not_there(monkeypatch):
    device._try_out("cpu")
    if not torch.cuda.is_available():
        assert "did not work" in device._trouble_with("cuda")
    attend = torch.nn.functional.scaled_dot_product_attention
    scales = iter([1, -1])
    monkeypatch.setattr(
        torch.nn.functional, "scaled_dot_product_attention", lambda *x: attend(*x) * next(scales)
    )
    with pytest.raises(RuntimeError, match="wrong"):
        device._try_out("cpu")


def test_apples_gpu_is_not_used_with_a_torch_whose_attention_is_wrong(machine, monkeypatch):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.12.1"))
    hardware = machine(["mps"])
    assert hardware.device == "cpu"
    assert "torch>=2.13" in hardware.notice


def test_a_windows_user_with_an_nvidia_card_is_told_how_to_use_it(machine, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(shutil, "which", lambda name: None)
    assert machine().notice == ""
    monkeypatch.setattr(shutil, "which", lambda name: name)
    assert "download.pytorch.org/whl/cu" in machine().notice


@pytest.mark.parametrize("variable", ["FEWSHOT_DEVICE", "FEWSHOT_PRECISION"])
def test_an_unknown_device_or_precision_is_named(machine, variable):
    with pytest.raises(InputError, match=f'{variable} is "abacus"'):
        machine(**{variable: "abacus"})
