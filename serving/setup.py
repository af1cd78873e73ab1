"""Builds the engine alone, with the requirements that the project above lists."""

import re
from pathlib import Path

from setuptools import find_packages, setup

ROOT = Path(__file__).resolve().parents[1]
NEEDED_ONLY_BY_THE_APP = {
    "faiss-cpu",
    "gradio",
    "jinja2",
    "markupsafe",
    "numba",
    "onnx",
    "pandas",
    "plotly",
    "pyarrow",
    "sqlite-utils",
    "umap-learn",
}
NOT_NEEDED_BY_A_STUDENT = {
    "dateparser",
    "scikit-learn",
    "scipy",
    "sentence-transformers",
    "torch",
    "transformers",
}

requirements = [
    (re.split("[<>=]", line)[0], line) for line in (ROOT / "requirements.txt").read_text().splitlines()
]
left_out = NEEDED_ONLY_BY_THE_APP | NOT_NEEDED_BY_A_STUDENT
setup(
    packages=[*find_packages(str(ROOT), include=["fewshot_core*"]), "fewshot_core.data"],
    package_dir={"fewshot_core": "../fewshot_core", "fewshot_core.data": "../data"},
    install_requires=[line for name, line in requirements if name not in left_out],
    extras_require={"torch": [line for name, line in requirements if name in NOT_NEEDED_BY_A_STUDENT]},
)
