"""The examples of the quick start and the how-tos run as they stand, on the data that ships."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from fewshot_core.runtime.device import Hardware, detect_hardware

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"```(console|python)\n(.*?)```", re.DOTALL)
PAGES = [*(ROOT / "docs").glob("quick-start.md"), *sorted((ROOT / "docs" / "how-to").glob("*.md"))]


@pytest.fixture
def with_tiny_models(monkeypatch, tiny_model):
    """Every model that an example would download is the tiny one, at the default precision."""
    from fewshot_core.runtime import download

    find = download.find_model

    def tiny(name, *_, **__):
        return find(name if Path(name).is_dir() else tiny_model + ("-nli" if "nli" in name else ""))

    monkeypatch.setattr(Hardware, "default_model", tiny_model)
    monkeypatch.setattr("fewshot_core.runtime.full_name", lambda name: str(tiny(str(name)).folder))
    monkeypatch.setenv("FEWSHOT_SENTENCE_MODEL", tiny_model)
    monkeypatch.delenv("FEWSHOT_PRECISION")
    detect_hardware.cache_clear()
    yield
    detect_hardware.cache_clear()


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.stem
)
def test_the_examples_run(page, tmp_path, monkeypatch, fewshot, with_tiny_models):
    shutil.copytree(ROOT / "examples" / "data", tmp_path / "examples" / "data")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(compile(block, page, "exec"), names)
            continue
        for command, *arguments in map(shlex.split, block.replace("\\\n", "").splitlines()):
            assert command == "fewshot"
            fewshot(*arguments)
