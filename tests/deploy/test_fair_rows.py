"""A guarantee rests only on rows that are a random sample of the texts being labelled."""

import json
from dataclasses import replace

import pytest

from fewshot_core.core.errors import InputError
from fewshot_core.core.rows import Example, Origin, Row
from fewshot_core.deploy.classifier import Classifier
from fewshot_core.deploy.held_out import Flaw
from fewshot_core.deploy.measuring import with_unanswered
from fewshot_core.deploy.rule import Rule

from .scripted import Scripted, answered, decided, drawn, outcome, resting_on

TESTS, FILE = drawn(400, 0), drawn(1000, 1)
FREQUENT = answered("a", "b", 0.99, "a", 1)


def for_file(classifier, file):
    return classifier.for_pile(decided(classifier, file[:500]).answers)


def with_origin(examples, origin):
    return [replace(example, origin=origin) for example in examples]


def test_fair_rows_keep_the_rate_and_the_file_changes_nothing():
    classifier = resting_on(TESTS, 0.08)
    handled, errors = outcome(classifier, FILE)
    assert handled > 0.3
    assert errors <= 0.08
    assert handled == pytest.approx(classifier.promise.share, abs=0.06)
    assert for_file(classifier, FILE).promise == classifier.promise


@pytest.mark.parametrize(
    ("origin", "flaw"),
    [
        (Origin.USED_UP, Flaw.USED_UP),
        *((o, Flaw.PICKED) for o in (Origin.CHOSEN, Origin.CORRECTED, Origin.UNKNOWN)),
    ],
)
def test_rows_that_were_picked_or_used_up_guarantee_nothing_until_random_ones_come(origin, flaw):
    unfair = with_origin(TESTS, origin)
    classifier = resting_on(unfair, 0.2)
    assert (classifier.promise.flaw, outcome(classifier, FILE)[0]) == (flaw, 0)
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
    handled, errors = outcome(classifier, FILE)
    assert handled > 0.4
    assert errors <= 0.05
    assert outcome(classifier, [example for example in FILE if example.label == "d"])[0] == 0
    assert 'have no "d"' in classifier.notices[0]


@pytest.mark.parametrize("origin", [Origin.TEST, Origin.RANDOM])
def test_a_frequent_mistake_is_handed_over_and_the_rest_is_still_handled(origin):
    classifier = resting_on(with_origin(TESTS + [FREQUENT] * 100, origin), 0.15)
    assert classifier.promise.held_out == 500
    assert decided(classifier, [FREQUENT]).handed_over.all()
    handled, errors = outcome(classifier, FILE + [FREQUENT] * 250)
    assert handled == pytest.approx(classifier.promise.share, abs=0.06)
    assert handled > 0.5
    assert errors <= 0.15


def test_the_file_shows_a_frequent_text_that_the_tests_lack():
    file = [FREQUENT] * 100 + FILE[:400]
    assert outcome(resting_on(TESTS, 0.15), file)[1] > 0.2
    handled, errors = outcome(for_file(resting_on(TESTS, 0.15), file), file)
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


def test_balanced_tests_are_weighted_to_the_files_mix():
    file, classifier = drawn(1000, 3, mix=(1, 1, 1, 7)), resting_on(drawn(1500, 0), 0.15)
    assert outcome(classifier, file)[1] > 0.2
    weighted = for_file(classifier, file)
    handled, errors = outcome(weighted, file)
    assert handled > 0.15
    assert errors <= 0.15
    assert "weighted to your texts' mix" in weighted.promise.summary
    assert decided(weighted, file).labels == decided(classifier, file).labels

    stored = Classifier(Scripted(), Rule.from_json(json.loads(json.dumps(weighted.rule.as_json()))))
    assert stored.promise == weighted.promise
    assert for_file(stored, FILE).promise == classifier.promise


def test_tests_that_are_easier_than_the_file_guarantee_nothing():
    easy = [example for example in TESTS if float(example.row.text.split()[1]) > 0.75]
    assert for_file(resting_on(easy, 0.2), FILE).promise.flaw is Flaw.UNLIKE


def test_a_random_row_of_no_class_is_an_error_unless_it_is_caught():
    def with_strangers(word):
        rows = (Row.of(f"a 0.9900 b {word}{n:04}") for n in range(100))
        return resting_on(TESTS + [Example(row, (), origin=Origin.TEST) for row in rows], 0.15).promise

    assert with_strangers("own").threshold is None
    assert with_strangers("far").share > 0.5


def test_a_texts_flags_do_not_depend_on_its_batch():
    classifier, texts = resting_on(TESTS, 0.08), FILE[:40]
    alone = [decided(classifier, [text]).handed_over[0] for text in texts]
    assert alone == decided(classifier, texts).handed_over.tolist()
    assert set(alone) == {True, False}


def test_skipped_and_deleted_random_rows_count_as_errors_until_they_are_labelled():
    classifier = resting_on(drawn(100, 0, origin=Origin.RANDOM, errors=(0, 0, 0, 0)), 0.05)

    def lacking(skipped=(), deleted=0):
        parts = classifier.held_out, classifier.answerer, classifier.topic
        held_out = with_unanswered(*parts, [example.labelled(None) for example in skipped], deleted)
        return Rule.from_json(classifier.with_held_out(held_out).rule.as_json()).promise

    assert lacking().share > 0.9
    assert lacking(deleted=6).threshold is None
    assert "count as errors until labelled: 6" in lacking(deleted=6).summary
    assert lacking([answered("a", "a", 0.999, "b", n) for n in range(6)]).threshold is None
    assert lacking([answered("a", "a", 0.55, "b", n) for n in range(6)]).share > 0.9, "they go for review"


def test_a_row_that_was_labelled_before_a_class_existed_does_not_count():
    tests = [replace(example, unchecked=("d",)) for example in TESTS[:150]] + TESTS[150:]
    assert resting_on(tests).promise.held_out == 250


@pytest.mark.parametrize("max_error", [None, 0.05])
def test_clean_test_rows_do_not_let_an_unsure_answer_through(max_error):
    classifier = resting_on(drawn(200, 0, errors=(0, 0, 0, 0)), max_error)
    texts = [answered("a", "a", confidence, "b", 1) for confidence in (0.51, 0.7, 0.95)]
    assert decided(classifier, texts).off_topic.tolist() == [True, False, False]
    assert decided(classifier, texts).handed_over.tolist() == [True, False, False]
    assert decided(classifier, drawn(1000, 1, errors=(0, 0, 0, 0))).handed_over.mean() < 0.06
    assert decided(classifier.with_rule(min_confidence=0.8), texts).handed_over.tolist() == [
        True,
        True,
        False,
    ]
    assert not decided(classifier.with_rule(min_confidence=0), texts).handed_over.any()
    with pytest.raises(InputError, match="from 0 to 1"):
        classifier.with_rule(min_confidence=80)


def test_only_a_file_that_has_drifted_gets_a_rule_of_its_own():
    classifier = resting_on(drawn(1500, 0), 0.15)
    assert classifier.for_file(decided(classifier, FILE[:500]).answers) == (classifier, None)
    shifted = drawn(1000, 3, mix=(1, 1, 1, 7))
    adapted, notice = classifier.for_file(decided(classifier, shifted[:500]).answers)
    assert "set for this file" in notice
    assert outcome(adapted, shifted)[1] <= 0.15 < outcome(classifier, shifted)[1]


def test_the_rows_that_are_asked_for_usually_suffice():
    asked = resting_on([], 0.1, rivals=5).promise.needed
    samples = (drawn(asked, seed, origin=Origin.RANDOM, errors=(0.06,) * 4) for seed in range(20))
    assert sum(resting_on(rows, 0.1, rivals=5).promise.threshold is not None for rows in samples) >= 16
    unlucky = drawn(12, 0, errors=(0, 0, 0, 0)) + [answered("a", "b", 0.99, "a", n) for n in range(2)]
    assert "too few" in resting_on(unlucky, 0.1).promise.summary
