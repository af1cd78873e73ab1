"""Examples and prompts on the page: bad input, files, editing, and text that must stay text."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from .driver import FOUR_METHODS
from .plots import point_at

pytestmark = pytest.mark.browser

INPUTS = Path(__file__).parents[1] / "reader" / "inputs"
UNTUNED = FOUR_METHODS[:3]
TRICKY = [
    "I typed <mask> and </s> into the form",
    "Use {text} and {mask} in the subject",
    "<b>bold</b> & <img src=x> ${1+1} **stars**",
    "=SUM(A1:A9) appears on my invoice",
]


def test_bad_examples_are_explained_and_stay_in_the_box(app):
    message, box = app.page.locator("#examples-message"), app.page.locator("#paste textarea")
    app.paste("")
    expect(message).to_contain_text("Paste some examples")
    unlabelled = (INPUTS / "no_labels.txt").read_text(encoding="utf-8")
    app.paste(unlabelled, "test examples")
    expect(message).to_contain_text("No labels were found")
    expect(box).to_have_value(unlabelled)
    expect(app.masthead).to_contain_text("starter task")

    app.paste("text,label\nThe soup was cold,bad\nThe waiter was rude,bad")
    expect(app.page.locator("#examples-summary")).to_contain_text("at least one more class")
    app.paste("text,label\nThe soup was lovely,good", use="more examples")
    expect(app.page.locator("#examples-summary .counts")).to_have_text(re.compile(r"bad 2\s*good 1"))
    expect(app.page.locator("#examples-summary .error")).to_have_count(0)


def test_bad_prompts_and_models_are_explained_beside_their_fields(app, tmp_path):
    page = app.page
    app.go("Prompt")
    own = page.locator("#own-template input")
    for typed, cause in [("{text} It was.", "has no {mask}"), ("{text} {mask} [MASK]", "has 2 masks")]:
        own.fill(typed)
        own.press("Enter")
        expect(page.locator("#template-message")).to_contain_text(cause)
        expect(own).to_have_value(typed)
    own.fill("{text} Verdict: <mask>")
    own.press("Enter")
    expect(page.locator("#preview pre")).to_have_count(2)

    app.set_words("negative", "great")
    expect(page.locator("#word-message")).to_contain_text('have the same label word, "great"')
    app.set_words("negative", "")
    expect(page.locator("#word-message")).to_contain_text('no label word for "negative"')
    app.set_words("negative", "dreadful, bad")
    expect(page.locator("#preview pre").first).to_contain_text("It was dreadful.")
    expect(page.locator("#word-message .error")).to_have_count(0)

    app.open_settings()
    app.edit_cell("Model", str(tmp_path / "nothing"), "settings")
    expect(page.locator("#settings-message")).to_contain_text("was not found")
    expect(app.setting("Model")).to_have_value(str(tmp_path / "nothing"))
    app.edit_cell("Model", "default", "settings")
    assert len(app.answers(UNTUNED)) == 3
    app.open_settings()
    app.edit_cell("knn-c.demo_sets", "2", "settings")
    app.go("Compare")
    expect(app.card("knn-c")).to_contain_text("2 demo sets, joint")


def test_users_text_stays_text(app):
    page = app.page
    app.upload(INPUTS / "text_stays_text.csv")
    for row, text in enumerate(TRICKY, 13):
        if row == 16:
            page.get_by_role("button", name="Next page").click()
        expect(app.cell(f"text of row {row}")).to_have_value(text)

    for part, shown in (("Prompt", "#preview pre"), ("Why", '#why [data-method="icl"] .marked')):
        app.go(part)
        for text in TRICKY:
            app.query.fill(text)
            expect(page.locator(shown)).to_contain_text(text)
            expect(page.locator("#preview mark")).to_have_count(1)
    app.go("Neighbours")
    for index, text in enumerate(TRICKY, 12):
        app.query.fill(text)
        expect(page.locator("#neighbours-before tbody button").first).to_have_text(text)

        def hover_shows_it(index=index, text=text):
            point_at(page, "maps", index)
            expect(page.locator("#maps .hovertext")).to_contain_text(text, timeout=2000)

        app.until(hover_shows_it)  # the points move when UMAP takes over from PCA
    assert page.locator('img[src="x"]').count() == 0


def test_numbered_classes_ask_for_words_while_knn_c_runs(app):
    app.paste(
        "text,label\n" + "\n".join(f"Order {n} was {'late' if n % 2 else 'fine'},{n % 2}" for n in range(10))
    )
    expect(app.masthead).to_contain_text("10 examples")
    app.type("Order 77 was late")
    assert app.answers(["knn-c"])["knn-c"][0] in ("0", "1")
    expect(app.card("icl")).to_contain_text("tells the model nothing")
    app.go("Prompt")
    app.set_words("0", "fine")
    app.set_words("1", "late")
    assert len(app.answers(UNTUNED)) == 3


def test_a_large_file_of_many_classes_stays_legible(app, tmp_path):
    topics = [f"{a}_{b}" for a in ("card", "loan", "fee", "cash") for b in ("lost", "late", "wrong")]
    path = tmp_path / "many.csv"
    path.write_text(
        "text,label\n" + "".join(f"My {t} question number {n},{t}\n" for t in topics for n in range(33))
    )
    app.use_only("KNN-C")
    app.upload(path)
    app.open_settings()
    app.edit_cell("knn-c.demo_sets", "0", "settings")
    app.go("Texts")
    app.page.get_by_role("button", name="Fit on 16 per class").click()
    expect(app.page.locator("#rows")).to_contain_text(f"Tests {12 * 17}")
    expect(app.masthead).to_contain_text(f"{12 * 16} examples in 12 classes")
    app.type("My card is late")
    assert len(app.answers(["knn-c"])["knn-c"][1]) == 3
    expect(app.page.locator("#teach option")).to_have_count(1 + 12 - 5)
    app.go("Neighbours")
    expect(app.page.locator("#maps .legend")).to_contain_text("your text")
    names = app.page.locator("#maps .js-plotly-plot").evaluate(
        "plot => plot.data.filter((trace) => trace.customdata).map((trace) => trace.name)"
    )
    assert set(names) == set(topics)


def test_pairs_have_two_boxes(app):
    app.go("Texts")
    app.paste(
        "text,text_b,label\n" + "\n".join(f"It is {n}.,It is {n + 1}.,{'xyz'[n % 3]}s" for n in range(9))
    )
    expect(app.masthead).to_contain_text("9 examples")
    app.type("The door is shut.")
    app.page.locator("#query-1 textarea").fill("")
    expect(app.page.locator("#query-message")).to_contain_text("Type the second one too")
    expect(app.page.locator(".card .label, #teach button")).to_have_count(0)
    second = app.page.locator("#query-1 textarea")
    second.fill("Nobody is at home.")
    app.go("Prompt")
    expect(app.page.locator("#preview pre")).to_contain_text("Nobody is at home.")
    assert {len(bars) for _, bars in app.answers(UNTUNED).values()} == {3}
