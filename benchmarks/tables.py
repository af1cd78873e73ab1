"""Rewrite the tables of docs/measurements/accuracy.md from the files in benchmarks/results/.

python -m benchmarks.tables

A table stands between `<!-- NAME: TASK TASK ... -->` and `<!-- end -->`, and shows NAME.jsonl on those tasks.
The one that names no tasks is the reproduction of both papers.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from scipy.stats import ttest_rel

from fewshot_core.benchmark.protocol import SINGLE_TASKS
from fewshot_core.benchmark.results import CellResult, ResultsFile, Summary, summarise

RESULTS = Path(__file__).with_name("results")
PAGE = Path(__file__).parents[1] / "docs" / "measurements" / "accuracy.md"
_TABLE = re.compile(r"(<!-- (\w+):([\w ]*) -->\n).*?(<!-- end -->)", re.DOTALL)
_KNNC_PAIR_TASKS = ("cb", "rte", "qnli", "mrpc", "qqp", "wic")
_KNNC_COLUMNS = {
    "pv-zero": "PV-Zero",
    "icl": "ICL",
    "icl-cc": "ICL+CC",
    "knn-c": "KNN-C",
    "knn-c@no-fr": "No FR",
    "knn-c@no-ans-fr": "No FR or ANS",
}
_CONSPROMPT_COLUMNS = {
    "prompt-ft": "Prompt-FT",
    "consprompt@sim-sampling": "ConsPrompt, `sim`",
    "consprompt": "ConsPrompt, `label`",
}
_CONSPROMPT_TASKS = ("sst2", "sst5", "trec", "qnli", "snli")
_MEANS = {
    "Six single-text tasks": (SINGLE_TASKS, _KNNC_COLUMNS),
    "Six pair tasks": (_KNNC_PAIR_TASKS, _KNNC_COLUMNS),
    "ConsPrompt's five": (_CONSPROMPT_TASKS, _CONSPROMPT_COLUMNS),
}


def results_in(name: str) -> list[CellResult]:
    """Return the committed results of benchmarks/results/`name`.jsonl."""
    return list(ResultsFile(RESULTS / f"{name}.jsonl").results.values())


def methods_table(results: Sequence[CellResult], tasks: Sequence[str]) -> str:
    """Return a Markdown table of accuracy, with a row for each method that has run on all the tasks."""
    found = _by_variant_and_task(results)
    rows = []
    for variant in dict.fromkeys(result.variant for result in results):
        if all((variant, task) in found for task in tasks):
            means = [100 * found[variant, task].mean for task in tasks]
            rows.append([f"`{variant}`", *(f"{mean:.1f}" for mean in means), f"**{fmean(means):.1f}**"])
    return _markdown(["Method", *tasks, "Mean"], rows)


def papers_table(results: Sequence[CellResult]) -> str:
    """Return a Markdown table of both papers' methods by task, with the published figures in brackets."""
    found = _by_variant_and_task(results)
    columns = _KNNC_COLUMNS | _CONSPROMPT_COLUMNS
    rows = []
    for task in (*SINGLE_TASKS, *_KNNC_PAIR_TASKS, "snli"):
        figures = (beside_published([found[v, task]]) if (v, task) in found else "" for v in columns)
        rows.append([task, *figures])
    for title, (tasks, variants) in _MEANS.items():
        means = {variant: beside_published([found[variant, task] for task in tasks]) for variant in variants}
        rows.append([f"**{title}**", *(means.get(variant, "") for variant in columns)])
    return _markdown(["Task", *columns.values()], rows)


def beside_published(summaries: Sequence[Summary]) -> str:
    """Return the summaries' mean accuracy in percent, with the mean published figure in brackets."""
    ours = fmean(summary.mean for summary in summaries)
    theirs = fmean(summary.published or float("nan") for summary in summaries)
    return f"{100 * ours:.1f} ({100 * theirs:.1f})"


def paired_gain(results: Sequence[CellResult], variant: str, other: str) -> str:
    """Describe the lead of `variant` over `other`, on the tasks and splits that both have run on."""
    ours = {(r.task, r.split_seed): 100 * r.accuracy for r in results if r.variant == variant}
    theirs = {(r.task, r.split_seed): 100 * r.accuracy for r in results if r.variant == other}
    shared = [key for key in ours if key in theirs]
    first = [ours[key] for key in shared]
    second = [theirs[key] for key in shared]
    low, high = ttest_rel(first, second).confidence_interval()
    gain = fmean(first) - fmean(second)
    return f"{gain:+.1f} points over {len(shared)} runs (95% interval {low:+.1f} to {high:+.1f})"


def _by_variant_and_task(results: Sequence[CellResult]) -> dict[tuple[str, str], Summary]:
    return {(summary.variant, summary.task): summary for summary in summarise(results)}


def _markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = ["|" + "".join(f" {cell} |" if cell else "|" for cell in row) for row in (header, *rows)]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines) + "\n"


def with_tables(page: str) -> str:
    """Return the page's text with every marked table written afresh."""

    def fill(found: re.Match[str]) -> str:
        opening, name, tasks, closing = found.groups()
        results = results_in(name)
        table = methods_table(results, tasks.split()) if tasks else papers_table(results)
        return f"{opening}\n{table}\n{closing}"

    return _TABLE.sub(fill, page)


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
