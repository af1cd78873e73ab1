"""Several labels, descriptions and renames, in the table and in what a fit is given."""

import pytest

from fewshot_core.app.analyses import variants
from fewshot_core.core.errors import InputError
from fewshot_core.core.rows import Example, Row
from fewshot_core.evaluation.experiment import Experiment, table
from fewshot_core.labelling import classes, pool, row_table

from ..support.messages import messages
from ..support.sessions import ids_of, renamed_class

ROWS = [Example(Row.of(text), label) for text, label in messages(80)]
CODEBOOK = {"billing": "Money matters", "shipping": "Where a parcel is"}


@pytest.fixture
def session():
    return row_table.add_rows(Experiment(), "train", ROWS[:6])


@pytest.mark.parametrize(
    ("typed", "labels"),
    [
        ("SHIPPING;billing", ("billing", "shipping")),
        ("billing; new one", ("billing", "new one")),
        ("None of these", ()),
        (" ", None),
    ],
)
def test_a_cell_takes_several_labels_or_none_and_reads_back(session, typed, labels):
    edited = row_table.set_cell(classes.with_several_labels(session, True), 1, "label", typed)
    example = edited.table[0].example
    assert (example.labels, example in edited.train) == (labels, labels is not None)
    assert row_table.set_cell(edited, 1, "label", row_table.label_cell(example)) == edited


def test_with_one_label_a_text_several_are_refused_and_none_is_off_topic(session):
    with pytest.raises(InputError, match="names several classes"):
        row_table.set_cell(session, 1, "label", "billing; shipping")
    stray = row_table.set_cell(session, 1, "label", "none of these")
    assert (stray.off_topic, len(stray.train)) == ((ROWS[0].row,), 5)
    several = classes.with_several_labels(stray, True)
    assert (several.off_topic, len(several.train)) == ((), 6)
    assert classes.with_several_labels(several, False) == stray
    with pytest.raises(InputError, match="several labels on 1 of the rows"):
        classes.with_several_labels(row_table.set_cell(several, 1, "label", "billing; shipping"), False)


def test_a_rename_or_a_merge_reaches_each_of_a_rows_labels(session):
    both = row_table.set_cell(classes.with_several_labels(session, True), 1, "label", "billing; shipping")
    assert renamed_class(both, "billing", "tax").train[0].labels == ("shipping", "tax")
    merged = renamed_class(both, "billing", "Shipping")
    assert (merged.train[0].labels, merged.class_names) == (("shipping",), ("shipping",))


def test_a_codebook_alone_is_a_valid_session_and_follows_a_rename():
    described = classes.with_codebook(Experiment(), CODEBOOK)
    assert (described.classes, described.problems) == (("billing", "shipping"), {})
    renamed = renamed_class(described, "billing", "money")
    assert renamed.task("blend").descriptions == {"money": "Money matters", "shipping": "Where a parcel is"}
    assert (renamed.class_names, renamed.problems) == (("money", "shipping"), {})
    assert "one class" in classes.remove_class(renamed, *ids_of(renamed, "money")).problems["examples"]
    assert classes.describe_class(renamed, *ids_of(renamed, "money"), "").class_names == ("money", "shipping")


def test_a_class_with_rows_cannot_be_removed(session):
    with pytest.raises(InputError, match="label of 3 of the rows"):
        classes.remove_class(session, *ids_of(session, "billing"))


def test_a_slip_that_is_mended_leaves_no_key_behind(session):
    slipped = row_table.set_cell(session, 1, "label", "biling")
    assert row_table.set_cell(slipped, 1, "label", "billing").class_names == ("billing", "shipping")


def test_a_pins_own_label_words_follow_a_rename_and_cover_a_new_class(session):
    pinned = variants.pin(session.with_label_words({"billing": ("cash",), "shipping": ("post",)}), "icl")
    changed = pinned.with_label_words({"billing": ("coin",), "shipping": ("post",)})
    renamed = row_table.add_rows(renamed_class(changed, "billing", "tax"), "train", [ROWS[9].labelled("art")])
    own, shared = (renamed.parameters(name)["label_words"] for name in ("icl@pinned-1", "icl"))
    assert [list(words[name]) for words in (own, shared) for name in ("tax", "art")] == [
        ["cash"],
        ["art"],
        ["coin"],
        ["art"],
    ]
    assert "billing" not in variants.described_differences(renamed, "icl@pinned-1")


def test_keys_tell_apart_whatever_a_fit_depends_on(session):
    several = classes.with_several_labels(session, True)
    joined, both = (several.with_examples(train=(ROWS[0].labelled(own),)) for own in ("a; b", ["a", "b"]))
    assert joined.train_digest != both.train_digest
    assert session.input_key("blend") != several.input_key("blend")
    described = classes.with_codebook(session, CODEBOOK)
    assert described.input_key("majority") == session.input_key("majority")
    assert described.run_key != session.run_key


def test_a_methods_pool_holds_no_test_and_changes_by_one_text_a_label(session, monkeypatch):
    monkeypatch.setattr(table, "POOL_ROWS", 30)
    copies = [Row.of(example.row.text.upper()) for example in ROWS[6:16]]
    waiting = pool.with_texts(session, [*copies, *(example.row for example in ROWS[16:])])
    tested = waiting.with_examples(test=tuple(ROWS[6:16]))
    assert (len(tested.pool), set(tested.pool) & set(copies), tested.task("majority").pool) == (30, set(), ())
    first = next(example for example in tested.waiting if example.row == tested.pool[0])
    assert pool.with_answer(tested, first.id, ["billing"], True).pool[:-1] == tested.pool[1:]


def test_a_fits_key_covers_the_pool_and_the_codebook_that_it_learns_from(lab, session, tiny_model):
    plain = session.with_setup(settings={"blend": {"sentence_model": tiny_model}}, model=tiny_model)
    pooled = pool.with_texts(plain, [example.row for example in ROWS[6:]])
    tested = pool.with_answer(pooled, pooled.waiting[0].id, ["billing"], is_random=True)
    states = plain, pooled, tested, classes.with_codebook(plain, CODEBOOK)
    keys = {name: [lab.prospect(state, name).key for state in states] for name in ("blend", "majority")}
    assert (len(set(keys["blend"])), len(set(keys["majority"]))) == (4, 1)
