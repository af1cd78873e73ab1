"""A session's past runs and saved queries, as HTML."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from fewshot_core.app.session.view import View
from fewshot_core.methods.registry import methods, title_of
from fewshot_core.store.records import Run, SavedQuery

from ...framework import html

_PER_PAGE = 25
_CURRENT = html.Markup('<span class="chip open">current</span> ')


def in_order(names: Iterable[str]) -> list[str]:
    """Sort methods' names as the registry does, with variants last."""
    present = set(names)
    return [name for name in methods() if name in present] + sorted(present - set(methods()))


def when(timestamp: str) -> str:
    """Write a stored timestamp to the minute."""
    return timestamp[:16].replace("T", " ") + " UTC"


def draw_runs(runs: Sequence[Run], view: View, pages: Mapping[str, int]) -> str:
    """Draw a row for each set of inputs that was scored, newest first, with each method's score."""
    if not runs:
        return ""
    by_inputs: dict[str, dict[str, Run]] = defaultdict(dict)
    for run in runs:
        by_inputs[run.run_key][run.method] = run
    names = in_order(run.method for run in runs)
    rows = []
    earlier: list[str] = []
    for key, group in by_inputs.items():
        first = next(iter(group.values()))
        parts = first.description.split(" · ")
        about = html.fill(
            "{}{}<small>{}</small>",
            _CURRENT if key == view.experiment.run_key else "",
            _with_differences_bold(parts, earlier),
            when(first.created_at),
        )
        rows.append([about, *(f"{group[name].accuracy:.1%}" if name in group else "–" for name in names)])
        earlier = parts
    shown, pager = html.paged(rows[::-1], pages.get("runs", 0), "runs", _PER_PAGE)
    about = html.hint("Bold marks what differs from the run below. Equal rows have the same set name.")
    table = html.table(["Prompt and settings", *map(title_of, names)], shown, "texts runs stacks")
    return html.heading("Runs of this session") + about + pager + table


def _with_differences_bold(parts: Sequence[str], earlier: Sequence[str]) -> html.Markup:
    """Write a run's description, marking the parts that the run before it did not have, and the reverse."""
    marked = [html.fill("<b>{}</b>", part) if earlier and part not in earlier else part for part in parts]
    dropped_settings = (part for part in earlier[len(parts) :] if part not in parts and "=" in part)
    marked += [html.fill("<b>no longer {}</b>", part) for part in dropped_settings]
    return html.join(marked, " · ")


def draw_queries(queries: Sequence[SavedQuery], view: View, pages: Mapping[str, int]) -> str:
    """Draw the saved queries, newest first, with each method's stored answer."""
    if not queries:
        return ""
    colours = html.class_colours(view.experiment)
    names = in_order(name for query in queries for name in query.predictions)

    def cell(query: SavedQuery, method: str) -> str:
        if (saved := query.predictions.get(method)) is None:
            return "–"
        tag = html.label_tag(saved.label, colours, f"{saved.probabilities.get(saved.label, 0):.0%}")
        is_current = saved.is_current(method, view.experiment, view.fits)
        return tag if is_current else tag + html.Markup("<small>out of date</small>")

    shown, pager = html.paged(queries[::-1], pages.get("queries", 0), "queries", _PER_PAGE)
    rows = [
        [
            html.button(html.clip(query.row.display), "pick", "link", split="saved", index=query.id),
            *(cell(query, name) for name in names),
            html.button(
                "✕",
                "edit",
                "quiet",
                confirm="Delete this saved query?",
                title="Delete this query",
                op="forget query",
                id=query.id,
            ),
        ]
        for query in shown
    ]
    header = ["Text", *map(title_of, names), "Delete"]
    table = html.table(header, rows, "texts queries stacks", ids=[query.id for query in shown])
    return html.heading("Saved queries") + pager + table
