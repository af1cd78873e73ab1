"""Measures the peak memory of `fewshot predict` from a survey workbook to a coded one.

python -m benchmarks.timing.workbook_memory [--columns 12] [--classifier DIR]
"""

import argparse
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from fewshot_core.core.cells import Cell
from fewshot_core.core.writing.workbook import write_workbook
from fewshot_core.methods.baselines import Majority
from fewshot_core.readers import read_file

EXAMPLES = Path(__file__).parents[2] / "examples" / "data" / "train.csv"
RATINGS: list[Cell] = ["Good", "Poor", 1, 2, True]


def survey(rows: int, columns: int, texts: list[str]) -> Iterator[list[Cell]]:
    """Yield a made-up survey. Ids, times, weights and open answers all differ, and closed answers repeat."""
    draw = random.Random(0)
    closed = [f"How do you rate matter {number}?" for number in range(columns - 4)]
    yield ["Respondent", "Submitted", "Weight", "What could we improve?", *closed]
    for row in range(rows):
        submitted = datetime(2026, 1, 1) + timedelta(minutes=7 * row)
        answer = f"{' '.join(draw.sample(texts, 2))} ({row})"
        ratings = draw.choices(RATINGS, k=len(closed))
        yield [f"R-{row}", submitted, draw.uniform(0.3, 3), answer, *ratings]


def peak_megabytes(command: list[str]) -> float:
    """Return the peak memory of the command and of the process that opens its workbook, together."""
    process = psutil.Popen(command, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            # A child that has only just been forked still shows its parent's memory.
            own = [one for one in family if one is process or one.cmdline() != process.cmdline()]
            peak = max(peak, sum(one.memory_info().rss for one in own))
        time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"Failed: {' '.join(command)}")
    return peak / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--columns", type=int, default=12)
    parser.add_argument("--rows", type=int, nargs="+", default=[5_000, 50_000])
    parser.add_argument(
        "--classifier", type=Path, help="Default: Majority, which leaves out a model's memory."
    )
    options = parser.parse_args()
    examples = read_file(EXAMPLES).examples
    texts = [example.row.text for example in examples]
    with TemporaryDirectory() as name:
        folder = Path(name)
        if not options.classifier:
            os.environ["FEWSHOT_SENTENCE_MODEL"] = "none"
            Majority().fit(texts, [example.label for example in examples]).save(folder / "majority")
        for rows in options.rows:
            source = folder / f"{rows}.xlsx"
            output = folder / f"{rows}-labelled.xlsx"
            with source.open("wb") as file:
                write_workbook(file, [("Survey", survey(rows, options.columns, texts))], folder / "rows")
            arguments = ["predict", options.classifier or folder / "majority", source, "--output", output]
            peak = peak_megabytes([sys.executable, "-m", "ui.console", *map(str, arguments)])
            print(f"{rows:,} rows of {options.columns} columns: {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
