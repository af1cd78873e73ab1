"""Texts are labelled with one keystroke: with one label a text, with several, and from a codebook."""

import csv

import pytest
from playwright.sync_api import expect

from fewshot_core.app.starters import starters
from fewshot_core.core.rows import Origin
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.store.database import Database
from fewshot_core.store.records import Session
from fewshot_core.store.sessions import Sessions

from ..support.messages import messages, write_csv
from .test_editing import stored

pytestmark = pytest.mark.browser


def start_labelling(app, tmp_path, texts, classes):
    app.upload(write_csv(tmp_path / "tickets.csv", enumerate(texts), "id,message"))
    app.page.get_by_role("button", name="Label →").click()
    app.enter("Add classes", classes)
    expect(app.page.locator("#pool-answers [data-label]")).to_have_count(len(classes.split(",")))
    expect(app.offer).to_be_visible()


def test_keys_label_skip_and_take_back_the_right_thing(app, tiny_server, tmp_path):
    page, truth, counts = app.page, dict(messages(150)), app.page.locator("#pool-message")
    start_labelling(app, tmp_path, truth, "shipping, billing, typo")
    first = app.offer.inner_text()
    page.keyboard.press("S")
    expect(app.offer).not_to_have_text(first)
    page.keyboard.press("u")
    expect(app.offer).to_have_text(first)
    page.keyboard.type("1u0")  # a wrong key, Undo and the right key, with no time for the server between
    expect(counts).to_contain_text("0 labelled for training, 0 for testing, 1 as none of these")
    table = stored(app, tiny_server).experiment.table
    assert [line.example.row.text for line in table if line.example.labels is not None] == [first]

    app.unfold("Groups of similar texts")
    shown = page.locator("#pool-groups section").first.locator("li").all_text_contents()
    app.enter("Name of group 1", "Billing")
    expect(counts).to_contain_text(f"{len(shown)} labelled for training")
    page.keyboard.press("u")
    expect(counts).to_contain_text("0 labelled for training, 0 for testing, 1 as none")

    keyed = {}
    for _ in range(20):
        expect(app.offer).to_be_visible()
        text = app.offer.inner_text()
        keyed[text] = truth[text]
        page.keyboard.press("2" if truth[text] == "billing" else "1")
    experiment = stored(app, tiny_server).experiment
    assert len(keyed) == 20 and experiment.test
    assert {e.row.text: e.label for e in (*experiment.train, *experiment.test)} == keyed

    page.get_by_role("button", name="Check 100 random texts").click()
    expect(counts).to_contain_text("100 more random texts")
    for _ in range(3):
        expect(page.locator("#pool-queue [data-offer]:visible")).to_contain_text("Drawn at random")
        page.keyboard.press("2" if truth[app.offer.inner_text()] == "billing" else "1")
    expect(counts).to_contain_text("97 more random texts")
    later = stored(app, tiny_server).experiment
    assert (len(later.train), len(later.test)) == (len(experiment.train), len(experiment.test) + 3)
    assert {example.origin for example in later.test} == {Origin.RANDOM}

    app.go("Texts")
    app.unfold("Classes and their descriptions")
    page.get_by_role("button", name="Remove typo").click()
    app.edit_cell("New name of shipping", "parcels", "classes")
    app.cell("New name of billing", "classes").fill("")
    page.keyboard.press("Enter")
    expect(page.locator("#classes .error")).to_be_in_viewport()
    page.keyboard.press("Escape")
    app.go("Label")
    expect(page.locator("#pool-answers [data-label]")).to_have_text(["1 parcels", "2 billing"])


def test_one_of_many_classes_is_found_by_name(app, tiny_server, tmp_path):
    start_labelling(app, tmp_path, dict(messages(30)), ", ".join(f"{w} fee" for w in "abcdefghijkl"))
    text = app.offer.inner_text()
    app.page.keyboard.type("/k f")
    expect(app.page.locator("#pool-answers [data-label]:visible")).to_have_text(["k fee"])
    app.page.keyboard.press("Enter")
    experiment = stored(app, tiny_server).experiment
    assert [(e.row.text, e.label) for e in (*experiment.train, *experiment.test)] == [(text, "k fee")]


def test_texts_get_several_labels_each_are_scored_and_label_a_file(app, tiny_server, tmp_path):
    page, hotels = app.page, starters()["hotels"].experiment
    truth = {example.row.text.replace(",", ""): example.labels for example in (*hotels.train, *hotels.test)}
    app.use_only("KNN-C")
    start_labelling(app, tmp_path, truth, ", ".join(hotels.classes))
    app.go("Texts")
    page.get_by_label("A text can have several labels").check()
    app.settle()
    app.go("Label")
    expect(page.locator("#pool-answers")).to_contain_text("Done")

    keyed = {}
    for _ in range(30):
        expect(app.offer).to_be_visible()
        text = app.offer.inner_text()
        keyed[text] = truth[text]
        guessed = page.locator("#pool-answers [aria-pressed=true] .tag").all_inner_texts()
        for label in set(guessed) ^ set(truth[text]):
            page.keyboard.press(str(hotels.classes.index(label) + 1))
        page.keyboard.press("Enter" if truth[text] else "0")
    experiment = stored(app, tiny_server).experiment
    assert {e.row.text: e.labels for e in (*experiment.train, *experiment.test)} == keyed
    assert max(map(len, keyed.values())) > 1

    app.go("Texts")
    page.get_by_role("button", name=f"Examples {len(experiment.train)}").click()
    cell = page.locator('#rows [aria-label^="label of row"]').first
    expect(cell).to_have_value(experiment.train[0].label or "(none of these)")
    cell.fill("Staff; food")
    cell.press("Enter")
    assert stored(app, tiny_server).experiment.train[0].labels == ("food", "staff")

    app.go("Compare")
    expect(page.locator("#scoreboard")).to_contain_text("F1")
    expect(page.locator("#scoreboard .interval")).to_have_count(1)
    labelled = app.label_a_file(write_csv(tmp_path / "new.csv", enumerate(list(truth)[:9]), "id,message"))
    rows = list(csv.DictReader(labelled.read_text(encoding="utf-8-sig").splitlines()))
    assert [row["message"] for row in rows] == list(truth)[:9]
    given = {label for row in rows for label in row["prediction"].split("; ")}
    assert given & set(hotels.classes) and given <= {*hotels.classes, "(none of these)"}


def test_a_codebook_gives_guesses_and_descriptions_can_be_typed(open_app, tiny_server, tiny_model, tmp_path):
    empty = Experiment.of(methods=("majority",), settings={"blend": {"sentence_model": tiny_model}})
    number = Sessions(Database(tiny_server.database)).create(Session("Tickets", empty))
    app = open_app(f"{tiny_server.url}?session={number}")
    page = app.page
    app.upload(
        write_csv(tmp_path / "tickets.csv", enumerate(dict(messages(60))), "id,message"), "more examples"
    )
    page.locator("#paste [name=op]").select_option("import")
    page.locator("#paste textarea").fill(
        "class\tdescription\nbilling\tAn invoice or a refund\nlost\tA lost box"
    )
    page.get_by_role("button", name="Use the pasted text").click()
    expect(app.cell("Description of billing", "classes")).to_have_value("An invoice or a refund")
    page.get_by_role("button", name="No, one each").click()
    app.enter("Add classes", "shipping")
    app.edit_cell("Description of shipping", "A late parcel", "classes")

    app.go("Label")
    expect(page.locator("#pool-queue [data-offer]:visible")).to_contain_text("Our guess")
    text, guess = app.offer.inner_text(), page.locator("#pool-answers .chosen .tag").inner_text()
    page.keyboard.press("Enter")
    experiment = stored(app, tiny_server).experiment
    assert [(example.row.text, example.label) for example in experiment.train] == [(text, guess)]
    assert experiment.descriptions == {
        "billing": "An invoice or a refund",
        "lost": "A lost box",
        "shipping": "A late parcel",
    }
    assert "blend" in experiment.methods


def test_adding_replaces_nothing_and_corrections_ask_about_a_near_miss(app, tiny_server, tmp_path):
    page, known, (new, unread), tests = app.page, messages(16)[:8], messages(16)[8:10], messages(16)[10:]
    said = page.locator("#examples-message")
    app.upload(write_csv(tmp_path / "week1.csv", known))
    for name, rows in (("first.csv", tests[:4]), ("second.csv", tests[2:])):
        app.upload(write_csv(tmp_path / name, rows), "test examples")
    assert [example.row.text for example in stored(app, tiny_server).experiment.test] == list(dict(tests))

    app.paste(f"text,label\n{known[1][0]},billing\n{known[2][0]},billing", "more examples")
    expect(said).to_contain_text("other labels to 1 text")
    assert stored(app, tiny_server).experiment.train[1].label == "shipping"
    page.get_by_role("button", name="Use its labels").click()
    assert stored(app, tiny_server).experiment.train[1].label == "billing"

    rows = [(*known[0], "Shipping"), (*new, "biling"), (*unread, "")]
    app.upload(write_csv(tmp_path / "week2.csv", rows, "text,prediction,correction"), "more examples")
    expect(said).to_contain_text("Examples relabelled: 1. Added: 1.")
    page.get_by_role("button", name="Yes, use billing").click()
    page.get_by_role("button", name="Add them under their prediction").click()
    expect(app.masthead).to_contain_text("10 examples in 2 classes")
    expect(page.locator("#table-message")).to_be_empty()


def test_a_survey_is_labelled_offline_with_undo_and_checked_for_a_late_theme(app, tiny_server, tmp_path):
    page, keys, queue = app.page, app.page.keyboard, app.page.locator("#pool-queue")
    ticks = page.locator("#pool-answers [aria-pressed=true] .tag")
    app.use_only("Majority")
    app.upload(write_csv(tmp_path / "survey.csv", enumerate(dict(messages(60))), "id,answer"))
    app.paste("class\tdescription\nbilling\tAn invoice\nshipping\tA parcel", "wherever it fits")
    page.get_by_role("button", name="Yes, several").click()
    page.get_by_role("button", name="Label →").click()
    expect(page.locator("#pool-answers")).to_contain_text("switches it on or off")
    expect(app.offer).to_be_visible()

    page.context.set_offline(True)
    first = app.offer.inner_text()
    for key, name in (("1", "billing"), ("2", "shipping")):
        if name not in ticks.all_inner_texts():
            keys.press(key)
    keys.press("Enter")
    assert app.offer.inner_text() != first
    keys.press("u")
    assert (app.offer.inner_text(), ticks.all_inner_texts()) == (first, ["billing", "shipping"])
    keys.type("1\n")
    keyed = {first: ("shipping",)}
    while app.offer.count():
        keyed[app.offer.inner_text()] = ()
        keys.press("0")
    expect(queue.get_by_text("There is no connection")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("#pool-message")).to_contain_text(f"{len(keyed) - 1} as none of these")
    app.settle()

    # The server has taken this answer, and no longer sends its text.
    page.context.set_offline(True)
    keys.press("u")
    last = app.offer.inner_text()
    assert last == list(keyed)[-1]
    keys.type("1\n" if not ticks.count() else "\n")
    page.context.set_offline(False)
    expect(page.locator("#pool-message")).to_contain_text(f"{len(keyed) - 2} as none of these")

    app.enter("Add classes", "staff")
    page.get_by_role("button", name="Check them: yes or no").click()
    expect(queue.locator("[data-offer]:visible")).to_contain_text("Does staff apply?")
    asked = app.offer.inner_text()
    keys.type("nuy" + "n" * 2)
    expect(page.locator("#pool-due-message")).to_contain_text(f"{len(keyed) - 3} question")
    examples = {line.example.row.text: line.example for line in stored(app, tiny_server).experiment.table}
    assert [text for text, example in examples.items() if "staff" in (example.labels or ())] == [asked]
    assert set(examples[first].labels) - {"staff"} == {"shipping"} and examples[last].labels
