"""A comparison run from start to end, as the command line and Python's `compare` do it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from ..core.errors import FewshotError, InputError, Unsuited
from ..core.progress import Watch, span
from ..core.soundness import BrokenFit
from ..core.writing.outputs import Output
from ..deploy.building import classifier_of
from ..deploy.classifier import Classifier
from ..evaluation.experiment import Experiment
from ..evaluation.metrics import Score
from ..evaluation.scoreboard import Scoreboard
from ..evaluation.scoring import FOLDS, Fit, can_fold, check_foldable, cross_validate, fit_on, score_on
from ..evaluation.template_scores import TemplateScores
from ..explain.maps import Map, map_of, sample_for_map
from ..methods.base import Method
from ..methods.capabilities import HasLossCurves, HasNeighbours
from ..methods.registry import title_of
from ..report.document import HtmlReport
from ..report.tables import about_scores
from ..runtime import load_backbone
from ..store.records import SavedQuery
from .analyses.template_study import TemplateStudy
from .analyses.trials import score_afresh, suited_methods
from .lab import Lab
from .policy import Policy

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False, repr=False)
class Comparison:
    """Several methods, fitted on the same examples and scored on the same rows. Mappings are by name."""

    title: str
    experiment: Experiment
    hardware: str = ""
    estimates: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # seconds to fit, and to score
    fits: dict[str, Fit] = field(default_factory=dict)
    results: dict[str, Score] = field(default_factory=dict)  # none, for a codebook without labelled texts
    skipped: dict[str, str] = field(default_factory=dict)  # why a method cannot take the task
    broken: dict[str, str] = field(default_factory=dict)  # why a method's fit was thrown away
    study: TemplateScores | None = None
    maps: dict[str, Map] = field(default_factory=dict)
    saved_texts: tuple[SavedQuery, ...] = ()

    @classmethod
    def begin(cls, title: str, experiment: Experiment, watch: Watch) -> "Comparison":
        """Check the input, load the model and plan each method. `run` then fills the comparison."""
        check(experiment)
        comparison = cls(title, experiment)
        if any("model" in experiment.parameters(name) for name in experiment.methods):
            with watch("Model", 0):
                backbone = load_backbone(*Policy().wanted_model(experiment))
            comparison.experiment = experiment.with_model(backbone.name, backbone.revision)
            comparison.hardware = str(backbone.hardware)
        comparison.estimates = comparison._estimate()
        if not comparison.estimates:
            raise FewshotError(next(iter(comparison.skipped.values())))
        return comparison

    @classmethod
    def of_session(cls, lab: Lab, session_id: int) -> "Comparison":
        """Gather what a stored session has fitted and scored for its present examples and settings."""
        session = lab.sessions().get(session_id)
        experiment = session.experiment
        comparison = cls(session.name, experiment, saved_texts=session.queries)
        study = TemplateStudy.of(experiment)
        known = study.stored(lab)
        comparison.study = study.scores(known)
        for name in experiment.methods:
            key = session.fits.get(name, "")
            score = lab.stored_score(experiment, key) if experiment.is_source_of(name, key) else None
            if score and (fit := lab.stored_fit(key)):
                comparison.fits[name] = fit
                comparison.results[name] = study.allowing_for_choice(known, name, score)
                if stored := lab.fits.result(experiment.map_key(key)):
                    comparison.maps[name] = Map.from_json(stored)
        return comparison

    @property
    def models(self) -> dict[str, Method]:
        """The fitted methods, by name."""
        return {name: self.fits[name].method for name in self.experiment.methods if name in self.fits}

    @property
    def scoreboard(self) -> Scoreboard:
        names = [name for name in self.experiment.methods if name in self.results]
        return Scoreboard({name: self.results[name] for name in names})

    @property
    def recommended(self) -> str | None:
        """The name of the method to use, or None if none beats always giving the commonest answer."""
        return self.scoreboard.recommended

    @property
    def scores(self) -> "pd.DataFrame":
        """A row for each scored method: its measures, their 95% intervals, and its times in seconds."""
        import pandas as pd

        measures = ["accuracy", "macro_f1", *(["micro_f1"] if self.experiment.is_multi_label else [])]
        rows: dict[str, dict[str, float]] = {}
        for name, score in self.scoreboard.scores.items():
            row = rows[name] = {}
            for measure in measures:
                row[measure] = getattr(score, measure)
                row[f"{measure}_low"], row[f"{measure}_high"] = getattr(score, f"{measure}_interval")
            for other in ("calibration_error", "fit_seconds", "seconds_per_text"):
                row[other] = getattr(score, other)
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")

    @property
    def absences(self) -> list[str]:
        """A sentence for each method that was asked for and has no result."""
        skipped = [f"{name} did not run. {reason}" for name, reason in self.skipped.items()]
        return skipped + [f"{name} was left out. {reason}" for name, reason in self.broken.items()]

    @property
    def notes(self) -> list[str]:
        """What the methods cut, added or fell back to. A note that several of them make is given once."""
        makers: dict[str, list[str]] = {}
        for name, method in self.models.items():
            for note in self.results[name].notes if name in self.results else method.notes_:
                makers.setdefault(note, []).append(name)
        return [f"{', '.join(names)}: {note}" for note, names in makers.items()]

    def run(self, watch: Watch) -> Iterator[str]:
        """Fit and score the methods, the quickest first, and yield each one's name as it ends."""
        experiment = self.experiment
        seconds = self.estimates
        for name in sorted(seconds, key=lambda name: sum(seconds[name])):
            fitting, scoring = seconds[name]
            share = fitting / max(fitting + scoring, 1e-9)
            try:
                with watch(title_of(name), fitting + scoring):
                    with span(0.0, share, "Fitting"):
                        fit = fit_on(experiment.build(name), experiment.task(name))
                    with span(share, 1.0):
                        self._score(name, fit)
            except BrokenFit as error:
                self.broken[name] = str(error)
                continue
            self.fits[name] = fit
            yield name
        if not self.fits:
            raise FewshotError(next(iter(self.broken.values())))

    def score_each(self, templates: tuple[str, ...], watch: Watch) -> None:
        """Score the methods under each of `templates` by itself, on the rows of their own scores."""
        experiment = self.experiment
        readers = suited_methods(experiment, "templates")
        scores: dict[str, dict[str, Score]] = {name: {} for name in self.scoreboard.scores if name in readers}
        for number, template in enumerate(templates, 1):
            trial = experiment.with_setup(templates=(template,))
            for name, own in scores.items():
                if trial.parameters(name) == experiment.parameters(name):
                    own[template] = self.results[name]
                    continue
                with watch(f"{title_of(name)}, template {number} of {len(templates)}", 0):
                    own[template] = score_afresh(trial, name)
        self.study = TemplateScores(templates, scores) if scores else None

    def template_scores(self) -> TemplateScores:
        """Return the scores under each template. Without any yet, run the page's template study."""
        if self.study is None:
            study = TemplateStudy.of(self.experiment.with_setup(methods=tuple(self.models)))
            known = study.stored(None)
            study.measure(known)
            self.study = study.scores(known)
        if self.study is None:
            raise InputError("None of these methods reads a template. Compare one that does, such as knn-c.")
        return self.study

    def report(self, path: str | PathLike[str]) -> None:
        """Write the page's report to `path`: one HTML file that opens offline."""
        with Output(path) as output:
            output.write(self.as_report().html().encode())

    def as_report(self) -> HtmlReport:
        """Gather what the report shows, drawing any map that has not been drawn yet."""
        experiment = self.experiment
        models = self.models
        held_out = sample_for_map(experiment.scored, experiment.seed)
        for name, method in models.items():
            if isinstance(method, HasNeighbours) and name not in self.maps:
                self.maps[name] = map_of(method, held_out, experiment.seed)
        return HtmlReport(
            self.title,
            experiment,
            self.scoreboard,
            settings={name: method.plan_.settings for name, method in models.items()},
            losses={
                name: own.loss_curves() for name, own in models.items() if isinstance(own, HasLossCurves)
            },
            maps=self.maps,
            study=self.study,
            saved_texts=self.saved_texts,
            hardware=self.hardware,
        )

    def classifier(self, name: str) -> Classifier:
        """Return a fitted method with its review rule, ready to be saved."""
        return classifier_of(self.fits[name].method, self.experiment, self.results.get(name))

    def answers(self, name: str) -> Score | None:
        """Return a method's answers to every test row in order, with the rows that its score leaves out."""
        method = self.fits[name].method
        score = self.results.get(name)
        tests = self.experiment.all_tests
        scored = self.experiment.scored
        if len(scored) == len(tests):
            return score
        scored_ids = {example.id for example in scored}
        is_scored = np.array([example.id in scored_ids for example in tests])
        probabilities = np.empty((len(tests), len(method.class_names_)))
        unscored = [example.row for example in tests if example.id not in scored_ids]
        probabilities[~is_scored] = method.predict_proba(unscored)
        if score and scored:
            probabilities[is_scored] = score.probabilities
        return Score.of(method.class_names_, tests, probabilities, method.threshold_)

    def __repr__(self) -> str:
        return f"{self.scoreboard.advice}\n\n{self.scores.round(3).to_string()}"

    def _repr_html_(self) -> str:
        """Return the HTML that a notebook shows."""
        from markupsafe import Markup

        board = self.scoreboard
        notes = " ".join([board.verdict(), *about_scores(self.experiment, board), *self.notes])
        table = Markup(self.scores.round(3).to_html())
        return str(Markup("<p><b>{}</b></p>{}<p>{}</p>").format(board.advice, table, notes))

    def _score(self, name: str, fit: Fit) -> None:
        experiment = self.experiment
        if experiment.scored:
            self.results[name] = score_on(fit, experiment.scored)
        elif can_fold(experiment.train):
            self.results[name] = cross_validate(
                experiment.build(name), experiment.task(name), experiment.seed
            )

    def _estimate(self) -> Mapping[str, tuple[float, float]]:
        """Estimate the seconds to fit and to score each method that can take the task, and skip the others.

        Any other mistake stops the run here, before the work starts.
        """
        experiment = self.experiment
        seconds = {}
        for name in experiment.methods:
            method = experiment.build(name)
            try:
                cost = method.cost(method.plan(experiment.task(name)))
            except InputError as error:
                if not (
                    isinstance(error, Unsuited) or (error.field == "label_words" and experiment.lacks_words)
                ):
                    raise
                self.skipped[name] = str(error)
                continue
            refits = 0 if experiment.scored else FOLDS
            seconds[name] = (
                cost.fit,
                refits * cost.fit + len(experiment.scored or experiment.train) * cost.row,
            )
        return seconds


def check(experiment: Experiment) -> None:
    """Refuse bad input before any model is loaded."""
    for where, message in experiment.problems.items():
        if not (where == "label_words" and experiment.lacks_words):
            raise InputError(message, where)
    if not (experiment.scored or experiment.descriptions):
        check_foldable(experiment.train, copied_tests=bool(experiment.test))
