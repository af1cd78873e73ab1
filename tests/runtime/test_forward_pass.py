"""The fast forward pass, against transformers' own."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.utils._python_dispatch import TorchDispatchMode

from fewshot_core.core.progress import Monitor, monitoring
from fewshot_core.prompts.tokenizer import Prompt
from fewshot_core.runtime import load_backbone
from fewshot_core.runtime.deltas import LowRank, Prefix
from fewshot_core.runtime.download import find_model
from fewshot_core.runtime.encoders import attention, fast, linear
from fewshot_core.runtime.encoders.fast import FastEncoder
from fewshot_core.runtime.encoders.layouts import PaddedLayout
from fewshot_core.runtime.encoders.reference import ReferenceEncoder
from fewshot_core.runtime.tuned import TunedModel

from ..support.engine import LABELS, QUERIES, TEXTS, build, oracle

SENTENCES = ["<mask>", "A small gem. It was <mask>.", f"Just <mask>! {' '.join(TEXTS)}"]
DEMONSTRATIONS = ["Lovely. It was great.</s>Awful. It was terrible.</s>", "Never again. It was terrible.</s>"]


def prompt_of(model, text, demonstrations=""):
    tokens = model.tokens(demonstrations + text)
    context = len(model.tokens(demonstrations)) - 1 if demonstrations else 0
    return Prompt(tokens[context:], tokens.index(model.tokenizer.mask_token_id), tokens[:context])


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
    assert isinstance(backbone.encoder, ReferenceEncoder if kind == "modernbert" else FastEncoder)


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


def pad_as_on_a_gpu(monkeypatch):
    def lay_out(prompts, device, most_tokens, skips_contexts):
        return PaddedLayout(prompts, skips_contexts, device, most_tokens)

    monkeypatch.setattr(fast, "lay_out", lay_out)


@pytest.mark.parametrize("cached", [False, True])
def test_a_gpus_padded_attention_gives_the_same_states(tiny_model, backbone, monkeypatch, cached):
    shown = (*DEMONSTRATIONS, "")
    prompts = [prompt_of(oracle(tiny_model), text, demos) for text in SENTENCES for demos in shown]
    expected = backbone.mask_states(prompts, cached)
    backbone.clear_caches()
    pad_as_on_a_gpu(monkeypatch)
    assert_allclose(backbone.mask_states(prompts, cached), expected, atol=1e-4)


@pytest.mark.parametrize("cached", [False, True])
def test_on_a_gpu_the_operations_do_not_grow_with_the_batch(tiny_model, backbone, monkeypatch, cached):
    pad_as_on_a_gpu(monkeypatch)
    encoder, counts = backbone.encoder, []
    encoder.encode([prompt_of(oracle(tiny_model), "<mask>")])  # which makes the kernels
    monkeypatch.setattr(encoder, "shared_layers", 0)
    for size in (256, 1024):
        texts = [f"{'very ' * (n % 9)}<mask>" for n in range(size)]
        prompts = [prompt_of(oracle(tiny_model), text, DEMONSTRATIONS[0]) for text in texts]
        context = encoder.encode_context(prompts[0].tokens[: prompts[0].context])
        with torch.no_grad(), Operations() as operations:
            encoder.encode(prompts, [context] * size if cached else None)
        counts.append(len(operations.names))
        # Reading a value would wait for the GPU.
        assert not any(name.startswith(("_local_scalar", "nonzero")) for name in operations.names)
    assert counts[0] == counts[1]


def shaken(tuned):
    rng = np.random.default_rng(0)
    tuned.restore({name: rng.normal(0, 0.1, value.shape) for name, value in tuned.state().items()})
    return tuned


@pytest.mark.parametrize("make", [lambda b: LowRank(b, 2, 4, 0), lambda b: Prefix(b, 2, "It was great", 3)])
def test_a_padded_batch_trains_as_a_packed_one(tiny_model, backbone, monkeypatch, make):
    prompts = [prompt_of(oracle(tiny_model), text) for text in SENTENCES]
    tuned = shaken(TunedModel(backbone, make))

    def gradients():
        backbone.clear_caches()
        total = tuned.training_states(prompts).sin().sum()
        return [own.cpu() for own in torch.autograd.grad(total, list(tuned.delta.parameters.values()))]

    expected = gradients()
    pad_as_on_a_gpu(monkeypatch)
    for ours, theirs in zip(gradients(), expected, strict=True):
        assert_allclose(ours, theirs, atol=1e-3)


def test_a_tuned_model_starts_from_the_frozen_passs_lower_layers(tiny_model, backbone):
    if backbone.hardware.is_gpu:
        pytest.skip("A GPU runs the lower layers again")
    prompts = [prompt_of(oracle(tiny_model), text) for text in SENTENCES]
    tuned = shaken(TunedModel(backbone, lambda shared: LowRank(shared, 1, 4, 0)))

    def with_layers_run():
        with Operations() as operations:
            states = tuned.mask_states(prompts)
        return states, sum(name.startswith("native_layer_norm") for name in operations.names) // 2

    alone, layers_alone = with_layers_run()
    backbone.clear_caches()
    backbone.mask_states(prompts)
    shared, layers_shared = with_layers_run()
    assert (layers_alone - 1, layers_shared) == (3, 1)  # the embeddings and the head have a norm each
    assert_allclose(shared, alone, atol=1e-5)


@pytest.mark.parametrize("kind", ["roberta", "modernbert"])
@pytest.mark.parametrize("was_enabled", [True, False])
def test_cudnns_attention_is_off_in_every_pass_and_as_it_was_afterwards(
    tiny_models, monkeypatch, kind, was_enabled
):
    attend, seen = torch.nn.functional.scaled_dot_product_attention, []

    def spy(*args, **kwargs):
        seen.append(torch.backends.cuda.cudnn_sdp_enabled())
        return attend(*args, **kwargs)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", spy)
    usual = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(was_enabled)
    try:
        method = build("consprompt", tiny_models[kind], sentence_model=tiny_models["roberta"], steps=1)
        method.fit(TEXTS, LABELS).predict([f"{kind} {was_enabled}"])
        assert torch.backends.cuda.cudnn_sdp_enabled() == was_enabled
    finally:
        torch.backends.cuda.enable_cudnn_sdp(usual)
    assert set(seen) == {False}


def test_cudnn_stays_off_until_the_last_of_two_interleaved_passes_ends():
    switch = attention.without_cudnn_attention()
    switch.__enter__()
    switch.__enter__()
    switch.__exit__()
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    switch.__exit__()
    assert torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize(("kind", "preset"), [("roberta", "quick"), ("roberta", "paper")])
def test_dropout_depends_on_the_seed_alone(tiny_models, kind, preset):
    class Disturbing(Monitor):
        def checkpoint(self):
            torch.rand(1, device=load_backbone(tiny_models[kind]).hardware.device)

    def losses(dropout):
        method = build("prompt-ft", tiny_models[kind], preset=preset, steps=2, dropout=dropout)
        method.fit(TEXTS, LABELS)
        assert_allclose(method.predict_proba(QUERIES), method.predict_proba(QUERIES))
        return method.losses_["cross-entropy"]

    state = torch.get_rng_state()
    first = losses(0.3)
    assert torch.equal(torch.get_rng_state(), state)
    with monitoring(Disturbing()):
        assert_allclose(losses(0.3), first, rtol=1e-4)
    assert np.abs(losses(0.0) - first).min() > 1e-3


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
    assert 1e-6 < gap < 0.05
    assert close.origin_["precision"] == precision
    for curve, values in close.loss_curves().items() if name == "consprompt" else ():
        assert_allclose(values, exact.loss_curves()[curve], rtol=0.1)
    assert all(np.abs(value).max() > 0 for value in close.tensors_.values())


@pytest.mark.parametrize("onednn", [False, True])
def test_both_kernels_compute_a_linear_layer_and_its_gradient(onednn, monkeypatch):
    if onednn and not torch.backends.mkldnn.is_available():
        pytest.skip("This build of torch has no oneDNN")
    monkeypatch.setattr(linear, "_onednn_is_faster", lambda: onednn)
    module, x = torch.nn.Linear(48, 80), torch.linspace(-2, 2, 7 * 48).reshape(7, 48).requires_grad_()
    layer, expected = (
        linear.FrozenLinear([(module.weight, module.bias)], torch.float32),
        torch.nn.functional.gelu(module(x)),
    )
    assert_allclose(layer(x.detach(), gelu=True), expected.detach(), atol=1e-5)
    gradients = [torch.autograd.grad(y.square().sum(), x)[0] for y in (layer(x, gelu=True), expected)]
    assert_allclose(*gradients, atol=1e-4)
    assert layer.kernel.is_packed == layer.transposed.is_packed == onednn
