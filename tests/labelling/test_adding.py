"""Adding never replaces or doubles, and every row knows how it came by its labels."""

import pytest

from fewshot_core.app.analyses import variants
from fewshot_core.app.bringing import IncomingFile, bring
from fewshot_core.app.starters import starters
from fewshot_core.core.errors import InputError
from fewshot_core.core.rows import Example, Origin, Row
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import adding, pool, row_table
from fewshot_core.labelling.corrections import with_corrections

from ..support.messages import messages
from ..support.sessions import with_file

MESSAGES = messages(120)


def file(rows, header="text,label"):
    return "\n".join([header, *(",".join(row) for row in rows)])


def session(train=MESSAGES[:10], test=MESSAGES[10:30]):
    return with_file(with_file(Experiment(), file(train)), file(test), "test")


def pairs(examples):
    return [(example.row.text, example.label) for example in examples]


def origins(examples):
    return {example.origin for example in examples}


def test_tests_are_added_to_those_that_are_there_and_never_twice():
    once = with_file(session(), file(MESSAGES[25:40]), "test")
    assert (pairs(once.test), origins(once.test)) == (MESSAGES[10:40], {Origin.TEST})
    shouted = [(text.upper(), label.upper()) for text, label in MESSAGES[10:40]]
    assert with_file(once, file(shouted), "test") == once
    assert with_file(once, file(MESSAGES[:40]), "examples") == once
    assert bring(once, IncomingFile(file(MESSAGES[:41]), "more.csv")).summary.endswith(
        "Added: 1. In the session already: 40."
    )


def test_a_pool_keeps_its_own_repeats_and_does_not_double_when_some_are_labelled():
    rows = [Row.of(text) for text, _ in MESSAGES[40:60]] + [Row.of("Thanks")] * 3
    first = pool.with_texts(session(), rows)
    labelled = pool.with_answer(first, first.waiting[0].id, ["billing"], is_random=True)
    assert (len(first.waiting), pool.with_texts(labelled, rows)) == (23, labelled)
    next_month = [Row.of(text) for text, _ in MESSAGES[60:80]] + [Row.of("Thanks")] * 2
    assert [e.row.text for e in pool.with_texts(first, next_month).waiting].count("Thanks") == 5


def test_a_label_in_a_file_goes_to_the_waiting_row_and_keeps_its_columns():
    text, label = MESSAGES[50]
    waiting = pool.with_texts(session(), [Row.of({"text": text, "ticket": "7"})])
    grown = with_file(waiting, file([(text, label)]), "test")
    assert (grown.waiting, grown.test[-1].row.get("ticket"), grown.test[-1].origin) == ((), "7", Origin.TEST)


def test_another_label_for_a_row_is_offered_and_not_applied_unless_another_column_differs():
    header = "text,aspect,label"
    first = with_file(Experiment(), file([("Nice", "food", "good"), ("Awful", "food", "bad")], header))
    more = file([("Nice", "service", "bad"), ("awful", "food", "good")], header)
    grown = with_file(first, more, "examples")
    assert pairs(grown.train) == [("Nice", "good"), ("Awful", "bad"), ("Nice", "bad")]
    assert pairs(row_table.relabel(grown, bring(first, IncomingFile(more, "more.csv")).conflicts).train)[
        1
    ] == (
        "Awful",
        "good",
    )


def test_moving_a_test_uses_up_the_others_but_not_later_ones():
    before = session()
    moved = adding.with_label(before, Row.of(before.test[3].row.text.upper()), "billing")
    assert (moved.train[-1].origin, len(moved.test), origins(moved.test)) == ("moved", 19, {Origin.USED_UP})
    assert with_file(moved, file(MESSAGES[10:30]), "test").test == moved.test
    emptied = row_table.delete_rows(moved, [example.id for example in moved.test])
    assert origins(with_file(emptied, file(MESSAGES[10:30]), "test").test) == {Origin.USED_UP}

    fresh = with_file(moved, file(MESSAGES[30:40]), "test").with_setup(limit=12)
    assert [e.origin for e in fresh.scored] == [Origin.USED_UP] * 2 + [Origin.TEST] * 10
    assert origins(adding.with_label(before, Row.of("A new text"), "billing").test) == {Origin.TEST}


def test_rows_that_were_picked_are_no_fairer_for_being_held_out():
    chosen = pool.with_texts(Experiment(), [Row.of(text) for text, _ in MESSAGES])
    chosen = pool.with_group(chosen, range(1, 121, 2), "billing")
    given = with_file(chosen, file(MESSAGES[1::2]), "examples")
    held_out = adding.hold_out_the_rest(given).test
    assert {(e.label, e.origin) for e in held_out} == {("billing", "chosen"), ("shipping", "test")}


def test_corrections_relabel_a_test_in_place_and_predictions_replace_nothing():
    waiting = pool.with_texts(session(), [Row.of({"text": "Thanks", "id": str(n)}) for n in range(3)])
    example, test = waiting.train[0], waiting.test[0]
    corrected = with_corrections(
        waiting,
        [
            Example(example.row, "other", origin=Origin.ACCEPTED),
            Example(test.row, "other", origin=Origin.CORRECTED),
            Example(Row.of({"text": "thanks", "id": "1"}), "other", origin=Origin.CORRECTED),
            Example(Row.of("New"), "other", origin=Origin.ACCEPTED),
        ],
    )
    assert (corrected.train[0], corrected.test[0]) == (example, test.labelled("other"))
    assert [(e.row.get("id"), e.origin) for e in corrected.train[10:]] == [
        ("1", "corrected"),
        (None, "accepted"),
    ]


def test_a_new_session_has_no_pins_settings_or_templates_of_the_last():
    starter = starters()["reviews"].experiment
    changed = variants.with_setting(variants.pin(starter, "icl"), "knn-c", "k", "3")
    changed = changed.with_setup(templates=("{text} The film was {mask}.",), seed=4, max_error=0.1)
    reading = file([("Lovely", "positive"), ("Dire", "negative")])
    assert with_file(changed, reading, is_new=True) == with_file(
        Experiment.of(methods=starter.methods), reading, is_new=True
    )


def test_pairs_and_single_texts_do_not_mix():
    with pytest.raises(InputError, match="These are pairs"):
        pool.with_texts(pool.with_texts(Experiment(), [Row.of("a")]), [Row.of({"text": "a", "text_b": "b"})])
