"""The file that one open session is labelling: its progress, whether it is up to date, and its download."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from ...core.errors import InputError, StoreError
from ...core.keys import digest
from ...core.progress import span
from ...core.rows import text_key
from ...deploy.classifier import Classifier
from ...evaluation.experiment import Experiment
from ...readers import Columns
from ...store.written import WrittenPredictions
from ..analyses.on_request import Study
from ..session.view import View
from .classifiers import saved_classifier
from .in_use import ClassifierRecipe, InUse
from .labelled_file import CodedFile, LabelledFile, as_download, breakdown_of, label_file
from .questions import OpenQuestion, questions_in, uncoded_columns
from .user_files import UserFile, non_answers_of

# The names of the studies.
LABELLING = "labelling"
DOWNLOAD = "labelled download"

_QUICK_SECONDS = 20  # a file that takes less is labelled again by itself when the classifier changes


@dataclass(frozen=True)
class DroppedFile:
    name: str
    content: bytes
    wishes: Columns


@dataclass(frozen=True)
class LabelledDownload:
    stem: str
    suffix: str
    content: bytes


class FileInUse:
    """Commands only note what the user wants. `advance` starts the work, and the rest only reads."""

    def __init__(self, in_use: InUse) -> None:
        self._in_use = in_use
        self._workspace = in_use.workspace
        self.dropped: DroppedFile | None = None  # kept even if it cannot be read, so as to read it otherwise
        self.file: UserFile | None = None
        self.is_waiting = False  # for the classifier, before labelling can start
        self.questions: list[OpenQuestion] = []
        self.uncoded_columns: list[str] = []
        self._wanted_download: tuple[str, bool] | None = None  # its suffix, and whether of all questions
        self._labelled: LabelledFile | None = None
        self._labelled_keys = ("", "")  # see `_keys`
        self._started_keys = ("", "")
        self._is_stopped = False
        self._coded: CodedFile | None = None
        self._non_answers: tuple[Experiment | None, str] = (None, "")

    def open_dropped(self, name: str, content: bytes, wishes: Columns) -> None:
        self._close()  # so that a refusal never stands beside the last file's result
        self.dropped = DroppedFile(name, content, wishes)
        self._open(UserFile.dropped(name, content, self._workspace.experiment, wishes))

    def open_source(self, source_id: int) -> None:
        self._close()
        name = self._workspace.autosave.wanted.name
        self._open(UserFile.of_session(self._workspace.experiment, source_id, name))

    def read_again(self, change: Callable[[Columns], Columns]) -> None:
        """Read the same file with changed choices, such as another text column."""
        if self.file and self.file.content:
            self.open_dropped(self.file.name, self.file.content, change(self.file.texts.chosen))
        elif self.dropped:
            self.open_dropped(self.dropped.name, self.dropped.content, change(self.dropped.wishes))

    def label_again(self) -> None:
        if self.file is None:
            raise InputError("Drop the file here again. The rows that were labelled already are kept.")
        self.is_waiting = True
        self._is_stopped = False

    def stop(self) -> None:
        self.is_waiting = False
        self._is_stopped = True
        self._wanted_download = None
        self._workspace.cancel_study(LABELLING)
        self._workspace.cancel_study(DOWNLOAD)

    def want_download(self, suffix: str, all_questions: bool = False) -> None:
        """Ask for the labelled file. One that is out of date is labelled again first."""
        if self.is_out_of_date(self._workspace.view()):
            self.label_again()
        self._wanted_download = (suffix, all_questions)

    def is_busy(self, view: View) -> bool:
        return self.is_waiting or bool(self._wanted_download or {LABELLING, DOWNLOAD} & view.findings.keys())

    def advance(self, view: View) -> LabelledDownload | None:
        """Take in finished work, and start what is due. Return a download that is now ready."""
        if self.file is None:
            return None
        if labelled := self._take_result(LABELLING, view):
            self._labelled = labelled
            self._labelled_keys = self._started_keys
        elif LABELLING in view.findings:
            return None
        if self._is_quick_to_renew(view):
            self.is_waiting = True
        if self.is_waiting:
            if not self._in_use.is_on_its_way(view):
                self._start_labelling(view)
        elif self._wanted_download and (coded := self.coded(view)):
            self._start_download(view, coded, *self._wanted_download)
        download: LabelledDownload | None = self._take_result(DOWNLOAD, view)
        return download

    def coded(self, view: View) -> CodedFile | None:
        """Return the last result with the session's present labels, or None if there is none to show."""
        if self._labelled is None:
            return None
        coded = self._coded
        if coded is None or coded.labelled is not self._labelled or coded.experiment is not view.experiment:
            self._coded = CodedFile(self._labelled, view.experiment)
        return self._coded

    def is_out_of_date(self, view: View) -> bool:
        return self._labelled_keys != self._keys(view)

    def check_breakdown(self, experiment: Experiment) -> Experiment:
        """Return `experiment`, unless the open file cannot be grouped or weighted as that says."""
        if self.file:
            breakdown_of(self.file, experiment)
        return experiment

    def _close(self) -> None:
        self.stop()
        self.dropped = None
        self.file = None
        self._labelled = None
        self.questions = []
        self.uncoded_columns = []

    def _open(self, file: UserFile) -> None:
        self.file = file
        self._find_questions(file)
        self.label_again()

    def _find_questions(self, file: UserFile) -> None:
        autosave = self._workspace.autosave
        self.questions = questions_in(file, self._workspace.experiment, autosave.sessions, autosave.id)
        self.uncoded_columns = uncoded_columns(file, self.questions) if self.questions else []

    def _keys(self, view: View) -> tuple[str, str]:
        """Return digests of the model, whose answers can be reused, and of all that the result rests on."""
        experiment = view.experiment
        if self._non_answers[0] is not experiment:
            self._non_answers = (experiment, digest(non_answers_of(experiment).changes))
        recipe = self._in_use.recipe(view)
        of_model = digest(recipe and recipe.fit_key, [row.fields for row in experiment.off_topic])
        return of_model, digest(self._in_use.state_key(view), self._non_answers[1])

    def _is_quick_to_renew(self, view: View) -> bool:
        if self._labelled is None or self._is_stopped or not self._in_use.recipe(view):
            return False
        is_same_model = self._keys(view)[0] == self._labelled_keys[0]
        seconds = self._labelled.file.texts.count * self._in_use.required_recipe(view).seconds_per_text
        return self.is_out_of_date(view) and (
            is_same_model or max(seconds, self._labelled.seconds) < _QUICK_SECONDS
        )

    def _take_result(self, name: str, view: View) -> Any:
        """Return a finished study's result, once. A failed one's error is raised, once."""
        finding = view.findings.get(name)
        if finding is None or finding.status.state not in ("done", "failed"):
            return None
        self._workspace.cancel_study(name)
        if finding.status.state == "failed":
            self.stop()
            raise InputError(finding.status.message)
        return finding.result

    def _start_labelling(self, view: View) -> None:
        try:
            recipe = self._in_use.required_recipe(view)
        except InputError:
            self.stop()
            raise
        self.is_waiting = False
        self._started_keys = self._keys(view)
        file = self.file
        assert file is not None
        is_same_model = self._labelled is not None and self._started_keys[0] == self._labelled_keys[0]
        earlier = self._labelled.predicted if self._labelled and is_same_model else None
        experiment = view.experiment
        seconds = 0.0 if earlier else file.texts.count * recipe.seconds_per_text
        self._run(
            LABELLING, seconds, lambda: label_file(_built(recipe, experiment), file, experiment, earlier)
        )

    def _start_download(self, view: View, coded: CodedFile, suffix: str, all_questions: bool) -> None:
        self._wanted_download = None
        file = coded.labelled.file
        recipe = self._in_use.required_recipe(view)
        if all_questions:
            self._find_questions(file)
        questions = self.questions if all_questions else []
        lab = self._in_use.lab
        autosave = self._workspace.autosave

        def code(question: OpenQuestion) -> CodedFile:
            if question.session is None and question.source.id == file.source:
                return coded
            if question.session is None:
                experiment = view.experiment
                classifier = _built(recipe, experiment)
            else:
                experiment = question.session.experiment
                classifier = saved_classifier(lab, autosave.sessions, question.session)
            other = UserFile.of_session(experiment, question.source.id, file.name)
            return CodedFile(label_file(classifier, other, experiment), experiment)

        def write() -> LabelledDownload:
            every = []
            for number, question in enumerate(questions):
                with span(number / len(questions), (number + 1) / len(questions), question.title):
                    every.append(code(question))
            if autosave.id:
                with suppress(StoreError):  # the download matters more
                    WrittenPredictions(lab.database, autosave.sessions.owner, autosave.id).add(
                        coded.written_digests()
                    )
            stem = f"{PurePath(file.name).stem}-labelled"
            return LabelledDownload(stem, suffix, as_download(every or [coded], suffix))

        self._run(DOWNLOAD, max(0, len(questions) - 1) * file.texts.count * recipe.seconds_per_text, write)

    def _run(self, name: str, seconds: float, work: Callable[[], object]) -> None:
        self._workspace.study(name, Study(lambda *_: seconds, lambda _: work()))
        self._workspace.confirm_study(name)  # it shows its time, and Stop loses nothing


def _built(recipe: ClassifierRecipe, experiment: Experiment) -> Classifier:
    return recipe.build().at_rate(experiment.max_error)


def with_grouping(experiment: Experiment, earlier: object, column: object) -> Experiment:
    """Return the experiment grouped by `column` in place of `earlier`. Either is "" to add or remove one."""
    groupings = [str(column) if name == earlier else name for name in (*experiment.setup.groupings, "")]
    return experiment.with_setup(groupings=tuple(dict.fromkeys(filter(None, groupings))))


def with_non_answer(experiment: Experiment, text: object, is_non_answer: object) -> Experiment:
    if not (key := text_key(str(text))):
        return experiment
    changes = {own: said for own, said in experiment.setup.non_answers.items() if text_key(own) != key}
    return experiment.with_setup(non_answers={**changes, str(text).strip(): bool(is_non_answer)})
