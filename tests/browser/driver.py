"""Starts the app on loopback, and works its page as a user would."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import Error, expect

ROOT = Path(__file__).parents[2]
PATIENCE_MS = 1000 * int(os.environ.get("FEWSHOT_TEST_PATIENCE", "180"))
FOUR_METHODS = ("pv-zero", "icl", "knn-c", "consprompt")

_KINDS = {
    "a new session": "",
    "wherever it fits": "",
    "more examples": "",
    "texts to label": "pile",
    "a codebook": "codebook",
    "test examples": "test",
    "corrections": "corrections",
}
_PLACES = {"a new session": "begin", "wherever it fits": "import"}

expect.set_options(timeout=PATIENCE_MS)


def launch_chromium(playwright):
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    return playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


class Server:
    """`python app.py`, set up through its environment as a Space is."""

    def __init__(self, database, model, python=sys.executable, root=ROOT, **environment):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/"
        self.database = Path(database)
        self.log = self.database.with_suffix(".log")
        self._command, self._root = [python, "app.py"], root
        self._environment = {
            **os.environ,
            "GRADIO_SERVER_NAME": "127.0.0.1",
            "GRADIO_SERVER_PORT": str(self.port),
            "FEWSHOT_DB": str(database),
            "FEWSHOT_MODEL": model,
            **environment,
        }

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                self._command, cwd=self._root, env=self._environment, stdout=log, stderr=subprocess.STDOUT
            )
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while "Fewshot Lab is at" not in self.log.read_text():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise AssertionError(f"The server did not start:\n{self.log.read_text()}")
            time.sleep(0.05)
        return self

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
        assert "Traceback" not in self.log.read_text(), self.log.read_text()


class App:
    def __init__(self, page):
        self.page = page
        page.set_default_timeout(PATIENCE_MS)
        self.query = page.locator("#query-0 textarea, #query-0 input")
        self.masthead = page.locator("#masthead")

    def visit(self, url):
        self.page.goto(url)
        expect(self.masthead.locator("[data-address]")).to_be_visible()
        return self

    def go(self, part):
        self._reveal(self.page.get_by_role("tab", name=part, exact=True))
        self.page.locator(
            f'#masthead[data-state="lost"], #masthead:has([data-part="{part.lower()}"])'
        ).wait_for()

    def unfold(self, title):
        heading = self.page.locator(".fold > summary:visible", has_text=title)
        if not heading.evaluate("heading => heading.parentElement.open"):
            self._reveal(heading)

    def _reveal(self, heading):
        """A frame after Gradio first shows a part, it resets that part's fields and folds. A person is
        never that quick, but a test is."""
        heading.click()
        self.page.evaluate("async () => { for (const _ of [1, 2]) await new Promise(requestAnimationFrame) }")

    def choose_use(self, use):
        self.go("Texts")
        self.settle()
        self.page.locator("#paste [name=kind]").select_option(_KINDS[use])
        self.page.locator("#paste [name=op]").select_option(_PLACES.get(use, "add"))

    def paste(self, text, use="a new session"):
        self.choose_use(use)
        self.page.locator("#paste textarea").fill(text)
        self.page.get_by_role("button", name="Use the pasted text").click()
        self.settle()

    def tick_method(self, title, is_used):
        self.page.locator("#methods").get_by_label(title, exact=True).set_checked(is_used)
        self.settle()

    def use_only(self, title):
        self.unfold("Choose methods")
        for other in {"PV-Zero", "ICL", "KNN-C", "ConsPrompt"} ^ {title}:
            self.tick_method(other, other == title)

    def open_settings(self):
        self.go("Research")
        self.unfold("Advanced settings")

    def setting(self, name):
        return self.cell(name, "settings")

    def card(self, method):
        return self.page.locator(f'.card[data-method="{method}"]')

    def download(self, button):
        """The file that a click on `button` saves."""
        with self.page.expect_download() as download:
            button.click()
        path = Path(download.value.path())
        return path.rename(path.with_name(f"{path.name}-{download.value.suggested_filename}"))

    def type(self, text):
        if not self.query.is_visible():
            self.go("Compare")
        self.query.fill("")
        self.query.press_sequentially(text, delay=5)

    def answers(self, methods=FOUR_METHODS):
        """Each card's label and percentages, once they are for the text in the box."""
        self.go("Compare")
        digest = self.page.locator("#cards .cards")
        self.settle()
        expect(digest).to_have_attribute("data-query", self.query.input_value().strip()[:200])
        for method in methods:
            expect(self.card(method)).not_to_contain_class("stale")
            expect(self.card(method).locator(".label")).to_be_visible()
        if "knn-c" in methods:
            expect(self.card("knn-c")).not_to_contain_text("quick fit")
        expect(digest).to_have_attribute("aria-busy", "false")
        return {
            method: (
                self.card(method).locator(".label").inner_text(),
                self.card(method).locator(".bar b").all_inner_texts(),
            )
            for method in methods
        }

    def cell(self, title, table="rows"):
        return self.page.locator(f"#{table}").get_by_label(title, exact=True)

    def edit_cell(self, title, text, table="rows"):
        self.cell(title, table).fill(text)
        self.cell(title, table).press("Enter")
        self.settle()

    def set_words(self, label, words):
        self.edit_cell(f"Label word of {label}", words, "label-words")

    def settle(self):
        """Until the server has taken every edit."""
        expect(self.masthead).to_have_attribute("data-state", "settled")

    def upload(self, path, use="a new session"):
        self.choose_use(use)
        self.page.locator("#file input[type=file]").set_input_files(path)
        shown = path.name if use in _PLACES else f"Undo adding {path.name}"
        expect(self.masthead).to_contain_text(shown)

    @property
    def session(self):
        return int(re.search(r"session=(\d+)", self.page.url)[1])

    @property
    def offer(self):
        """The text that Label shows."""
        return self.page.locator("#pool-queue [data-offer]:visible p")

    def enter(self, title, text):
        """Into a box that has a button of its own."""
        box = self.page.get_by_label(title, exact=True).filter(visible=True)
        box.fill(text)
        box.press("Enter")

    def label_a_file(self, path):
        self.go("Use")
        self.page.locator("#to-label input[type=file]").set_input_files(path)
        return self.download(self.page.get_by_role("button", name="Download as CSV"))

    def until(self, check, tries=10):
        for _ in range(tries - 1):
            with contextlib.suppress(AssertionError, Error):  # a redraw detaches elements
                return check()
        return check()
