"""Seconds from launching the app to a usable page and to the first predictions, in Chromium.

python -m benchmarks.startup

The models must be downloaded already. The browser shares the machine's cores with the server.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import expect, sync_playwright

from fewshot_core.app.starters import starters
from tests.browser.driver import FOUR_METHODS, App, Server, launch_chromium

_ANSWERED = """([text, methods]) => document.querySelector('.cards')?.dataset.query === text &&
    methods.every((name) => document.querySelector(`.card[data-method="${name}"]:not(.answering) .label`))"""


def show(measure: str, seconds: float) -> None:
    print(f"| {measure} | {seconds:.2f} s |", flush=True)


def arrive(app: App, url: str, launch: str, started: float) -> None:
    app.visit(url)
    show(f"{launch}: usable page", time.perf_counter() - started)
    app.page.locator(".card .label").first.wait_for()
    show(f"{launch}: first answer", time.perf_counter() - started)
    app.page.locator(".card .label").nth(4).wait_for()
    app.page.locator("#scoreboard .interval").nth(4).wait_for()
    wait_for_maps(app)
    show(f"{launch}: five answers, their scores and both UMAP maps", time.perf_counter() - started)
    app.go("Compare")


def wait_for_maps(app: App) -> None:
    app.go("Neighbours")
    expect(app.page.locator("#title-after .chip")).to_have_text("UMAP")
    app.page.locator("#map-after .point").first.wait_for()


def typing_delay(app: App, tag: str, methods: tuple[str, ...] = FOUR_METHODS) -> float:
    delays = []
    for number in range(5):
        text = f"The {tag} room on floor {number} was spotless, though the lift never worked."
        app.query.fill(text[:-1])
        started = time.perf_counter()
        app.query.press(".")
        app.page.wait_for_function(_ANSWERED, arg=[text, list(methods)], polling=20)
        delays.append(time.perf_counter() - started)
        time.sleep(1)
    return median(delays)


def work(app: App) -> None:
    """On 32 pasted reviews, with the four methods."""
    page, reviews = app.page, starters()["reviews"].experiment
    app.unfold("Choose methods")
    app.tick_method("Blend", is_used=False)
    app.go("Texts")
    page.locator("#paste textarea").fill("\n".join(f"{e.label}: {e.row.text}" for e in reviews.train))
    started = time.perf_counter()
    page.get_by_role("button", name="Use the pasted text").click()
    expect(app.masthead).to_contain_text("32 examples")
    app.settle()
    app.go("Compare")
    app.query.fill("A small gem.")
    app.answers(["knn-c"])
    show("Pasting 32 examples to KNN-C's answer", time.perf_counter() - started)
    wait_for_maps(app)
    show("The same to both UMAP maps", time.perf_counter() - started)
    app.go("Compare")
    page.locator("#scoreboard .interval").nth(2).wait_for()
    app.card("consprompt").get_by_role("button", name="Train").click()
    expect(app.card("consprompt").locator(".progress")).to_contain_text("Training")
    show("Last key to three answers, while ConsPrompt trains", typing_delay(app, "first", FOUR_METHODS[:3]))
    app.answers()
    show("Last key to all four", typing_delay(app, "second"))
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        show("The same while another process keeps a core busy", typing_delay(app, "third"))
        other.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="FacebookAI/roberta-base")
    model = parser.parse_args().model
    print("| Measure | Time |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for launch in ("Empty caches and database", "Second launch"):
            app, started = App(browser.new_page()), time.perf_counter()
            server = Server(Path(folder, "sessions.db"), model, FEWSHOT_CACHE=folder).start()
            try:
                arrive(app, server.url, launch, started)
                if launch == "Second launch":
                    work(app)
            finally:
                app.page.close()
                server.stop()


if __name__ == "__main__":
    main()
