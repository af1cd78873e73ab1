"""The classifier that one open session puts to use, with its versions and its students.

Slow work runs as the workspace's studies, so it shows progress and can be stopped. Only `prepare`,
`save_version` and `distill` start any. `file_in_use.py` labels files with this classifier.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass

from ...core.errors import InputError, StoreError
from ...core.keys import digest
from ...core.progress import stopwatch
from ...deploy.classifier import Classifier
from ...deploy.promise import check_rate
from ...evaluation.experiment import Experiment
from ...methods.registry import title_of
from ...store.students import KeptStudent, Students
from ...store.versions import Version
from ..analyses.on_request import Study
from ..lab import Lab
from ..session.view import Card, View
from ..session.workspace import Workspace
from .classifiers import basis_key, restored_version, session_classifier, version_classifier, zipped
from .versions import versions_of

# The names of the studies.
CLASSIFIER = "classifier"
STUDENT = "student"


@dataclass(frozen=True)
class ClassifierRecipe:
    """How to build the classifier in use, without its rate. `key` changes with all that it rests on."""

    method: str
    fit_key: str
    key: str
    build: Callable[[], Classifier]
    seconds_per_text: float


class InUse:
    def __init__(self, lab: Lab, workspace: Workspace) -> None:
        self.lab = lab
        self.workspace = workspace
        # The page asks many times a second, so what is derived from an experiment is kept until it changes.
        self._experiment: Experiment | None = None
        self._basis_keys: dict[str, str] = {}
        self._version: Version | None = None

    def card(self, view: View) -> Card | None:
        """Return the chosen method's card. Without a choice it is the best one's, once all are scored."""
        chosen = view.experiment.setup.chosen_method
        if card := next((card for card in view.cards if card.name == chosen), None):
            return card
        return default_card(view)

    def restored(self, view: View) -> Version | None:
        """Return the restored version that answers in place of the session's own classifier, if any."""
        self._follow(view.experiment)
        return self._version

    def recipe(self, view: View) -> ClassifierRecipe | None:
        """Return how to build the classifier, or None while its model is not fitted and scored."""
        card = self.card(view)
        seconds = card.score.seconds_per_text if card and card.score else 0.0
        if version := self.restored(view):
            key = digest("version", version.number, version.fit_key)
            return ClassifierRecipe(
                version.method, version.fit_key, key, lambda: version_classifier(self.lab, version), seconds
            )
        if card is None or is_unsettled(card) or not (found := self.workspace.current_fit(card.name)):
            return None
        fit, fit_key = found
        experiment = view.experiment
        if fit_key not in self._basis_keys:
            self._basis_keys[fit_key] = basis_key(experiment, fit_key)
        key = digest(self._basis_keys[fit_key], sorted({*experiment.methods, *view.fits}), card.score is None)

        def build() -> Classifier:
            return session_classifier(self.lab, experiment, fit, fit_key, card.score, view.fits)

        return ClassifierRecipe(card.name, fit_key, key, build, seconds)

    def required_recipe(self, view: View) -> ClassifierRecipe:
        if recipe := self.recipe(view):
            return recipe
        if card := self.card(view):
            raise InputError(why_not_ready(card))
        if view.scoreboard.unfinished:
            raise InputError("The methods are still being scored. Wait a moment, or choose one yourself.")
        raise InputError("No method is fitted yet. Add examples in Texts, or wait for Compare.")

    def is_on_its_way(self, view: View) -> bool:
        """Return whether there will be a recipe without the user's doing anything."""
        if self.recipe(view) or view.problems.get("examples") or view.problems.get("model"):
            return False
        card = self.card(view)
        return is_unsettled(card) if card else view.is_busy

    def prepare(self, view: View) -> None:
        """Start building the classifier, unless that is done or under way."""
        finding = view.findings.get(CLASSIFIER)
        if (recipe := self.recipe(view)) and (finding is None or finding.subject != recipe.key):
            self.workspace.study(CLASSIFIER, Study(lambda *_: 0.0, lambda _: recipe.build(), recipe.key))

    def classifier(self, view: View) -> Classifier | None:
        """Return the classifier with the session's rate, or None until `prepare` has built it."""
        recipe = self.recipe(view)
        finding = view.findings.get(CLASSIFIER)
        if not (recipe and finding and finding.subject == recipe.key and finding.result):
            return None
        ready: Classifier = finding.result
        return ready.at_rate(view.experiment.max_error)

    def state_key(self, view: View) -> str:
        """Return a digest that changes with the classifier's decisions, or "" while there is none."""
        recipe = self.recipe(view)
        return digest(recipe.key, view.experiment.max_error) if recipe else ""

    def save_version(self) -> int:
        """Freeze the classifier with its rule, and with its student if it has one. Return the number."""
        view = self.workspace.view()
        recipe = self.required_recipe(view)
        evidence = recipe.build().at_rate(view.experiment.max_error).rule.as_json()
        self.workspace.rename(view.name)  # a starter task becomes a session
        saved = versions_of(self.lab, self.workspace)
        number = saved.add(recipe.method, recipe.fit_key, evidence, view.experiment)
        if (student := self.students.latest()) and student.taught_by == self.state_key(view):
            saved.attach_student(number, student.key)
        return number

    def distill(self) -> list[str]:
        """Start training a student, which the session then keeps. Return the warnings."""
        from ...deploy.student.distilling import Distillation

        view = self.workspace.view()
        experiment = view.experiment
        recipe = self.required_recipe(view)
        teacher = recipe.build().at_rate(experiment.max_error)
        unlabelled = [example.row for example in experiment.waiting]
        work = Distillation(teacher, unlabelled, experiment.all_tests, seed=experiment.seed)
        self.workspace.rename(view.name)  # a starter task becomes a session
        students = self.students
        saved = versions_of(self.lab, self.workspace)
        taught_by = self.state_key(view)

        def run(_: Experiment) -> KeptStudent:
            with stopwatch() as watch:
                files = work.run().files
            student = students.keep(recipe.method, recipe.fit_key, files, watch.seconds, taught_by=taught_by)
            evidence = json.loads(json.dumps(teacher.rule.as_json()))
            for version in saved.all():
                if version.fit_key == recipe.fit_key and version.evidence == evidence:
                    saved.attach_student(version.number, student.key)  # which never replaces one
            return student

        study = Study(lambda *_: sum(work.seconds()), run, fit=(recipe.method, recipe.fit_key))
        self.workspace.study(STUDENT, study)
        return list(work.warnings)

    @property
    def students(self) -> Students:
        autosave = self.workspace.autosave
        return self.lab.students(autosave.sessions, autosave.id or 0)

    def why_student_is_stale(self, student: KeptStudent, view: View) -> str:
        """Return a sentence if the student did not learn from the classifier in use, and else ""."""
        if not view.experiment.is_source_of(student.method, student.teacher_key):
            return f"Out of date: it learned from an earlier {title_of(student.method)}."
        version = self.restored(view)
        is_the_versions = version and version.student_key == student.key
        if is_the_versions and version and version.max_error == view.experiment.max_error:
            return ""
        if self.state_key(view) not in ("", student.taught_by):
            return (
                "Out of date: it keeps the classifier and the error rate that it was trained with, and those "
                "have changed since."
            )
        return ""

    def student_figures(self, student: KeptStudent) -> dict[str, str]:
        from ...deploy.student.report import Report

        try:
            report = Report.from_json(json.loads(self.students.files(student)["report.json"]))
            return {**report.figures(), "Review rule": report.rule}
        except (LookupError, TypeError, ValueError) as error:  # an imported session may hold anything
            raise StoreError("The distilled model's report is damaged. Train it again.") from error

    def student_zip(self, student: KeptStudent) -> bytes:
        return zipped("student", self.students.files(student))

    def _follow(self, experiment: Experiment) -> None:
        if experiment is not self._experiment:
            self._basis_keys = {}
            self._version = restored_version(versions_of(self.lab, self.workspace), experiment)
            self._experiment = experiment


def default_card(view: View) -> Card | None:
    """Return the recommended method's card, or else the best one's. It is None while any is unfinished."""
    if view.scoreboard.unfinished:
        return None
    fitted = (card for card in view.cards if card.fit.state == "done")
    return view.best or view.leader or next(fitted, None)


def is_unsettled(card: Card) -> bool:
    """Return whether the method is still being fitted or scored, without anybody's asking."""
    if card.fit.state != "done":
        return card.fit.state in ("pending", "running")
    return card.is_draft or card.scoring.state in ("pending", "running")


def why_not_ready(card: Card) -> str:
    if card.fit.state in ("failed", "skipped"):
        return f"{card.title} cannot be used: {card.fit.message}"
    if is_unsettled(card):
        return f"{card.title} is still being fitted. Try again in a moment."
    return f"{card.title} is not trained on the present examples. Train it in Compare, or choose another."


def with_choice(experiment: Experiment, method: object) -> Experiment:
    """Return the experiment with this method in use, or for "" the recommended one."""
    return experiment.with_setup(chosen_method=str(method) or None, restored_version=None)


def with_rate(experiment: Experiment, percent: object) -> Experiment:
    """Return the experiment with the error rate that was typed, in percent. Nothing at all is no limit."""
    typed = str("" if percent is None else percent).strip().removesuffix("%").strip().replace(",", ".")
    if not typed:
        return experiment.with_setup(max_error=None)
    try:
        return experiment.with_setup(max_error=check_rate(round(float(typed) / 100, 8)))
    except (ValueError, InputError):
        raise InputError(
            f'"{typed[:20]}" is no share of errors. Give a number above 0 and under 100, such as 5.'
        ) from None
