"""Seconds from launching the app to a usable page and to the first predictions, in Chromium.

python -m benchmarks.startup

The models must be downloaded already. The browser shares the machine's cores with the server.
"""

import argparse
import tempfile
import time
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.browser.driver import App, Server, launch_chromium


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="FacebookAI/roberta-base")
    model = parser.parse_args().model
    print(
        "| Launch | Usable page | First prediction | All four methods | Last key to all four |\n"
        + "|---" * 5
        + "|"
    )
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for launch in ("First, with an empty database", "Second"):
            app, started = App(browser.new_page()), time.perf_counter()
            server = Server(Path(folder, "sessions.db"), model).start()
            try:
                app.visit(server.url)
                times = [time.perf_counter() - started]
                for cards in (0, 3):
                    app.page.locator(".card .label").nth(cards).wait_for()
                    times.append(time.perf_counter() - started)
                app.go("Neighbours")
                expect(app.page.locator("#title-after .chip")).to_have_text("UMAP")
                app.go("Compare")
                times.append(sorted(typing_delay(app, number) for number in range(5))[2])
                print(
                    f"| {launch} | " + " | ".join(f"{seconds:.1f} s" for seconds in times) + " |", flush=True
                )
            finally:
                app.page.close()
                server.stop()


def typing_delay(app: App, number: int) -> float:
    text = f"The room on floor {number} was spotless, though the lift never worked."
    app.query.fill(text)
    started = time.perf_counter()
    settled = "text => document.querySelector('.cards[aria-busy=false]')?.dataset.query === text"
    app.page.wait_for_function(settled, arg=text, polling=20)
    return time.perf_counter() - started


if __name__ == "__main__":
    main()
