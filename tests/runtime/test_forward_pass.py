"""The packed forward pass, against transformers' own."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.utils._python_dispatch import TorchDispatchMode

from fewshot_core.core.errors import FewshotError
from fewshot_core.prompts.tokenizer import Prompt
from fewshot_core.runtime import load_backbone
from fewshot_core.runtime.deltas import LowRank
from fewshot_core.runtime.download import find_model
from fewshot_core.runtime.encoders import linear, packed
from fewshot_core.runtime.encoders.attention import PaddedAttention
from fewshot_core.runtime.encoders.batching import run_batches
from fewshot_core.runtime.encoders.packed import PackedEncoder
from fewshot_core.runtime.encoders.reference import ReferenceEncoder
from fewshot_core.runtime.tuned import TunedModel

from ..support.engine import LABELS, QUERIES, TEXTS, build, oracle

SENTENCES = ["<mask>", "A small gem. It was <mask>.", f"Just <mask>! {' '.join(TEXTS)}"]
DEMONSTRATIONS = ["Lovely. It was great.</s>Awful. It was terrible.</s>", "Never again. It was terrible.</s>"]


def prompt_of(model, text, demonstrations=""):
    tokens = model.tokens(demonstrations + text)
    context = len(model.tokens(demonstrations)) - 1 if demonstrations else 0
    return Prompt(tokens, tokens.index(model.tokenizer.mask_token_id), context)


def assert_match(backbone, states, expected):
    vectors, logits = map(np.array, zip(*expected, strict=True))
    weights, biases = backbone.decoder(range(logits.shape[1]))
    assert_allclose(states[:, 0], vectors, atol=1e-3, rtol=0)
    assert_allclose(states[:, 1] @ weights.T + biases, logits, atol=1e-3, rtol=0)


def assert_matches_transformers(name, sentences):
    backbone, model = load_backbone(name), oracle(find_model(name).folder)
    backbone.clear_caches()
    prompts = [prompt_of(model, text) for text in sentences]
    assert_match(backbone, backbone.mask_states(prompts), [model.at_mask(p.tokens) for p in prompts])
    return backbone


@pytest.mark.parametrize("kind", ["roberta", "bert", "modernbert"])
def test_logits_match_transformers(tiny_models, kind):
    longest = "the" + " the" * 507 + " <mask>"
    backbone = assert_matches_transformers(tiny_models[kind], [*SENTENCES, longest])
    assert isinstance(backbone.encoder, ReferenceEncoder if kind == "modernbert" else PackedEncoder)


@pytest.mark.model
def test_logits_match_transformers_on_real_weights(real_model):
    assert_matches_transformers(real_model, SENTENCES)


@pytest.mark.parametrize("kind", ["roberta", "bert"])
def test_cached_demonstrations_match_transformers_when_they_cannot_see_the_text(tiny_models, kind):
    backbone, model = load_backbone(tiny_models[kind]), oracle(tiny_models[kind])
    prompts = [prompt_of(model, text, shown) for text in SENTENCES for shown in (*DEMONSTRATIONS, "")]
    expected = []
    for prompt in prompts:
        hidden = torch.zeros(1, 1, len(prompt.tokens), len(prompt.tokens))
        hidden[..., : prompt.context, prompt.context :] = -torch.inf
        expected.append(model.at_mask(prompt.tokens, attention_mask=hidden))
    joint = backbone.mask_states(prompts)
    cached = backbone.mask_states(prompts, cached=True)
    assert_match(backbone, cached, expected)
    assert np.abs(cached - joint).max() > 0.01


def test_a_model_that_cannot_cache_demonstrations_says_so(tiny_models):
    method = build("icl", tiny_models["modernbert"], demo_encoding="cached").fit(TEXTS, LABELS)
    assert method.plan_.caption == "2 demo sets, joint"
    assert any("cache demonstrations" in note for note in method.notes_)
    assert method.predict_proba(QUERIES).shape == (4, 3)


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.names.append(operation.__name__)
        return operation(*args, **(kwargs or {}))


@pytest.mark.parametrize("cached", [False, True])
def test_a_gpus_padded_attention_gives_the_same_states(tiny_model, backbone, monkeypatch, cached):
    shown = (*DEMONSTRATIONS, "")
    prompts = [prompt_of(oracle(tiny_model), text, demos) for text in SENTENCES for demos in shown]
    expected = backbone.mask_states(prompts, cached)
    backbone.clear_caches()
    monkeypatch.setattr(packed, "attention_on", lambda _: PaddedAttention)
    assert_allclose(backbone.mask_states(prompts, cached), expected, atol=1e-4)


@pytest.mark.parametrize("cached", [False, True])
def test_on_a_gpu_the_operations_do_not_grow_with_the_batch(tiny_model, backbone, monkeypatch, cached):
    monkeypatch.setattr(packed, "attention_on", lambda _: PaddedAttention)
    encoder, counts = backbone.encoder, []
    for size in (4, 256):
        texts = [f"{'very ' * (n % 9)}<mask>" for n in range(size)]
        prompts = [prompt_of(oracle(tiny_model), text, DEMONSTRATIONS[0]) for text in texts]
        context = encoder.encode_context(prompts[0].tokens[: prompts[0].context])
        with torch.no_grad(), Operations() as operations:
            encoder.encode(prompts, [context] * size if cached else None)
        counts.append(len(operations.names))
        # Reading a value waits for the GPU. Only the indexes, made once on the CPU, are read.
        assert sum(name.startswith(("_local_scalar", "nonzero")) for name in operations.names) <= 4
    assert counts[0] == counts[1]


def test_padding_counts_towards_a_batch():
    prompts, sizes = [Prompt((), number) for number in range(6)], []
    lengths = [1, 1, 1, 1, 30, 30]
    list(run_batches(encoder_with_room_for(9, None, sizes), prompts, lengths, 64, padded=lengths))
    assert sizes == [4, 2]


@pytest.mark.parametrize(("kind", "layers"), [("roberta", 1), ("roberta", 2), ("bert", 9)])
def test_adapter_gradients_match_transformers(tiny_models, kind, layers):
    backbone = load_backbone(tiny_models[kind])
    prompts = [prompt_of(oracle(tiny_models[kind]), text) for text in (*SENTENCES, SENTENCES[1])]
    tuned, rng = TunedModel(backbone, lambda shared: LowRank(shared, layers, 4, 0)), np.random.default_rng(0)
    tuned.restore({name: rng.normal(0, 0.1, value.shape) for name, value in tuned.state().items()})
    parameters = list(tuned.delta.parameters.values())
    assert len(parameters) == min(layers, 3) * 6 * 2
    direction = torch.tensor(rng.normal(size=(4, 2, 32)), dtype=torch.float32, device=backbone.model.device)

    expected = ReferenceEncoder(backbone.model, torch.float32).encode(prompts, delta=tuned.delta)
    gradients = torch.autograd.grad((expected * direction).sum(), parameters)
    assert_allclose(tuned.mask_states(prompts), expected.detach().cpu(), atol=1e-4)
    for _ in ("first", "with the lower layers remembered"):
        found = torch.autograd.grad((tuned.training_states(prompts) * direction).sum(), parameters)
        for ours, theirs in zip(found, gradients, strict=True):
            assert theirs.abs().max() > 0
            assert_allclose(ours.cpu(), theirs.cpu(), atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "name", "options"),
    [
        ("roberta", "icl", {}),
        ("roberta", "icl", {"demo_encoding": "cached"}),
        ("roberta", "consprompt", {}),
        ("modernbert", "icl", {}),
        ("modernbert", "consprompt", {}),
    ],
)
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_reduced_precision_stays_close(tiny_models, monkeypatch, kind, name, options, precision):
    if name == "consprompt":
        options = {"sentence_model": tiny_models["roberta"]}
    exact = build(name, tiny_models[kind], **options).fit(TEXTS, LABELS)
    monkeypatch.setattr("fewshot_core.methods.contract.present_precision", lambda: precision)
    close = build(name, tiny_models[kind], **options).fit(TEXTS, LABELS)
    gap = np.abs(close.predict_proba(QUERIES) - exact.predict_proba(QUERIES)).max()
    is_in_float32 = (name, precision) == ("consprompt", "float16")  # where gradients would underflow
    assert gap < 1e-4 if is_in_float32 else 1e-6 < gap < 0.05
    assert close.origin_["precision"] == ("float32" if is_in_float32 else precision)
    for curve, values in close.loss_curves().items() if name == "consprompt" else ():
        assert_allclose(values, exact.loss_curves()[curve], rtol=0.1)
    assert all(np.abs(value).max() > 0 for value in close.tensors_.values())


def encoder_with_room_for(room, error, sizes):
    def encode(prompts):
        sizes.append(len(prompts))
        if len(prompts) > room:
            raise error
        return torch.tensor([[prompt.mask] for prompt in prompts])

    return encode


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
    prompts, sizes = [Prompt((), number) for number in range(9)], []
    results = list(run_batches(encoder_with_room_for(2, error, sizes), prompts, [10] * 9, max_tokens=80))
    assert sizes == [8, 4, 2, 2, 2, 2, 1]
    assert [(index, result[0]) for index, result, _ in results] == [(n, n) for n in range(9)]
    with pytest.raises(FewshotError, match="Memory ran out"):
        list(run_batches(encoder_with_room_for(0, error, []), prompts, [10] * 9, max_tokens=80))


def test_other_failures_are_not_taken_for_lack_of_memory():
    encode = encoder_with_room_for(1, RuntimeError("shapes differ"), [])
    with pytest.raises(RuntimeError, match="shapes differ"):
        list(run_batches(encode, [Prompt((), 0)] * 2, [1, 1], max_tokens=80))


@pytest.mark.parametrize("onednn", [False, True])
def test_both_kernels_compute_a_linear_layer_and_its_gradient(onednn, monkeypatch):
    if onednn and not torch.backends.mkldnn.is_available():
        pytest.skip("This build of torch has no oneDNN")
    monkeypatch.setattr(linear, "_onednn_is_faster", lambda: onednn)
    module, x = torch.nn.Linear(48, 80), torch.linspace(-2, 2, 7 * 48).reshape(7, 48).requires_grad_()
    layer, expected = (
        linear.FrozenLinear("layer", module.weight, module.bias, torch.float32),
        torch.nn.functional.gelu(module(x)),
    )
    assert_allclose(layer(x.detach(), gelu=True), expected.detach(), atol=1e-5)
    gradients = [torch.autograd.grad(y.square().sum(), x)[0] for y in (layer(x, gelu=True), expected)]
    assert_allclose(*gradients, atol=1e-4)
    assert (layer.kernel.is_packed, layer.transposed.is_packed) == (onednn, onednn)
