"""`fewshot benchmark` scores methods over several seeded splits, as the papers do."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ..core.errors import InputError
from ..core.rows import count_labels
from ..core.writing.outputs import Output
from ..prompts.label_words import split_words
from ..readers import Columns
from .shared.options import (
    AsJson,
    BlankLabels,
    LabelColumn,
    LabelWords,
    Model,
    MultiLabel,
    Settings,
    Sheet,
    Templates,
    TextBColumn,
    TextColumn,
)
from .shared.output import describe_words, print_json, print_table, say, warn, watch
from .shared.parsing import parse_label_words, parse_method_names, parse_settings

if TYPE_CHECKING:
    from ..benchmark.protocol import BenchmarkCell, Protocol
    from ..benchmark.tables import Compared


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
        Path, typer.Option(metavar="FILE", help="Keeps finished runs, to resume from.")
    ] = Path("benchmark-results.jsonl"),
    output: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Write the table as .csv, .xlsx or .tex. Repeatable."),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="METHOD", help="The baseline of the paired tests. Default: the first."),
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help='Run on a Ray cluster. "local" starts it here.')
    ] = None,
    sheet: Sheet = None,
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    multi_label: MultiLabel = None,
    blank_labels: BlankLabels = None,
    as_json: AsJson = False,
) -> None:
    """Run the papers' protocol on their tasks or on yours, and show our figures beside theirs."""
    from ..benchmark.protocol import Protocol
    from ..benchmark.reproduction import reproduce
    from ..benchmark.results import ResultsFile
    from ..benchmark.tables import as_file, check_name, compared

    sweep = split_words(shots)
    if not sweep or not all(number.isdecimal() and int(number) for number in sweep):
        raise InputError(f'--shots cannot be "{shots}". Use whole numbers from 1 up, such as 4,8,16.')
    variants, baseline = _variants(methods, ablations, against)
    for path in output or ():
        check_name(path)
    protocol = Protocol(variants, tuple(map(int, sweep)), full, splits, limit, prompts, seed=seed)
    protocol = replace(protocol, templates=tuple(template or ()))
    columns = Columns(text_column, text_b_column, label_column, multi_label, blank_labels, sheet=sheet)
    if train and not (data or tasks or hub or prompts):
        planned = _own_cells(protocol, train, test, columns, label_word, settings)
    elif data and not (train or test or label_word or columns != Columns()):
        planned = _papers_cells(_with_settings(protocol, settings, ()), data, tasks, hub)
    else:
        raise InputError(
            "Name either a file of your own examples (with --test, --label-word and the columns), or "
            "--data DIR (with --tasks, --hub and --prompts)."
        )
    planned = _suited(planned)
    _show_prompts(planned)
    say(f"Finished runs are kept in {results}; the same command resumes from there.")
    with ExitStack() as stack:
        stack.enter_context(Output(results))  # for its lock: cells are only ever added to this file
        outputs = [stack.enter_context(Output(path, [train, test])) for path in dict.fromkeys(output or ())]
        rows = compared(reproduce(planned, model, ResultsFile(results), watch, ray), baseline)
        for out in outputs:
            out.write(as_file(out.path, rows))
            warn(out.notices)
    if as_json:
        print_json({"results": [asdict(row) for row in rows]})
    else:
        _print(rows, baseline)


def _variants(methods: str, ablations: bool, against: str | None) -> tuple[tuple[str, ...], str]:
    """Return the variants to run, each once, and the one among them that the others are tested against."""
    from ..evaluation.variant_names import KNNC_ABLATIONS, variant_name

    typed = [*split_words(methods), *(KNNC_ABLATIONS if ablations else ())]
    names = parse_method_names(",".join(typed))
    baseline = variant_name(against) if against else names[0]
    if baseline not in names:
        raise InputError(f'--against names "{against}", which is not being run. Add it to --methods.')
    return names, baseline


def _print(rows: Sequence["Compared"], baseline: str) -> None:
    cells = [
        (
            row.task,
            row.variant,
            row.shots,
            row.runs,
            *(_percent(share) for share in (row.mean, row.worst, row.deviation, row.published)),
            "" if row.gap is None else f"{100 * row.gap:+.1f}",
            "" if row.p_value is None else "<0.001" if row.p_value < 0.001 else f"{row.p_value:.3f}",
        )
        for row in rows
    ]
    mean = "mean micro-F1" if any(row.measure != "accuracy" for row in rows) else "mean"
    header = [
        "task",
        "method",
        "shots",
        "runs",
        mean,
        "worst",
        "std",
        "published",
        f"against {baseline}",
        "p",
    ]
    print_table(header, cells)


def _papers_cells(protocol: "Protocol", data: Path, tasks: str | None, hub: bool) -> list["BenchmarkCell"]:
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
) -> list["BenchmarkCell"]:
    from ..app.from_files import experiment_from_files
    from ..benchmark.protocol import cells, set_aside_test

    loaded = experiment_from_files(train, test, columns=columns)
    for summary in loaded.summaries:
        say(summary)
    experiment = loaded.experiment
    warnings = loaded.warnings
    training, test_rows = (experiment.train, experiment.test) if test else set_aside_test(experiment.train)
    known = {example.row.key for example in training}
    if not (held_out := [example for example in test_rows if example.row.key not in known]):
        raise InputError("Every test text is also among the examples. Give other texts, or leave out --test.")
    if copies := len(test_rows) - len(held_out):
        warnings.append(f"{copies:,} of the test texts are also among the examples, and so are not scored.")
    if experiment.off_topic_tests:
        count = len(experiment.off_topic_tests)
        warnings.append(f"{count:,} of the test texts belong to no class, and so are not scored.")
    if not test:
        say(f"There is no --test, so {len(held_out):,} of the examples are set aside for scoring.")
    sizes = count_labels(training)
    smallest = min(sizes, key=lambda label: sizes[label])
    if sizes[smallest] <= max(protocol.shots):
        warnings.append(
            f'"{smallest}" has only {sizes[smallest]} examples to draw from, so every split uses the same '
            "ones. Add examples, or lower --shots."
        )
    warn(warnings)
    words = parse_label_words(label_word, tuple(sizes)) if label_word else {}
    protocol = replace(_with_settings(protocol, settings, tuple(sizes)), label_words=words)
    protocol = replace(protocol, is_multi_label=experiment.is_multi_label)
    return list(cells(protocol, train.stem, training, held_out, ()))


def _with_settings(protocol: "Protocol", settings: list[str] | None, classes: tuple[str, ...]) -> "Protocol":
    return replace(protocol, settings=parse_settings(settings or [], tuple(protocol.variants), classes))


def _suited(planned: Sequence["BenchmarkCell"]) -> list["BenchmarkCell"]:
    """Return the cells that can run, and warn about the others."""
    reasons = dict.fromkeys(filter(None, (cell.unsuited for cell in planned)))
    if not (left := [cell for cell in planned if not cell.unsuited]):
        raise InputError(" ".join([*reasons, "Choose other --methods."]))
    warn(reasons)
    return left


def _show_prompts(planned: Sequence["BenchmarkCell"]) -> None:
    users: dict[str, dict[str, None]] = {}
    for cell in planned:
        given = cell.experiment.parameters(cell.variant)
        templates = given.get("templates") or ()
        shown = [templates] if isinstance(templates, str) else list(templates)
        shown += [describe_words(given["label_words"])] if given.get("label_words") else []
        if shown:
            users.setdefault(f"{cell.task}: {' | '.join(shown)}", {})[cell.variant] = None
    for prompt, names in users.items():
        say(f"{prompt} (for {', '.join(names)})")


def _percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}"
