"""fewshot warm"""

import time

from ..core.errors import FewshotError
from ..core.resources import default_database
from .options import Db, Model
from .output import plain, watch


def warm(model: Model = None, db: Db = None) -> None:
    """Download the models, and fit and map every starter task, so that a demo waits for nothing."""
    from ..app.lab import Lab
    from ..app.policy import Policy
    from ..app.session.workspace import Workspace
    from ..app.starters import starters

    lab = Lab(db or default_database(), Policy.for_host("localhost", model))
    try:
        for starter in starters().values():
            workspace = Workspace(lab, lab.sessions(), starter)
            with watch(starter.title) as bar:
                while (view := workspace.view()).is_busy:
                    steps = view.statuses
                    stage = next(
                        (step.message for step in steps if step.state == "running" and step.message), ""
                    )
                    bar.progress(
                        stage, sum(1 if s.state == "done" else s.fraction for s in steps) / len(steps)
                    )
                    time.sleep(0.2)
            workspace.close()
            if failure := next((s.message for s in view.statuses if s.state == "failed"), view.notice):
                raise FewshotError(failure)
            scores = ", ".join(f"{card.title} {card.score.accuracy:.0%}" for card in view.cards if card.score)
            print(plain(f"{starter.title}: {scores}"), flush=True)
    finally:
        lab.close()
