"""Draws unlabelled texts with a chosen mix of classes, and scores a method under that same mix."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from fewshot_core.benchmark.protocol import Protocol
from fewshot_core.benchmark.reproduction import plan_cells
from fewshot_core.core.deciding import likeliest
from fewshot_core.core.rows import Example, count_labels
from fewshot_core.core.splits import sample_rows
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.methods.base import Method
from fewshot_core.readers import read_file

from .remembered import BACKBONE

Mix = Mapping[str, float]
_BINS = 10


def splits_of(data: Path, task: str, shots: int = 16) -> list[Experiment]:
    """Return the three splits that `fewshot benchmark` draws, with its prompts and test rows."""
    cells = plan_cells(Protocol(["blend"], shots=(shots,)), data, [task])
    return [cell.experiment.with_setup(model=BACKBONE) for cell in cells]


def unused_rows(data: Path, task: str, size: int, used: Sequence[Example] = ()) -> list[Example]:
    sample = sample_rows(read_file(data / task / "train.jsonl").examples, size, 0)
    keys = {example.row.key for example in used}
    return [example for example in sample if example.row.key not in keys]


def falling_mix(rows: Sequence[Example], seed: int) -> Mix:
    """Return class shares that fall evenly on a log scale, in a random order, to a tenth of the first."""
    classes = np.random.default_rng(seed).permutation(list(count_labels(rows))).tolist()
    shares = np.geomspace(1, 0.1, len(classes))
    return dict(zip(classes, (shares / shares.sum()).tolist(), strict=True))


def dominated_mix(rows: Sequence[Example], seed: int) -> Mix:
    """Return class shares in which one random class has 90%."""
    first, *others = np.random.default_rng(seed).permutation(list(count_labels(rows))).tolist()
    return {first: 0.9} | dict.fromkeys(others, 0.1 / len(others))


def mixed(rows: Sequence[Example], mix: Mix) -> list[Example]:
    """Return as many of `rows` as can be taken in the proportions of `mix`, without repeats."""
    size = min(count / mix[label] for label, count in count_labels(rows).items())
    return [e for label in mix for e in [e for e in rows if e.label == label][: round(size * mix[label])]]


def scored(method: Method, test: Sequence[Example], mix: Mix | None = None) -> dict[str, float]:
    """Return accuracy and calibration error in percent, with the test rows weighted to `mix`."""
    probabilities = method.predict_proba([example.row for example in test])
    counts = count_labels(test)
    weights = np.array([mix[e.label] / counts[e.label] if mix else 1.0 for e in test])
    weights *= 100 / weights.sum()
    correct = np.array(method.class_names_)[likeliest(probabilities)] == [e.label for e in test]
    sure = method.label_mode_.confidence(probabilities)
    gaps = np.bincount(np.minimum(sure * _BINS, _BINS - 1).astype(int), weights * (correct - sure))
    return {"accuracy": float(weights @ correct), "calibration_error": float(np.abs(gaps).sum())}
