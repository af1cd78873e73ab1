"""Turns scores into plain sentences and tables, for the report, the page and the command line."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.notices import kind_of, one_of_each_kind
from ..evaluation import meaning
from ..evaluation.experiment import Experiment
from ..evaluation.intervals import Interval
from ..evaluation.metrics import Score
from ..evaluation.scoreboard import Scoreboard
from ..evaluation.template_scores import ALLOWS_FOR_CHOICE, TemplateScores
from ..methods.registry import title_of


@dataclass(frozen=True)
class TextTable:
    """A header and rows, all of plain text."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def time_per_text(score: Score) -> str:
    milliseconds = 1000 * score.seconds_per_text
    return f"{milliseconds:,.0f} ms" if milliseconds >= 0.5 else "under 1 ms"


def measures_table(board: Scoreboard) -> TextTable:
    """Tabulate every measure of every scored method, with 95% intervals in brackets."""
    is_multi_label = any(score.is_multi_label for score in board.scores.values())
    rows = []
    for name, score in board.scores.items():
        micro_f1 = [_with_interval(score.micro_f1, score.micro_f1_interval)] if is_multi_label else []
        rows.append(
            [
                title_of(name),
                _with_interval(score.accuracy, score.accuracy_interval),
                *micro_f1,
                _with_interval(score.macro_f1, score.macro_f1_interval),
                f"{score.calibration_error:.2f}",
                f"{score.fit_seconds:.1f} s" + (f" for {score.folds} folds" if score.folds else ""),
                time_per_text(score),
                score.caption,
            ]
        )
    first = ["Wholly right", "Micro-F1"] if is_multi_label else ["Accuracy"]
    return TextTable(["Method", *first, "Macro-F1", "Calibration error", "Fit", "Per text", "Settings"], rows)


def classes_table(score: Score) -> TextTable:
    """Tabulate precision and recall for each class that some scored text has, weakest first."""
    weakest = sorted(score.per_class.items(), key=lambda item: item[1].f1)
    rows = [
        [label, f"{own.support:,}", f"{own.precision:.0%}", f"{own.recall:.0%}"]
        for label, own in weakest
        if own.support
    ]
    return TextTable(["Class, weakest first", "Texts", "Precision", "Recall"], rows)


def templates_table(study: TemplateScores) -> TextTable:
    """Tabulate each method's score under each template."""
    values = study.values
    rows = [
        [template, *(f"{own[template]:.1%}" if template in own else "…" for own in values.values())]
        for template in study.templates
    ]
    return TextTable(["Template", *map(title_of, values)], rows)


def about_scores(experiment: Experiment, board: Scoreboard) -> list[str]:
    """Say which rows the scores are of, what the commonest answer gets, and what may bias them."""
    if not board.scores:
        return []
    sentences = [meaning.basis(experiment), f"Always giving the commonest answer gets {board.baseline:.0%}."]
    cautions = list(meaning.cautions(experiment))
    corrected = [ALLOWS_FOR_CHOICE in score.notes for score in board.scores.values()]
    if all(corrected):
        cautions = [caution for caution in cautions if kind_of(caution) != "chosen-prompt"]
    return one_of_each_kind([*sentences, *cautions, *([ALLOWS_FOR_CHOICE] if any(corrected) else [])])


def _with_interval(value: float, interval: Interval) -> str:
    low, high = interval
    return f"{value:.1%} ({low:.0%} to {high:.0%})"
