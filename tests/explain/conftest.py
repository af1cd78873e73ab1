import pytest

from fewshot_core.explain.umap_client import UmapClient


@pytest.fixture(autouse=True)
def quick_maps(monkeypatch):
    """The same stand-in as the `lab` fixture's. The browser tests cover the real UMAP."""
    monkeypatch.setattr(UmapClient, "project", lambda self, points, seed: points[:, :2])
