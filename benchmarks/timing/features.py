"""Time every feature through the command line, Python, HTTP and the page, on a small and a large input.

python -m benchmarks.timing.features --data DATA [--features read predict] [--ways Python HTTP]

Run it on an idle machine, with the models downloaded. It updates the table in docs/measurements/features.md.
"""

import argparse
import json
import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ..features import commands, endpoint, library, page
from ..features.workbench import ROOT, Workbench
from ..support.cells import RESULTS, cell, parser_for

PAGE = ROOT / "docs" / "measurements" / "features.md"
WAYS = {"Command": commands, "Python": library, "HTTP": endpoint, "Page": page}


@dataclass(frozen=True)
class Feature:
    """A row of the table: what is done, on a small and a large number of `unit`."""

    title: str
    sizes: tuple[int, int]
    unit: str


FEATURES = {
    "read": Feature("Read a file", (100, 50_000), "rows"),
    "suggest": Feature("Choose texts to label", (100, 1_000), "texts"),
    "compare": Feature("Compare PV-Zero, ICL and KNN-C", (8, 32), "examples"),
    "fit_blend": Feature("Fit Blend", (8, 64), "examples"),
    "fit_consprompt": Feature("Fit ConsPrompt", (8, 64), "examples"),
    "explain": Feature("Explain Blend's answer", (10, 60), "words"),
    "predict": Feature("Label texts with Blend", (2, 100), "texts"),
    "distill": Feature("Distil Blend", (60, 200), "texts"),
    "predict_distilled": Feature("Label texts with a distilled model", (2, 10_000), "texts"),
    "workbook": Feature("The same, into a workbook", (100, 10_000), "rows"),
    "evaluate": Feature("Evaluate it", (100, 10_000), "rows"),
    "shares": Feature("Estimate shares with it", (200, 10_000), "texts"),
    "correct": Feature("Correct a tenth of the examples", (100, 10_000), "rows"),
    "export": Feature("Export and import a session", (100, 10_000), "rows"),
}


def measure(bench: Workbench, use: Callable[[Workbench, int], None], size: int) -> dict[str, float]:
    use(bench, size)
    return {"seconds": round(bench.seconds, 3), "cpu_seconds": round(bench.cpu_seconds, 2)}


def table(results: Path) -> str:
    """Return a Markdown table of the seconds in a results file, with a row for each feature."""
    measured = map(json.loads, results.read_text(encoding="utf-8").splitlines())
    seconds = {(result["feature"], result["way"], result["size"]): result["seconds"] for result in measured}
    lines = [f"| Feature | Input | {' | '.join(WAYS)} |", "|---" * (len(WAYS) + 2) + "|"]
    for name, feature in FEATURES.items():
        small, large = feature.sizes
        line = f"| {feature.title} | {small:,}; {large:,} {feature.unit} |"
        for way in WAYS:
            times = [seconds[name, way, size] for size in feature.sizes if (name, way, size) in seconds]
            line += f" {'; '.join(map(_rounded, times))} |" if len(times) == 2 else "|"
        lines.append(line)
    return "\n".join(lines) + "\n"


def _rounded(seconds: float) -> str:
    return f"{seconds:.0f}" if seconds >= 10 else f"{seconds:.2g}"


def run(options: argparse.Namespace, bench: Workbench, way: str) -> None:
    """Measure the chosen features that can be used in one way."""
    for name in options.features:
        if use := getattr(WAYS[way], name, None):
            for size in options.sizes or FEATURES[name].sizes:
                key = {"feature": name, "way": way, "size": size}
                print(cell(options, key, partial(measure, bench, use, size)), flush=True)


def main() -> None:
    parser = parser_for(__doc__, "features")
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--sizes", nargs="+", type=int, help="In place of each feature's own two.")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        os.environ["FEWSHOT_DB"] = str(Path(folder, "sessions.db"))
        bench = Workbench(options.data, Path(folder), ExitStack())
        for way in options.ways:
            with bench.running:  # no server stays to slow the next way down
                run(options, bench, way)
    written = table(options.results)
    print(written)
    if options.results == RESULTS / "features.jsonl":
        text = PAGE.read_text(encoding="utf-8")
        PAGE.write_text(re.sub(r"(^\|.*\n)+", written, text, count=1, flags=re.MULTILINE), encoding="utf-8")


if __name__ == "__main__":
    main()
