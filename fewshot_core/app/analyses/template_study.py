"""How much does the template matter? Scores each method under several templates.

The study cross-validates on the examples, so a template that is chosen by it has not seen the test rows.
Each score is a cell, named by a digest of all that it depends on, so that no cell is measured twice.
"""

import json
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from ...core.errors import InputError, StoreError, Unsuited
from ...core.keys import digest
from ...core.progress import span
from ...core.resources import bundled
from ...core.splits import assign_folds, draw_shots
from ...evaluation.experiment import Experiment
from ...evaluation.metrics import Score
from ...evaluation.scoring import FOLDS, cross_validate
from ...evaluation.template_scores import TemplateScores
from ...labelling.adding import SHOTS
from ...methods.capabilities import Drafts, LearnsFromPool, Tuned
from ...methods.registry import base_of, method_named, title_of
from ...prompts.library import likeliest_kind
from ..lab import Lab
from .trials import check_spare_examples, suited_methods

SHIPPED = bundled("template_study.json")
_QUICK_FOLDS = 3
_FEWEST_TEMPLATES = 4
_MOST_OWN_TEMPLATES = 5
_MOST_STORED_CELLS = 120


@dataclass(frozen=True)
class Cell:
    """One method under one template."""

    method: str
    template: str
    key: str


@dataclass(frozen=True)
class TemplateStudy:
    """The cells that a study of an experiment has, in the order in which they are measured."""

    experiment: Experiment
    templates: tuple[str, ...]
    cells: tuple[Cell, ...]

    @classmethod
    def of(cls, experiment: Experiment) -> "TemplateStudy":
        templates = templates_to_try(experiment)
        names = [
            name
            for name in suited_methods(experiment, "templates")
            if "templates" not in experiment.settings.get(name, {})  # a pinned variant keeps its own
        ]
        # Methods under one template follow each other, since they share forward passes.
        cells = [
            Cell(name, template, _cell_key(experiment, name, template))
            for template in templates
            for name in names
        ]
        return cls(experiment, templates, tuple(sorted(cells, key=lambda cell: _trains(cell.method))))

    def scores(self, known: Mapping[str, Score]) -> TemplateScores | None:
        """Gather this study's scores from `known`, which holds scores by cell key. None if it has none."""
        found: dict[str, dict[str, Score]] = {name: {} for name in self.experiment.methods}
        for cell in self.cells:
            if cell.key in known:
                found[cell.method][cell.template] = known[cell.key]
        unscored = dict.fromkeys(cell.method for cell in self.cells if cell.key not in known)
        scores = {name: own for name, own in found.items() if own}
        return TemplateScores(self.templates, scores, tuple(unscored)) if scores else None

    def measure(self, known: MutableMapping[str, Score]) -> None:
        """Score each cell that `known` lacks, and add it there as soon as it is done."""
        check_spare_examples(self.experiment, "The template study")
        if not self.cells:
            raise InputError("No ticked method reads a template. Tick one, such as KNN-C.", "settings")
        examples = self.experiment.train
        if self.experiment.scored:  # else these are the scoreboard's rows, and all are needed
            examples = draw_shots(examples, SHOTS, self.experiment.seed)[0]
        folds = _fold_count(self.experiment)
        without_tests = self.experiment.with_examples(train=examples, test=())
        missing = [cell for cell in self.cells if cell.key not in known]
        for number, cell in enumerate(missing):
            stage = f"{title_of(cell.method)}, score {number + 1} of {len(missing)}"
            with span(number / len(missing), (number + 1) / len(missing), stage), suppress(Unsuited):
                trial = without_tests.with_setup(templates=(cell.template,))
                method = trial.build(cell.method)
                known[cell.key] = cross_validate(method, trial.task(cell.method), trial.seed, folds)

    def stored(self, lab: Lab | None) -> dict[str, Score]:
        """Return, by cell key, this study's scores that ship with the app or that `lab` has stored."""
        content = _shipped() | ((lab.fits.result(self._store_key) or {}) if lab else {})
        return {cell.key: Score(**content[cell.key]) for cell in self.cells if cell.key in content}

    def store(self, lab: Lab, known: Mapping[str, Score], fit_keys: Mapping[str, str]) -> None:
        """Keep the measured scores for as long as one of the session's fitted models is kept."""
        measured = {key: score.as_json() for key, score in known.items() if key not in _shipped()}
        with suppress(StoreError):  # they can be measured again
            holder = next((key for key in fit_keys.values() if lab.fits.seconds(key) is not None), None)
            if measured and holder:
                cells = (lab.fits.result(self._store_key) or {}) | measured
                lab.fits.save_result(self._store_key, holder, dict(list(cells.items())[-_MOST_STORED_CELLS:]))

    def allowing_for_choice(self, known: Mapping[str, Score], name: str, score: Score) -> Score:
        """Return the score to show, which is lower where the template was chosen on the scored rows."""
        experiment = self.experiment
        is_flattered = score.folds and experiment.setup.prompt_was_chosen
        if not is_flattered or (found := self.scores(known)) is None:
            return score
        return found.allowing_for_choice(name, score, assign_folds(experiment.train, FOLDS, experiment.seed))

    @property
    def _store_key(self) -> str:
        return digest("templates", self.experiment.setup.namespace, self.experiment.train_digest)


def templates_to_try(experiment: Experiment) -> tuple[str, ...]:
    """Return the user's templates, then the library's. Adopting one of them leaves the list as it is."""
    kinds = [
        likeliest_kind(experiment.classes, experiment.is_pair, experiment.prompt_language),
        likeliest_kind(experiment.classes, experiment.is_pair),
    ]
    library = list(dict.fromkeys(template for kind in kinds for template in kind.templates))
    chosen = {*experiment.templates, *experiment.setup.own_templates[-_MOST_OWN_TEMPLATES:]}
    # One that was written for pairs does not suit single texts, nor the other way round.
    suited = {t for t in chosen if t in experiment.templates or ("{text_b}" in t) == experiment.is_pair}
    own = sorted(suited - set(library))
    count = _FEWEST_TEMPLATES - bool(own)
    return (*own, *(t for place, t in enumerate(library) if place < count or t in suited))


def ship_study(experiment: Experiment, quick_only: bool = False) -> None:
    """Write the study of `experiment` to the file that ships with the app, keeping cells that still hold."""
    study = TemplateStudy.of(experiment)
    known = study.stored(None)
    if quick_only:
        study = replace(study, cells=tuple(cell for cell in study.cells if not _trains(cell.method)))
    try:
        study.measure(known)
    finally:  # an interrupted run goes on from here
        rounded = {
            key: {**score.as_json(), "probabilities": np.round(score.probabilities, 4).tolist()}
            for key, score in known.items()
        }
        SHIPPED.write_text(json.dumps(rounded, separators=(",", ":")) + "\n", encoding="utf-8")


@cache
def _shipped() -> dict[str, Any]:
    return json.loads(SHIPPED.read_text(encoding="utf-8")) if SHIPPED.is_file() else {}


def _fold_count(experiment: Experiment) -> int:
    """Return the scoreboard's number of folds where that is cross-validated too, and else a quicker one."""
    return _QUICK_FOLDS if experiment.scored else FOLDS


def _trains(name: str) -> bool:
    return issubclass(method_named(name), Tuned | Drafts)


def _cell_key(experiment: Experiment, name: str, template: str) -> str:
    kind = method_named(name)
    return digest(
        base_of(name),
        kind.description.version,
        {**experiment.parameters(name), "templates": [template]},
        experiment.train_digest,
        _fold_count(experiment),
        experiment.is_multi_label,
        dict(experiment.descriptions),
        experiment.pool_digest if issubclass(kind, LearnsFromPool) else "",
    )
