"""A row counts only for the classes that it was checked for, and none leaves the random sample unnoticed."""

import pytest

from fewshot_core.app.session.label_queue import LabelQueue
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.core.rows import Example, Origin, Row
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.evaluation.meaning import cautions
from fewshot_core.labelling import adding, classes, pool, rechecking, row_table
from fewshot_core.labelling.restoring import restored
from fewshot_core.store.records import Session

from ..support.messages import messages
from ..support.sessions import ids_of, offers_of, renamed_class

ROWS = [Example(Row.of(text), label) for text, label in messages(30)]


def checked(is_multi_label=False):
    """Four examples, then five random tests with the ids 5 to 9, then unlabelled texts."""
    unlabelled = [example.row for example in ROWS[4:]]
    experiment = Experiment.of(ROWS[:4], unlabelled=unlabelled, is_multi_label=is_multi_label, methods=())
    for row_id in range(5, 10):
        experiment = pool.with_answer(experiment, row_id, ROWS[row_id - 1].labels, is_random=True)
    return experiment


@pytest.mark.parametrize(
    "add",
    [
        lambda e: classes.name_classes(e, "tax"),
        lambda e: classes.with_codebook(e, {"tax": "About VAT"}),
        lambda e: pool.with_group(e, [20], "tax"),
        lambda e: adding.with_rows(e, [Example(Row.of("VAT is missing"), "tax")], "train"),
    ],
)
@pytest.mark.parametrize(("is_multi_label", "due"), [(False, 5), (True, 9)])
def test_rows_labelled_before_a_class_existed_await_a_recheck_for_it(add, is_multi_label, due):
    late = pool.with_answer(add(checked(is_multi_label)), 10, ["billing"], is_random=True)
    assert [example.unchecked for example in late.test] == [("tax",)] * 5 + [()]
    assert (late.rechecks_due, cautions(late)[-1].kind) == (due, "unchecked-rows")
    asked = rechecking.rechecks(renamed_class(late, "tax", "VAT"), 99)
    assert (len(asked), {each.task_class.name for each in asked}) == (due, {"VAT"})
    assert {each.example.id for each in asked[:5]} == set(range(5, 10))
    assert renamed_class(late, "tax", "billing").rechecks_due == 0


@pytest.mark.parametrize(("is_multi_label", "after"), [(False, ("tax",)), (True, ("billing", "tax"))])
def test_a_recheck_is_a_yes_or_no_that_can_be_taken_back(is_multi_label, after):
    late = classes.name_classes(checked(is_multi_label), "tax")
    tax, billing = ids_of(late, "tax", "billing")
    yes = rechecking.with_recheck(late, 5, tax, applies=True)
    no = rechecking.with_recheck(late, 5, tax, applies=False)
    assert [(e.test[0].labels, e.test[0].unchecked) for e in (yes, no)] == [(after, ()), (("billing",), ())]
    assert (no.test_digest != late.test_digest) == is_multi_label
    assert yes.test[0].origin is Origin.RANDOM
    assert [rechecking.without_recheck(e, 5, tax, [billing]) for e in (yes, no)] == [late, late]
    assert classes.remove_class(late, tax) == checked(is_multi_label)


def test_a_class_that_is_typed_over_row_by_row_keeps_its_key_and_colour_and_needs_no_recheck():
    before = edited = checked(is_multi_label=True)
    for line in reversed(before.table):
        if line.example.labels == ("billing",):
            edited = row_table.set_cell(edited, line.example.id, "label", "money")
    assert (edited.class_names, edited.colours["money"], edited.rechecks_due) == (("money", "shipping"), 0, 0)


def test_a_deleted_test_counts_until_it_is_labelled_again():
    deleted = row_table.delete_rows(checked(), [1, 5, 20])
    assert (deleted.unanswered, cautions(deleted)[-1].kind) == (1, "unanswered-rows")
    assert adding.with_rows(deleted, [ROWS[4]], "test").unanswered == 0
    assert row_table.set_cell(deleted, 6, "label", "").unanswered == 2
    assert restored(deleted, checked()).unanswered == 0
    assert row_table.delete_rows(deleted, range(6, 10)).unanswered == 0  # the sample starts afresh


def test_a_skipped_random_row_is_stored_and_offered_again_until_it_is_labelled(lab):
    def opened(session):
        return LabelQueue(lab, Workspace(lab, lab.sessions(), session))

    queue = opened(Session("Mine", pool.asking_for_random(checked(), 5)))
    row_id = offers_of(queue)[0].example.id
    before = queue.workspace.experiment.table
    queue.skip(row_id)
    assert (queue.workspace.experiment.unanswered, offers_of(queue)[0].example.id == row_id) == (1, False)
    queue.take_back([row_id])
    assert (queue.workspace.experiment.table, offers_of(queue)[0].example.id) == (before, row_id)

    queue.skip(row_id)
    queue.offer_skipped()
    assert offers_of(queue)[0].example.id == row_id
    queue = opened(lab.sessions().get(1))
    assert offers_of(queue)[0].example.id == row_id
    queue.label(row_id, [], is_random=True)
    assert (queue.workspace.experiment.unanswered, len(queue.workspace.experiment.all_tests)) == (0, 6)
    queue.take_back([row_id])
    assert queue.workspace.experiment.unanswered == 1


def test_non_answers_are_never_offered_or_learned_from():
    experiment = Experiment.of(unlabelled=map(Row.of, ["N/A", "-99", "None", "Too loud"]))
    assert (
        {row.text for row in experiment.pool}
        == {e.row.text for e in experiment.waiting}
        == {"None", "Too loud"}
    )
    assert len(experiment.with_setup(non_answers={"none": True}).waiting) == 1
