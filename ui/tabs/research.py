"""For a researcher: more examples, other draws, a sweep over one setting, and the command that repeats it."""

from statistics import fmean, stdev
from typing import Any

import gradio as gr

from fewshot_core.app.analyses.advice import DRAWS, Series
from fewshot_core.app.analyses.on_request import sweep
from fewshot_core.app.analyses.variants import compare_command
from fewshot_core.app.session.view import View
from fewshot_core.methods.registry import is_known, method_named, title_of
from fewshot_core.prompts.label_words import split_words

from ..charts.figures import curve_figure, sweep_figure
from ..framework import markup
from ..framework.markup import escape
from ..framework.visits import Visit
from ..framework.wiring import Lazy, Updates, Wiring, display
from .advice import AdvicePanel


class ResearchPanel:
    def __init__(self) -> None:
        more = "Accuracy with 2, 4, 8 and 16 examples per class. If it still climbs, more labels would pay."
        draws = f"Fits the methods that need no training on {DRAWS} different draws from your examples."
        swept = "Cross-validates each value on your examples. Test examples play no part."
        with gr.Accordion("Learning curve, repeats and sweeps", open=False, elem_classes="editing"):
            self._studies = [
                AdvicePanel("curve", "", more, "Draw the curve", _curve, curve_figure),
                AdvicePanel("draws", "", draws, "Repeat over draws", _draws),
            ]
            self._setting = display("sweep-setting")
            self._values = gr.Textbox(
                label="Values to sweep",
                placeholder="4, 8, 16",
                max_lines=1,
                submit_btn="Sweep",
                elem_id="sweep-values",
            )
            self._studies.append(AdvicePanel("sweep", "", swept, "", _swept, sweep_figure))
            self._command = display("command")
        self.fields, self.displays = list[Any](), [c for study in self._studies for c in study.displays]

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        about = "This repeats the comparison. Its files are under “Take it with you”, as the examples."
        return {
            **{key: value for study in self._studies for key, value in study.draw(visit, view).items()},
            self._setting: markup.choice(
                "Setting to sweep", _settings(visit), _chosen(visit), "look", sweep=True
            )
            + visit.messages.get("sweep", ""),
            self._command: Lazy(
                view.experiment,
                lambda: f"{markup.hint(about)}<pre>{escape(compare_command(view.experiment))}</pre>",
            ),
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.on([self._values.submit], _sweep, [self._values], "sweep", outputs=[])


def _settings(visit: Visit) -> dict[str, str]:
    return {
        f"{name}.{setting.name}": f"{title_of(name)}: {setting.title}"
        for name in filter(is_known, visit.workspace.experiment.methods)
        for setting in method_named(name).description.settings
        if setting.kind != "model"
    }


def _chosen(visit: Visit) -> str:
    return visit.swept if visit.swept in (settings := _settings(visit)) else next(iter(settings), "")


def _sweep(visit: Visit, typed: str) -> None:
    name, _, option = _chosen(visit).partition(".")
    visit.workspace.study("sweep", sweep(name, option, list(dict.fromkeys(split_words(typed or "")))))


def _by_point(series: Series, title: str) -> str:
    points = next(iter(series.accuracy.values()))
    rows = ([escape(point), *(f"{own[point]:.1%}" for own in series.accuracy.values())] for point in points)
    return markup.table([title, *map(title_of, series.accuracy)], rows)


def _curve(series: Series, view: View) -> str:
    about = f"One draw of examples per point, scored on {series.rows} held-out texts."
    return _by_point(series, "Examples per class") + markup.hint(about)


def _swept(series: Series, view: View) -> str:
    return _by_point(series, view.findings["sweep"].subject) + markup.hint(f"On {series.rows} examples.")


def _draws(series: Series, view: View) -> str:
    rows = [
        [escape(title_of(name)), *(f"{100 * measure(own.values()):.1f}" for measure in (fmean, stdev, min))]
        for name, own in series.accuracy.items()
    ]
    about = (
        f"Accuracy in percent, on {series.rows} held-out texts. Draws overlap, so the true spread is wider."
    )
    return markup.table(["Method", "Mean", "Standard deviation", "Worst"], rows) + markup.hint(about)
