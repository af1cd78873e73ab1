"""A session's pool, labelled a text at a time."""

import pytest

from fewshot_core.app.session.label_queue import LabelQueue
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.core.errors import InputError
from fewshot_core.core.rows import Example, Origin, Row
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import classes, pool, row_table
from fewshot_core.labelling.batches import next_batch
from fewshot_core.store.records import Session

from ..support.app import wait_for
from ..support.messages import messages
from ..support.sessions import ids_of, offers_of, renamed_class

TRUTH = dict(messages(200))
ROWS = [Row.of({"text": text, "ticket": f"T{n}"}) for n, text in enumerate(TRUTH)]
BILLING, SHIPPING = 1, 2  # the ids of the classes


def labelled(rows):
    return tuple(Example(row, TRUTH[row.text]) for row in rows)


def queue_of(lab, rows, **setup):
    experiment = pool.with_texts(Experiment.of(methods=(), **setup), rows)
    queue = LabelQueue(lab, Workspace(lab, lab.sessions(), Session("Pool", experiment)))
    queue.workspace.edit(lambda e: classes.name_classes(e, "billing, Billing , shipping,"))
    return queue


def reopened(lab):
    return LabelQueue(lab, Workspace(lab, lab.sessions(), lab.sessions().get(1)))


def awaited(queue):
    return wait_for(lambda: offers_of(queue))


def keys(queue):
    return {each.key: each.name for each in queue.workspace.experiment.class_list}


def key_in(queue, labels=None):
    offer = awaited(queue)[0]
    names = [TRUTH[offer.example.row.text]] if labels is None else labels
    queue.label(offer.example.id, ids_of(queue.workspace.experiment, *names), offer.is_random)
    return offer


def test_answers_are_saved_at_once_with_their_origins_and_can_be_taken_back(lab, tmp_path):
    queue, sessions = queue_of(lab, ROWS[:60]), lab.sessions()
    assert keys(queue) == {"1": "billing", "2": "shipping"}
    offered = [key_in(queue) for _ in range(20)]
    stored = sessions.get(1).experiment
    assert [e.origin for e in (*stored.train, *stored.test)] == [Origin.CHOSEN] * 16 + [Origin.RANDOM] * 4
    assert {(e.row, e.label) for e in (*stored.train, *stored.test)} == {
        (offer.example.row, TRUTH[offer.example.row.text]) for offer in offered
    }

    queue.skip((skipped := awaited(queue)[0]).example.id)
    strange = key_in(queue, [])
    (export := tmp_path / "session.zip").write_bytes(lab.export_session(sessions, 1))
    imported = sessions.get(lab.import_session(sessions, export)).experiment
    assert [*imported.off_topic, *(e.row for e in imported.off_topic_tests)] == [strange.example.row]
    assert (len(imported.waiting), row_table.field_names(imported)) == (39, ["text", "ticket"])
    for offer in (strange, skipped, offered[-1]):
        queue.take_back([offer.example.id])
    assert [(o.example, o.is_random) for o in offers_of(queue)[:3]] == [
        (o.example, o.is_random) for o in (offered[-1], skipped, strange)
    ]
    assert len(sessions.get(1).experiment.waiting) == 41
    with pytest.raises(InputError, match="removed or merged"):
        queue.label(awaited(queue)[0].example.id, [99], False)
    with pytest.raises(InputError, match="one label here"):
        key_in(queue, ["billing", "shipping"])


def test_a_queue_that_never_offered_a_text_takes_its_answer_once_and_takes_it_back(lab):
    offer = next(offer for offer in awaited(queue_of(lab, ROWS[:30])) if offer.is_random)
    for _ in range(2):
        reopened(lab).label(offer.example.id, [BILLING], True)
    assert [(e.id, e.origin) for e in lab.sessions().get(1).experiment.test] == [(offer.example.id, "random")]
    with pytest.raises(InputError, match="labelled meanwhile"):
        reopened(lab).label(offer.example.id, [SHIPPING], True)
    (queue := reopened(lab)).take_back([offer.example.id])
    assert (offers_of(queue)[0].example, offers_of(queue)[0].is_random) == (offer.example, True)
    assert len(lab.sessions().get(1).experiment.waiting) == 30


def test_keys_keep_their_classes_through_a_restart_and_a_rename(lab):
    queue = queue_of(lab, ROWS[:30])
    queue.workspace.edit(lambda e: classes.name_classes(e, "unused, another"))
    key_in(queue, ["shipping"])
    queue.workspace.edit(lambda e: renamed_class(e, "shipping", "delivery"))
    queue.workspace.edit(lambda e: renamed_class(e, "unused", "spare"))
    assert (
        keys(reopened(lab)) == keys(queue) == {"1": "billing", "2": "delivery", "3": "spare", "4": "another"}
    )


def test_a_named_group_is_taken_back_whole(lab):
    queue = queue_of(lab, ROWS[:60])
    first, group = key_in(queue), queue.groups[-1]
    queue.name_group([example.id for example in group.typical], "mine")
    assert (group in queue.groups, len(queue.workspace.experiment.train)) == (False, 4)
    queue.take_back([example.id for example in group.typical])
    assert [example.id for example in queue.workspace.experiment.train] == [first.example.id]


def test_no_text_is_both_an_example_and_a_test_however_often_it_is_repeated(lab):
    spellings = [Row.of(spell(text)) for text in list(TRUTH)[:12] for spell in (str, str.upper, str.title)]
    queue = queue_of(lab, spellings)
    while offers := wait_for(lambda: offers_of(queue) or queue.status.state == "pending") and offers_of(
        queue
    ):
        queue.label(offers[0].example.id, [BILLING], offers[0].is_random)
    learned, tested = pool.texts_in_use(experiment := queue.workspace.experiment)
    assert (len(learned | tested), learned & tested) == (12, set())
    assert len(experiment.train) == len(learned)
    assert {example.origin for example in experiment.test} == {Origin.RANDOM}

    # An answer that waited in a page, while its text became an example.
    late = next(example for example in experiment.waiting if example.row.key in learned)
    assert pool.with_answer(experiment, late.id, ["billing"], is_random=True).test == experiment.test


def test_a_run_of_random_rows_follows_the_piles_repeats_and_is_scored_whole(lab):
    rows = [Row.of("Thanks!")] * 200 + [ROWS[0]] * 200 + ROWS[:200]
    queue = queue_of(lab, rows, train=labelled(ROWS[:2]), limit=10)
    queue.workspace.edit(lambda e: pool.asking_for_random(e, 40))
    offered = [key_in(queue, ["billing"]) for _ in range(20)]
    queue = reopened(lab)
    offered += [key_in(queue, ["billing"]) for _ in range(20)]
    assert {(offer.is_random, offer.guesses) for offer in offered} == {(True, ())}
    texts = [example.row.text for example in queue.workspace.experiment.scored]
    assert (len(texts), ROWS[0].text in texts) == (40, False)
    assert 12 <= texts.count("Thanks!") <= 28
    assert not awaited(queue)[0].is_random


def test_several_labels_and_none_are_examples_where_they_are_allowed(lab):
    queue = queue_of(lab, ROWS[:60], is_multi_label=True)
    key_in(queue, ["shipping", "billing"])
    key_in(queue, [])
    assert {e.labels for e in lab.sessions().get(1).experiment.train} == {("billing", "shipping"), ()}
    assert awaited(reopened(lab))


def right_guesses(offers):
    return sum(offer.guesses == (TRUTH[offer.example.row.text],) for offer in offers)


def test_a_batch_has_guesses_and_says_when_more_labels_gained_nothing():
    def batch(train):
        experiment = pool.with_texts(Experiment.of(train, labelled(ROWS[100:160])), ROWS[160:])
        return next_batch(experiment, experiment.waiting, 1)

    right = labelled(ROWS[:100])
    wrong = tuple(right[n].labelled(right[n + 1].label) for n in range(25))
    assert right_guesses(batch(right).offers) >= 12
    assert batch(right[25:] + wrong).has_levelled_off
    assert not batch(wrong + right[25:]).has_levelled_off


def test_the_first_guesses_come_from_the_codebook(lab, monkeypatch):
    monkeypatch.setenv("FEWSHOT_SENTENCE_MODEL", "none")
    queue = queue_of(lab, ROWS)
    assert not any(offer.guesses for offer in awaited(queue))
    codebook = {"billing": "card refund invoice payment", "shipping": "parcel courier box delivery"}
    queue.workspace.edit(lambda e: classes.with_codebook(e, codebook))
    offers = awaited(queue)
    assert right_guesses(offers) == sum(not offer.is_random for offer in offers) > 0


def test_texts_that_fit_no_class_form_a_group_with_its_words_and_become_a_class(lab, monkeypatch):
    monkeypatch.setenv("FEWSHOT_SENTENCE_MODEL", "none")
    logins = [Row.of(f"forgotten password locked login {n}") for n in range(20)]
    queue = queue_of(lab, ROWS[20:] + logins, train=labelled(ROWS[:20]))
    awaited(queue)
    group = queue.missed[0]
    assert set(group.words) == {"forgotten", "password", "locked", "login"}
    queue.name_group([example.id for example in group.typical], "login")
    assert {e.row for e in queue.workspace.experiment.train if e.label == "login"} < set(logins)
    assert (keys(queue)["3"], group in queue.missed) == ("login", False)


def test_a_large_missing_class_is_one_group_and_two_subjects_are_two(lab, monkeypatch):
    monkeypatch.setenv("FEWSHOT_SENTENCE_MODEL", "none")
    subjects = ("forgotten password locked login", "newsletter unsubscribe emails spam")
    extras = ("again today", "still waiting", "very annoying")
    strays = [Row.of(f"{subject} {extras[n % 3]} {n}") for subject in subjects for n in range(30)]
    queue = queue_of(lab, ROWS[20:] + strays, train=labelled(ROWS[:20]))
    awaited(queue)
    openings = [group.typical[0].row.text.split()[0] for group in queue.missed]
    assert (openings.count("forgotten"), openings.count("newsletter")) == (1, 1)
