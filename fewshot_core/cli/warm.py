"""`fewshot warm` does the downloads and the work that a first visitor would wait for."""

import os
import time
from typing import TYPE_CHECKING

from ..core.errors import FewshotError
from ..core.resources import default_database
from .shared.options import Db, Model
from .shared.output import plain, watch

if TYPE_CHECKING:
    from ..app.session.workspace import Workspace


def warm(model: Model = None, db: Db = None) -> None:
    """Download every model that a visitor can ask for, and fit and map the starter tasks."""
    from ..app.lab import Lab
    from ..app.policy import Policy
    from ..app.session.workspace import Workspace
    from ..app.starters import starters

    lab = Lab(db or default_database(), Policy.for_host("localhost", model))
    try:
        for starter in starters().values():
            scores = _scores_once_done(Workspace(lab, lab.sessions(), starter), starter.title)
            print(plain(f"{starter.title}: {scores}"), flush=True)
    finally:
        lab.close()
    _download_other_models()


def other_models() -> tuple[list[str], list[str]]:
    """Return the language models and the sentence models that a hosted page offers besides its default."""
    from ..deploy.student.candidates import LARGER_ENCODER
    from ..methods.blend.entailed import DEFAULT_MODEL as ENTAILMENT_MODEL
    from ..methods.planning import ENGLISH_SENTENCE_MODEL
    from ..runtime import languages
    from ..runtime.text_vectors import NO_MODEL, SMALL_SENTENCE_MODEL

    models = [*languages.listed_models(), ENTAILMENT_MODEL, LARGER_ENCODER]
    sentence_models = [ENGLISH_SENTENCE_MODEL, SMALL_SENTENCE_MODEL]
    if languages.offers_multilingual():
        models.append(languages.MULTILINGUAL_MODEL)
        sentence_models.append(languages.MULTILINGUAL_SENTENCE_MODEL)
    if (named := os.environ.get("FEWSHOT_SENTENCE_MODEL", "").strip()) not in ("", NO_MODEL):
        sentence_models.append(named)
    return models, sentence_models


def _download_other_models() -> None:
    from ..runtime.download import find_model
    from ..runtime.sentence_files import find_sentence_model

    models, sentence_models = other_models()
    with watch("Other models"):
        for name in models:
            find_model(name)
        for name in sentence_models:
            find_sentence_model(name)


def _scores_once_done(workspace: "Workspace", title: str) -> str:
    with watch(title) as bar:
        while (view := workspace.view()).is_busy:
            steps = view.statuses
            stage = next((step.message for step in steps if step.state == "running" and step.message), "")
            done = sum(1 if step.state == "done" else step.fraction for step in steps)
            bar.progress(stage, done / len(steps))
            time.sleep(0.2)
    workspace.close()
    if failure := next((step.message for step in view.statuses if step.state == "failed"), view.notice):
        raise FewshotError(failure)
    return ", ".join(f"{card.title} {card.score.accuracy:.0%}" for card in view.cards if card.score)
