"""The results file, one finished cell per line, and its summary beside the published figures."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from ..core.errors import StoreError
from ..core.resources import bundled

_OPENING = '{"key": "'
# Methods that only one paper's table has, whichever templates they ran under here.
_ONE_PAPER = {
    **dict.fromkeys(("fine-tune", "null-prompt", "bitfit-mte", "perfect"), "perfect"),
    **dict.fromkeys(("prefix-tuning", "p-tuning", "cp-tuning", "supcon"), "lm-bff"),
}


@dataclass(frozen=True)
class CellResult:
    """The score of one cell: a method on one split under one template."""

    key: str  # a digest of the cell's rows, prompt, model and settings
    task: str
    variant: str
    shots: int
    split_seed: int
    source: str
    rows: int
    accuracy: float
    macro_f1: float
    calibration_error: float
    seconds: float
    hardware: str
    settings: dict[str, Any]
    micro_f1: float | None = None  # with several labels a text
    row_values: list[float] | None = None  # whose mean is `value`, for paired tests

    @property
    def value(self) -> float:
        """The score that ranks methods: accuracy, or micro-F1 with several labels a text."""
        return self.accuracy if self.micro_f1 is None else self.micro_f1


@dataclass(frozen=True)
class Summary:
    """The scores of one variant on one task, over all its splits and templates."""

    task: str
    variant: str
    shots: int
    runs: int
    mean: float
    worst: float
    deviation: float | None
    published: float | None
    measure: str


class ResultsFile:
    """A JSON Lines file of results, to which each new one is appended at once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.results: dict[str, CellResult] = {}
        try:
            content = path.read_text(encoding="utf-8") if path.exists() else ""
        except (OSError, ValueError) as error:
            raise StoreError(f"{path} cannot be read ({error}). Choose another with --results.") from error
        if not _OPENING.startswith(content[: len(_OPENING)]) or _is_other_json(content.partition("\n")[0]):
            raise StoreError(f"{path} holds something else. Choose another file with --results.")
        for line in content.splitlines():
            with suppress(ValueError, TypeError):  # a kill may have cut a line short
                result = _with_current_spelling(CellResult(**json.loads(line)))
                self.results[result.key] = result
        self._needs_line_end = bool(content) and not content.endswith("\n")

    def add(self, result: CellResult) -> None:
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.write("\n" * self._needs_line_end + json.dumps(asdict(result)) + "\n")
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise StoreError(f"{self._path} cannot be written ({error.strerror}). Choose another.") from error
        self.results[result.key] = result
        self._needs_line_end = False


def _with_current_spelling(result: CellResult) -> CellResult:
    """Respell knn-c/no-fr, as earlier releases stored it, as knn-c@no-fr in a result's name and key."""
    name_in_key, colon, digest = result.key.partition(":")
    return replace(result, key=_respelled(name_in_key) + colon + digest, variant=_respelled(result.variant))


def _respelled(variant: str) -> str:
    return variant if "@" in variant else variant.replace("/", "@", 1)


def _is_other_json(line: str) -> bool:
    try:
        return "split_seed" not in json.loads(line)
    except ValueError:  # a kill may have cut it short
        return False


def grouped(results: Iterable[CellResult]) -> dict[tuple[str, str, int], list[CellResult]]:
    """Group results by their task, variant and number of shots."""
    groups = defaultdict(list)
    for result in results:
        groups[result.task, result.variant, result.shots].append(result)
    return dict(groups)


def summarise(results: Iterable[CellResult]) -> list[Summary]:
    summaries = []
    for key, runs in grouped(results).items():
        values = [run.value for run in runs]
        spread = stdev(values) if len(values) > 1 else None
        measure = "accuracy" if runs[0].micro_f1 is None else "micro-F1"
        summaries.append(
            Summary(*key, len(runs), fmean(values), min(values), spread, published(runs[0]), measure)
        )
    return summaries


def published(result: CellResult) -> float | None:
    """Return the papers' accuracy for the nearest setting, if it is roberta-large's at 16 shots."""
    tables = _published_tables()
    settings = result.settings
    is_large = str(settings.get("model")).endswith("roberta-large")
    if result.shots != 16 or not is_large or result.source in ("library", "own"):
        return None
    variant = result.variant
    if variant in ("consprompt", "consprompt@sim-sampling"):
        table = tables["by_sampling"][settings["sampling"]]
    elif variant == "knn-c" and str(settings["demo_sets"]) in tables["by_demo_sets"]:
        table = tables["by_demo_sets"][str(settings["demo_sets"])]
    else:
        source = _ONE_PAPER.get(variant, result.source)
        table = tables.get(source, {}).get(variant, {})
    return round(table[result.task] / 100, 3) if result.task in table else None


@cache
def _published_tables() -> dict[str, Any]:
    return dict(json.loads(bundled("published.json").read_text(encoding="utf-8")))
