"""The panel with the learning curve, repeats over draws, sweeps, and the command that repeats a run."""

from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from fewshot_core.app.analyses.on_request import sweep
from fewshot_core.app.analyses.trials import DRAWS, Series
from fewshot_core.app.analyses.variants import compare_command
from fewshot_core.app.session.view import View
from fewshot_core.methods.registry import is_known, method_named, title_of
from fewshot_core.plots.results import series_figure
from fewshot_core.prompts.label_words import split_words

from ...charts.images import plot
from ...framework import html
from ...framework.html import Markup
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Panel, Updates, Wiring, display
from ..advice import AdvicePanel

_CURVE = "The score with 2, 4, 8 and 16 examples per class. If it still climbs, more labels would pay."
_DRAWS = f"Fits the methods that need no training on {DRAWS} different draws from your examples."
_SWEEP = "Cross-validates each value on your examples. Test examples play no part."


@dataclass
class _Sweeping:
    setting: str = ""  # as METHOD.OPTION


class StudiesPanel(Panel):
    def __init__(self) -> None:
        display("curve-title", html.heading("Learning curve"))
        self._studies = [AdvicePanel("curve", "research", _CURVE, "Draw the curve", _curve)]
        display("draws-title", html.heading("Repeats"))
        self._studies.append(AdvicePanel("draws", "research", _DRAWS, "Repeat over draws", _draws))
        self._sweep = display("sweep-setting")
        self._studies.append(AdvicePanel("sweep", "research", _SWEEP, "", draw_sweep))
        self._command = display("command")

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "research":
            return {}
        setting = html.choice("Setting to sweep", _settings(visit), _chosen(visit), "look", swept=True)
        values = html.entry("Values to sweep", "4, 8, 16", "Sweep", "look", sweep_values=True)
        sweeping = [
            html.heading("Sweep a setting"),
            html.actions(setting, values),
            visit.messages.get("sweep", ""),
        ]
        return {
            **{key: value for study in self._studies for key, value in study.draw(visit, view).items()},
            self._sweep: html.join(sweeping),
            self._command: Lazy(view.experiment, lambda: _command(view)),
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.on("look", _look, where="sweep")


def draw_sweep(series: Series, view: View) -> Markup:
    setting = view.findings["sweep"].subject
    if series.is_flat:
        unused = (
            f"Every value gave the very same answers, so {setting} is not in use with these settings and "
            "examples. Its title under Advanced settings says what it depends on."
        )
        return html.message(unused, "warning")
    return _by_point(series, setting, "sweep") + html.hint(f"On {series.rows} examples.")


def _command(view: View) -> Markup:
    about = html.hint("Its files are the examples that you can download under Texts.")
    command = html.fill("<pre>{}</pre>", compare_command(view.experiment))
    return html.fold("The command that repeats this comparison", about + command)


def _settings(visit: Visit) -> dict[str, str]:
    """Return the titles of the settings that can be swept, by METHOD.OPTION."""
    return {
        f"{name}.{setting.name}": f"{title_of(name)}: {setting.title}"
        for name in filter(is_known, visit.workspace.experiment.methods)
        for setting in method_named(name).description.settings
        if setting.kind != "model"
    }


def _chosen(visit: Visit) -> str:
    chosen = visit.kept(_Sweeping).setting
    settings = _settings(visit)
    return chosen if chosen in settings else next(iter(settings), "")


def _look(visit: Visit, payload: dict[str, Any]) -> None:
    match payload:
        case {"swept": True, "value": str(setting)}:
            visit.kept(_Sweeping).setting = setting
        case {"sweep_values": True, "value": str(typed)}:
            name, _, option = _chosen(visit).partition(".")
            visit.workspace.study("sweep", sweep(name, option, list(dict.fromkeys(split_words(typed)))))


def _by_point(series: Series, varied: str, name: str) -> Markup:
    """Draw a series as a chart and a table. `name` is that of the chart's image file."""
    points = next(iter(series.values.values()))
    rows = ([point, *(f"{own[point]:.1%}" for own in series.values.values())] for point in points)
    chart = plot(series_figure(series.values, series.measure, varied), f"Scores by {varied}", name)
    table = html.table([varied, *map(title_of, series.values)], rows)
    return html.fill('<div class="board"><div>{}</div><div>{}</div></div>', chart, table)


def _curve(series: Series, view: View) -> Markup:
    about = f"One draw of examples per point, scored on {series.rows} held-out texts."
    return _by_point(series, "Examples per class", "learning-curve") + html.hint(about)


def _draws(series: Series, view: View) -> Markup:
    rows = [
        [title_of(name), *(f"{100 * summary(own.values()):.1f}" for summary in (fmean, stdev, min))]
        for name, own in series.values.items()
    ]
    about = (
        f"The {series.measure} in percent, on {series.rows} held-out texts. Draws overlap, so the true "
        "spread is wider."
    )
    return html.table(["Method", "Mean", "Standard deviation", "Worst"], rows) + html.hint(about)
