"""What a session puts to use: its choice of classifier, its versions and students, and its own files."""

import csv
import io
import threading
from types import SimpleNamespace

import openpyxl
import pytest

from fewshot_core.app.bringing import IncomingFile, bring
from fewshot_core.app.session.label_queue import LabelQueue
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.use import versions
from fewshot_core.app.use.file_in_use import FileInUse, with_non_answer
from fewshot_core.app.use.in_use import STUDENT, InUse, with_choice, with_rate
from fewshot_core.app.use.questions import with_question
from fewshot_core.app.use.user_files import files_to_label
from fewshot_core.core.rows import Example, Row
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import classes, row_table
from fewshot_core.readers import Columns
from fewshot_core.store.records import Session

from ..reader.support import workbook
from ..support.app import cards, settled, wait_for
from ..support.messages import messages
from .using import coded, downloaded, ready

ROWS = messages(90)
EXAMPLES = [Example(Row.of(text), label) for text, label in ROWS[:20]]
ANSWERS = dict(ROWS[20:50])
SURVEY = workbook(Answers=[["First", "Second"], *zip([*ANSWERS, "None"], dict(ROWS[50:81]), strict=True)])


@pytest.fixture
def open_survey(lab, tiny_model):
    """Opens a session with examples, and the first question of a workbook to label."""
    opened = []

    def open_one(methods=("embedding",), **setup):
        settings = {name: {"sentence_model": tiny_model} for name in ("embedding", "blend")}
        settings["blend"]["tuning_steps"] = 0
        experiment = Experiment.of(
            EXAMPLES, methods=methods, settings=settings, **setup
        ).with_default_prompt()
        experiment = bring(
            experiment, IncomingFile(SURVEY, "survey.xlsx", "pile", columns=Columns("First"))
        ).change(experiment)
        opened.append(Workspace(lab, lab.sessions(), Session("Survey", experiment)))
        opened[-1].rename("Survey")
        return opened[-1], InUse(lab, opened[-1])

    yield open_one
    for workspace in opened:
        workspace.close()


def labelled_file(use):
    file = FileInUse(use)
    (source,) = files_to_label(use.workspace.experiment)
    file.open_source(source.id)
    return file


def label(use, texts):
    queue = LabelQueue(use.lab, use.workspace)
    for example in use.workspace.experiment.waiting:
        if example.row.text in texts:
            queue.label(example.id, [use.workspace.experiment.class_named(texts[example.row.text]).id], True)
    return queue


def test_nothing_is_used_until_all_methods_are_scored_and_a_choice_outlasts_a_restart(
    lab, open_lab, open_survey, monkeypatch
):
    may_score = threading.Event()
    score = lab.score

    def slow(experiment, name, *rest):
        assert name == "majority" or may_score.wait(60)
        return score(experiment, name, *rest)

    monkeypatch.setattr(lab, "score", slow)
    workspace, use = open_survey(("majority", "embedding"))
    wait_for(lambda: cards(workspace.view())["majority"].score)
    file = labelled_file(use)
    file.advance(workspace.view())
    assert (use.card(workspace.view()), file.is_waiting) == (None, True)
    may_score.set()
    assert coded(file, workspace).labelled.run.classifier.answerer.title == "Embedding"

    workspace.edit(lambda now: with_choice(now, "majority"))
    restarted = open_lab()
    again = Workspace(restarted, restarted.sessions(), restarted.sessions().get(1))
    assert ready(InUse(restarted, again)).answerer.title == "Majority"
    again.close()


def test_a_fully_labelled_file_still_downloads_and_its_shares_are_the_counts(open_survey):
    workspace, use = open_survey()
    label(use, dict.fromkeys(ANSWERS, "shipping") | dict.fromkeys(list(ANSWERS)[:3], "billing"))
    workspace.edit(lambda now: with_non_answer(now, "none", True))
    assert not workspace.experiment.waiting
    file = labelled_file(use)
    found = coded(file, workspace).shares
    assert {name: (own.share, own.count) for name, own in found.groups[0].shares.items()} == {
        "billing": (pytest.approx(0.1), 3),
        "shipping": (pytest.approx(0.9), 27),
    }
    assert (found.groups[0].blank, found.non_answers) == (1, {"None": 1})
    rows = list(csv.DictReader(io.StringIO(downloaded(file, workspace, ".csv").decode("utf-8-sig"))))
    assert [row["labelled_by"] for row in rows] == ["person"] * 30 + [""]

    workspace.edit(lambda now: classes.rename_class(now, now.class_named("billing").id, "money"))
    renamed = downloaded(file, workspace, ".csv")
    assert b"billing" not in renamed and renamed.count(b"money,person") == 3
    workspace.undo()
    assert "billing" in coded(file, workspace).shares.groups[0].shares


def test_rows_checked_before_a_theme_existed_count_for_it_only_once_rechecked(open_survey):
    workspace, use = open_survey(is_multi_label=True)
    queue = label(use, dict(list(ANSWERS.items())[:20]))
    late = [Example(Row.of(f"my late late box {number}"), "lateness") for number in range(3)]
    workspace.edit(lambda now: row_table.add_rows(now, "train", late))
    file = labelled_file(use)
    before = coded(file, workspace).shares
    assert before.groups[0].shares["lateness"].low is None and before.groups[0].shares["billing"].low
    assert "before lateness existed" in before.method
    header, *rows = openpyxl.load_workbook(io.BytesIO(downloaded(file, workspace, ".xlsx"))).active.values
    assert [row[header.index("lateness")] is None for row in rows] == [True] * 20 + [False] * 11

    for number, test in enumerate(workspace.experiment.test):
        queue.recheck(test.id, workspace.experiment.class_named("lateness").id, applies=number < 10)
    after = coded(file, workspace).shares.groups[0].shares["lateness"]
    assert 0.2 < after.low < 0.5 < after.high


def test_two_questions_come_back_in_one_workbook_from_one_session_or_two(lab, open_survey):
    workspace, use = open_survey()
    label(use, dict(list(ANSWERS.items())[:2]))
    file = labelled_file(use)
    assert file.uncoded_columns == ["Second"]
    coded(file, workspace)
    source = workspace.experiment.sources[0].id

    def header_of_both(file, workspace):
        book = openpyxl.load_workbook(io.BytesIO(downloaded(file, workspace, ".xlsx", all_questions=True)))
        assert book.sheetnames == ["Answers", "Shares", "Shares 2"]
        header, first, *_ = book.active.values
        assert header[6:9] == ("label", "labelled_by", "prediction_2")
        return first[7], first[8]

    second = with_question(workspace.experiment, source, "Second", is_new=True)
    others = [Example(example.row, example.label.upper()) for example in EXAMPLES]
    second = row_table.add_rows(second.with_setup(settings=workspace.experiment.settings), "train", others)
    other = Workspace(lab, lab.sessions(), Session("Second", second))
    other.rename("Second")
    assert header_of_both(labelled_file(InUse(lab, other)), other) == ("person", "BILLING")
    other.close()

    workspace.edit(lambda now: with_question(now, source, "Second", is_new=False))
    assert header_of_both(file, workspace) == ("person", "billing")


def test_a_restored_version_gives_its_own_answers(open_survey):
    workspace, use = open_survey(("blend",))
    texts = list(ANSWERS)
    then = ready(use).decide(texts).probabilities
    use.save_version()
    more = IncomingFile("\n".join(f"my parcel number {n} is late" for n in range(60)), "more.txt", "pile")
    workspace.edit(bring(workspace.experiment, more).change)  # from which Blend learns too
    versions.restore(use.lab, workspace, 1)
    settled(workspace)
    assert (ready(use).decide(texts).probabilities == then).all()
    assert use.save_version() == 1

    label(use, {texts[0]: "billing"})
    assert use.restored(settled(workspace)) is None
    assert (ready(use).decide(texts).probabilities != then).any()


def test_a_student_is_marked_when_the_rate_changes_and_a_version_keeps_its_own(open_survey, monkeypatch):
    class Instant:
        warnings = ()

        def __init__(self, teacher, *_, **__):
            self.seconds = lambda: [0.0]
            self.run = lambda: SimpleNamespace(files={"rate.txt": str(teacher.max_error).encode()})

    def train():
        use.distill()
        return wait_for(lambda: workspace.view().findings[STUDENT].result)

    monkeypatch.setattr("fewshot_core.deploy.student.distilling.Distillation", Instant)
    workspace, use = open_survey(max_error=0.1)
    ready(use)
    use.save_version()
    first = train()
    assert use.why_student_is_stale(first, workspace.view()) == ""
    workspace.edit(lambda now: with_rate(now, 20))
    assert "error rate" in use.why_student_is_stale(first, settled(workspace))
    second = train()
    use.save_version()
    third = train()
    saved = versions.versions_of(use.lab, workspace).all()
    assert [version.student_key for version in saved] == [first.key, second.key]
    assert (use.students.latest(), use.students.files(first)) == (third, {"rate.txt": b"0.1"})
