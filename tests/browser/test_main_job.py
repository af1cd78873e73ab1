"""The whole job, at the real defaults and laid out as a Space: paste, compare, explore, restart, download."""

import re
import subprocess
import zipfile

import pytest
from playwright.sync_api import expect

from fewshot_core.app.lab import Lab
from fewshot_core.app.starters import starters
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.store.records import Session

from . import plots, space
from .driver import FOUR_METHODS, Server

pytestmark = [pytest.mark.browser, pytest.mark.model]

NAMES = {"positive": "praise", "negative": "complaint"}
METHODS = (*FOUR_METHODS, "blend")
TEXT = "Wonderful food and lovely staff, we will be back."


def pasted(examples):
    return "\n".join(f"{NAMES[example.label]}: {example.row.text}" for example in examples)


def scoreboard(app):
    expect(app.page.locator("#scoreboard .interval")).to_have_count(5)
    return app.page.locator("#scoreboard tbody").inner_text()


def test_paste_compare_explore_restart_and_reopen(open_app, real_model, database, layout, tmp_path):
    reviews = starters()["reviews"].experiment
    python, folder = layout
    for absent in ("pytest", "fewshot_core"):
        assert subprocess.run(
            [python, "-c", f"import {absent}"], cwd=tmp_path, capture_output=True
        ).returncode
    empty, start = Lab(tmp_path / "empty.db"), tmp_path / "start.zip"
    quick = {name: {"demo_sets": 2} for name in ("icl", "knn-c")}
    quick |= {"consprompt": {"steps": 6}, "blend": {"tuning_steps": 6}}
    number = empty.sessions().create(Session("Ours", Experiment.of(methods=METHODS, settings=quick)))
    start.write_bytes(empty.export_session(empty.sessions(), number))
    defaults = {"FEWSHOT_PRECISION": "", "FEWSHOT_SENTENCE_MODEL": ""}  # which the other tests pin
    variables = {**space.VARIABLES, "FEWSHOT_STARTER": str(start), **defaults}
    server = Server(database, real_model, python, folder, **variables).start()
    try:
        app = open_app(server.url)
        page = app.page
        app.paste(pasted(reviews.train), use="more examples")
        expect(page.locator("#examples-summary .counts")).to_have_text(
            re.compile(r"complaint 16\s*praise 16")
        )
        app.paste(pasted(reviews.test[:8]), use="test examples")
        expect(page.locator("#rows")).to_contain_text("Tests 8")

        app.go("Prompt")
        page.locator("#templates").get_by_label("{text} All in all, it was {mask}.").check()
        expect(page.locator("#preview pre")).to_have_count(2)
        page.locator("#templates").get_by_label("{text} It was {mask}.").uncheck()
        expect(page.locator("#preview pre")).to_have_count(1)
        expect(page.locator("#preview pre")).to_contain_text("All in all, it was great.")

        app.go("Compare")
        app.type(TEXT)
        before_training = app.answers(FOUR_METHODS[:3])
        app.card("consprompt").get_by_role("button", name="Train").click()
        expect(app.card("consprompt").get_by_role("button", name="Train")).to_have_count(0)
        scores = scoreboard(app)  # by when Blend's first answer has made way for the tuned one
        answers = app.answers(METHODS)
        assert {label for label, _ in answers.values()} == {"praise"}
        assert {method: answers[method] for method in before_training} == before_training
        app.query.press("Enter")
        expect(page.locator("#query-message")).to_contain_text("Saved")

        app.go("Why")
        expect(page.locator('#why [data-method="consprompt"] .scatterlayer .trace')).to_have_count(3)
        expect(page.locator('#why [data-method="icl"] .word strong').first).to_have_text("great")

        app.go("Neighbours")
        expect(page.locator("#map-status .chip")).to_have_text("UMAP")
        expect(page.locator("#maps .annotation")).to_contain_text(["have their label"] * 2)
        expect(page.locator("#maps .scatterlayer .point")).to_have_count(2 * (32 + 8 + 1))
        for side, axis in (("before", "x"), ("after", "x2")):
            assert_lines_reach_the_listed_neighbours(page, side, axis, reviews.train)
        positions = positions_on(page)

        point = plots.point_at(page, "maps", 5)
        expect(page.locator("#maps .hovertext")).to_contain_text(reviews.train[5].row.text[:30])
        page.mouse.click(*point)
        expect(app.query).to_have_value(reviews.train[5].row.text)
        nearest = page.locator("#neighbours-before tbody tr").first
        expect(nearest).to_contain_text(reviews.train[5].row.text)
        expect(nearest).to_contain_text("0.00")
        assert positions_on(page) == positions

        page.goto("about:blank")
        server.stop()
        fits = {path: path.stat().st_mtime_ns for path in database.parent.glob("*.fits/*/*")}
        server.start()

        app.visit(server.url)
        app.go("Sessions")
        app.page.locator("#session-list tr", has_text="Ours").get_by_role("button", name="Open").click()
        expect(app.query).to_have_value(TEXT)
        expect(app.page.locator("#history tr", has_text=TEXT).locator(".tag")).to_have_count(5)
        assert app.answers(METHODS) == answers
        assert scoreboard(app) == scores
        app.go("Neighbours")
        expect(app.page.locator("#maps .scatterlayer .point")).to_have_count(2 * (32 + 8 + 1))
        assert positions_on(page) == positions
        assert len(fits) >= 8
        assert {path: path.stat().st_mtime_ns for path in fits} == fits, "something was fitted again"

        app.go("Use")
        page.get_by_label("Classifier", exact=True).select_option("blend")
        with zipfile.ZipFile(
            app.download(page.get_by_role("button", name="Download the classifier"))
        ) as saved:
            (manifest,) = (name for name in saved.namelist() if name.endswith("classifier.json"))
            assert "sentence-transformers/" in saved.read(manifest).decode()
    finally:
        server.stop()


def positions_on(page):
    return [trace["x"] for trace in plots.traces(page, "maps") if trace["customdata"]]


def assert_lines_reach_the_listed_neighbours(page, side, axis, train):
    traces = [trace for trace in plots.traces(page, "maps") if trace["xaxis"] == axis]
    star = next((t["x"][0], t["y"][0]) for t in traces if t["symbol"] == "star")
    example_at = {
        (x, y): index
        for t in traces
        if t["customdata"]
        for x, y, index in zip(t["x"], t["y"], t["customdata"], strict=True)
    }
    lines = [t for t in traces if t["mode"] == "lines"]
    listed = page.locator(f"#neighbours-{side} tbody button").all_inner_texts()
    assert len(listed) >= 2
    assert {(t["x"][0], t["y"][0]) for t in lines} == {star}
    assert [train[example_at[t["x"][1], t["y"][1]]].row.text for t in lines] == listed
