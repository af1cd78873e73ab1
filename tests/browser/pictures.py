"""Takes the pictures in docs/images, with the default models.

python -m tests.browser.pictures [NAME ...]
"""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from .driver import FOUR_METHODS, ROOT, App, Server, launch_chromium


def compare(app):
    app.answers((*FOUR_METHODS, "blend"))
    expect(app.page.locator("#scoreboard .interval")).to_have_count(5)


def why(app):
    app.go("Why")
    expect(app.page.locator("#why .marked")).to_have_count(5)
    expect(app.page.locator("#why")).not_to_contain_text("Measured")
    expect(app.page.locator("#why .pair")).to_be_visible()
    expect(app.page.locator("#why")).to_contain_text("In its last training step")
    expect(app.page.get_by_text("Examples that it finds similar")).to_have_count(3)


def neighbours(app):
    app.go("Neighbours")
    expect(app.page.locator("#title-after .chip")).to_have_text("UMAP")
    expect(app.page.locator("#map-after .legend")).to_contain_text("your text")


def label(app):
    app.go("Label")
    expect(app.offer).to_be_visible()


def use(app):
    app.go("Use")
    expect(app.page.locator("#use-rule .point").first).to_be_visible()


TASKS = {label: "survey", compare: "messages", why: "messages", neighbours: "messages", use: "messages"}


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = Server(Path(folder, "sessions.db"), "").start()
        try:
            app = App(launch_chromium(playwright).new_page(viewport={"width": 1280, "height": 700}))
            for show, task in TASKS.items():
                if show.__name__ in sys.argv or len(sys.argv) == 1:
                    if f"task={task}" not in app.page.url:
                        app.visit(f"{server.url}?task={task}")
                    show(app)
                    app.page.wait_for_timeout(1500)  # for plots to be drawn
                    app.page.screenshot(
                        path=ROOT / "docs" / "images" / f"{show.__name__}.png", full_page=True
                    )
        finally:
            server.stop()


if __name__ == "__main__":
    main()
