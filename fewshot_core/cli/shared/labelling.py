"""What `predict` and `shares` have in common: their options, reading their files, and writing the rows."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.non_answers import NonAnswers
from ...core.writing.outputs import Output
from ...core.writing.spreadsheet import Rows, as_csv, is_workbook
from ...readers import Columns
from .output import plain, say, watch

if TYPE_CHECKING:
    from ...deploy.classifier import Classifier
    from ...deploy.coding.checked import CheckedRows
    from ...deploy.file_labelling import Labelling, Piece

NonAnswerTexts = Annotated[
    list[str] | None,
    typer.Option(
        "--non-answer", metavar="TEXT", help='Take this text for no answer, like "N/A". Repeatable.'
    ),
]
RealAnswerTexts = Annotated[
    list[str] | None,
    typer.Option("--real-answer", metavar="TEXT", help="Label this text, though it looks like no answer."),
]


@dataclass(frozen=True)
class FileJob:
    """A file that is ready to be labelled, with the rows that a person has checked."""

    file: Path
    run: "Labelling"
    checked: "CheckedRows"
    warnings: Sequence[str]  # about the checked rows

    @classmethod
    def read(
        cls,
        classifier: "Classifier",
        file: Path,
        checked_file: Path | None,
        columns: Columns,
        non_answers: NonAnswers,
        sets_rule: bool = False,
    ) -> "FileJob":
        """Read both files. With a checked file, the label column of `columns` is that file's."""
        from ...deploy.coding.checked import CheckedRows
        from ...deploy.coding.reading import read_checked, read_unlabelled
        from ...deploy.file_labelling import Labelling

        wishes = Columns(
            columns.text, columns.text_b, None if checked_file else columns.label, sheet=columns.sheet
        )
        texts = read_unlabelled(file, wishes, classifier)
        say(f"{file.name}: {texts.summary}")
        labelled, warnings = (
            read_checked(checked_file, columns, classifier, texts) if checked_file else ([], [])
        )
        checked = CheckedRows.among((entry.row for entry in texts.entries()), labelled)
        warnings += checked.refuse_another_file()
        return cls(
            file, Labelling(classifier, texts, non_answers.but_for(labelled), sets_rule), checked, warnings
        )

    def label(
        self,
        target: Output | None,
        each: Callable[["Piece"], object],
        shares_sheet: Callable[[], Rows] = list,
        prints_rows: bool = False,
    ) -> None:
        """Label the file, calling `each` for every piece. Rows go to `target`, and an earlier run resumes."""
        from ...deploy.coding.writing import CodedTable, Question

        run = self.run
        if target:
            run.resuming_from(target.beside(".resume"))
        with closing(self._watched(each)) as pieces:
            question = Question(run.texts, run.classifier, self.checked, pieces, shares_sheet)
            if target:
                table = CodedTable([question], target.path, self._workbook(target))
                with target.growing() as file:
                    table.write(file, scratch=target.beside(".partial-rows"))
            elif prints_rows:
                for row in CodedTable([question], "rows.csv").rows():
                    print(plain(as_csv([row]).replace("\r\n", "\n")), end="", flush=True)
            else:
                for _ in pieces:
                    pass
        run.remove_log()

    def _watched(self, each: Callable[["Piece"], object]) -> Generator["Piece", None, None]:
        run = self.run
        if done := run.rows_logged:
            say(f"Resuming after {done:,} of {run.texts.count:,} rows.")
        model = run.classifier.answerer
        with watch(model.title, (run.texts.count - done) * model.seconds_per_text):
            for piece in run.pieces():
                each(piece)
                yield piece

    def _workbook(self, target: Output) -> bytes:
        """Return the file's content if both it and the output are workbooks."""
        has_sheets = bool(next(self.run.texts.entries()).position.sheet)
        return self.file.read_bytes() if has_sheets and is_workbook(target.path) else b""


def non_answer_hint(run: "Labelling") -> list[str]:
    """Return a line that names the options for the list of non-answers, if the file has any such text."""
    has_list = bool(run.short_answers.notices)
    return (
        ["Change the list of non-answers with --non-answer TEXT or --real-answer TEXT."] if has_list else []
    )
