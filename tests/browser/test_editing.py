"""Edits lose nothing, and "saved" is said only when it is true."""

from pathlib import Path

import pytest
from openpyxl import Workbook
from playwright.sync_api import expect

from fewshot_core.store.database import Database
from fewshot_core.store.sessions import Sessions

pytestmark = pytest.mark.browser

INPUTS = Path(__file__).parents[1] / "reader" / "inputs"
HELPDESK = INPUTS / "helpdesk_export.csv"
MORE_TICKETS = """message,category,status
Where is my refund?,billing,open
The box came crushed.,shipping,closed"""


def stored(app, server):
    app.settle()
    return Sessions(Database(server.database)).get(app.session)


def test_a_long_table_keeps_every_row_through_edits_and_undo(app, tiny_server, tmp_path):
    page, path = app.page, tmp_path / "long.csv"
    path.write_text(
        "text,label\n" + "".join(f"Message number {n},{('music', 'sport')[n % 2]}\n" for n in range(1200))
    )
    app.use_only("Majority")
    app.upload(path)
    page.get_by_role("button", name="Delete row 2", exact=True).click()
    expect(app.cell("text of row 2")).to_have_value("Message number 2")
    for number in range(3):
        app.edit_cell("text of row 1", f"Edit {number}")
    app.cell("label of row 1").click()
    page.keyboard.type("weather")
    page.keyboard.press("Enter")
    train = stored(app, tiny_server).experiment.train
    assert (len(train), train[0].row.text, train[0].label) == (1199, "Edit 2", "weather")

    page.locator("#rows").get_by_role("button", name="Add a row").click()
    app.edit_cell("text of row 1200", "A new one")
    expect(page.locator("#rows")).to_contain_text("To label 1")
    app.edit_cell("label of row 1200", "Music")
    assert [(e.row.text, e.label) for e in stored(app, tiny_server).experiment.train[1198:]] == [
        ("Message number 1199", "sport"),
        ("A new one", "music"),
    ]
    page.get_by_role("searchbox", name="Search").fill("number 777")
    expect(page.locator("#rows tbody textarea")).to_have_count(1)
    app.masthead.get_by_role("button", name="Undo editing a cell").click()
    expect(app.masthead).to_contain_text("1,199 examples")


def test_columns_templates_and_words_outlast_each_other_and_a_reload(app, tiny_server):
    page, own = app.page, "{text} In short: {mask}"
    app.upload(HELPDESK)
    app.paste(MORE_TICKETS, "test examples")
    app.go("Prompt")
    page.locator("#own-template input").fill(own)
    page.locator("#own-template input").press("Enter")
    page.locator("#templates").get_by_label(own).uncheck()
    app.set_words("billing", "money")
    app.go("Texts")
    app.unfold("Which column is which")
    examples, tests = (page.locator("#columns").get_by_label("Label column").nth(n) for n in (0, 1))
    tests.select_option("status")
    expect(page.locator("#examples-summary .counts")).to_contain_text("billing")
    assert stored(app, tiny_server).experiment.classes == ("account", "billing", "shipping")
    examples.select_option("status")
    expect(page.locator("#examples-summary .counts")).to_contain_text("closed 6")
    assert {example.label for example in stored(app, tiny_server).experiment.test} == {"open", "closed"}

    app.type("Typed, and not saved")
    app.answers(["pv-zero"])
    page.reload()
    expect(app.query).to_have_value("Typed, and not saved")
    app.go("Texts")
    app.unfold("Which column is which")
    examples.select_option("category")
    app.go("Prompt")
    expect(app.cell("Label word of billing", "label-words")).to_have_value("money")
    expect(page.locator("#templates").get_by_label(own)).not_to_be_checked()

    page.get_by_label("Template library").select_option("emotion")
    expect(page.locator("#templates")).to_contain_text("feel")
    page.locator("#templates").get_by_label("feel").first.check()
    expect(page.locator("#preview pre").last).to_contain_text("feel")
    assert own in stored(app, tiny_server).experiment.setup.own_templates


def test_doubtful_labels_stay_listed_when_another_row_is_deleted(app):
    page, listed = app.page, app.page.locator("#doubts-result tbody tr")
    app.go("Texts")
    app.unfold("Labels that look wrong")
    page.get_by_role("button", name="Check the labels").click()
    expect(listed.nth(2)).to_be_visible()
    doubted = listed.locator("td:first-child").all_inner_texts()
    row = next(n for n in range(1, 16) if app.cell(f"text of row {n}").input_value() not in doubted)
    page.get_by_role("button", name=f"Delete row {row}", exact=True).click()
    expect(page.locator("#doubts-controls")).to_contain_text("Out of date")
    assert listed.locator("td:first-child").all_inner_texts() == doubted


def test_a_refused_setting_stays_in_its_box_and_holds_no_other_back(app, tiny_server):
    app.open_settings()
    app.setting("knn-c.k").fill("0")
    app.setting("knn-c.k").press("Enter")
    expect(app.page.locator("#settings-message")).to_contain_text("from 1 to 256")
    app.setting("knn-c.use_fr").select_option("off")
    expect(app.masthead).to_contain_text("Undo changing a setting")
    expect(app.masthead.get_by_text("edit pending")).to_be_visible()
    expect(app.setting("knn-c.k")).to_have_value("0")
    app.setting("knn-c.k").press("Escape")
    assert stored(app, tiny_server).experiment.settings["knn-c"] == {"use_fr": False}


def test_typing_through_a_list_while_each_edit_reorders_it(app, tiny_server):
    page, keys = app.page, app.page.keyboard
    names = ["maybe", "no", "yes"]
    app.paste("text,label\n" + "\n".join(f"Answer {n},{names[n % 3]}" for n in range(9)))
    app.unfold("Classes and their descriptions")
    listed = page.locator('#classes [aria-label^="New name of"]')
    for old, new in (("yes", "agree"), ("maybe", "unsure"), ("no", "against")):
        app.cell(f"New name of {old}", "classes").click()
        keys.type(new)
        keys.press("Tab")
        keys.type("Was")
        names = sorted(new if name == old else name for name in names)
        expect(listed.nth(names.index(new))).to_have_attribute("aria-label", f"New name of {new}")
        keys.type(f" {old}\n")
    described = stored(app, tiny_server).experiment.descriptions
    assert described == {"agree": "Was yes", "unsure": "Was maybe", "against": "Was no"}

    # Each row leaves the search as its text is edited, while the caret is in its next cell.
    page.get_by_role("searchbox", name="Search").fill("Answer")
    for number in (1, 2, 3):
        app.cell(f"text of row {number}").fill(f"Edited {number}")
        keys.press("Tab")
        keys.type("ag")
        page.wait_for_function("document.querySelector('#rows [data-region]').keptFor")
        keys.type("ree\n")
    page.get_by_role("searchbox", name="Search").focus()
    expect(page.locator("#rows tbody tr")).to_have_count(6)
    rows = [(example.row.text, example.label) for example in stored(app, tiny_server).experiment.train[:4]]
    assert rows == [*((f"Edited {n}", "agree") for n in (1, 2, 3)), ("Answer 3", "unsure")]


def test_one_class_at_a_time_makes_one_session_and_other_tabs_follow(app, open_app, tiny_server):
    page = app.page
    app.query.press("Enter")  # the starter task is now a session, but still no place for these
    app.paste("billing: Where is my refund?\nbilling: I was charged twice.", "wherever it fits")
    session = app.session
    app.paste("shipping: The box came crushed.\nshipping: It never came.", "wherever it fits")
    expect(app.masthead).to_contain_text("4 examples in 2 classes")
    assert app.session == session

    other = open_app(page.url, page.context)
    other.edit_cell("text of row 1", "From the other tab")
    page.reload()
    expect(app.cell("text of row 1")).to_have_value("From the other tab")
    app.edit_cell("text of row 2", "From this tab")
    assert app.session == session

    other.page.route("**/fewshot/*", lambda route: route.abort())
    for number in (3, 4):
        other.enter(f"text of row {number}", f"Offline edit {number}")
    other.page.unroute("**/fewshot/*")
    expect(other.page.locator("#notice")).to_contain_text("(other tab)")
    assert stored(other, tiny_server).experiment.train[3].row.text == "Offline edit 4"
    assert other.session != session
    assert stored(app, tiny_server).experiment.train[3].row.text == "It never came."


def test_a_doubtful_reading_has_the_button_that_changes_it(app, tiny_server, tmp_path):
    book = Workbook()
    book.active.title = "Spring"
    for sheet, header in ((book.active, "text"), (book.create_sheet("Autumn"), "message")):
        sheet.append([header, "label"])
        for number in range(4):
            sheet.append([f"{sheet.title} message number {number}", ("good", "bad")[number % 2]])
    book.save(tmp_path / "waves.xlsx")
    app.upload(tmp_path / "waves.xlsx")
    expect(app.cell("text of row 1")).to_have_value("Spring message number 0")
    app.page.locator("#examples-message").get_by_role("button", name="Autumn").click()
    expect(app.cell("text of row 1")).to_have_value("Autumn message number 0")
    assert stored(app, tiny_server).experiment.sources[0].columns.sheet == "Autumn"
