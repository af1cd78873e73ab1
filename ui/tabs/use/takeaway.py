"""Things to leave with: a classifier, a labelled file and a report."""

from pathlib import Path, PurePath

import gradio as gr

from fewshot_core.app.analyses.on_request import labelling
from fewshot_core.app.lab import with_evidence
from fewshot_core.app.session.view import Finding, View
from fewshot_core.core.errors import InputError
from fewshot_core.deploy.file_labelling import Labelled
from fewshot_core.evaluation.scoring import Fit
from fewshot_core.methods.registry import base_of, methods, title_of
from fewshot_core.readers import Columns
from fewshot_core.readers.unlabelled import read_texts
from fewshot_core.store.archive import pack_classifier, pack_examples
from fewshot_core.store.records import parts_of

from ...framework import markup
from ...framework.downloads import offer
from ...framework.visits import Download, Visit
from ...framework.wiring import Lazy, Updates, Wiring, display
from ..advice import study_controls
from ..compare.report import report

BEST = "best"
_REASONS_SECONDS = 20


def method_choices() -> list[tuple[str, str]]:
    return [("The best scored", BEST), *((title_of(name), name) for name in methods())]


def meant(visit: Visit, name: str) -> str:
    if name != BEST:
        return name
    if (best := visit.workspace.view().best) is None:
        raise InputError("No method is scored yet. Wait for the scoreboard, or choose a method.")
    return best.name


class TakeawayPanel:
    def __init__(self) -> None:
        with gr.Accordion(
            "Take it with you: classifier, labelled file, report", open=False, elem_id="takeaway"
        ):
            with gr.Row():
                with gr.Column(min_width=280):
                    choices = method_choices()
                    self._method = gr.Dropdown(choices, value=BEST, label="Method", elem_id="takeaway-method")
                    with gr.Row():
                        self._save, self._report = (
                            gr.Button("Save the classifier"),
                            gr.Button("Make a report"),
                        )
                        self._examples = gr.Button("Download the examples")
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
        self.fields = [self._file]
        self.displays = [self._progress, self._labelled, self._download, self._message]

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        download = visit.download
        is_current = download is None or download.is_current(view)
        stale = "Out of date: this download is from before your latest change. Make it again."
        about = markup.message(None if is_current else stale, "warning") + (
            download.about if download else ""
        )
        return {
            **self._draw_labelled(view.findings.get("labelling")),
            self._download: Lazy(
                (download, is_current),
                lambda: (
                    download.update | {"label": _label("Download", is_current)}
                    if download
                    else gr.update(visible=False)
                ),
            ),
            self._message: visit.messages.get("takeaway", "") + about,
        }

    def _draw_labelled(self, finding: Finding | None) -> Updates:
        controls = study_controls("labelling", finding, "")
        if not (finding and finding.fit and finding.result):
            return {self._progress: controls, self._labelled: Lazy(None, lambda: gr.update(visible=False))}
        result: Labelled = finding.result
        name, key = finding.fit
        rows = markup.count(len(result.predictions), "row")
        said = markup.hint(f"Labelled {rows} of {finding.subject} with {title_of(name)}, fit {_short(key)}.")
        stem, label = (
            f"{PurePath(finding.subject).stem[:30]}-{name}-{_short(key)}",
            _label("Labelled", not finding.is_out_of_date),
        )
        return {
            self._progress: controls
            + said
            + "".join(markup.message(text, "warning") for text in result.warnings),
            self._labelled: Lazy(
                (finding.number, label),
                lambda: (
                    offer(self._labelled, stem, ".csv", result.csv.encode("utf-8-sig")) | {"label": label}
                ),
            ),
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.on([self._save.click], self._classifier, [self._method], "takeaway", self.fields)
        wiring.on([self._report.click], self._make_report, [], "takeaway", self.fields)
        wiring.on([self._examples.click], self._table, [], "takeaway", self.fields)
        wiring.on([self._file.upload], self._label, [self._method, self._file], "takeaway", self.fields)

    def _classifier(self, visit: Visit, name: str) -> None:
        fit, key = _fitted(visit, name := meant(visit, name))
        fields, view = fit.method.plan_.fields, visit.workspace.view()
        score = next((card.score for card in view.cards if card.name == name), None)
        example = (
            '"A text."' if fields == ("text",) else "{" + ", ".join(f'"{f}": "..."' for f in fields) + "}"
        )
        code = f'from fewshot_core import load\nload("{base_of(name)}").predict([{example}])'
        about = markup.hint("Unzip it, and use it on any machine with Fewshot Lab. It holds your examples.")
        visit.download = Download(
            offer(
                self._download,
                f"{name}-{_short(key)}",
                ".zip",
                pack_classifier(with_evidence(fit, view.experiment, score).method),
            ),
            f"{about}<pre>{markup.escape(code)}</pre>",
            lambda now: now.experiment.is_source_of(name, key),
        )

    def _table(self, visit: Visit) -> None:
        experiment = visit.workspace.experiment
        update = offer(
            self._download, f"examples-{_short(experiment.run_key)}", ".zip", pack_examples(experiment)
        )
        visit.download = Download(update, "", lambda now: parts_of(now.experiment) == parts_of(experiment))

    def _make_report(self, visit: Visit) -> None:
        view = visit.workspace.view_with_reasons(_REASONS_SECONDS)
        stem, made_from = f"{view.name[:50]}-{_short(view.experiment.run_key)}", _reported(view)
        update = offer(self._download, stem, ".html", report(view).encode())
        visit.download = Download(update, "", lambda now: _reported(now) == made_from)

    def _label(self, visit: Visit, name: str, path: str) -> Updates:
        visit.workspace.cancel_study(
            "labelling"
        )  # so that a refusal never stands beside the last file's result
        try:
            fit, key = _fitted(visit, name := meant(visit, name))
            texts = read_texts(Path(path), Columns(), fit.method.class_names_)
            visit.workspace.study("labelling", labelling(name, fit, key, texts, Path(path).name))
        except InputError as error:
            visit.messages["takeaway"] = markup.message(f"{Path(path).name}: {error}", "error")
        return {self._file: None}


def _reported(view: View) -> object:
    return view.experiment.run_key, [(card.name, card.score and card.fit_key) for card in view.cards]


def _short(key: str) -> str:
    return key[:6]


def _label(title: str, is_current: bool) -> str:
    return title if is_current else f"{title} (out of date)"


def _fitted(visit: Visit, name: str) -> tuple[Fit, str]:
    if (found := visit.workspace.current_fit(name)) is None:
        raise InputError(f"{title_of(name)} is not fitted on the present examples. Add it above and fit it.")
    return found
