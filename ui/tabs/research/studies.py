"""For a researcher: more examples, other draws, a sweep over one setting, and the command that repeats it."""

from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from fewshot_core.app.analyses.advice import DRAWS, Series
from fewshot_core.app.analyses.on_request import sweep
from fewshot_core.app.analyses.variants import compare_command
from fewshot_core.app.session.view import View
from fewshot_core.methods.registry import is_known, method_named, title_of
from fewshot_core.prompts.label_words import split_words

from ...charts.figures import curve_figure, sweep_figure
from ...framework import markup
from ...framework.markup import escape
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Updates, Wiring, display
from ..advice import AdvicePanel


@dataclass
class _Sweeping:
    setting: str = ""


class StudiesPanel:
    def __init__(self) -> None:
        more = "The score with 2, 4, 8 and 16 examples per class. If it still climbs, more labels would pay."
        draws = f"Fits the methods that need no training on {DRAWS} different draws from your examples."
        swept = "Cross-validates each value on your examples. Test examples play no part."
        display("curve-title", markup.heading("Learning curve"))
        self._studies = [AdvicePanel("curve", "", more, "Draw the curve", _curve, curve_figure)]
        display("draws-title", markup.heading("Repeats"))
        self._studies.append(AdvicePanel("draws", "", draws, "Repeat over draws", _draws))
        self._sweep = display("sweep-setting")
        self._studies.append(AdvicePanel("sweep", "", swept, "", _swept, sweep_figure))
        self._command = display("command")
        self.fields, self.displays = list[Any](), [c for study in self._studies for c in study.displays]

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        setting = markup.choice("Setting to sweep", _settings(visit), _chosen(visit), "look", swept=True)
        values = markup.entry("Values to sweep", "4, 8, 16", "Sweep", "look", sweep_values=True)
        return {
            **{key: value for study in self._studies for key, value in study.draw(visit, view).items()},
            self._sweep: f'{markup.heading("Sweep a setting")}<div class="actions">{setting}{values}</div>'
            + visit.messages.get("sweep", ""),
            self._command: Lazy(view.experiment, lambda: _command(view)),
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.on("look", _look, where="sweep")


def _command(view: View) -> str:
    about = markup.hint("Its files are the examples that you can download under Texts.")
    command = f"<pre>{escape(compare_command(view.experiment))}</pre>"
    return markup.fold("The command that repeats this comparison", about + command)


def _settings(visit: Visit) -> dict[str, str]:
    return {
        f"{name}.{setting.name}": f"{title_of(name)}: {setting.title}"
        for name in filter(is_known, visit.workspace.experiment.methods)
        for setting in method_named(name).description.settings
        if setting.kind != "model"
    }


def _chosen(visit: Visit) -> str:
    chosen, settings = visit.kept(_Sweeping).setting, _settings(visit)
    return chosen if chosen in settings else next(iter(settings), "")


def _look(visit: Visit, payload: dict[str, Any]) -> None:
    match payload:
        case {"swept": True, "value": str(setting)}:
            visit.kept(_Sweeping).setting = setting
        case {"sweep_values": True, "value": str(typed)}:
            name, _, option = _chosen(visit).partition(".")
            visit.workspace.study("sweep", sweep(name, option, list(dict.fromkeys(split_words(typed)))))


def _by_point(series: Series, title: str) -> str:
    points = next(iter(series.values.values()))
    rows = ([escape(point), *(f"{own[point]:.1%}" for own in series.values.values())] for point in points)
    return markup.table([title, *map(title_of, series.values)], rows)


def _curve(series: Series, view: View) -> str:
    about = f"One draw of examples per point, scored on {series.rows} held-out texts."
    return _by_point(series, "Examples per class") + markup.hint(about)


def _swept(series: Series, view: View) -> str:
    return _by_point(series, view.findings["sweep"].subject) + markup.hint(f"On {series.rows} examples.")


def _draws(series: Series, view: View) -> str:
    rows = [
        [escape(title_of(name)), *(f"{100 * measure(own.values()):.1f}" for measure in (fmean, stdev, min))]
        for name, own in series.values.items()
    ]
    about = (
        f"The {series.measure} in percent, on {series.rows} held-out texts. Draws overlap, so the true "
        "spread is wider."
    )
    return markup.table(["Method", "Mean", "Standard deviation", "Worst"], rows) + markup.hint(about)
