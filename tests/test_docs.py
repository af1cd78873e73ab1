"""The manual stays true: it names every command, option, setting and equation."""

import re
from pathlib import Path
from statistics import fmean

import pytest
import typer

from benchmarks.tables import PAGE, RESULTS, paired_gain, with_tables
from fewshot_core import cli
from fewshot_core.app.starters import READY
from fewshot_core.benchmark.protocol import SINGLE_TASKS
from fewshot_core.benchmark.results import ResultsFile, summarise
from fewshot_core.methods.registry import methods
from fewshot_core.store.archive import read_export
from ui.console import serve

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MANUAL = "".join(page.read_text(encoding="utf-8") for page in PAGES)


def commands(command, name="fewshot"):
    yield name, command
    for child, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {child}")


def test_every_command_and_option_is_documented():
    found = dict(commands(typer.main.get_command(cli.build(serve))))
    options = {flag for c in found.values() for p in c.params for flag in p.opts if flag.startswith("--")}
    assert {"fewshot sessions export", "--label-word"} <= {*found, *options}
    assert [word for word in (*found, *options) if not re.search(rf"{word}(?![\w-])", MANUAL)] == []


def test_every_setting_and_variable_is_documented():
    names = {name for method in methods().values() for name in method().get_params()}
    sources = (
        path.read_text(encoding="utf-8")
        for top in ("fewshot_core", "ui")
        for path in (ROOT / top).rglob("*.py")
    )
    names |= {name for source in sources for name in re.findall(r"FEWSHOT_[A-Z_]+", source)}
    assert [name for name in names if f"`{name}`" not in MANUAL] == []


def test_every_equation_is_where_the_table_says():
    rows = re.findall(
        r"`([\w/]+\.py)`: (.*) \|", (ROOT / "docs" / "reference" / "methods.md").read_text(encoding="utf-8")
    )
    assert len(rows) >= 12
    for path, names in rows:
        source = (ROOT / "fewshot_core" / path).read_text(encoding="utf-8")
        assert all(re.search(rf"(def|class) {name}\b", source) for name in re.findall(r"`(\w+)`", names)), (
            path
        )


def test_the_tables_show_the_committed_results():
    page = PAGE.read_text(encoding="utf-8")
    assert with_tables(page) == page
    assert "| `knn-c/no-fr` |" in with_tables("<!-- large: trec -->\n<!-- end -->")


def test_the_readmes_figures_are_those_of_the_results_files():
    def mean(file, variant, tasks=None, of="mean"):
        summaries = summarise(ResultsFile(RESULTS / f"{file}.jsonl").results.values())
        chosen = [getattr(s, of) for s in summaries if s.variant == variant and s.task in (tasks or [s.task])]
        return f"{100 * fmean(chosen):.1f}"

    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    six, five, both = SINGLE_TASKS, SINGLE_TASKS[:-1], ("mean", "published")
    expected = [
        mean("large", v, tasks, of)
        for v, tasks in (("knn-c", six), ("icl", six), ("knn-c", five))
        for of in both
    ]
    expected += [mean("base", v) for v in ("blend", "prompt-ft", "consprompt", "knn-c", "embedding")]
    assert re.findall(r"(\d+\.\d)%", readme) == expected


def test_the_page_and_the_manual_say_what_the_contrastive_losses_gained():
    gain = paired_gain(list(ResultsFile(RESULTS / "base.jsonl").results.values()), "consprompt", "prompt-ft")
    assert gain in methods()["consprompt"].description.caveat
    assert gain in " ".join(PAGE.read_text(encoding="utf-8").split())


def test_a_space_preloads_every_model_of_the_first_page():
    readme, ready = (ROOT / "README.md").read_text(encoding="utf-8"), read_export(READY)
    settings = ready.settings.values()
    models = {own[key] for own in settings for key in ("model", "sentence_model") if key in own}
    assert models == set(re.findall(r"^  - (\S+) \S*model.safetensors", readme, re.MULTILINE))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    def exists(target, anchor):
        path = page.parent / target if target else page
        return path.exists() and (not anchor or anchor in anchors(path))

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not exists(*link)] == []


@pytest.mark.parametrize(
    ("file", "variant", "other"),
    [
        ("large", "blend", "knn-c"),
        ("base", "blend", "prompt-ft"),
        ("large", "consprompt", "prompt-ft"),
        ("ablations", "consprompt/no-batch-loss", "consprompt"),
        ("ablations", "consprompt/no-prompt-loss", "consprompt"),
        ("ablations", "consprompt/sim-sampling", "consprompt"),
    ],
)
def test_the_manuals_intervals_are_those_of_the_results_files(file, variant, other):
    gain = paired_gain(list(ResultsFile(RESULTS / f"{file}.jsonl").results.values()), variant, other)
    assert gain in " ".join(PAGE.read_text(encoding="utf-8").split())
