"""Rewrites the tables of docs/measurements/accuracy.md from the results files in benchmarks/results/.

python -m benchmarks.tables

A table stands between `<!-- NAME: TASK TASK ... -->` and `<!-- end -->`, and shows NAME.jsonl on those tasks.
It has a row for each method that has run on them all.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from scipy.stats import ttest_rel

from fewshot_core.benchmark.results import Result, ResultsFile, Summary, summarise

RESULTS = Path(__file__).with_name("results")
PAGE = Path(__file__).parents[1] / "docs" / "measurements" / "accuracy.md"
OURS = ("knn-c/centred", "blend", "blend@entailment", "entailment")
# These ran on roberta-base, and are shown beside the papers' figures for roberta-large all the same.
_BESIDE_LARGE = ("baselines",)
_TABLE = re.compile(r"(<!-- (\w+): ([\w ]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(results: Sequence[Result], tasks: Sequence[str]) -> str:
    """Published figures are in brackets."""
    results = [result for result in results if result.task in tasks]
    found = {(summary.variant, summary.task): summary for summary in summarise(results)}
    rows = [["", *tasks, "mean", "calibration error"], ["---"] * (len(tasks) + 3)]
    others = dict.fromkeys(result.variant for result in results if result.variant not in OURS)
    for variant in (*others, *OURS):
        summaries = [found[variant, task] for task in tasks if (variant, task) in found]
        if len(summaries) < len(tasks):
            continue
        theirs = [summary.published for summary in summaries if summary.published is not None]
        mean = f"**{100 * fmean(summary.mean for summary in summaries):.1f}**"
        mean += _published(fmean(theirs) if len(theirs) == len(tasks) else None)
        error = fmean(result.calibration_error for result in results if result.variant == variant)
        name = f"`{variant}`" + " (ours)" * (variant in OURS)
        rows.append([name, *map(_cell, summaries), mean, f"{error:.3f}"])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def paired_gain(results: Sequence[Result], variant: str, other: str) -> str:
    """In points, over the tasks and splits that both have run on."""
    ours, theirs = (
        {(r.task, r.split_seed): 100 * r.accuracy for r in results if r.variant == v}
        for v in (variant, other)
    )
    first, second = ([scores[key] for key in ours if key in theirs] for scores in (ours, theirs))
    low, high = ttest_rel(first, second).confidence_interval()
    gain = fmean(first) - fmean(second)
    return f"{gain:+.1f} points over {len(first)} runs (95% interval {low:+.1f} to {high:+.1f})"


def _cell(summary: Summary) -> str:
    spread = "" if summary.deviation is None else f" ± {100 * summary.deviation:.1f}"
    return f"{100 * summary.mean:.1f}{spread}{_published(summary.published)}"


def _published(share: float | None) -> str:
    return "" if share is None else f" ({100 * share:.1f})"


def with_tables(page: str) -> str:
    def fill(found: re.Match[str]) -> str:
        results = list(ResultsFile(RESULTS / f"{found[2]}.jsonl").results.values())
        if found[2] in _BESIDE_LARGE:
            results = [replace(r, settings={**r.settings, "model": "roberta-large"}) for r in results]
        return f"{found[1]}\n{table(results, found[3].split())}\n{found[4]}"

    return _TABLE.sub(fill, page)


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
