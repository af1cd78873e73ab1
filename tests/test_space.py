"""`make space`, with the Hub's real client, against a stand-in for the Hub."""

import subprocess

import pytest
from huggingface_hub import SpaceCard

from fewshot_core.app.policy import SUGGESTED_MODELS
from fewshot_core.cli.warm import other_models
from fewshot_core.core.errors import InputError, StoreError
from scripts.upload_space import ROOT, upload

from .serving.stand_in_hub import Repository
from .serving.test_hub import hub  # noqa: F401 (a fixture)

BASE, LARGE = SUGGESTED_MODELS[:2]
README = (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.fixture
def clone(tmp_path):
    """A clone with three tracked files and a tracked link, beside files of the user's own."""
    root = tmp_path / "clone"
    for name in (
        "app.py",
        "ui/naïve page.py",
        ".env",
        "labelled.csv",
        "saved/classifier.json",
        "ui/notes.txt",
    ):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name, encoding="utf-8")
    (root / "README.md").write_text(README, encoding="utf-8")
    (root / "link").symlink_to(".env")
    subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
    subprocess.run(["git", "add", "README.md", "app.py", "ui/naïve page.py", "link"], cwd=root, check=True)
    return root


def test_a_new_space_is_private_and_gets_only_tracked_files(hub, clone):  # noqa: F811
    upload("me/lab", clone)
    space = hub.repositories["me/lab"]
    assert space.is_private
    assert set(space.files) == {"README.md", "app.py", "ui/naïve page.py"}
    assert (clone / "README.md").read_text(encoding="utf-8") == README
    card = SpaceCard(space.files["README.md"].decode())
    assert (card.data.python_version, card.data.sdk) == ("3.12.12", "gradio")
    assert card.text == SpaceCard(README).text


@pytest.mark.parametrize(
    ("hardware", "backbone"), [("cpu-basic", BASE), ("zero-a10g", BASE), ("l4x1", LARGE)]
)
def test_a_space_preloads_the_models_of_its_hardware(hub, clone, hardware, backbone):  # noqa: F811
    space = hub.repositories["me/lab"] = Repository(False, hardware=hardware)
    upload("me/lab", clone)
    entries = SpaceCard(space.files["README.md"].decode()).data["preload_from_hub"]
    files_by_model = dict(entry.split() for entry in entries)
    language_models, sentence_models = other_models()
    assert set(files_by_model) == {backbone, *language_models, *sentence_models}
    assert all("model.safetensors" in files for files in files_by_model.values())


def test_old_code_is_removed_and_other_files_are_kept_and_named(hub, clone, capsys):  # noqa: F811
    space = hub.repositories["me/lab"] = Repository(
        False, {"0" * 40: {"ui/old.py": b"", "starter.zip": b"mine"}}
    )
    upload("me/lab", clone)
    assert "ui/old.py" not in space.files
    assert space.files["starter.zip"] == b"mine"
    assert "kept: starter.zip" in capsys.readouterr().out


def test_nothing_is_sent_without_a_name_a_clone_or_access(hub, clone, tmp_path, monkeypatch):  # noqa: F811
    with pytest.raises(InputError, match="SPACE=OWNER/NAME"):
        upload("", clone)
    with pytest.raises(InputError, match="not a git clone"):
        upload("me/lab", tmp_path)
    monkeypatch.setenv("HF_TOKEN", "hf_wrong")
    with pytest.raises(StoreError, match="could not be uploaded"):
        upload("me/lab", clone)
    assert hub.repositories == {}
