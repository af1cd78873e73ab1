"""A session's past runs and saved queries, as HTML."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from fewshot_core.app.session.view import View
from fewshot_core.methods.registry import methods, title_of
from fewshot_core.store.records import Run, SavedQuery

from ...framework import markup
from ...framework.markup import escape

_PER_PAGE = 25


def in_order(names: Iterable[str]) -> list[str]:
    present = set(names)
    return [name for name in methods() if name in present] + sorted(present - set(methods()))


def when(timestamp: str) -> str:
    return timestamp[:16].replace("T", " ") + " UTC"


def draw_runs(runs: Sequence[Run], view: View, pages: Mapping[str, int]) -> str:
    if not runs:
        return ""
    grouped: dict[str, dict[str, Run]] = defaultdict(dict)
    for run in runs:
        grouped[run.run_key][run.method] = run
    names, rows, earlier = in_order(run.method for run in runs), [], list[str]()
    for key, group in grouped.items():
        first = next(iter(group.values()))
        parts = first.description.split(" · ")
        marked = [
            f"<b>{escape(part)}</b>" if earlier and part not in earlier else escape(part) for part in parts
        ]
        marked += [
            f"<b>no longer {escape(part)}</b>"
            for part in earlier[len(parts) :]
            if part not in parts and "=" in part
        ]
        current = '<span class="chip open">current</span> ' if key == view.experiment.run_key else ""
        accuracies = (f"{group[name].accuracy:.1%}" if name in group else "–" for name in names)
        rows.append(
            [f"{current}{' · '.join(marked)}<small>{escape(when(first.created_at))}</small>", *accuracies]
        )
        earlier = parts
    shown, pager = markup.paged(rows[::-1], pages.get("runs", 0), "runs", _PER_PAGE)
    about = markup.hint("Bold marks what differs from the run below. Equal rows have the same set name.")
    table = markup.table(["Prompt and settings", *map(title_of, names)], shown, "texts runs stacks")
    return markup.heading("Runs of this session") + about + pager + table


def draw_queries(queries: Sequence[SavedQuery], view: View, pages: Mapping[str, int]) -> str:
    if not queries:
        return ""
    colours = markup.class_colours(view.experiment.classes)
    names = in_order(name for query in queries for name in query.predictions)

    def cell(query: SavedQuery, method: str) -> str:
        if (saved := query.predictions.get(method)) is None:
            return "–"
        tag = markup.label_tag(saved.label, colours, f"{saved.probabilities.get(saved.label, 0):.0%}")
        return (
            tag
            if saved.is_current(method, view.experiment, view.fits)
            else tag + "<small>out of date</small>"
        )

    shown, pager = markup.paged(queries[::-1], pages.get("queries", 0), "queries", _PER_PAGE)
    rows = [
        [
            markup.button(markup.clip(query.row.display), "pick", "link", split="saved", index=query.id),
            *(cell(query, name) for name in names),
            markup.button(
                "✕",
                "edit",
                "quiet",
                "Delete this saved query?",
                "Delete this query",
                op="forget query",
                id=query.id,
            ),
        ]
        for query in shown
    ]
    table = markup.table(["Text", *map(title_of, names), "Delete"], rows, "texts queries stacks")
    return markup.heading("Saved queries") + pager + table
