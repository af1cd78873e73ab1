"""Options and files that let a long benchmark stop and resume. A cell is one measurement with a key.

A run measures every cell afresh and updates the results file. It also logs its cells in NAME.partial, and
`--resume` reads only that log, so a committed result is never mistaken for a new one.
"""

import argparse
import json
import sqlite3
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from fewshot_core.runtime import load_sentence_model

RESULTS = Path(__file__).parents[1] / "results"
SEEDS = (13, 21, 42)
SMALL_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
UNFINISHED = 3  # the exit status of a run that should be resumed
_STARTED = time.monotonic()


def parser_for(description: str | None, name: str) -> argparse.ArgumentParser:
    """Return a parser with the options that `cell` needs. Results go to results/`name`.jsonl."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="The folder of public tasks.")
    parser.add_argument("--results", type=Path, default=RESULTS / f"{name}.jsonl")
    parser.add_argument("--resume", action="store_true", help="Keep the cells that the last run finished.")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="Start nothing new after this.")
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path(_temporary_folder().name),
        help="Reuse the vectors and fitted models in this folder. Default: reuse none.",
    )
    return parser


@cache  # keeps the folder until the process ends
def _temporary_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(ignore_cleanup_errors=True)


def stop_after(seconds: float) -> None:
    """Exit with the status `UNFINISHED` if the process has run for longer than `seconds`."""
    if time.monotonic() - _STARTED > seconds:
        print("Out of time. Add --resume to go on from here.", file=sys.stderr)
        sys.exit(UNFINISHED)


def cell(
    options: argparse.Namespace, key: dict[str, Any], measure: Callable[[], dict[str, Any]]
) -> dict[str, Any]:
    """Return `key` merged with what `measure` finds, and save it in place of any older result with `key`."""

    def has_key(result: dict[str, Any]) -> bool:
        return key.items() <= result.items()

    log = options.results.with_suffix(".partial")
    if not options.resume:
        log.unlink(missing_ok=True)
        options.resume = True  # from here on, the log holds only this run's cells
    finished = _read(log)
    if kept := next(filter(has_key, finished), None):
        return kept
    stop_after(options.seconds)
    result = key | measure()
    others = [older for older in _read(options.results) if not has_key(older)]
    _write(options.results, [*others, result])
    _write(log, [*_read(log), result])
    return result


def _read(path: Path) -> list[dict[str, Any]]:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return [json.loads(line) for line in lines]


def _write(path: Path, results: Sequence[dict[str, Any]]) -> None:
    path.write_text("".join(f"{json.dumps(result)}\n" for result in results), encoding="utf-8")


def remembering(
    path: Path, compute: Callable[[Sequence[str]], np.ndarray]
) -> Callable[[Sequence[str]], np.ndarray]:
    """Wrap `compute`, which gives a row of numbers for each text, with a cache in the SQLite file `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(path)
    db.execute("CREATE TABLE IF NOT EXISTS rows (text TEXT PRIMARY KEY, value BLOB)")
    known = {text: np.frombuffer(value, np.float32) for text, value in db.execute("SELECT * FROM rows")}

    def recall(texts: Sequence[str]) -> np.ndarray:
        if missing := sorted(set(texts) - known.keys()):
            known.update(zip(missing, compute(missing).astype(np.float32), strict=True))
            with db:
                db.executemany("REPLACE INTO rows VALUES (?, ?)", [(t, known[t].tobytes()) for t in missing])
        return np.stack([known[text] for text in texts])

    return recall


def remember_vectors(folder: Path, name: str) -> Any:
    """Load the sentence model `name`, and make it cache its vectors in `folder` for the whole process."""
    model: Any = load_sentence_model(name)
    model.encode = remembering(folder / f"{Path(name).name}.db", model.encode)
    return model
