"""Fit, score and map the first starter task, and write it to data/ready.zip, which ships with the app.

python -m benchmarks.ship

It also updates that task's template study, data/template_study.json.
Run it on an idle CPU at the default precision, after a change to that task or to a method's version.
"""

import argparse
import tempfile
import time
from pathlib import Path

from fewshot_core.app.analyses.template_study import ship_study
from fewshot_core.app.lab import Lab
from fewshot_core.app.session.view import View
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.starters import READY, starters
from fewshot_core.methods.capabilities import Tuned
from fewshot_core.methods.registry import method_named
from fewshot_core.store.records import Session


def settled(workspace: Workspace) -> View:
    while (view := workspace.view()).is_busy:
        time.sleep(0.5)
    return view


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all-templates", action="store_true", help="Study templates for tuned methods too.")
    options = parser.parse_args()
    starter = next(starter for starter in starters().values() if starter.ready == READY)
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(Path(folder, "sessions.db"))
        workspace = Workspace(lab, lab.sessions(), Session(starter.title, starter.experiment))
        for card in settled(workspace).cards:
            if issubclass(method_named(card.name), Tuned):
                workspace.start(card.name, "fit")
        for card in settled(workspace).cards:
            if card.score is None:
                raise RuntimeError(f"{card.title} was not scored: {card.fit.message or card.scoring.message}")
            print(f"{card.title}: {card.score.accuracy:.1%}")
        READY.write_bytes(lab.export_session(lab.sessions(), 1))
        ship_study(workspace.experiment, quick_only=not options.all_templates)
        lab.close()


if __name__ == "__main__":
    main()
