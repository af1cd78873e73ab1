"""Measure memory while a long file is labelled, and the delay of a keystroke in Label on 50,000 texts.

python -m benchmarks.deploy_speed --data DATA --check memory
python -m benchmarks.deploy_speed --data DATA --check keys
"""

import argparse
import csv
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from fewshot_core import KNNC
from fewshot_core.app.lab import Lab
from fewshot_core.core.rows import Row
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.readers import read_file
from fewshot_core.store.records import Session

from .support.cells import parser_for

KEYS = 40
SECONDS_PER_KEY = 0.5
# Linux only. The peak that `wait` reports would include this process's own.
_WITH_STATUS = """import atexit, ui.console
atexit.register(lambda: print(open("/proc/self/status").read()))
ui.console.main()"""
_PRESS = """async () => {
    const showing = () => [...document.querySelectorAll('.offer[data-id]')].find((o) => o.offsetParent);
    const before = showing().dataset.id, started = performance.now();
    document.body.dispatchEvent(new KeyboardEvent('keydown', { key: String(1 + before % 2), bubbles: true }));
    do await new Promise(requestAnimationFrame); while ((showing()?.dataset.id ?? before) === before);
    return (performance.now() - started) / 1000;
}"""


def many_texts(data: Path, count: int) -> list[str]:
    texts = cycle(example.row.text for example in read_file(data / "banking77" / "train.jsonl").examples)
    return [f"{text} (ticket {number})" for number, text in enumerate(islice(texts, count))]


def memory(options: argparse.Namespace) -> None:
    """Print the peak memory of `fewshot predict`. The tiny model fills the same caches as a real one."""
    from tests.support.tiny import save_tiny_model

    with TemporaryDirectory() as name:
        model = save_tiny_model((folder := Path(name)) / "model")
        KNNC(model=model, demo_sets=1).fit(["a", "b"], ["good", "bad"]).save(folder)
        for count in (5_000, 15_000, 45_000):
            with (folder / "in.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("id", "text"), *enumerate(many_texts(options.data, count))])
            arguments = "predict", name, f"{name}/in.csv", "--output", f"{name}/out.csv"
            status = subprocess.check_output([sys.executable, "-c", _WITH_STATUS, *arguments], text=True)
            print(f"{count:,} rows: {int(status.split('VmHWM:')[1].split()[0]) / 1024:.0f} MB at most")


def keys(options: argparse.Namespace) -> None:
    """Print the time from a keystroke in Label to the next text."""
    from playwright.sync_api import expect, sync_playwright

    from tests.browser.driver import App, Server, launch_chromium

    with TemporaryDirectory() as name, sync_playwright() as playwright:
        rows = map(Row.of, many_texts(options.data, 50_000))
        experiment = Experiment.of(unlabelled=rows, methods=())
        Lab(database := Path(name) / "pool.db").sessions().create(Session("Many texts", experiment))
        server = Server(database, "distilbert/distilroberta-base").start()
        try:
            app = App(page := launch_chromium(playwright).new_page()).visit(f"{server.url}?session=1")
            app.go("Label")
            app.enter("Add classes", "a, b")
            expect(page.locator("#pool-answers button[data-key='2']")).to_be_visible()
            expect(page.locator(".offer[data-id]").first).to_be_visible()
            waits = []
            for _ in range(KEYS):
                waits.append(page.evaluate(_PRESS))
                time.sleep(SECONDS_PER_KEY)
            started = time.perf_counter()
            expect(page.locator("#pool-message")).to_contain_text(f"{50_000 - KEYS:,} to go")
            print(f"From a key to the next text: median {median(waits):.3f} s, longest {max(waits):.3f} s")
            print(f"All showed as saved after {time.perf_counter() - started + SECONDS_PER_KEY:.1f} s more")
        finally:
            server.stop()


if __name__ == "__main__":
    checks = {check.__name__: check for check in (memory, keys)}
    parser = parser_for(__doc__, "deploy_speed")
    parser.add_argument("--check", choices=checks, required=True)
    arguments = parser.parse_args()
    checks[arguments.check](arguments)
