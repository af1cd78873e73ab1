"""Takes the pictures in docs/images, of the first starter task with the default models.

python -m tests.browser.pictures [NAME ...]
"""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from .driver import FOUR_METHODS, ROOT, App, Server, launch_chromium


def compare(app):
    app.answers((*FOUR_METHODS, "blend"))
    expect(app.page.locator("#scoreboard .scatterlayer .point")).to_have_count(5)
    return "#masthead", "#scoreboard"


def why(app):
    app.go("Why")
    expect(app.page.locator("#why .marked")).to_have_count(5)
    expect(app.page.locator('#why [aria-busy="true"]')).to_have_count(0)
    return '#why [data-method="pv-zero"]', '#why [data-method="knn-c"]'


def consprompt(app):
    why(app)
    expect(app.page.locator("#why .dots")).to_have_count(2)
    expect(app.page.locator("#why")).to_contain_text("Pull and push")
    return ('#why [data-method="consprompt"]',) * 2


def maps(app):
    app.go("Neighbours")
    expect(app.page.locator("#map-status .chip")).to_have_text("UMAP")
    expect(app.page.locator("#maps .legend")).to_contain_text("your text")
    return ("#maps fewshot-plot",) * 2


def templates(app):
    app.go("Prompt")
    expect(app.page.locator("#template-study .scatterlayer .point").first).to_be_visible()
    return ("#template-study",) * 2


def save(page, name, first, last):
    """Save the part of the page from the top of `first` to the bottom of `last`."""
    page.wait_for_timeout(1500)  # for plots to be drawn
    page.evaluate("scrollTo(0, 0)")
    top, bottom = (page.locator(selector).bounding_box() for selector in (first, last))
    height = bottom["y"] + bottom["height"] - top["y"]
    clip = {"x": top["x"] - 8, "y": max(0, top["y"] - 6), "width": top["width"] + 16, "height": height + 10}
    page.screenshot(path=ROOT / "docs" / "images" / f"{name}.png", full_page=True, clip=clip)


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = Server(Path(folder, "sessions.db"), "").start()
        try:
            page = launch_chromium(playwright).new_page(viewport={"width": 1280, "height": 800})
            app = App(page).visit(server.url)
            for show in (compare, why, consprompt, maps, templates):
                if show.__name__ in sys.argv or len(sys.argv) == 1:
                    save(page, show.__name__, *show(app))
        finally:
            server.stop()


if __name__ == "__main__":
    main()
