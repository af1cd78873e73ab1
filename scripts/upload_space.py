"""Upload the app to a Hugging Face Space: `make space SPACE=OWNER/NAME`.

Only the files that git tracks are sent, so saved classifiers, labelled files and .env stay here. The Space's
copy of README.md lists the models to preload for its hardware.
"""

import subprocess
import sys
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, SpaceCard, get_token

from fewshot_core.core.errors import FewshotError, InputError
from fewshot_core.deploy.hub.fetching import HUB_ID, explaining_hub_errors

ROOT = Path(__file__).parents[1]
_CPU_BACKBONE = "FacebookAI/roberta-base"
_GPU_BACKBONE = "FacebookAI/roberta-large"
_MODEL_FILES = "config.json,model.safetensors,tokenizer.json,tokenizer_config.json"
_POOLING_FILES = (
    "1_Pooling/config.json,config_sentence_transformers.json,modules.json,sentence_bert_config.json"
)
# README.md lists the models of the first page. A visitor can ask for these too. Without a list of files, the
# Space would download each model in every format.
_OTHER_MODELS = {
    "FacebookAI/xlm-roberta-base": f"{_MODEL_FILES},sentencepiece.bpe.model",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        f"{_MODEL_FILES},{_POOLING_FILES},sentencepiece.bpe.model,special_tokens_map.json"
    ),
    "cross-encoder/nli-deberta-v3-base": f"{_MODEL_FILES},added_tokens.json,special_tokens_map.json",
    "distilbert/distilroberta-base": f"{_MODEL_FILES},merges.txt,vocab.json",
}
# A module that an earlier upload left in these folders could be imported in place of a new one.
_CODE_FOLDERS = ("fewshot_core/", "ui/")


def tracked_files(root: Path) -> list[str]:
    """Return the paths that git tracks under `root`, without links, which could lead to untracked files."""
    try:
        listed = subprocess.run(["git", "ls-files", "-z"], cwd=root, capture_output=True, check=False).stdout
    except FileNotFoundError as error:
        raise InputError("git is not installed. It is needed to tell the app's files from yours.") from error
    names = listed.decode("utf-8").split("\0")
    if "README.md" not in names:
        raise InputError(
            f"{root} is not a git clone, so the app's files cannot be told from yours. Clone it."
        )
    return [name for name in names if (root / name).is_file() and not (root / name).is_symlink()]


def readme_for(hardware: str, readme: str) -> str:
    """Return the README with `preload_from_hub` listing every model that a Space on `hardware` can load."""
    card = SpaceCard(readme)
    entries = (entry.partition(" ") for entry in card.data.get("preload_from_hub", []))
    files_by_model = {model: files for model, _, files in entries}
    # ZeroGPU lends a GPU only for training, so the app takes the CPU's model there.
    has_own_gpu = not hardware.startswith(("cpu", "zero"))
    if has_own_gpu and _CPU_BACKBONE in files_by_model:
        files_by_model[_GPU_BACKBONE] = files_by_model.pop(_CPU_BACKBONE)
    for model, files in _OTHER_MODELS.items():
        files_by_model.setdefault(model, files)
    card.data["preload_from_hub"] = [f"{model} {files}".strip() for model, files in files_by_model.items()]
    return str(card)


def upload(space: str, root: Path = ROOT) -> None:
    """Send the tracked files to `space` in one commit. A Space that does not exist is created as private."""
    named = HUB_ID.fullmatch(space)
    if not named or named["revision"]:
        raise InputError("Name the Space as in: make space SPACE=OWNER/NAME")
    if not get_token():
        raise InputError("You are not logged in to the Hub. Run `hf auth login`, or set HF_TOKEN.")
    names = tracked_files(root)
    hub = HfApi()
    with explaining_hub_errors(f'The app could not be uploaded to "{space}"'):
        hub.create_repo(space, repo_type="space", space_sdk="gradio", private=True, exist_ok=True)
        info = hub.space_info(space)
        hardware = (
            info.runtime and (info.runtime.requested_hardware or info.runtime.hardware)
        ) or "cpu-basic"
        contents: dict[str, Path | bytes] = {name: root / name for name in names}
        contents["README.md"] = readme_for(hardware, (root / "README.md").read_text("utf-8")).encode()
        untracked = {file.rfilename for file in info.siblings or ()} - {*names, ".gitattributes"}
        old_code = {name for name in untracked if name.startswith(_CODE_FOLDERS)}
        additions = [CommitOperationAdd(name, content) for name, content in contents.items()]
        deletions = [CommitOperationDelete(name) for name in sorted(old_code)]
        hub.create_commit(space, [*additions, *deletions], repo_type="space", commit_message="Update the app")
    visibility = "private" if info.private else "public"
    print(f"Uploaded {len(names):,} files to the {visibility} Space {space}, with the models for {hardware}.")
    if others := sorted(untracked - old_code):
        print(f"The Space also has files that git does not track. They were kept: {', '.join(others)}")


if __name__ == "__main__":
    try:
        upload(sys.argv[1] if len(sys.argv) > 1 else "")
    except FewshotError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
