"""A benchmark's results as a table for a terminal, a spreadsheet or a paper."""

import re
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, fields, replace
from pathlib import Path

from ..core.writing.spreadsheet import check_table, table_bytes
from ..evaluation.verdict import SIGNIFICANCE, holm
from .paired import paired_gap
from .results import CellResult, Summary, grouped, summarise

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


@dataclass(frozen=True)
class Compared(Summary):
    """A summary with its gap to a baseline method, and the p-value of that gap."""

    against: str | None = None
    gap: float | None = None
    p_value: float | None = None  # allowing for the other methods on this task


def compared(results: Sequence[CellResult], against: str) -> list[Compared]:
    """Summarise the results, and test each variant against `against` on the same task and shots."""
    groups = grouped(results)
    rows = {(s.task, s.variant, s.shots): Compared(**asdict(s)) for s in summarise(results)}
    for task, _, shots in [key for key in groups if key[1] == against]:
        others = [key for key in groups if (key[0], key[2]) == (task, shots) and key[1] != against]
        found = {key: paired_gap(groups[key], groups[task, against, shots]) for key in others}
        tested = {key: chance for key, (_, chance) in found.items() if chance is not None}
        raised = dict(zip(tested, holm(list(tested.values())), strict=True))
        for key, (gap, _) in found.items():
            rows[key] = replace(rows[key], against=against, gap=gap, p_value=raised.get(key))
    return list(rows.values())


def check_name(path: Path) -> None:
    """Raise `InputError` unless the table can be written in the format that the suffix names."""
    if path.suffix.lower() != ".tex":
        check_table(path)


def as_file(path: Path, rows: Sequence[Compared]) -> bytes:
    if path.suffix.lower() == ".tex":
        return as_latex(rows).encode()
    return table_bytes(path, [[field.name for field in fields(Compared)], *map(astuple, rows)])


def as_latex(rows: Sequence[Compared]) -> str:
    """Return a LaTeX table with a row for each method and a column for each task. It needs no package."""
    tasks = list(dict.fromkeys(row.task for row in rows))
    is_sweep = len({row.shots for row in rows}) > 1
    lines: dict[str, dict[str, str]] = {}
    for row in rows:
        name = f"{row.variant}, {row.shots} shots" if is_sweep else row.variant
        lines.setdefault(name, {})[row.task] = _latex_cell(row)
    body = [[_escaped(name), *(cells.get(task, "--") for task in tasks)] for name, cells in lines.items()]
    head, *body_lines = (
        "{}" + " & ".join(cells) + r" \\" for cells in [["Method", *map(_escaped, tasks)], *body]
    )
    note = f"Mean {rows[0].measure} in percent, with its standard deviation over runs."
    if against := next((row.against for row in rows if row.against), None):
        note += rf" $^{{*}}$: differs from {_escaped(against)} (paired test, Holm, $p < {SIGNIFICANCE}$)."
    table = [rf"\begin{{tabular}}{{l{'c' * len(tasks)}}}", r"\hline", head, r"\hline", *body_lines, r"\hline"]
    closing = [r"\end{tabular}", rf"\caption{{{note}}}", r"\end{table}", ""]
    return "\n".join([r"\begin{table}", r"\centering", *table, *closing])


def _latex_cell(row: Compared) -> str:
    spread = "" if row.deviation is None else rf" \pm {100 * row.deviation:.1f}"
    star = "^{*}" if row.p_value is not None and row.p_value < SIGNIFICANCE else ""
    return f"${100 * row.mean:.1f}{spread}{star}$"


def _escaped(text: str) -> str:
    return re.sub(r"[\\~^<>|&%$#_{}]", lambda found: _LATEX.get(found[0], "\\" + found[0]), text)
