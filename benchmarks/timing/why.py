"""Times Why from its opening to its steps and word importances, on the first starter task.

python -m benchmarks.timing.why

It times the session, without a browser. The page shows new results at its next look, within 0.4 s.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from fewshot_core.app.lab import Lab
from fewshot_core.app.policy import Policy
from fewshot_core.app.session.view import View
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.starters import starters

# Model-written, with 20 words each.
TEXTS = (
    "The room was smaller than in the pictures, but all the staff were kind and the breakfast was very good.",
    "After two weeks the battery gave out, and no one at the shop would answer my calls or my emails.",
    "We waited nearly an hour for a table, though the fish was worth it and the wine was fairly priced.",
)


def seconds_until(workspace: Workspace, holds: Callable[[View], object], since: float) -> float:
    while not holds(workspace.view()):
        time.sleep(0.02)
    return time.perf_counter() - since


def is_answered(view: View) -> bool:
    return not view.is_answering


def opening_why(workspace: Workspace, text: str, method: str) -> tuple[float, float]:
    workspace.look(at_preview=False, at_reasons=False)
    workspace.ask({"text": text})
    seconds_until(workspace, lambda view: not view.is_busy, 0)
    opened = time.perf_counter()
    workspace.look(at_preview=False, at_reasons=True)
    first = seconds_until(workspace, lambda v: method in v.reasons and v.reasons[method].walkthrough, opened)
    return first, seconds_until(workspace, lambda view: view.reasons[method].is_settled, opened)


def typing(workspace: Workspace, text: str, at_reasons: bool) -> float:
    """Return the seconds from one more word to its answers, half a second after the last answers came."""
    workspace.look(at_preview=False, at_reasons=at_reasons)
    workspace.ask({"text": text})
    seconds_until(workspace, is_answered, 0)
    time.sleep(0.5)
    typed = time.perf_counter()
    workspace.ask({"text": f"{text} Really."})
    return seconds_until(workspace, is_answered, typed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--method", default="knn-c")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(Path(folder) / "sessions.db", Policy(model=options.model))
        workspace = Workspace(lab, lab.sessions(), next(iter(starters().values())))
        firsts, alls = zip(*(opening_why(workspace, text, options.method) for text in TEXTS), strict=True)
        print(f"Steps: {', '.join(f'{seconds:.2f}' for seconds in firsts)} s")
        print(f"All word importances: {', '.join(f'{seconds:.2f}' for seconds in alls)} s")
        for opening, at_reasons in (("Well.", False), ("Now.", True)):
            seconds = median(typing(workspace, f"{opening} {text}", at_reasons) for text in TEXTS)
            print(f"A key to all answers, with Why {'open' if at_reasons else 'closed'}: {seconds:.2f} s")
        lab.close()


if __name__ == "__main__":
    main()
