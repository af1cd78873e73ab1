"""fewshot benchmark"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ..core.errors import InputError
from ..core.rows import count_labels
from ..prompts.label_words import split_words
from ..readers import Columns, align_test
from .options import AsJson, LabelColumn, LabelWords, Model, Settings, Templates, TextBColumn, TextColumn
from .output import describe_words, print_json, print_table, say, warn, watch
from .parsing import lower_method_name, parse_label_words, parse_settings, read_examples

if TYPE_CHECKING:
    from ..benchmark.protocol import Cell, Protocol


def benchmark(
    train: Annotated[
        Path | None, typer.Argument(help="Your own labelled examples, in place of --data.")
    ] = None,
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Their test examples. Default: a third of each class.")
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="TASK/train.jsonl, TASK/test.jsonl, templates.json.")
    ] = None,
    tasks: Annotated[str | None, typer.Option(metavar="A,B", help="Default: the papers' 13 tasks.")] = None,
    methods: Annotated[
        str, typer.Option(metavar="A,B", help="The methods to run.")
    ] = "pv-zero,icl,icl-cc,knn-c",
    template: Templates = None,
    label_word: LabelWords = None,
    model: Model = None,
    ablations: Annotated[bool, typer.Option("--ablations", help="Add KNN-C's ablations.")] = False,
    full: Annotated[bool, typer.Option("--full", help="The whole published protocol. Needs a GPU.")] = False,
    hub: Annotated[bool, typer.Option("--hub", help="Fetch the tasks that DIR lacks from the Hub.")] = False,
    shots: Annotated[
        str, typer.Option(metavar="N,N", help="Examples per class; several make a sweep.")
    ] = "16",
    splits: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=100, help="Seeded splits per task.")
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, max=2**31, help="Added to every split's seed.")
    ] = 0,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Test rows per task.")] = None,
    prompts: Annotated[
        Literal["perfect", "lm-bff"] | None, typer.Option(help="Whose templates to use.")
    ] = None,
    settings: Settings = None,
    results: Annotated[
        Path, typer.Option(metavar="FILE", help="Keeps finished cells, to resume from.")
    ] = Path("benchmark-results.jsonl"),
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help='Run the cells on Ray. "local" starts it here.')
    ] = None,
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    as_json: AsJson = False,
) -> None:
    """Run the papers' protocol on their tasks or on yours, and show our figures beside theirs."""
    from ..benchmark.protocol import ABLATIONS, Protocol
    from ..benchmark.reproduction import reproduce
    from ..benchmark.results import ResultsFile, summarise

    sweep = split_words(shots)
    if not sweep or not all(number.isdecimal() and int(number) for number in sweep):
        raise InputError(f'--shots cannot be "{shots}". Use whole numbers from 1 up, such as 4,8,16.')
    variants = tuple(
        dict.fromkeys([*map(lower_method_name, split_words(methods)), *(ABLATIONS if ablations else ())])
    )
    if not variants:
        raise InputError("--methods names no method. Give one or more, such as icl,knn-c.")
    protocol = Protocol(variants, tuple(map(int, sweep)), full, splits, limit, prompts, seed=seed)
    protocol = replace(protocol, templates=tuple(template or ()))
    columns = Columns(text_column, text_b_column, label_column)
    if train and not (data or tasks or hub or prompts):
        planned = _own_cells(protocol, train, test, columns, label_word, settings)
    elif data and not (train or test or label_word or columns != Columns()):
        planned = _papers_cells(_with_settings(protocol, settings, ()), data, tasks, hub)
    else:
        raise InputError(
            "Name either a file of your own examples (with --test, --label-word and the columns), or "
            "--data DIR (with --tasks, --hub and --prompts)."
        )
    planned = _without_seen_tasks(planned)
    _show_prompts(planned)
    say(f"Finished cells are kept in {results}; the same command resumes from there.")
    summaries = summarise(reproduce(planned, model, ResultsFile(results), watch, ray))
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


def _papers_cells(protocol: "Protocol", data: Path, tasks: str | None, hub: bool) -> list["Cell"]:
    from ..benchmark.hub import fetch_task
    from ..benchmark.protocol import PAIR_TASKS, SINGLE_TASKS
    from ..benchmark.reproduction import plan_cells

    names = split_words(tasks) if tasks else (*SINGLE_TASKS, *PAIR_TASKS)
    for name in names if hub else ():
        fetch_task(name, data)
    if not (data / "templates.json").exists():
        warn([f"{data} has no templates.json, so the library's prompts are used, and not the papers'."])
    planned = plan_cells(protocol, data, names)
    if skipped := [name for name in names if all(cell.task != name for cell in planned)]:
        lack = f"templates.json has no {protocol.source} prompt for {', '.join(skipped)}."
        if not planned:
            raise InputError(f"{lack} Leave out --prompts, or choose other --tasks.")
        warn([f"{lack} Only the other tasks run."])
    return planned


def _own_cells(
    protocol: "Protocol",
    train: Path,
    test: Path | None,
    columns: Columns,
    label_word: list[str] | None,
    settings: list[str] | None,
) -> list["Cell"]:
    from ..benchmark.protocol import cells, set_aside_test

    warnings = list[str]()
    pool = read_examples(train, columns, warnings)
    pool, test_rows = (pool, read_examples(test, columns, warnings)) if test else set_aside_test(pool)
    held_out, overlaps = align_test(pool, test_rows)
    if not test:
        say(f"There is no --test, so {len(held_out):,} of the examples are set aside for scoring.")
    sizes = count_labels(pool)
    smallest = min(sizes, key=lambda label: sizes[label])
    if sizes[smallest] <= max(protocol.shots):
        warnings.append(
            f'"{smallest}" has only {sizes[smallest]} examples to draw from, so every split uses the same '
            "ones. Add examples, or lower --shots."
        )
    warn([*warnings, *overlaps])
    words = parse_label_words(label_word, tuple(sizes)) if label_word else {}
    protocol = replace(_with_settings(protocol, settings, tuple(sizes)), label_words=words)
    return list(cells(protocol, train.stem, pool, held_out, ()))


def _with_settings(protocol: "Protocol", settings: list[str] | None, classes: tuple[str, ...]) -> "Protocol":
    names = tuple(variant.partition("/")[0] for variant in protocol.variants)
    return replace(protocol, settings=parse_settings(settings or [], names, classes))


def _without_seen_tasks(planned: Sequence["Cell"]) -> list["Cell"]:
    seen = {(cell.variant, cell.task): None for cell in planned if cell.was_trained_on_task}
    warn([f"{variant} is not scored on {task}, which its model was trained on." for variant, task in seen])
    return [cell for cell in planned if (cell.variant, cell.task) not in seen]


def _show_prompts(planned: Sequence["Cell"]) -> None:
    users: dict[str, dict[str, None]] = {}
    for cell in planned:
        given = cell.experiment.parameters(cell.method)
        templates = given.get("templates") or ()
        shown = [templates] if isinstance(templates, str) else list(templates)
        shown += [describe_words(given["label_words"])] if given.get("label_words") else []
        if shown:
            users.setdefault(f"{cell.task}: {' | '.join(shown)}", {})[cell.method] = None
    for prompt, names in users.items():
        say(f"{prompt} (for {', '.join(names)})")


def _percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}"
