"""The page's figures, as Plotly figures for a notebook.

The four functions here are public. They and the page both draw with `results` (scores, losses and
templates) and `maps` (the datastore), which give plain data in the look that `style` and `colours` set.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Protocol

from ..core.errors import InputError
from ..core.inputs import Inputs, as_rows
from ..core.rows import Example
from ..evaluation.experiment import Experiment
from ..evaluation.scoreboard import Scoreboard
from ..evaluation.template_scores import TemplateScores
from ..explain.maps import map_of, sample_for_map
from ..methods.base import Method
from ..methods.capabilities import HasLossCurves, HasNeighbours
from ..methods.inputs import as_task
from .colours import class_colours
from .maps import neighbours_figure
from .results import losses_figure, scores_figure, templates_figure
from .style import Figure

if TYPE_CHECKING:
    import plotly.graph_objects as go

__all__ = ["losses", "neighbours", "scores", "templates"]


class _Result(Protocol):
    """What the figures need of the value that `compare` returns."""

    @property
    def scoreboard(self) -> Scoreboard: ...

    def template_scores(self) -> TemplateScores: ...


def neighbours(
    model: Method,
    text: str | Mapping[str, str] | None = None,
    test_texts: Inputs | None = None,
    test_labels: Iterable[Any] | None = None,
) -> "go.Figure":
    """Map a fitted KNN-C's examples before and after feature regularisation (FR).

    `text` is drawn as a star, with lines to its nearest examples. Up to 100 of `test_texts` are drawn hollow,
    and measure how often a neighbour has the right label.
    """
    if not isinstance(model, HasNeighbours):
        raise InputError(f"{type(model).__name__} has no datastore to map. Pass a fitted KNNC.")
    _check_fitted(model)
    tests: tuple[Example, ...] = ()
    if test_texts is not None or test_labels is not None:
        if test_texts is None or test_labels is None:
            raise InputError("Pass test_texts and test_labels together, or neither.")
        tests = as_task(test_texts, test_labels)[0].examples
    learned = {example.row.key for example in model.examples_}
    held_out = sample_for_map([test for test in tests if test.row.key not in learned], model.seed)
    found = None if text is None else model.neighbourhood(as_rows([text])[0])
    experiment = Experiment.of(model.examples_, is_multi_label=model.plan_.task.is_multi_label)
    drawn = map_of(model, held_out, model.seed)
    return _as_plotly(neighbours_figure(drawn, model.examples_, held_out, class_colours(experiment), found))


def losses(model: Method) -> "go.Figure":
    """Draw each training loss of a tuned method, such as a fitted ConsPrompt, by step."""
    if not isinstance(model, HasLossCurves):
        raise InputError(f"{type(model).__name__} has no training losses. Pass a fitted ConsPrompt.")
    _check_fitted(model)
    return _as_plotly(losses_figure(model.loss_curves()))


def scores(result: _Result) -> "go.Figure":
    """Draw each method's score with its 95% interval, from the result of `compare`."""
    if not result.scoreboard.scores:
        raise InputError("Nothing was scored. Pass labelled texts to compare.")
    return _as_plotly(scores_figure(result.scoreboard))


def templates(result: _Result) -> "go.Figure":
    """Draw each method's score under several templates, from the result of `compare`.

    Unless that had `each_template=True`, the first call runs the page's template study, which takes about
    as long as four more comparisons.
    """
    return _as_plotly(templates_figure(result.template_scores()))


def _check_fitted(model: Method) -> None:
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(model)


def _as_plotly(figure: Figure) -> "go.Figure":
    import plotly.graph_objects as go

    return go.Figure(figure["data"], {**figure["layout"], "template": "none"})
