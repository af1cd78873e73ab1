"""The manual stays true: it names every command, option, setting and equation."""

import re
from pathlib import Path
from statistics import fmean

import pytest
import typer

from benchmarks.tables import PAGE, beside_published, paired_gain, results_in, with_tables
from fewshot_core import cli
from fewshot_core.app.starters import READY
from fewshot_core.benchmark.protocol import SINGLE_TASKS
from fewshot_core.benchmark.results import summarise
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


def summaries(file, variant, tasks=None):
    found = summarise(results_in(file))
    return [s for s in found if s.variant == variant and (tasks is None or s.task in tasks)]


def test_the_tables_show_the_committed_results():
    page = PAGE.read_text(encoding="utf-8")
    assert with_tables(page) == page
    assert "| `knn-c@centred` |" in with_tables("<!-- base: trec -->\n<!-- end -->")


def test_the_readmes_figures_are_those_of_the_results_files():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    shown = [f"{ours} ({theirs})" for ours, theirs in re.findall(r"(\S+)% \| (\S+)% published", readme)]
    assert shown == [
        beside_published(summaries("papers", "knn-c", SINGLE_TASKS)),
        beside_published(summaries("papers", "consprompt")),
        beside_published(summaries("papers", "consprompt@sim-sampling")),
    ]
    first_splits = [r for r in results_in("base") if (r.variant, r.split_seed) == ("blend", 13)]
    blend = fmean(r.accuracy for r in first_splits if r.task in ("sst2", "cr", "trec", "snips"))
    assert f"| {blend:.1%} | 89.9% for SetFit" in readme


def test_blends_headline_figure_is_that_of_its_defaults():
    mean = fmean(summary.mean for summary in summaries("blend_large", "blend"))
    assert f"Blend at its defaults has {100 * mean:.1f}" in PAGE.read_text(encoding="utf-8")


def test_the_page_says_what_the_contrastive_losses_gained():
    gain = paired_gain(results_in("base"), "consprompt", "prompt-ft")
    assert gain in methods()["consprompt"].description.caveat


def test_every_page_is_in_the_index():
    indexes = [ROOT / "docs" / "README.md", ROOT / "docs" / "reference" / "commands" / "README.md"]
    linked = {
        (index.parent / target).resolve()
        for index in indexes
        for target in re.findall(r"\]\(([^)#]+)", index.read_text(encoding="utf-8"))
    }
    assert set(PAGES) - linked == {ROOT / "README.md", indexes[0]}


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
    ("file", "variant"), [("base", "blend"), ("base", "consprompt"), ("papers", "consprompt@sim-sampling")]
)
def test_the_manuals_intervals_are_those_of_the_results_files(file, variant):
    gain = paired_gain(results_in(file), variant, "prompt-ft")
    assert gain in " ".join(PAGE.read_text(encoding="utf-8").split())
