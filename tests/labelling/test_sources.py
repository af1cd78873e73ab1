"""Each file keeps its own choices, later files follow them, and work lands in the right session."""

import io

import openpyxl
import pytest

from fewshot_core.app.bringing import IncomingFile, bring
from fewshot_core.core.errors import InputError
from fewshot_core.core.notices import kind_of
from fewshot_core.core.rows import Origin, Row
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import pool, row_table
from fewshot_core.labelling.restoring import restored
from fewshot_core.labelling.sources import choose_column, chosen_columns, column_choices, reread
from fewshot_core.labelling.typed_over import digests_of_written
from fewshot_core.readers import Columns
from fewshot_core.store.records import Session
from fewshot_core.store.written import WrittenPredictions

from ..support.messages import messages
from ..support.sessions import with_file

MESSAGES = messages(40)


def table(header, rows):
    return "\n".join([header, *map(",".join, rows)])


def tickets(start, stop, header="subject,body,label,team"):
    rows = (
        (f"About case {n}", text, label, ("north", "south")[n // 2 % 2])
        for n, (text, label) in enumerate(MESSAGES[start:stop], start)
    )
    return table(header, rows)


def labels(examples):
    return {example.label for example in examples}


@pytest.fixture
def session():
    return with_file(Experiment(), tickets(0, 8), columns=Columns("subject", "", "label"))


def test_a_label_column_is_chosen_for_one_file_and_leaves_the_others_cells_alone(session):
    both = with_file(
        session, tickets(8, 16, "subject,body,topic,region"), "test", columns=Columns(label="topic")
    )
    changed = choose_column(both, 1, "label", "team")
    assert (labels(changed.train), [(e.row, e.labels) for e in changed.test]) == (
        {"north", "south"},
        [(e.row, e.labels) for e in both.test],
    )
    assert column_choices(changed, 2) == ["subject", "topic", "body", "region"]
    with pytest.raises(InputError, match="no such column"):
        choose_column(changed, 2, "label", "team")
    assert labels(choose_column(changed, 2, "label", "region").test) == {"north", "south"}
    assert choose_column(changed, 1, "label", "label").train == both.train


@pytest.mark.parametrize("kind", ["examples", "test", "pile"])
def test_a_later_file_is_read_by_the_text_column_that_was_chosen(session, kind):
    assert with_file(Experiment(), tickets(8, 16), kind).text_columns == ("body", None)
    assert with_file(session, tickets(8, 16), kind).table[-1].example.row.text == "About case 15"
    by_body = choose_column(session, 1, "text", "body")
    assert with_file(by_body, tickets(8, 16), kind).table[-1].example.row.text == MESSAGES[15][0]


def test_another_text_column_brings_the_rows_that_were_blank_and_keeps_a_persons_labels():
    survey = "id,first,second\n1,Too loud,\n2,,More novels\n3,Open late,Fine"
    first = with_file(Experiment(), survey, "pile", columns=Columns("first"))
    second = choose_column(pool.with_answer(first, 3, ["hours"], False), 1, "text", "second")
    assert ([e.id for e in first.waiting], [e.id for e in second.waiting]) == ([1, 3], [2])
    assert second.lines_of(1)["", 4].example.labels == ("hours",)


def test_a_label_column_can_be_given_up_and_taken_again(session):
    bare = choose_column(session, 1, "label", "")
    assert (len(bare.waiting), bare.class_list, bare.sources[0].kind) == (8, (), "pile")
    assert choose_column(bare, 1, "label", "label").train == session.train


def test_a_checked_sample_of_the_unlabelled_texts_takes_another_label_column_too():
    texts = with_file(Experiment(), table("body", ([text] for text, _ in MESSAGES[:20])), "pile")
    checked = with_file(texts, tickets(0, 8), "test")
    assert (len(checked.table), checked.lines_of(2), labels(checked.test)) == (
        20,
        {},
        {"billing", "shipping"},
    )
    for changed in (
        choose_column(checked, 2, "label", "team"),
        reread(checked, 2, Columns("body", "", "team")),
    ):
        assert (len(changed.table), len(changed.test), changed.class_names) == (20, 8, ("north", "south"))


def test_restoring_a_version_goes_back_to_its_columns_for_the_unlabelled_rows_too():
    then = pool.with_answer(with_file(Experiment(), tickets(0, 4), "pile"), 1, ["billing"], False)
    back = restored(choose_column(then, 1, "text", "subject"), then.with_table(then.table[:1]))
    assert (back.table, back.sources, back.text_columns) == (then.table, then.sources, ("body", None))


def test_a_pair_begins_and_ends_in_every_file(session):
    both = with_file(session, tickets(8, 12), "test")
    pairs = choose_column(both, 1, "text_b", "body")
    assert [e.row.text_b for e in (*pairs.train, *pairs.test)] == [text for text, _ in MESSAGES[:12]]
    assert (chosen_columns(pairs, 2)["text_b"], pairs.problems) == ("body", {})
    assert choose_column(pairs, 2, "text_b", "").table == both.table


def test_another_sheet_takes_the_place_of_the_rows_that_nobody_worked_on():
    book = openpyxl.Workbook()
    for title, part in (("March", MESSAGES[:4]), ("April", MESSAGES[4:7])):
        sheet = book.create_sheet(title)
        for row in (["text"], *([text] for text, _ in part)):
            sheet.append(row)
    book.save(content := io.BytesIO())
    march = with_file(Experiment(), content.getvalue(), "pile", "all.xlsx", columns=Columns(sheet="March"))
    worked_on = row_table.delete_rows(pool.with_answer(march, 1, ["billing"], False), [2])
    assert [x.example.row.text for x in reread(worked_on, 1, march.sources[0].columns).table] == [
        MESSAGES[n][0] for n in (0, 2, 3)
    ]
    april = reread(worked_on, 1, Columns(sheet="April"))
    assert (april.train, april.sources[0].columns.sheet) == (worked_on.train, "April")
    assert list(april.lines_of(1)) == [("April", 2), ("April", 3), ("April", 4)]


def test_classes_pasted_one_at_a_time_make_one_session_and_another_task_makes_a_new_one():
    def pasted(experiment, text, is_starter=False):
        brought = bring(experiment, IncomingFile(text, "Pasted", is_new=None), is_starter)
        return brought.change(experiment), brought.is_new

    starter = with_file(Experiment(), table("text,label", MESSAGES[:4]))
    experiment, began = pasted(starter, "positive: A small gem.\npositive: Lovely work.", is_starter=True)
    for label in ("negative", "mixed"):
        experiment, is_new = pasted(experiment, f"{label}: It was {label}.\n{label}: Rather {label} to me.")
        assert not is_new
    assert (began, experiment.classes, experiment.problems) == (True, ("mixed", "negative", "positive"), {})
    assert (experiment.rechecks_due, experiment.colours) == (0, {"positive": 0, "negative": 1, "mixed": 2})
    assert pasted(experiment, table("text,label", MESSAGES[:4]))[1]
    assert not pasted(starter, "text,prediction,correction\nHello you,billing,shipping", is_starter=True)[1]


@pytest.mark.parametrize("typed_over", ["prediction", "label"])
def test_only_the_cells_typed_over_our_own_columns_are_corrections(lab, session, typed_over):
    written = WrittenPredictions(lab.database, None, lab.sessions().create(Session("Mine", session)))
    subjects = [f"New case {n}" for n in range(10)]
    written.add(d for text in subjects for d in digests_of_written(Row.of(text), "billing", "billing"))
    rows = [
        {"subject": text, "team": "ab"[n % 2], "prediction": "billing", "confidence": "0.9"}
        | {"off_topic": "false", "handed_over": "false", "label": "billing", "labelled_by": "model"}
        for n, text in enumerate(subjects)
    ]
    rows[3][typed_over] = "Shipping"
    back = IncomingFile(table(",".join(rows[0]), (row.values() for row in rows)), "back.csv", is_new=None)

    brought = bring(session, back, written=written.all())
    (added,) = brought.change(session).train[8:]
    assert (added.row, added.label) == (Row.of({"text": "New case 3", "team": "b"}), "shipping")
    assert (added.origin, len(brought.accepted), brought.is_new) == (Origin.CORRECTED, 9, False)
    forgotten = bring(session, back)
    assert (forgotten.change(session), kind_of(forgotten.warnings[-1])) == (session, "unknown-predictions")
