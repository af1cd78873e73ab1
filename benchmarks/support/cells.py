"""What lets a benchmark run in short pieces: a file of finished cells, and vectors kept on disk."""

import argparse
import json
import sqlite3
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewshot_core.runtime import load_sentence_model

SEEDS = (13, 21, 42)
SMALL_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
UNFINISHED = 3  # the exit status that asks for another run
_STARTED = time.monotonic()


def parser_for(description: str | None, name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True, help="A folder for vectors and answers.")
    parser.add_argument(
        "--results", type=Path, default=Path(__file__).parents[1] / "results" / f"{name}.jsonl"
    )
    parser.add_argument("--seconds", type=float, default=float("inf"), help="Start nothing new after this.")
    return parser


def stop_after(seconds: float) -> None:
    if time.monotonic() - _STARTED > seconds:
        sys.exit(UNFINISHED)


def cell(
    options: argparse.Namespace, key: dict[str, Any], measure: Callable[[], dict[str, Any]]
) -> dict[str, Any]:
    """The result under `key`, measured unless the results file has it."""
    lines = options.results.read_text(encoding="utf-8").splitlines() if options.results.exists() else []
    for result in map(json.loads, lines):
        if key.items() <= result.items():
            return result
    stop_after(options.seconds)
    result = key | measure()
    with options.results.open("a", encoding="utf-8") as file:
        print(json.dumps(result), file=file)
    return result


def remembering(
    path: Path, compute: Callable[[Sequence[str]], np.ndarray]
) -> Callable[[Sequence[str]], np.ndarray]:
    """`compute`, with each text's row kept in `path`."""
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


def remember_vectors(cache: Path, name: str) -> Any:
    """The process's one copy of the sentence model reads no text twice, in this run or a later one."""
    model: Any = load_sentence_model(name)
    model.encode = remembering(cache / f"{Path(name).name}.db", model.encode)
    return model
