"""The classifier as a download, with the lines that run, serve and call it."""

import json
from dataclasses import dataclass
from typing import Any

from fewshot_core.app.session.view import View
from fewshot_core.app.use.classifiers import zipped
from fewshot_core.app.use.in_use import CLASSIFIER
from fewshot_core.core.errors import FewshotError, InputError

from ...framework import html
from ...framework.downloads import give
from ...framework.visits import Visit
from ...framework.wiring import Updates, Wiring, display
from .shared import UsePanel, in_use

_ADDRESS = "http://127.0.0.1:8000"


@dataclass
class _ClassifierDownload:
    is_wanted: bool = False
    state_key: str = ""  # of the classifier that was last given
    contents: str = ""  # what that holds
    refusal: str = ""


class DownloadPanel(UsePanel):
    def __init__(self) -> None:
        self._region = display("use-download")

    def connect(self, wiring: Wiring) -> None:
        wiring.on("manage", _ask)
        wiring.before_drawing(_give_when_ready)

    def draw_open(self, visit: Visit, view: View) -> Updates:
        use = in_use(visit)
        download = visit.kept(_ClassifierDownload)
        state_key = use.state_key(view)
        said = html.hint("One folder, with its review rule. It runs on any machine.")
        if download.is_wanted:
            said = html.message("The download starts as soon as the classifier is ready.", "info")
        elif download.refusal and download.state_key == state_key:
            said = html.message(download.refusal, "warning")
        elif download.contents and download.state_key == state_key:
            said = html.hint(download.contents)
        elif download.contents:
            said = html.message("Your download is out of date: the classifier has changed since.", "warning")
        button = html.button("Download the classifier", "manage", "primary", use="download")
        parts = [html.heading("Take the classifier"), html.actions(button), said]
        if card := use.card(view):
            parts.append(how_to_run(folder_for(card.name), view.experiment.fields, '"./serving[torch]"'))
        return {self._region: html.join(parts)}


def _ask(visit: Visit, payload: dict[str, Any]) -> None:
    if payload.get("use") == "download":
        visit.kept(_ClassifierDownload).is_wanted = True


def _give_when_ready(visit: Visit, view: View) -> bool:
    download = visit.kept(_ClassifierDownload)
    if not download.is_wanted:
        return False
    use = in_use(visit)
    if use.is_on_its_way(view):
        return True
    download.refusal = download.contents = ""
    try:
        if not _give(visit, view, download):
            return True
    except FewshotError as error:
        download.refusal = view.problems.get("examples") or view.problems.get("model") or str(error)
    download.is_wanted = False
    download.state_key = use.state_key(view)
    return False


def _give(visit: Visit, view: View, download: _ClassifierDownload) -> bool:
    """Give the classifier if it is built, and return whether it was. Raise if waiting would not help."""
    use = in_use(visit)
    recipe = use.required_recipe(view)
    if (classifier := use.classifier(view)) is None:
        building = view.findings.get(CLASSIFIER)
        if building and building.subject == recipe.key and building.status.state == "failed":
            raise InputError(building.status.message)
        use.prepare(view)
        return False
    folder = folder_for(recipe.method)
    give(visit, folder, ".zip", zipped(folder, classifier.as_files()))
    download.contents = f"Downloaded {folder}.zip. {classifier.contents}"
    return True


def folder_for(name: str) -> str:
    """Return a method's folder name. A variant's "@" would make it look like a Hub id with a revision."""
    return name.replace("@", "-")


def how_to_run(folder: str, fields: tuple[str, ...], package: str) -> html.Markup:
    """Draw the lines that install, run, serve and call the classifier in `folder`."""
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
    content = html.join(html.fill("{}<pre>{}</pre>", html.hint(say), code) for say, code in blocks.items())
    return html.fold("Run it, serve it, call it", content)
