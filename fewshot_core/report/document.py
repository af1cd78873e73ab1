"""Writes the report. It shows only what the session has saved, never a text that was merely typed."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import distributions
from importlib.resources import files
from typing import Any

import jinja2

from .. import __version__
from ..core.cells import labels_cell
from ..core.errors import InputError
from ..core.notices import one_of_each_kind
from ..core.rows import count_labels
from ..evaluation.experiment import Experiment
from ..evaluation.metrics import Score
from ..evaluation.mistakes import disputed, scored_rows
from ..evaluation.scoreboard import Scoreboard
from ..evaluation.template_scores import TemplateScores
from ..explain.maps import Map, sample_for_map
from ..methods.registry import title_of
from ..plots.colours import class_colours
from ..plots.maps import neighbours_figure
from ..plots.results import losses_figure, scores_figure, templates_figure
from ..store.records import SavedQuery
from .tables import TextTable, about_scores, classes_table, measures_table, templates_table

_PACKAGES = ("torch", "transformers", "faiss-cpu", "umap-learn")
_MOST_LISTED = 30
_MOST_CONFUSIONS = 10
_LONGEST_TEXT = 240


@dataclass(frozen=True)
class HtmlReport:
    """All that a report shows. Mappings are by method's name."""

    title: str
    experiment: Experiment
    board: Scoreboard
    settings: Mapping[str, Mapping[str, Any]]
    losses: Mapping[str, Mapping[str, Sequence[float]]] = field(default_factory=dict)
    maps: Mapping[str, Map] = field(default_factory=dict)
    study: TemplateScores | None = None
    saved_texts: Sequence[SavedQuery] = ()
    hardware: str = ""

    def html(self) -> str:
        """Return the whole document, with Plotly's script inside it."""
        if not self.board.scores:
            raise InputError("There are no scores to report. Score a method first, on some labelled texts.")
        experiment = self.experiment
        board = self.board
        study = self.study
        colours = class_colours(experiment)
        held_out = sample_for_map(experiment.scored, experiment.seed)
        notes = [note for score in board.scores.values() for note in score.notes]
        environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
        return environment.get_template("report.html").render(
            title=self.title,
            date=f"{datetime.now(UTC):%Y-%m-%d}",
            sizes=count_labels(experiment.train),
            colours=colours,
            board=board,
            verdict=board.verdict([name for name in experiment.methods if name not in board.scores]),
            about_scores=one_of_each_kind([*about_scores(experiment, board), *notes]),
            scores_figure=scores_figure(board),
            measures=measures_table(board),
            study=study,
            study_figure=study and templates_figure(study),
            study_table=study and templates_table(study),
            maps={
                title_of(name): (
                    drawn.projection,
                    neighbours_figure(drawn, experiment.train, held_out, colours),
                )
                for name, drawn in self.maps.items()
            },
            losses={title_of(name): losses_figure(own) for name, own in self.losses.items() if own},
            mistakes={
                title_of(name): (classes_table(score), _confusions(score))
                for name, score in board.scores.items()
            },
            disagreements=self._disagreements(),
            saved_texts=self._saved_texts(),
            settings=self._settings(),
            plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
        )

    def _disagreements(self) -> TextTable:
        scores = self.board.scores
        examples = scored_rows(self.experiment)
        rows = [
            [
                examples[position].row.display[:_LONGEST_TEXT],
                labels_cell(examples[position].labels),
                *(labels_cell(score.predicted_labels[position]) for score in scores.values()),
            ]
            for position in disputed(scores.values())[:_MOST_LISTED]
        ]
        return TextTable(["Text", "True label", *map(title_of, scores)], rows)

    def _saved_texts(self) -> TextTable:
        def answer(query: SavedQuery, name: str) -> str:
            saved = query.predictions.get(name)
            return saved.label if saved and self.experiment.is_source_of(name, saved.fit_key) else "–"

        names = list(self.board.scores)
        rows = [
            [query.row.display[:_LONGEST_TEXT], *(answer(query, name) for name in names)]
            for query in self.saved_texts[-_MOST_LISTED:]
        ]
        return TextTable(["Text", *map(title_of, names)], rows)

    def _settings(self) -> TextTable:
        packages = [f"{each.name} {each.version}" for name in _PACKAGES for each in distributions(name=name)]
        rows = [
            [title_of(name), json.dumps(dict(self.settings.get(name, {})), ensure_ascii=False)]
            for name in self.board.scores
        ]
        if self.hardware:
            rows.append(["Hardware", self.hardware])
        rows.append(["Versions", ", ".join([f"fewshot-lab {__version__}", *packages])])
        return TextTable(["Of", "Settings"], rows)


def _confusions(score: Score) -> TextTable:
    wrong = [(truth, guess, rows) for (truth, guess), rows in score.confusion.most_common() if truth != guess]
    rows = [[truth or "nothing", guess or "nothing", f"{count:,}"] for truth, guess, count in wrong]
    return TextTable(["True label", "Most often taken for", "Texts"], rows[:_MOST_CONFUSIONS])
