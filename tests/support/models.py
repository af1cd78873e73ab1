import pytest

from fewshot_core.runtime import load_backbone

from .tiny import save_tiny_model


@pytest.fixture(scope="session")
def tiny_models(tiny_model, tmp_path_factory):
    """RoBERTa and BERT take the packed forward pass, and ModernBERT takes transformers' own."""
    others = {kind: save_tiny_model(tmp_path_factory.mktemp(kind), kind) for kind in ("bert", "modernbert")}
    return {"roberta": tiny_model, **others}


@pytest.fixture
def backbone(tiny_model):
    """The shared tiny backbone, with nothing cached."""
    shared = load_backbone(tiny_model)
    shared.clear_caches()
    return shared
