"""The engine stands without the page, and a student without torch."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fewshot_core import load
from fewshot_core.methods.registry import methods

from ..student.made import FRESH
from ..support.engine import LABELS, TEXTS, build
from ..support.messages import write_csv
from .running import ROOT, Running, without

pytestmark = pytest.mark.slow
OF_THE_APP = ("gradio", "plotly", "umap", "faiss", "onnx", "pyarrow", "sqlite_utils", "pandas")
PREDICT_WITH_EACH = """
import sys
sys.modules.update(dict.fromkeys({barred}))
from fewshot_core import cli, load
for folder in sys.argv[2:]:
    load(folder).predict(["A small gem."])
    cli.build()(["predict", folder, sys.argv[1], "--json"], standalone_mode=False)
"""


def test_every_method_loads_and_predicts_without_what_only_the_app_needs(tiny_model, tmp_path):
    queries, wanted = ["A small gem.", "The battery died at once."], {}
    for name in methods():
        fitted = build(name, tiny_model).fit(TEXTS, LABELS)
        fitted.save(tmp_path / name)
        wanted[name] = fitted.predict_proba(queries)
    file = write_csv(tmp_path / "texts.csv", [[text] for text in queries], "text")
    command = [sys.executable, "-c", PREDICT_WITH_EACH.format(barred=OF_THE_APP), file]
    run = subprocess.run(
        [*command, *(tmp_path / name for name in wanted)], cwd=ROOT, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    for name, line in zip(wanted, run.stdout.splitlines(), strict=True):
        np.testing.assert_allclose(json.loads(line)["probabilities"], wanted[name], atol=1e-4, err_msg=name)


def test_the_version_is_printed_without_torch():
    printed = subprocess.check_output(
        [*without("torch", "sklearn", *OF_THE_APP), "--version"], cwd=ROOT, text=True
    )
    assert re.fullmatch(r"fewshot-lab \d+\.\d+\.\d+\n", printed)


@pytest.mark.model  # it downloads packages
@pytest.mark.skipif(sys.platform == "win32", reason="An image's steps are for a POSIX shell.")
def test_the_dockerfiles_steps_give_a_small_install_that_serves_offline(student_folder, saved, tmp_path):
    """No image is built: the steps run in a new folder, with this Python in place of the image's."""
    home, base = tmp_path / "home", Path(sys.executable).resolve().parent
    home.mkdir()
    (tmp_path / "python").symlink_to(Path(sys.executable).resolve())
    environment = {
        **os.environ,
        "PATH": os.pathsep.join(map(str, (tmp_path, base, os.defpath))),
        "PYTHONPATH": "",
    }
    arguments = {"CLASSIFIER": str(student_folder)}
    for step, rest in re.findall(r"^([A-Z]+) (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE):
        rest = rest.replace("/srv/fewshot", str(home)).replace("$PATH", environment["PATH"])
        rest = re.sub(r"\$(\w+)", lambda name: arguments[name[1]], rest)
        if step == "ARG":
            arguments.setdefault(*rest.split("="))
        elif step == "ENV":
            environment |= dict(pair.split("=") for pair in shlex.split(rest))
        elif step == "COPY":
            source, target = ROOT / rest.split()[-2], home / rest.split()[-1]
            target.parent.mkdir(exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, target)
        elif step == "RUN" and not rest.startswith("useradd"):
            run = subprocess.run(rest, shell=True, cwd=home, env=environment, capture_output=True, text=True)
            assert run.returncode == 0, run.stderr
        elif step == "CMD":
            program, command, folder, *_ = json.loads(rest)  # its address is for a container alone
    assert command == "serve"

    installed = {path.name.split("-")[0] for path in home.glob("venv/lib/*/site-packages/*")}
    assert "onnxruntime" in installed
    assert not installed & {"torch", "scipy", "sklearn", *OF_THE_APP}
    files = (path for path in (home / "venv" / "lib").rglob("*") if path.is_file())
    assert sum(path.stat().st_size for path in files) < 250e6
    fewshot = str(home / "venv" / "bin" / program)
    with Running([fewshot], folder, home, **environment) as server:
        _, replies = server.ask("/", {"inputs": FRESH[:8]})
    wanted = load(student_folder).predict(FRESH[:8]).tolist()
    assert [reply[0]["label"] for reply in replies] == wanted

    def run_there(*given):
        return subprocess.run([fewshot, *given], cwd=home, env=environment, capture_output=True, text=True)

    file = write_csv(home / "texts.csv", [[text] for text in FRESH], "text")
    assert json.loads(run_there("predict", folder, file, "--json").stdout)["predictions"][:8] == wanted
    refused = run_there("predict", saved, file)
    assert (refused.returncode, "./serving[torch]" in refused.stderr) == (2, True)
