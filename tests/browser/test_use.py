"""The Use tab: from a rate to a labelled file, a version and a student that runs without torch."""

import csv
import re
import subprocess
import sys
import zipfile

import pytest
from playwright.sync_api import expect

from fewshot_core import HandOver, load
from fewshot_core.core.rows import Example, Row
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.store.database import Database
from fewshot_core.store.records import Session
from fewshot_core.store.sessions import Sessions

from ..support.messages import NONSENSE, messages, write_csv

pytestmark = pytest.mark.browser
ROWS = messages(300)


def button(app, name):
    return app.page.get_by_role("button", name=name, exact=True)


@pytest.fixture
def tickets(open_app, tiny_server, tiny_model):
    """A session with examples, tests and unlabelled texts, for Embedding and a pinned variant of it."""
    examples = [Example(Row.of(text), label) for text, label in ROWS]
    own = {"sentence_model": tiny_model}
    experiment = Experiment.of(
        tuple(examples[:30]),
        tuple(examples[30:150]),
        methods=("embedding", "embedding@soft"),
        settings={"embedding": own, "embedding@soft": {**own, "c": 1.0}},
        unlabelled=[example.row for example in examples[150:240]],
    ).with_default_prompt()
    number = Sessions(Database(tiny_server.database), None).create(Session("Tickets", experiment))
    app = open_app(f"{tiny_server.url}?session={number}")
    app.go("Use")
    return app


def test_a_picked_rate_travels_with_the_file_the_download_and_a_version(tickets, tmp_path):
    app, page = tickets, tickets.page
    rule, rate = page.locator("#use-rule"), page.get_by_label("Errors that you accept, in %")
    page.get_by_label("Classifier", exact=True).select_option("embedding@soft")
    expect(rule).to_contain_text("Only off-topic texts are sent for review")
    rule.locator(".point").last.click()
    expect(rule).to_contain_text("need no review")
    rate.fill("150")
    rate.press("Enter")
    expect(rule).to_contain_text("above 0 and under 100")
    expect(rule).not_to_contain_text("need no review")
    rate.fill("20")
    rate.press("Enter")
    expect(rule).to_contain_text("With at most 20% errors")

    texts = [*dict(ROWS[240:]), NONSENSE]
    page.locator("#to-label input[type=file]").set_input_files(
        write_csv(
            tmp_path / "new.csv",
            ((f"Dear all this is mail {n}", t) for n, t in enumerate(texts)),
            "body,subject",
        )
    )
    page.locator("#labelling-message").get_by_label("Text column").select_option("subject")
    expect(page.locator("#shares figure")).to_contain_text("subject")
    rows = list(
        csv.DictReader(app.download(button(app, "Download as CSV")).read_text("utf-8-sig").splitlines())
    )
    zipfile.ZipFile(app.download(button(app, "Download the classifier"))).extractall(tmp_path)
    saved = HandOver(load(tmp_path / "embedding-soft"))
    assert (saved.max_error, saved.model.c) == (0.2, 1.0)
    assert [row["handed_over"] == "true" for row in rows] == saved.decide(texts).handed_over.tolist()
    assert zipfile.is_zipfile(app.download(button(app, "Download as a workbook")))

    button(app, "Save as a version").click()
    expect(page.locator("#versions")).to_contain_text("at most 20% errors")
    button(app, "No limit").click()
    expect(page.locator("#use-download")).to_contain_text("out of date")
    page.once("dialog", lambda dialog: dialog.accept())
    button(app, "Restore version 1").click()
    expect(rate).to_have_value("20")
    expect(page.locator("#use-choice")).to_contain_text("It answers as it did when it was saved")
    again = app.download(button(app, "Download as CSV")).read_text("utf-8-sig").splitlines()
    assert list(csv.DictReader(again)) == rows


def test_a_student_is_kept_with_its_session_and_runs_without_torch(tickets, open_app, tmp_path):
    expect(button(tickets, "Save as a version")).to_be_visible()
    button(tickets, "Distil a small model").click()
    expect(tickets.page.locator("#student-controls")).to_contain_text("only 90 different")
    expect(button(tickets, "Download the distilled model")).to_be_visible()

    later = open_app(tickets.page.url)
    later.go("Use")
    with zipfile.ZipFile(later.download(button(later, "Download the distilled model"))) as archive:
        archive.extractall(tmp_path)
        code = re.findall(r"```python\n(.*?)```", archive.read("student/README.md").decode(), re.DOTALL)
    script = "import sys; sys.modules['torch'] = None\n" + next(own for own in code if "onnxruntime" in own)
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path / "student", text=True)
    assert re.match("A text to classify. (billing|shipping)", printed)
