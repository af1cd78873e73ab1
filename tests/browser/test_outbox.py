"""The server really stops under open pages. Every kind of command arrives, once, and over nothing newer."""

import socket
from dataclasses import replace

import pytest
from playwright.sync_api import Error, expect

from fewshot_core.app.starters import starters
from fewshot_core.labelling import pool, row_table
from fewshot_core.store.database import Database
from fewshot_core.store.records import Session
from fewshot_core.store.sessions import Sessions

from .driver import App, Server

pytestmark = pytest.mark.browser

OWN = "{text} In short: {mask}"
LIBRARYS = "{text} All in all, it was {mask}."


@pytest.fixture
def server(database, tiny_model, starter):
    """Behind a proxy that refuses every connection, which must not keep it from starting."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        variables = {"HTTP_PROXY": proxy, "http_proxy": proxy, "NO_PROXY": "", "no_proxy": ""}
        variables |= {
            "FEWSHOT_STARTER": str(starter),
            "FEWSHOT_SENTENCE_MODEL": tiny_model,
            "OMP_NUM_THREADS": "1",
        }
        server = Server(database, tiny_model, **variables).start()
        yield server
        server.stop()


def new_session(sessions, name, model):
    reviews = starters()["reviews"].experiment
    settings = {"blend": {"sentence_model": model}}  # a description adds Blend
    small = reviews.with_examples(reviews.train[:8], ()).with_setup(methods=("majority",), settings=settings)
    return sessions.create(Session(name, pool.with_texts(small, [example.row for example in reviews.test])))


def look_everywhere(app):
    """A tab is drawn when it is first shown, which takes the server."""
    app.go("Compare")
    app.unfold("Choose methods")
    app.open_settings()
    for part in ("Prompt", "Sessions", "Use", "Texts"):
        app.go(part)
    app.unfold("Classes and their descriptions")
    app.go("Label")
    expect(app.offer).to_be_visible()


def give_every_command(app):
    """Returns the labels that were keyed, by text."""
    page, keyed = app.page, {}
    app.masthead.get_by_role("button", name="Undo editing a cell").click()  # one from before the restart
    app.go("Label")
    for key, label in (("1", ("negative",)), ("2", ("positive",)), ("0", ()), ("S", None), ("1", None)):
        keyed[app.offer.inner_text()] = label
        page.keyboard.press(key)
    page.keyboard.press("u")
    app.enter("Add classes", "unused")

    app.go("Texts")
    app.cell("text of row 2").fill("Typed while away")
    page.get_by_role("button", name="Add a row").click()
    page.get_by_role("button", name="Delete row 3", exact=True).click()
    page.get_by_role("button", name="Delete row 4", exact=True).click()
    app.masthead.get_by_role("button", name="Undo").click()
    app.cell("Description of positive", "classes").fill("They liked it.")
    page.locator("#paste [name=op]").select_option("add")
    page.locator("#paste textarea").fill("positive: Pasted while away\nnegative: And so was this")
    page.get_by_role("button", name="Use the pasted text").click()

    app.go("Prompt")
    page.locator("#templates").get_by_label(LIBRARYS).check()
    app.enter("Write your own", OWN)
    app.query.fill("A query to keep")
    app.query.press("Enter")
    app.go("Texts")
    app.cell("New name of negative", "classes").fill("poor")
    app.cell("Description of negative", "classes").fill("They did not.")
    app.go("Prompt")
    app.cell("Label word of negative", "label-words").fill("dreadful")
    app.go("Use")
    app.enter("Errors that you accept, in %", "7")
    app.go("Compare")
    page.locator("#methods").get_by_label("PV-Zero", exact=True).check()
    app.go("Research")
    app.setting("seed").fill("3")
    app.go("Sessions")
    app.enter("Name of the open session", "Renamed")
    return {text: ("poor",) if labels == ("negative",) else labels for text, labels in keyed.items()}


def assert_every_command_was_made_once(before, after, keyed):
    now, then = after.experiment, before.experiment
    labels = {line.example.row.text: line.example.labels for line in now.table}
    assert {text: labels[text] for text in keyed} == keyed
    assert [e.row.text for e in now.train[:3]] == [
        then.train[0].row.text,
        "Typed while away",
        then.train[3].row.text,
    ]
    assert labels["Pasted while away"] == ("positive",) and labels["And so was this"] == ("poor",)
    assert len(now.table) == len(then.table) + 1 - 1 + 2
    assert now.class_names == ("poor", "positive", "unused")
    assert now.descriptions == {"positive": "They liked it.", "poor": "They did not."}
    assert now.templates == (*then.templates, LIBRARYS, OWN)
    assert now.label_words["poor"] == ("dreadful",)
    assert [query.row.text for query in after.queries] == ["A query to keep"]
    assert (now.max_error, set(now.methods), now.seed) == (0.07, {"majority", "blend", "pv-zero"}, 3)
    assert after.name == "Renamed"


def test_every_command_outlives_a_restart(open_app, server, tiny_model):
    sessions = Sessions(Database(server.database))
    ways = ("left open", "reloaded", "closed", "overtaken")
    before = {way: sessions.get(new_session(sessions, way, tiny_model)) for way in ways}
    apps = {way: open_app(f"{server.url}?session={before[way].id}&tab=texts") for way in ways}
    left_open, reloaded, closed, overtaken = apps.values()

    def rows_of(number):
        return [line.example.row.text for line in sessions.get(number).experiment.table]

    for app in (left_open, reloaded):
        app.edit_cell("text of row 1", "To be undone")
        expect(app.masthead.get_by_text("saved", exact=True)).to_be_visible()
        look_everywhere(app)
    expect(overtaken.cell("text of row 1")).to_be_visible()

    # The server takes this command, and dies before the page hears of it.
    rows = rows_of(closed.session)
    expect(closed.cell("text of row 1")).to_be_visible()
    closed.page.route("**/fewshot/changes", lambda route: route.abort())
    closed.page.route("**/queue/join*", lambda route: route.abort())
    with closed.page.expect_response(lambda reply: "add row" in (reply.request.post_data or "")):
        closed.page.get_by_role("button", name="Add a row").click()
    assert rows_of(closed.session) == [*rows, ""]
    server.process.kill()
    server.process.wait()

    keyed = {way: give_every_command(apps[way]) for way in ways[:2]}
    for app in (closed, overtaken):
        app.enter("text of row 1", "The older edit")
    for app in apps.values():
        expect(app.masthead.get_by_text("no connection")).to_be_visible()
        expect(app.masthead.get_by_text("saved", exact=True)).to_be_hidden()
    newer = sessions.get(overtaken.session)
    edited = row_table.set_cell(newer.experiment, newer.experiment.train[0].id, "text", "The newer edit")
    sessions.save(newer, replace(newer, experiment=edited))
    address, context = reloaded.page.url, closed.page.context
    with pytest.raises(Error):
        reloaded.page.reload()
    closed.page.close()

    server.start()
    reloaded.visit(address)
    apps["closed"] = App(context.new_page()).visit(server.url)
    expect(apps["closed"].page.locator("#notice")).to_contain_text('saved in "closed"')
    for app in apps.values():
        app.settle()
        assert not app.page.evaluate("Object.keys(localStorage).some((key) => key.includes('outbox'))")
    for way in ways[:2]:
        assert_every_command_was_made_once(before[way], sessions.get(before[way].id), keyed[way])
    assert rows_of(before["closed"].id) == ["The older edit", *rows[1:], ""]
    expect(overtaken.page.locator("#notice")).to_contain_text("changed elsewhere")
    assert (rows_of(newer.id)[0], rows_of(overtaken.session)[0]) == ("The newer edit", "The older edit")
    assert len(sessions.listing()) == len(ways) + 1

    left_open.go("Label")
    expect(left_open.page.locator("#pool-answers [data-label]")).to_have_text(
        ["1 poor", "2 positive", "3 unused"]
    )
