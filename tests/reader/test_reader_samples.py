"""Whole files: the model-written samples in inputs/, and the benchmark data where it is present."""

import json
from pathlib import Path

import pytest

from fewshot_core.core.errors import InputError
from fewshot_core.readers import read_file
from fewshot_core.readers.language import main_language

from .support import pairs

INPUTS = Path(__file__).parent / "inputs"
EXPECTED = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))
DATASETS = Path(__file__).resolve().parents[3] / "shared" / "datasets"
MESSAGES = {"no_labels.txt": "No labels.*label: text"}
WARNINGS = {"missing_label.csv": "line 14", "label_spelling.csv": "merged", "helpdesk_export.csv": '"status"'}


@pytest.mark.parametrize("name", EXPECTED)
def test_sample_gives_its_expected_result(name):
    expected = EXPECTED[name]
    if "error" in expected:
        with pytest.raises(InputError, match=MESSAGES[name]):
            read_file(INPUTS / name)
        return
    reading = read_file(INPUTS / name)
    assert pairs(reading) == [(example["text"], example["label"]) for example in expected["examples"]]
    assert [WARNINGS[name] in warning for warning in reading.warnings] == [True] * (name in WARNINGS)
    assert read_file(INPUTS / name, reading.chosen).examples == reading.examples


@pytest.mark.skipif(not DATASETS.is_dir(), reason="the benchmark data is not in ../shared/datasets")
def test_benchmark_files_read_exactly_and_as_english():
    for path in sorted(DATASETS.glob("*/test.jsonl")):
        examples = read_file(path).examples
        written = [json.loads(line) for line in path.read_bytes().splitlines()]
        assert [example.row.as_dict() | {"label": example.label} for example in examples] == written, path
        assert main_language(example.row.text for example in examples) == "en", path
