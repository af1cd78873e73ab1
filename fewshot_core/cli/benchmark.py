"""fewshot benchmark"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..core.errors import InputError
from ..prompts.label_words import split_words
from .options import AsJson, Model, Settings
from .output import print_json, print_table, say, warn, watch
from .parsing import parse_settings


def benchmark(
    data: Annotated[
        Path, typer.Option(metavar="DIR", help="TASK/train.jsonl, TASK/test.jsonl, templates.json.")
    ],
    tasks: Annotated[str | None, typer.Option(metavar="A,B", help="Default: the papers' 13 tasks.")] = None,
    methods: Annotated[
        str, typer.Option(metavar="A,B", help="The methods to run.")
    ] = "pv-zero,icl,icl-cc,knn-c",
    model: Model = None,
    ablations: Annotated[bool, typer.Option("--ablations", help="Add KNN-C's ablations.")] = False,
    full: Annotated[bool, typer.Option("--full", help="The whole published protocol. Needs a GPU.")] = False,
    hub: Annotated[bool, typer.Option("--hub", help="Fetch the tasks that DIR lacks from the Hub.")] = False,
    shots: Annotated[
        str, typer.Option(metavar="N,N", help="Examples per class; several make a sweep.")
    ] = "16",
    splits: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=5, help="Seeded splits per task.")
    ] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Test rows per task.")] = None,
    prompts: Annotated[
        Literal["perfect", "lm-bff"] | None, typer.Option(help="Whose templates to use.")
    ] = None,
    settings: Settings = None,
    results: Annotated[
        Path, typer.Option(metavar="FILE", help="Keeps finished cells, to resume from.")
    ] = Path("benchmark-results.jsonl"),
    as_json: AsJson = False,
) -> None:
    """Run the papers' protocol, and show our figures beside theirs."""
    from ..evaluation.papers.hub import fetch_task
    from ..evaluation.papers.protocol import ABLATIONS, PAIR_TASKS, SINGLE_TASKS, Protocol
    from ..evaluation.papers.results import ResultsFile, summarise
    from ..workbench.reproduction import reproduce

    sweep = split_words(shots)
    if not sweep or not all(number.isdecimal() and int(number) for number in sweep):
        raise InputError(f'--shots cannot be "{shots}". Use whole numbers from 1 up, such as 4,8,16.')
    variants = tuple(dict.fromkeys([*split_words(methods), *(ABLATIONS if ablations else ())]))
    changed = parse_settings(settings or [], tuple(variant.partition("/")[0] for variant in variants), ())
    protocol = Protocol(variants, tuple(map(int, sweep)), full, splits, limit, prompts, changed)
    names = split_words(tasks) if tasks else (*SINGLE_TASKS, *PAIR_TASKS)
    for name in names if hub else ():
        fetch_task(name, data)
    if not (data / "templates.json").exists():
        warn([f"{data} has no templates.json, so the library's prompts are used, and not the papers'."])
    say(f"Finished cells are kept in {results}; the same command resumes from there.")
    summaries = summarise(reproduce(protocol, data, names, model, ResultsFile(results), watch))
    if as_json:
        print_json({"results": [asdict(summary) for summary in summaries]})
        return
    rows = [
        (
            s.task,
            s.variant,
            s.shots,
            s.runs,
            *(_percent(x) for x in (s.mean, s.worst, s.deviation, s.published)),
        )
        for s in summaries
    ]
    print_table(["task", "method", "shots", "runs", "mean", "worst", "std", "published"], rows)


def _percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}"
