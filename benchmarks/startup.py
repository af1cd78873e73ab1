"""Time the page in Chromium: a second launch, the last key to the answers, and a paste to KNN-C's answer.

python -m benchmarks.startup [--against CHECKOUT] [--only launch|keys|paste] [--runs 5]

Each figure is a median. With --against, another checkout is measured in the same run. The models must be
downloaded already, and the browser shares the machine's cores with the server.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import Browser, expect, sync_playwright

from fewshot_core.app.starters import starters
from tests.browser.driver import ROOT, App, Server, launch_chromium

_PARTS = ("launch", "keys", "paste")
_METHODS = 5
_REST_SECONDS = 1.5  # for the work that follows an answer, such as the off-topic check
_IDLE_CPU_SHARE = 0.15
_KNNC_CARD = "document.querySelector('.card[data-method=knn-c]')"

# Timed inside the page, from the key's own event to the redraw that shows the answers.
_WATCH_NEXT_KEY = """([text, methods]) => {
    window.delays = new Promise((resolve) => {
        let pressed, first;
        document.addEventListener('keydown', (event) => (pressed = event.timeStamp), { once: true });
        const watcher = new MutationObserver(() => {
            const answered = document.querySelectorAll('.card:not(.answering) .label').length;
            if (document.querySelector('.cards').dataset.query !== text || answered < methods) return;
            const seconds = (performance.now() - pressed) / 1000;
            first ??= seconds;
            if (document.querySelector('.card.provisional')) return;
            watcher.disconnect();
            resolve([first, seconds]);
        });
        watcher.observe(document.body, { subtree: true, childList: true, attributes: true });
    });
}"""

Timings = Iterator[tuple[str, float]]


def time_launch(app: App, url: str, started: float) -> Timings:
    app.visit(url)
    yield "A second launch to a usable page", time.perf_counter() - started
    app.page.locator("#scoreboard .interval").nth(_METHODS - 1).wait_for(state="attached")
    app.go("Neighbours")
    app.page.locator(".chip:visible", has_text="UMAP").first.wait_for()
    app.page.locator(".scatterlayer:has(.point)").nth(1).wait_for(state="attached")
    yield "The same to the starter task's scores and both maps", time.perf_counter() - started
    app.go("Compare")
    app.page.locator(".card .label").nth(_METHODS - 1).wait_for()
    yield "The same to five answers", time.perf_counter() - started


def time_last_key(app: App, number: int) -> Timings:
    text = f"The room on floor {number} was {'very ' * (number % 4)}clean, though the lift never worked."
    app.query.fill(text[:-1])
    app.answers(["blend"])
    time.sleep(_REST_SECONDS)
    app.page.evaluate(_WATCH_NEXT_KEY, [text, _METHODS])
    app.query.press(".")
    first, final = app.page.evaluate("window.delays")
    yield "The last key to an answer on all five cards, provisional ones counted", first
    yield "The last key to five final answers", final


def time_paste(app: App, number: int) -> Timings:
    """Paste the first starter task's 32 examples, each changed so that no forward pass is in the cache."""
    examples = starters()["reviews"].experiment.train
    app.choose_use("a new session")
    app.page.locator("#paste textarea").fill(
        "\n".join(f"{e.label}: {e.row.text} ({number})" for e in examples)
    )
    header = app.masthead.locator("header")
    earlier = header.get_attribute("data-opened")
    started = time.perf_counter()
    app.page.get_by_role("button", name="Use the pasted text").click()
    expect(header).not_to_have_attribute("data-opened", earlier)
    app.go("Compare")
    app.page.wait_for_function(f"{_KNNC_CARD}?.querySelector('.label')", polling=50)
    yield "Pasting 32 examples to KNN-C's answer, a quick fit's counted", time.perf_counter() - started
    app.page.wait_for_function(f"!/quick fit|refining/.test({_KNNC_CARD}.textContent)", polling=50)
    yield "The same to its final answer", time.perf_counter() - started


def wait_until_idle(server: Server) -> None:
    """Wait until the server and its UMAP process have finished the work that follows a launch."""
    parent = psutil.Process(server.process.pid)

    def cpu_seconds() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in (parent, *parent.children()))

    while True:
        before = cpu_seconds()
        time.sleep(1)
        if cpu_seconds() - before < _IDLE_CPU_SHARE:
            return


def measure(browser: Browser, root: Path, options: argparse.Namespace) -> Timings:
    """Launch one checkout, first with empty caches, and yield every timing."""
    launches = options.runs if "launch" in options.only else 0
    with tempfile.TemporaryDirectory() as folder, browser.new_context() as profile:
        variables = {"FEWSHOT_CACHE": folder, "PYTHONDONTWRITEBYTECODE": ""}  # bytecode is kept, as usual
        for launch in range(launches + 1):
            app = App(profile.new_page())
            started = time.perf_counter()
            server = Server(Path(folder, "sessions.db"), options.model, root=root, **variables).start()
            try:
                timings = list(time_launch(app, server.url, started))
                if launch and "launch" in options.only:
                    yield from timings
                if launch == launches and set(options.only) != {"launch"}:
                    wait_until_idle(server)
                    yield from use(app, options)
            finally:
                app.page.close()
                server.stop()


def use(app: App, options: argparse.Namespace) -> Timings:
    if "keys" in options.only:
        for number in range(options.runs):
            yield from time_last_key(app, number)
    if "paste" in options.only:
        app.unfold("Choose methods")
        app.tick_method("Blend", is_used=False)
        for number in range(options.runs):
            yield from time_paste(app, number)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="FacebookAI/roberta-base")
    parser.add_argument("--against", type=Path, help="another checkout, to measure beside this one")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    roots = [ROOT, options.against] if options.against else [ROOT]
    seconds: dict[str, dict[Path, list[float]]] = defaultdict(lambda: defaultdict(list))
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for root in roots:
            for name, taken in measure(browser, root, options):
                seconds[name][root].append(taken)

    header = ["Measure", "Seconds", *(["The other checkout", "Times as fast"] if options.against else [])]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for name, by_root in seconds.items():
        medians = [median(by_root[root]) for root in roots]
        ratios = [other / medians[0] for other in medians[1:]]
        print(f"| {name} | {' | '.join(f'{figure:.2f}' for figure in (*medians, *ratios))} |")


if __name__ == "__main__":
    main()
