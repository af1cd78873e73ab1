"""The page as a whole: its order, few clicks, the keyboard, a phone and axe-core."""

import zipfile

import pytest
from playwright.sync_api import expect

from ui.framework.html import TABS

from ..support.messages import messages
from .looks import layout_faults, serious_findings

pytestmark = pytest.mark.browser

PASTE = "\n".join(f"{label}: {text}" for text, label in messages(12))


def test_a_paste_becomes_a_downloaded_classifier_in_five_clicks(app):
    page = app.page
    page.evaluate("window.clicks = 0; addEventListener('pointerdown', () => window.clicks++, true)")
    page.get_by_role("button", name="Import your own file").click()
    page.get_by_label("Paste your texts").click()
    page.keyboard.insert_text(PASTE)
    page.get_by_role("button", name="Use the pasted text").click()
    page.get_by_role("tab", name="Use").click()
    saved = app.download(page.get_by_role("button", name="Download the classifier"))
    assert page.evaluate("window.clicks") == 5
    with zipfile.ZipFile(saved) as archive:
        (manifest,) = (name for name in archive.namelist() if name.endswith("classifier.json"))
        assert "shipping" in archive.read(manifest).decode()


def test_unlabelled_texts_become_a_downloaded_classifier_by_keyboard_alone(app):
    page, truth = app.page, dict(messages(40))

    def reach(control):
        expect(control).to_be_visible()
        for _ in range(150):
            if control.evaluate("control => control === document.activeElement"):
                return
            page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {control}")

    def press(role, name):
        reach(page.get_by_role(role, name=name))
        page.keyboard.press("Enter")

    press("tab", "Texts")
    reach(page.get_by_label("Paste your texts"))
    page.keyboard.insert_text("\n".join(truth))
    press("button", "Use the pasted text")
    press("button", "Label →")
    reach(page.locator("#pool-answers").get_by_label("Add classes"))
    page.keyboard.type("billing, shipping\n")
    expect(page.locator("#pool-answers [data-label]")).to_have_count(2)
    for _ in range(12):
        page.keyboard.press("1" if truth[app.offer.inner_text()] == "billing" else "2")
    press("button", "Compare →")
    press("button", "Use →")
    with page.expect_download() as download:
        press("button", "Download the classifier")
    assert zipfile.is_zipfile(download.value.path())


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_every_step_fits_and_has_no_serious_finding(open_app, tiny_server, width, scheme):
    app = open_app(tiny_server.url, viewport={"width": width, "height": 800}, color_scheme=scheme)
    app.answers()
    app.paste("\n".join(dict(messages(40))), "texts to label")
    faults = {}
    for part, title in TABS.items():
        app.go(title)
        assert (f"tab={part}" in app.page.url) == (part != "compare")
        expect(app.page.locator("#pool-queue .progress:visible")).to_have_count(0)
        app.page.evaluate("document.querySelectorAll('details.fold').forEach((fold) => (fold.open = true))")
        faults[part] = layout_faults(app.page) + serious_findings(app.page)
    assert faults == {part: [] for part in TABS}
