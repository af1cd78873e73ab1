"""What one open session puts to use: which classifier, and the work that is asked of it.

The work runs as the workspace's studies, so it shows progress and can be stopped.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.errors import InputError, StoreError
from ..core.keys import digest
from ..core.progress import stopwatch
from ..deploy.classifier import Classifier
from ..deploy.promise import check_rate
from ..evaluation.experiment import Experiment
from ..evaluation.scoring import Fit
from ..readers import Columns
from ..readers.streaming import TextStream
from ..readers.unlabelled import read_texts
from ..store.students import KeptStudent, Students
from .analyses.on_request import Study
from .classifiers import basis_key, session_classifier, zipped
from .lab import Lab
from .labelled_file import LabelledFile, label_file, pile_of
from .session.view import Card, View
from .session.workspace import Workspace

CLASSIFIER, LABELLING, STUDENT = "classifier", "labelling", "student"


@dataclass(frozen=True)
class Upload:
    name: str
    texts: TextStream
    sets_rule: bool = False


class InUse:
    def __init__(self, lab: Lab, workspace: Workspace) -> None:
        self._lab = lab
        self._workspace = workspace
        self.chosen = ""  # a method's name, or "" for the recommended one
        self.upload: Upload | None = None
        self.is_waiting_to_label = False  # for a classifier that is on its way
        self._asked_for = ""  # the `basis_key` of the classifier that is being built
        self._basis: tuple[Experiment, str, str] | None = None
        self._labelled_with = ""

    def card(self, view: View) -> Card | None:
        """The chosen method's, or else the recommended one's, or else that of the first with a fit."""
        chosen = next((card for card in view.cards if card.name == self.chosen), None)
        fitted = next((card for card in view.cards if card.fit.state == "done"), None)
        return chosen or view.best or fitted

    def classifier(self, view: View) -> Classifier | None:
        """None until it is ready. Asking starts the work."""
        card = self.card(view)
        if card is None or is_unsettled(card) or not (found := self._workspace.current_fit(card.name)):
            return None
        key = digest(self._basis_key(view, found[1]), card.score is None)
        if key != self._asked_for or CLASSIFIER not in view.findings:
            self._asked_for = key
            build = self._builder(view)
            self._workspace.study(CLASSIFIER, Study(lambda *_: 0.0, lambda _: build(), key))
            return None
        finding = view.findings[CLASSIFIER]
        if finding.subject != key or finding.result is None:
            return None
        ready: Classifier = finding.result
        return ready.at_rate(view.experiment.max_error)

    def state_key(self, view: View) -> str:
        """Changes with anything that changes the classifier's decisions."""
        card = self.card(view)
        fit_key = card.fit_key if card and not card.is_out_of_date else ""
        return digest(self._basis_key(view, fit_key), view.experiment.max_error)

    def label(self, path: Path) -> None:
        self.stop_labelling()  # so that a refusal never stands beside the last file's result
        self.upload = None
        try:
            texts = read_texts(path, Columns(), self._workspace.experiment.classes)
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from error
        self.upload = Upload(path.name, TextStream.of(texts))
        self.label_again()

    def label_pile(self) -> None:
        self.upload = Upload(self._workspace.autosave.wanted.name, pile_of(self._workspace.experiment))
        self.label_again()

    def set_rule_for_file(self) -> None:
        """For this file alone, as `predict --max-error` does."""
        self.upload = self.upload and replace(self.upload, sets_rule=True)
        self.label_again()

    def label_again(self) -> None:
        """With the present classifier. If that is as it was, rows that are labelled already are kept."""
        if (upload := self.upload) is None:
            raise InputError("Drop the file here again. The rows that were labelled already are kept.")
        view = self._workspace.view()
        self.stop_labelling()
        if self._is_on_its_way(view):
            self.is_waiting_to_label = True
            return
        build = self._builder(view)
        seconds = upload.texts.count * self._seconds_per_text(view)
        self._labelled_with = self.state_key(view)
        work = Study(
            lambda *_: seconds, lambda _: label_file(build(), upload.texts, upload.name, upload.sets_rule)
        )
        self._workspace.study(LABELLING, work)
        self._workspace.confirm_study(LABELLING)  # it shows its time, and Stop loses nothing

    def stop_labelling(self) -> None:
        self.is_waiting_to_label = False
        self._workspace.cancel_study(LABELLING)

    def labelled(self, view: View) -> LabelledFile | None:
        """Asking starts a file that has waited for its classifier."""
        if self.is_waiting_to_label and not self._is_on_its_way(view):
            with suppress(InputError):  # the fit failed, which the page says when the user goes on
                self.label_again()
        finding = view.findings.get(LABELLING)
        return finding.result if finding else None

    def is_labelled_out_of_date(self, view: View) -> bool:
        return self._labelled_with != self.state_key(view)

    def distill(self) -> list[str]:
        """Starts training a student, which the session then keeps. Gives the warnings."""
        from ..deploy.student.distilling import Distillation

        view = self._workspace.view()
        card, _, fit_key = self._fitted(view)
        experiment = view.experiment
        work = Distillation(
            self._builder(view)(),
            [example.row for example in experiment.waiting],
            [*experiment.test, *experiment.off_topic_tests],
            seed=experiment.seed,
        )
        self._workspace.rename(view.name)  # a starter task becomes a session
        students = self.students

        def run(_: Experiment) -> KeptStudent:
            with stopwatch() as watch:
                files = work.run().files
            return students.keep(card.name, fit_key, files, watch.seconds)

        self._workspace.study(STUDENT, Study(lambda *_: sum(work.seconds()), run, fit=(card.name, fit_key)))
        return list(work.warnings)

    @property
    def students(self) -> Students:
        autosave = self._workspace.autosave
        return self._lab.students(autosave.sessions, autosave.id or 0)

    def student_figures(self, student: KeptStudent) -> dict[str, str]:
        from ..deploy.student.model_card import Report

        try:
            report = Report.from_json(json.loads(self.students.files(student)["report.json"]))
            return {**report.figures(), "Handing over": report.rule}
        except (LookupError, TypeError, ValueError) as error:  # an imported session may hold anything
            raise StoreError("The student's report is damaged. Train it again.") from error

    def student_zip(self, student: KeptStudent) -> bytes:
        return zipped("student", self.students.files(student))

    def _is_on_its_way(self, view: View) -> bool:
        card = self.card(view)
        return is_unsettled(card) if card else view.is_busy

    def _fitted(self, view: View) -> tuple[Card, Fit, str]:
        if (card := self.card(view)) is None:
            raise InputError("No method is fitted yet. Add examples in Texts, or wait for Compare.")
        if (found := self._workspace.current_fit(card.name)) is None:
            raise InputError(why_not_ready(card))
        return card, *found

    def _builder(self, view: View) -> Callable[[], Classifier]:
        card, fit, fit_key = self._fitted(view)
        return lambda: session_classifier(self._lab, view.experiment, fit, fit_key, card.score, view.fits)

    def _seconds_per_text(self, view: View) -> float:
        card = self.card(view)
        return card.score.seconds_per_text if card and card.score else 0.0

    def _basis_key(self, view: View, fit_key: str) -> str:
        """The page asks many times a second, and a pile may be long."""
        experiment = view.experiment
        if not (self._basis and self._basis[0] is experiment and self._basis[1] == fit_key):
            self._basis = experiment, fit_key, basis_key(experiment, fit_key)
        return digest(self._basis[2], sorted({*experiment.methods, *view.fits}))


def is_unsettled(card: Card) -> bool:
    """Whether its fit or its score is on its way without anybody's asking."""
    if card.fit.state != "done":
        return card.fit.state in ("pending", "running")
    return card.is_draft or card.scoring.state in ("pending", "running")


def why_not_ready(card: Card) -> str:
    if card.fit.state in ("failed", "skipped"):
        return f"{card.title} cannot be used: {card.fit.message}"
    if is_unsettled(card):
        return f"{card.title} is still being fitted. Try again in a moment."
    return f"{card.title} is not trained on the present examples. Train it in Compare, or choose another."


def with_rate(experiment: Experiment, percent: object) -> Experiment:
    """`percent` is as it was typed. Nothing at all is no limit."""
    typed = str("" if percent is None else percent).strip().removesuffix("%").strip().replace(",", ".")
    if not typed:
        return replace(experiment, max_error=None)
    try:
        return replace(experiment, max_error=check_rate(round(float(typed) / 100, 8)))
    except (ValueError, InputError):
        raise InputError(
            f'"{typed[:20]}" is no share of errors. Give a number above 0 and under 100, such as 5.'
        ) from None
