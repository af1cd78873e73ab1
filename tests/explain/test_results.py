"""What leaves the app: Python's `compare`, the figures, the report and the notebook."""

import json
import re
import runpy
from pathlib import Path

import pandas as pd
import pytest
from plotly.utils import PlotlyJSONEncoder

from fewshot_core import FewshotError, compare, plots
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.core.soundness import BrokenFit
from fewshot_core.methods.icl import ICL
from fewshot_core.store.records import Session
from ui.framework.visits import Visit
from ui.tabs.compare.panel import report_of
from ui.tabs.compare.scoreboard import draw_losses, draw_scoreboard
from ui.tabs.neighbours import draw_maps
from ui.tabs.template_study import draw_template_study

from ..support.app import cards, settled, trained
from ..support.engine import LABELS, TEXTS
from .support import figures_in

ROOT = Path(__file__).parents[2]
TEMPLATES = ["{text} It was {mask}.", "{mask}: {text}"]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def without_plotly(report):
    return report[: report.index("</main>")]


def figure_names(report):
    return re.findall(r'data-name="(\w+)"', without_plotly(report))


def test_the_notebook_uses_documented_names_and_draws_the_pages_figures(
    lab, tiny_model, tmp_path, monkeypatch
):
    (data := tmp_path / "data").mkdir()
    for name, rows in (("train.csv", 4), ("test.csv", 2)):
        pd.read_csv(ROOT / "examples/data" / name).groupby("label").head(rows).to_csv(
            data / name, index=False
        )
    monkeypatch.chdir(tmp_path)
    quick = {"model": tiny_model, "sentence_model": tiny_model, "steps": 3, "demo_sets": 1}
    notebook = json.loads((ROOT / "examples/papers.ipynb").read_text(encoding="utf-8"))
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    script = tmp_path / "papers.py"
    sources = [
        f"SETTINGS = {quick!r}" if cell["metadata"].get("tags") else "".join(cell["source"]) for cell in cells
    ]
    script.write_text("\n".join(sources), encoding="utf-8")
    names = runpy.run_path(str(script))

    reference = (ROOT / "docs/reference/python.md").read_text(encoding="utf-8")
    used = set(
        re.findall(r"\b(?:plots|result|zero|icl|knnc|cons|pair|datastore_)\.(\w+)", "\n".join(sources))
    )
    assert {name for name in used if not re.search(rf"[`.]{name}\b", reference)} == set()
    assert figure_names(Path("report.html").read_text(encoding="utf-8")) == [
        "scores",
        "templates",
        "maps",
        "losses",
    ]

    workspace = Workspace(lab, lab.sessions(), Session("Messages", names["result"].experiment))
    workspace.ask({"text": names["text"]})
    trained(workspace)
    workspace.study("templates")
    view = settled(workspace)
    on_the_page = {
        "scores_figure": draw_scoreboard(view),
        "maps_figure": draw_maps(view),
        "losses_figure": draw_losses(cards(view)["consprompt"]),
        "templates_figure": draw_template_study(view),
    }
    for name, markup in on_the_page.items():
        figure = json.loads(json.dumps(names[name].to_dict(), cls=PlotlyJSONEncoder))
        del figure["layout"]["template"]
        assert rounded([figure]) == rounded(figures_in(markup)), name


def rounded(value):
    return json.loads(json.dumps(value), parse_float=lambda number: pytest.approx(float(number), abs=2e-3))


def test_compare_gives_a_frame_models_and_a_view_for_notebooks_and_stores_nothing(tiny_model, database):
    result = compare(
        TEXTS, LABELS, methods="knn-c,pv-zero,knn-c@no-fr", model=tiny_model, demo_sets=1, **{"knn-c.k": 3}
    )
    assert list(result.scores.index) == list(result.models) == ["knn-c", "pv-zero", "knn-c@no-fr"]
    assert result.scores.loc["knn-c", "accuracy"] == result.results["knn-c"].accuracy
    variant = result.models["knn-c@no-fr"]
    assert (variant.k, variant.use_fr, variant.demo_sets) == (3, False, 1)
    assert "<table" in result._repr_html_()
    assert "pv-zero" in repr(result)
    assert not database.exists()


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"tua": 3}, 'setting "tua"'),
        ({"each_template": True}, "no templates"),
        ({"label_words": {"happy": "great"}}, "The classes are"),
        ({"test_texts": TEXTS}, "both test_texts and test_labels"),
        ({"methods": ["knn"]}, 'no method "knn"'),
        ({"templates": [TEMPLATES[0], "No blank: {text}"], "each_template": True}, "{mask}"),
    ],
)
def test_compare_names_the_cause_of_bad_input(keywords, cause):
    with pytest.raises(FewshotError, match=re.escape(cause)):
        compare(TEXTS, LABELS, **keywords)


def test_a_figure_of_the_wrong_method_is_refused():
    for draw in (plots.neighbours, plots.losses):
        with pytest.raises(FewshotError, match="Pass a fitted"):
            draw(ICL())


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame({"text": TEXTS, "label": LABELS})
    tests = rows.groupby("label").head(2)
    tests.to_csv("test.csv", index=False)
    rows.drop(tests.index).to_csv("train.csv", index=False)
    return "train.csv", "--test", "test.csv"


def test_each_template_gives_the_scores_of_separate_runs_and_keeps_the_first(fewshot, files, tiny_model):
    command = ("compare", *files, "--model", tiny_model, "--methods", "pv-zero,knn-c,majority", "--json")
    both = fewshot(*command, "--each-template", "--template", TEMPLATES[0], "--template", TEMPLATES[1])[0]
    for template in TEMPLATES:
        alone = fewshot(*command, "--template", template)[0]["methods"]
        assert both["by_template"][template] == {
            name: alone[name]["accuracy"] for name in ("pv-zero", "knn-c")
        }
    assert both["methods"]["knn-c"]["settings"]["templates"] == TEMPLATES[:1]


def test_the_two_commands_write_the_same_report(fewshot, files, tiny_model):
    quick = ("--set", "consprompt.steps=3", "--set", f"consprompt.sentence_model={tiny_model}")
    methods = ("--methods", "consprompt,knn-c,pv-zero", "--model", tiny_model, *quick)
    out, err = fewshot("compare", *files, *methods, "--report", "first.html", "--save", "saved")
    assert "/?session=1" in out
    assert re.findall(r"Saved saved.([\w-]+)", err) == ["pv-zero", "knn-c", "consprompt"]
    fewshot("report", 1, "--output", "second.html")
    first, second = (Path(name).read_text(encoding="utf-8") for name in ("first.html", "second.html"))
    assert figure_names(first) == ["scores", "maps", "losses"]
    assert "The examples as KNN-C sees them" in first
    assert first.partition("Settings and versions")[0] == second.partition("Settings and versions")[0]
    assert "no session 9" in fewshot("report", 9, "--output", "third.html", code=2)[1]
    assert not Path("third.html").exists()


def test_a_broken_method_is_left_out_and_the_others_are_kept(fewshot, files, tiny_model, monkeypatch):
    def broken(self, plan):
        raise BrokenFit("A weight is NaN.")

    monkeypatch.setattr(ICL, "learn", broken)
    options = ("--methods", "icl,knn-c", "--model", tiny_model, "--save", "saved")
    out, err = fewshot("compare", *files, *options, code=2)
    assert "A weight is NaN" in err.splitlines()[-1]
    assert ([path.name for path in Path("saved").iterdir()], "KNN-C" in out) == (["knn-c"], True)


def test_the_pages_report_lists_saved_texts_as_text_and_no_typed_one(lab, workspace):
    settled(workspace)
    workspace.ask({"text": "Never </script><b>again</b>."})
    workspace.save_query()
    workspace.ask({"text": "My password is hunter2."})
    view = settled(workspace)
    report = report_of(Visit(lab, lab.sessions(), workspace, []), view).html()
    assert "Never &lt;/script&gt;&lt;b&gt;again" in report
    assert "hunter2" not in report
    assert view.scoreboard.advice in report
    assert "so not compared: ConsPrompt" in report
