"""Kill each command at each of its file operations, and check what is left. It needs Linux or macOS.

Each command first writes an old output. It then runs again on other inputs, and dies just before its first
operation on a file near the output, then before its second, and so on until it ends by itself.
"""

import argparse
import os
import shlex
import shutil
import sys
import tempfile
import zipfile
from collections import Counter
from contextlib import chdir
from itertools import count
from pathlib import Path
from typing import Any

from fewshot_core.core.writing.files import is_written, read_whole

DATA = Path(__file__).parents[2] / "examples" / "data"
KILLED = 137
_OPERATIONS = {"open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.truncate"}
_METHOD = "--methods embedding --set embedding.sentence_model=model"
# {n} is 1 for the old output and 2 for the new. Everything is written in out/.
COMMANDS = {
    "predict": ("predict saved{n}/embedding pool.csv --output out/a.csv", "a.csv"),
    "predict, a workbook": ("predict saved{n}/embedding pool.csv --output out/a.xlsx", "a.xlsx"),
    "predict --save-rule": ("predict out/embedding pool.csv --max-error 0.{n} --save-rule", "embedding"),
    "shares": ("shares saved{n}/embedding pool.csv --output out/a.xlsx", "a.xlsx"),
    "suggest": ("suggest pool.csv --count {n} --at-random --output out/a.csv", "a.csv"),
    "correct": ("correct train{n}.csv corrected.csv --output out/a.csv", "a.csv"),
    "sessions export": ("sessions export {n} out/a.zip", "a.zip"),
    "compare --save": (f"compare train{{n}}.csv {_METHOD} --save out", "embedding"),
    "distill": ("distill saved{n}/embedding --texts pool.csv --epochs 0 --student model --output out/s", "s"),
}

Content = dict[str, bytes]


def run(command: str, dies_at: int = -1) -> int:
    """Run a command in a fork, which dies at the file operation `dies_at`, and return its exit status."""
    if process := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
    operations = count()
    watched = f"{Path('out').resolve()}{os.sep}"

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _OPERATIONS or isinstance(arguments[0], int):
            return
        is_reading = event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
        is_near = str(Path(os.fsdecode(arguments[0])).absolute()).startswith(watched)
        if is_near and not is_reading and next(operations) == dies_at:
            os._exit(KILLED)

    try:
        from ui.console import main as fewshot

        log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        os.dup2(log, 1)
        os.dup2(log, 2)
        sys.argv = ["fewshot", *shlex.split(command)]
        sys.addaudithook(watch)
        fewshot()
    except SystemExit as ended:
        os._exit(int(ended.code or 0))
    finally:
        os._exit(1)


def succeed(command: str) -> None:
    if run(command):
        sys.exit(f"fewshot {command}\n{Path('log').read_text()}")


def content_of(path: Path, names: list[str]) -> Content:
    """Return an output's files as Fewshot Lab reads them, without a workbook's time of writing."""
    if path.is_dir():
        return {name: read_whole(path / name) for name in names if is_written(path / name)}
    if not zipfile.is_zipfile(path):
        return {"": path.read_bytes()}
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name != "docProps/core.xml"}


def outcomes(command: str, name: str) -> Counter[str]:
    """Count the kills that left the old output, the new one or a mixture."""
    out = Path("out")
    found = Counter[str]()
    shutil.rmtree(out, ignore_errors=True)
    shutil.copytree("saved1", out)
    succeed(command.format(n=1))
    shutil.copytree(out, "before")
    names = sorted({path.name for path in (out / name).glob("*")} - {"README.md", "report.json"})
    old = content_of(out / name, names)
    succeed(command.format(n=2))
    new = content_of(out / name, names)
    assert old != new, "the two runs must differ"
    for step in count():
        shutil.rmtree(out)
        shutil.copytree("before", out)
        status = run(command.format(n=2), dies_at=step)
        left = content_of(out / name, names)
        state = "old" if left == old else "new" if left == new else "MIXED"
        in_place = {n: (out / name / n).read_bytes() for n in names if (out / name / n).exists()}
        # Other programs see only the files that are in place.
        is_of_one_run = in_place.items() <= old.items() or in_place.items() <= new.items()
        found[state if is_of_one_run else "MIXED"] += 1
        if status != KILLED:
            shutil.rmtree("before")
            found["FAILED"] += status != 0 or state != "new"
            return +found
    raise AssertionError


def prepare() -> None:
    """Write a tiny model, and fit two tasks that differ in the name of a class."""
    if not (process := os.fork()):  # a process that has used torch cannot fork safely
        from tests.support.tiny import save_tiny_model

        save_tiny_model(Path("model"))
        os._exit(0)
    os.waitpid(process, 0)
    os.environ.update(FEWSHOT_DB="sessions.db", FEWSHOT_CACHE="cache", FEWSHOT_SENTENCE_MODEL="model")
    shutil.copy(DATA / "pool.csv", "pool.csv")
    train = (DATA / "train.csv").read_text(encoding="utf-8")
    Path("train1.csv").write_text(train, encoding="utf-8")
    Path("train2.csv").write_text(train.replace("floats an idea", "an idea"), encoding="utf-8")
    Path("corrected.csv").write_text("text,correction\nWho has the key?,needs an answer\n", encoding="utf-8")
    for number in (1, 2):
        succeed(f"compare train{number}.csv {_METHOD} --save saved{number}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(COMMANDS), help=", ".join(COMMANDS))
    names = parser.parse_args().names
    sys.path.insert(0, str(DATA.parents[1]))
    import fewshot_core.methods.registry
    import fewshot_core.runtime.sentences  # noqa: F401 (so that no run has to import torch)

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        prepare()
        is_sound = True
        for name in names:
            found = outcomes(*COMMANDS[name])
            is_sound &= set(found) == {"old", "new"}
            print(name, dict(found), flush=True)
    sys.exit(not is_sound)


if __name__ == "__main__":
    main()
