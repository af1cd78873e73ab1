"""Lays the app out as a Space does: its files alone, and a Python that has only requirements.txt."""

import shutil
import subprocess
import venv
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from .driver import ROOT

VARIABLES = {"SPACE_ID": "owner/fewshot-lab", "CPU_CORES": "2", "PYTHONPATH": ""}


def lay_out(folder):
    """Returns the Python and the app's folder. Packages are linked from this environment, to save minutes."""
    app = folder / "app"
    for name in ("fewshot_core", "ui", "data"):
        shutil.copytree(ROOT / name, app / name)
    shutil.copy(ROOT / "app.py", app)
    venv.create(folder / "env", symlinks=True)
    python = folder / "env" / "bin" / "python"
    ask = "import sysconfig; print(sysconfig.get_path('purelib'))"
    site = Path(subprocess.check_output([python, "-c", ask], text=True).strip())
    for package in required((ROOT / "requirements.txt").read_text().splitlines()):
        for top in {path.parts[0] for path in package.files} - {"..", "__pycache__"}:
            if not (site / top).is_symlink():
                (site / top).symlink_to(package.locate_file(top))
    return python, app


def required(lines):
    """The installed packages that `lines` need, directly or not."""
    packages, seen, waiting = [], set(), [Requirement(line) for line in lines]
    while waiting:
        requirement = waiting.pop()
        package = metadata.distribution(requirement.name)
        for extra in {"", *requirement.extras}:
            if (package.name, extra) not in seen:
                seen.add((package.name, extra))
                packages.append(package)
                needs = map(Requirement, package.requires or ())
                waiting += [n for n in needs if not n.marker or n.marker.evaluate({"extra": extra})]
    return packages
