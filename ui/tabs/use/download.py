"""The classifier as a download, with the lines that run, serve and call it."""

import json
from dataclasses import dataclass
from typing import Any

from fewshot_core.app.classifiers import zipped
from fewshot_core.app.in_use import CLASSIFIER, is_unsettled, why_not_ready
from fewshot_core.app.session.view import View
from fewshot_core.deploy.building import contents_of

from ...framework import markup
from ...framework.downloads import give
from ...framework.visits import Visit
from ...framework.wiring import Updates, Wiring, display
from .shared import UsePanel, in_use

_ADDRESS = "http://127.0.0.1:8000"


@dataclass
class _Download:
    is_wanted: bool = False
    state_key: str = ""  # of the one that was last given
    about: str = ""


class DownloadPanel(UsePanel):
    def __init__(self) -> None:
        self._region = display("use-download")

    def connect(self, wiring: Wiring) -> None:
        wiring.on("manage", _ask)

    def draw_open(self, visit: Visit, view: View) -> Updates:
        use, download = in_use(visit), visit.kept(_Download)
        card, classifier = use.card(view), use.classifier(view)
        # The recommendation may change until the quick methods are all scored.
        is_open = not use.chosen and any(is_unsettled(c) and not c.tunes_model for c in view.cards)
        if download.is_wanted and card and classifier and not is_open:
            folder = folder_for(card.name)
            give(visit, folder, ".zip", zipped(folder, classifier.as_files()))
            download.is_wanted = False
            download.state_key = use.state_key(view)
            download.about = f"Downloaded {folder}.zip. {contents_of(classifier)}"
        elif download.is_wanted and (refusal := _refusal(visit, view, is_open)):
            download.is_wanted = False
            download.state_key = use.state_key(view)
            download.about = refusal

        said = markup.hint("One folder, with its rule for asking a person. It runs on any machine.")
        if download.is_wanted:
            said = markup.message("The download starts as soon as the classifier is ready.", "info")
        elif download.state_key == use.state_key(view):
            said = markup.hint(download.about)
        elif download.state_key:
            said = markup.message(
                "Your download is out of date: the classifier has changed since.", "warning"
            )
        button = markup.button("Download the classifier", "manage", "primary", use="download")
        lines = (
            how_to_run(folder_for(card.name), view.experiment.fields, '"./serving[torch]"') if card else ""
        )
        title = markup.heading("Take the classifier")
        return {self._region: f'{title}<div class="actions">{button}</div>{said}{lines}'}


def _ask(visit: Visit, payload: dict[str, Any]) -> None:
    if payload.get("use") == "download":
        visit.kept(_Download).is_wanted = True


def _refusal(visit: Visit, view: View, is_open: bool) -> str:
    """Why waiting would not help."""
    card, building = in_use(visit).card(view), view.findings.get(CLASSIFIER)
    if problem := view.problems.get("examples") or view.problems.get("model"):
        return problem
    if is_open or (card and is_unsettled(card)):
        return ""
    if card is None:
        return "No method is fitted yet. Tick or train one in Compare."
    if card.fit.state != "done":
        return why_not_ready(card)
    return building.status.message if building and building.status.state == "failed" else ""


def folder_for(name: str) -> str:
    """A variant's name has an "@", which a Hub id has too."""
    return name.replace("@", "-")


def how_to_run(folder: str, fields: tuple[str, ...], package: str) -> str:
    text = "A text to classify."
    row: Any = text if fields == ("text",) else dict.fromkeys(fields, "...")
    inputs = ["The first text.", "The second text."] if "text_b" in fields else text
    request = json.dumps({"inputs": inputs})
    blocks = {
        "Unzip it. In a clone of Fewshot Lab, this installs only what it needs:": f"pip install {package}",
        "Label a file:": f"fewshot predict {folder} texts.csv --output labelled.csv",
        "In Python:": f'from fewshot_core import load\nload("{folder}").predict([{json.dumps(row)}])',
        "Serve it:": f"fewshot serve {folder}",
        "Call it:": f"curl {_ADDRESS}/predict -H 'Content-Type: application/json' -d '{request}'",
    }
    content = "".join(f"{markup.hint(say)}<pre>{markup.escape(code)}</pre>" for say, code in blocks.items())
    return markup.fold("Run it, serve it, call it", content)
