"""Things to leave with: a classifier, a labelled file and a report."""

from pathlib import Path

import gradio as gr

from fewshot_core.core.errors import InputError
from fewshot_core.evaluation.scoring import Fit
from fewshot_core.methods.registry import METHODS
from fewshot_core.readers import Columns
from fewshot_core.readers.unlabelled import read_texts
from fewshot_core.store.archive import pack_classifier
from fewshot_core.workbench.labelling import Labelled
from fewshot_core.workbench.studies import labelling
from fewshot_core.workbench.view import View

from . import markup
from .advice import study_controls
from .downloads import offer
from .report import report
from .visits import Visit
from .wiring import Lazy, Updates, Wiring, display


class TakeawayPanel:
    def __init__(self) -> None:
        with gr.Accordion(
            "Take it with you: classifier, labelled file, report", open=False, elem_id="takeaway"
        ):
            with gr.Row():
                with gr.Column(min_width=280):
                    choices = [(method._title, name) for name, method in METHODS.items()]
                    self._method = gr.Dropdown(
                        choices, value="knn-c", label="Method", elem_id="takeaway-method"
                    )
                    with gr.Row():
                        self._save, self._report = (
                            gr.Button("Save the classifier"),
                            gr.Button("Make a report"),
                        )
                    self._download = gr.File(
                        label="Download", visible=False, interactive=False, elem_id="download"
                    )
                with gr.Column(min_width=280):
                    self._file = gr.File(
                        label="Label a file with this method", height=130, elem_id="to-label"
                    )
                    self._progress = display("labelling-message")
                    self._labelled = gr.File(
                        label="Labelled", visible=False, interactive=False, elem_id="labelled"
                    )
            self._message = display("takeaway-message")
        self.fields = [self._download, self._file]
        self.displays = [self._progress, self._labelled, self._message]

    def fill(self, visit: Visit) -> Updates:
        return {self._download: gr.update(visible=False)}

    def draw(self, visit: Visit, view: View) -> Updates:
        finding = view.findings.get("labelling")
        result: Labelled | None = finding.result if finding else None
        said = [markup.hint(f"Labelled {markup.count(len(result.predictions), 'row')}.")] if result else []
        said += [markup.message(warning, "warning") for warning in (result.warnings if result else ())]

        def file() -> object:
            if result is None:
                return gr.update(visible=False)
            return offer(self._labelled, "labelled", ".csv", result.csv.encode("utf-8-sig"))

        return {
            self._progress: study_controls("labelling", finding, "") + "".join(said),
            self._labelled: Lazy((finding and finding.number, result is None), file),
            self._message: visit.messages.get("takeaway", ""),
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.on([self._save.click], self._classifier, [self._method], "takeaway", self.fields)
        wiring.on([self._report.click], self._make_report, [], "takeaway", self.fields)
        wiring.on([self._file.upload], self._label, [self._method, self._file], "takeaway", self.fields)

    def _classifier(self, visit: Visit, name: str) -> Updates:
        method = _fitted(visit, name).method
        fields = method._fields()
        example = (
            '"A text."' if fields == ("text",) else "{" + ", ".join(f'"{f}": "..."' for f in fields) + "}"
        )
        code = f'from fewshot_core import load\nclassifier = load("{name}")\nclassifier.predict([{example}])'
        about = markup.hint("Unzip it, and use it on any machine with Fewshot Lab. It holds your examples.")
        visit.messages["takeaway"] = f"{about}<pre>{markup.escape(code)}</pre>"
        return {self._download: offer(self._download, name, ".zip", pack_classifier(method))}

    def _make_report(self, visit: Visit) -> Updates:
        view = visit.workspace.view()
        return {self._download: offer(self._download, view.name, ".html", report(view).encode())}

    def _label(self, visit: Visit, name: str, path: str) -> Updates:
        fit = _fitted(visit, name)
        visit.workspace.study(
            "labelling", labelling(fit, read_texts(Path(path), Columns(), fit.method.class_names_))
        )
        return {self._file: None}


def _fitted(visit: Visit, name: str) -> Fit:
    if (fit := visit.workspace.current_fit(name)) is None:
        raise InputError(
            f"{METHODS[name]._title} is not fitted on the present examples. Tick it above and fit it."
        )
    return fit
