"""A promise rests only on rows that can vouch for the texts being labelled."""

import json
from dataclasses import replace

import pytest

from fewshot_core.core.rows import Example, Origin, Row
from fewshot_core.deploy.classifier import Classifier
from fewshot_core.deploy.held_out import Flaw
from fewshot_core.deploy.rule import Rule

from .scripted import Scripted, answered, decided, drawn, outcome, resting_on

TESTS, PILE = drawn(400, 0), drawn(1000, 1)
FREQUENT = answered("a", "b", 0.99, "a", 1)


def for_pile(classifier, pile):
    return classifier.for_pile(decided(classifier, pile[:500]).answers)


def with_origin(examples, origin):
    return [replace(example, origin=origin) for example in examples]


def test_fair_rows_keep_the_rate_and_the_pile_changes_nothing():
    classifier = resting_on(TESTS, 0.08)
    handled, errors = outcome(classifier, PILE)
    assert handled > 0.3
    assert errors <= 0.08
    assert handled == pytest.approx(classifier.promise.share, abs=0.06)
    assert for_pile(classifier, PILE).promise == classifier.promise


@pytest.mark.parametrize(
    ("origin", "flaw"),
    [
        (Origin.USED_UP, Flaw.USED_UP),
        *((o, Flaw.PICKED) for o in (Origin.CHOSEN, Origin.CORRECTED, Origin.UNKNOWN)),
    ],
)
def test_rows_that_were_picked_or_used_up_vouch_for_nothing_until_random_ones_come(origin, flaw):
    unfair = with_origin(TESTS, origin)
    classifier = resting_on(unfair, 0.2)
    assert (classifier.promise.flaw, outcome(classifier, PILE)[0]) == (flaw, 0)
    assert "About 100 rows drawn at random" in classifier.promise.summary
    mended = resting_on(unfair + drawn(100, 2, origin=Origin.RANDOM), 0.2).promise
    assert (mended.held_out, mended.source) == (100, "random rows")
    assert mended.share > 0.5


def test_mistakes_that_became_examples_use_the_tests_up_but_a_chance_copy_does_not():
    mistakes = [example for example in TESTS if not example.row.text.startswith(example.label)]
    assert resting_on(TESTS, 0.2, examples=mistakes).promise.flaw is Flaw.USED_UP
    kept = resting_on(TESTS, 0.2, examples=TESTS[:2]).promise
    assert (kept.flaw, kept.held_out) == (Flaw.NONE, 398)


def test_texts_that_may_be_of_an_absent_class_are_handed_over():
    classifier = resting_on([example for example in TESTS if example.label != "d"], 0.1)
    handled, errors = outcome(classifier, PILE)
    assert handled > 0.4
    assert errors <= 0.05
    assert outcome(classifier, [example for example in PILE if example.label == "d"])[0] == 0
    assert 'have no "d"' in classifier.notices[0]


@pytest.mark.parametrize("origin", [Origin.TEST, Origin.RANDOM])
def test_a_frequent_mistake_is_handed_over_and_the_rest_is_still_handled(origin):
    classifier = resting_on(with_origin(TESTS + [FREQUENT] * 100, origin), 0.15)
    assert classifier.promise.held_out == 500
    assert decided(classifier, [FREQUENT]).handed_over.all()
    handled, errors = outcome(classifier, PILE + [FREQUENT] * 250)
    assert handled == pytest.approx(classifier.promise.share, abs=0.06)
    assert handled > 0.5
    assert errors <= 0.15


def test_the_pile_shows_a_frequent_text_that_the_tests_lack():
    pile = [FREQUENT] * 100 + PILE[:400]
    assert outcome(resting_on(TESTS, 0.15), pile)[1] > 0.2
    handled, errors = outcome(for_pile(resting_on(TESTS, 0.15), pile), pile)
    assert handled > 0.5
    assert errors <= 0.15


def test_an_example_that_recurs_and_is_answered_wrongly_is_handed_over():
    classifier = resting_on([*TESTS, replace(FREQUENT, origin=Origin.EXAMPLE)], 0.15, examples=[FREQUENT])
    assert decided(classifier, [FREQUENT]).handed_over.all()
    assert classifier.promise.share > 0.5


def test_copies_of_a_few_right_answers_prove_something_only_if_they_were_drawn():
    few = drawn(20, 0, errors=(0, 0, 0, 0)) * 10
    assert resting_on(few, 0.05).promise.threshold is None
    assert resting_on(with_origin(few, Origin.RANDOM), 0.05).promise.share == 1


def test_a_short_test_that_is_all_wrong_is_believed():
    assert resting_on(drawn(23, 0, errors=(1, 1, 1, 1)), 0.1).promise.threshold is None


def test_balanced_tests_are_weighted_to_the_piles_mix():
    pile, classifier = drawn(1000, 3, mix=(1, 1, 1, 7)), resting_on(drawn(1500, 0), 0.15)
    assert outcome(classifier, pile)[1] > 0.2
    weighted = for_pile(classifier, pile)
    handled, errors = outcome(weighted, pile)
    assert handled > 0.15
    assert errors <= 0.15
    assert "weighted to your texts' mix" in weighted.promise.summary
    assert decided(weighted, pile).labels == decided(classifier, pile).labels

    stored = Classifier.of(Scripted(), Rule.from_json(json.loads(json.dumps(weighted.rule.as_json()))))
    assert stored.promise == weighted.promise
    assert for_pile(stored, PILE).promise == classifier.promise


def test_tests_that_are_easier_than_the_pile_vouch_for_nothing():
    easy = [example for example in TESTS if float(example.row.text.split()[1]) > 0.75]
    assert for_pile(resting_on(easy, 0.2), PILE).promise.flaw is Flaw.UNLIKE


def test_a_random_row_of_no_class_is_an_error_unless_it_is_caught():
    def with_strangers(word):
        rows = (Row.of(f"a 0.9900 b {word}{n:04}") for n in range(100))
        return resting_on(TESTS + [Example(row, (), origin=Origin.TEST) for row in rows], 0.15).promise

    assert with_strangers("own").threshold is None
    assert with_strangers("far").share > 0.5


def test_a_texts_flags_do_not_depend_on_its_batch():
    classifier, texts = resting_on(TESTS, 0.08), PILE[:40]
    alone = [decided(classifier, [text]).handed_over[0] for text in texts]
    assert alone == decided(classifier, texts).handed_over.tolist()
    assert set(alone) == {True, False}
