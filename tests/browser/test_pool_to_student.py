"""From a file with no labels to a student that runs without torch."""

import re
import subprocess
import sys
import zipfile

import pytest
from gradio_client import Client
from playwright.sync_api import expect

from ..support.messages import messages, write_csv
from .test_advice_and_takeaways import downloaded

pytestmark = pytest.mark.browser


def test_a_group_of_similar_texts_is_named(app, tmp_path):
    page = app.page
    app.go("Label")
    pool = write_csv(tmp_path / "tickets.csv", enumerate(dict(messages(60))), "id,message")
    page.locator("#pool-file input[type=file]").set_input_files(pool)
    expect(app.cell("Name of group 8", "pool-groups")).to_be_visible()
    shown = page.locator("#pool-groups tbody tr").first.locator("li").all_inner_texts()
    app.edit_cell("Name of group 1", "money", "pool-groups")
    expect(page.locator("#pool-answers")).to_contain_text("1 money")
    expect(page.locator("#pool-message")).to_contain_text("3 labelled for training")
    expect(page.locator("#pool-groups")).not_to_contain_text(shown[0])


def test_corrections_replace_labels_and_a_near_miss_gets_a_question(app, tmp_path):
    page, known, (new, unread) = app.page, messages(10)[:8], messages(10)[8:]
    app.upload(write_csv(tmp_path / "week1.csv", known))
    rows = [(*known[0], "Shipping"), (*new, "biling"), (*unread, "")]
    page.locator("#use").get_by_label("more examples").check()
    corrected = write_csv(tmp_path / "week2.csv", rows, "text,prediction,correction")
    page.locator("#file input[type=file]").set_input_files(corrected)
    expect(page.locator("#examples-message")).to_contain_text("Examples relabelled: 1. Added: 1.")
    expect(page.locator("#table-message")).to_contain_text('Did you mean "billing"?')
    page.get_by_role("button", name="Yes, use billing").click()
    page.get_by_role("button", name="Add them under their prediction").click()
    expect(app.masthead).to_contain_text("10 examples in 2 classes")
    expect(page.locator("#table-message")).to_be_empty()


def test_a_pool_is_labelled_by_keys_and_leaves_as_a_version_and_a_student(app, tiny_server, tmp_path):
    truth = dict(messages(150))
    page, showing = app.page, app.page.locator("#pool-queue .offer[data-ticket]:visible p").first
    app.go("Label")
    pool = write_csv(tmp_path / "tickets.csv", enumerate(truth), "id,message")
    page.locator("#pool-file input[type=file]").set_input_files(pool)
    expect(app.masthead).to_contain_text("tickets.csv")
    page.get_by_label("Add classes").fill("billing, shipping")
    page.get_by_label("Add classes").press("Enter")
    expect(page.locator("#pool-answers")).to_contain_text("2 shipping")
    showing.click()

    first = showing.inner_text()
    page.keyboard.press("0")
    expect(page.locator("#pool-message")).to_contain_text("1 as none of these")
    page.keyboard.press("u")
    expect(showing).to_have_text(first)
    seen = set()
    for _ in range(20):
        expect(showing).to_be_visible()
        seen.add(text := showing.inner_text())
        page.keyboard.press("1" if truth[text] == "billing" else "2")
    assert len(seen) == 20
    expect(page.locator("#pool-message")).to_contain_text(
        "16 labelled for training, 4 for testing, 0 as none"
    )

    app.go("Deploy")
    expect(page.locator("#deploy-promise tr", has_text="KNN-C")).to_contain_text("4 test examples")
    page.get_by_role("button", name="Save as a version").click()
    assert zipfile.is_zipfile(downloaded(app, "#version-download", tmp_path / "version.zip"))
    expect(page.locator("#versions")).to_contain_text("5%")
    client = Client(tiny_server.url, verbose=False, analytics_enabled=False)
    session = int(page.url.rpartition("=")[2])
    batch = client.predict(session=session, texts=[first, text], version=1, api_name="/predict")
    client.close()
    assert [answer["handed_over"] for answer in batch["answers"]] == [True, True]

    page.get_by_role("button", name="Train a small, fast student").click()
    expect(page.locator("#deploy-message")).to_contain_text("only 130 different")
    with zipfile.ZipFile(downloaded(app, "#student-download", tmp_path / "student.zip")) as archive:
        archive.extractall(tmp_path)
        (code,) = re.findall(r"```python\n(.*?)```", archive.read("student/README.md").decode(), re.DOTALL)
    script = "import sys; sys.modules['torch'] = None\n" + code
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path / "student", text=True)
    assert re.match("A text to classify. (billing|shipping) ask a person", printed)
