"""Label words, and the prompt that is chosen when none is given."""

import numpy as np
import pytest

from fewshot_core import PVZero
from fewshot_core.core.errors import InputError
from fewshot_core.prompts.label_words import as_meant, check_label_words, split_words
from fewshot_core.prompts.library import default_label_words, likeliest_kind, task_kinds
from fewshot_core.prompts.template import parse_templates

from ..support.engine import QUERIES, TEMPLATE, TEXTS, build

NUMBERS = [0] * 6 + [1] * 6


def test_words_are_cleaned_and_put_in_the_order_of_the_classes():
    given = {1: ["very  good", "very good", " fine"], 0: "card_payment_fee", 2: "unused"}
    checked = check_label_words(given, ["0", "1"])
    assert list(checked.items()) == [("0", ("card payment fee",)), ("1", ("very good", "fine"))]
    assert split_words(" great, very good ,,") == ("great", "very good")


@pytest.mark.parametrize("collection", [list, tuple, set, np.array])
def test_several_words_may_come_in_any_collection(collection):
    assert check_label_words({"a": collection(["good", "great"])}, ["a"]) == {"a": ("good", "great")}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"a": "good"}, 'no label word for "b"'),
        ({"a": "good", "b": " "}, 'no label word for "b"'),
        ({"a": "good", "b": [None]}, 'no label word for "b"'),
        ({"a": "good", "b": ["bad", "good"]}, '"a" and "b" have the same label word, "good"'),
        ({"a": "good", "b": "x" * 201}, "over 200 characters"),
        (["good", "bad"], "as a mapping"),
        ({"a": "good", "b": "<mask>"}, "<mask> is a placeholder"),
        ({"a": "good", "b": "[MASK]"}, "is a placeholder"),
    ],
)
def test_bad_label_words_name_the_cause(given, cause):
    with pytest.raises(InputError, match=cause) as caught:
        check_label_words(as_meant(given), ["a", "b"])
    assert caught.value.field == "label_words"


@pytest.mark.parametrize(
    "words", [("deactivate", "deactivation"), ("card", "card fee"), ("euro to pound", "pound to euro")]
)
def test_words_that_share_tokens_stay_distinct(tiny_model, words):
    method = PVZero(TEMPLATE, dict(enumerate(words)), model=tiny_model).fit(TEXTS[:12], NUMBERS)
    assert np.ptp(method.predict_proba(QUERIES)[:, 0]) > 0.01


@pytest.mark.parametrize("printed", ["Ġgreat", "▁great"])
def test_a_word_as_a_vocabulary_prints_it_is_that_word(tiny_model, printed):
    plain, marked = (
        PVZero(TEMPLATE, {0: "terrible", 1: word}, model=tiny_model).fit(TEXTS[:12], NUMBERS)
        for word in ("great", printed)
    )
    assert marked.predict_proba(QUERIES).tolist() == plain.predict_proba(QUERIES).tolist()


def test_an_emoji_is_shown_whole_with_its_count_of_tokens(backbone):
    assert backbone.tokenizer.pieces("🙂") == ("🙂 (4 tokens)",)


@pytest.mark.parametrize("name", ["pv-zero", "icl", "icl-cc", "consprompt"])
def test_classes_named_0_and_1_ask_for_words(tiny_model, name):
    with pytest.raises(InputError, match='"0", "1" tells the model nothing') as caught:
        build(name, tiny_model, label_words=None).fit(TEXTS[:12], NUMBERS)
    assert caught.value.field == "label_words"


@pytest.mark.filterwarnings("ignore:The classes are numbers")
@pytest.mark.parametrize("name", ["knn-c", "majority", "embedding"])
def test_methods_that_need_no_words_run_on_0_and_1(tiny_model, name):
    method = build(name, tiny_model)
    if name == "knn-c":
        method.set_params(label_words=None, tau=0.1)
    if name == "embedding":
        method.set_params(c=1e6)
    method.fit(TEXTS[:11], NUMBERS[:11])
    assert method.predict(TEXTS[:11]).tolist() == ([0] * 11 if name == "majority" else NUMBERS[:11])
    assert any("neighbours answer alone" in note for note in method.notes_) == (name == "knn-c")


@pytest.mark.parametrize(
    ("classes", "pair", "kind", "words"),
    [
        (["NEGATIVE", "Positive"], False, "sentiment", ["terrible", "great"]),
        (["negative", "positive", "very_negative"], False, "rating", ["bad", "good", "terrible"]),
        (["contradiction", "entailment"], True, "inference", ["No", "Yes"]),
        (
            ["card_fee", "LostCard", "TOP-UP", "ATM"],
            False,
            "topic",
            ["card fee", "lost card", "top up", "ATM"],
        ),
        (["C", "C++", "class", "python"], False, "topic", ["C", "C++", "class", "python"]),
        (["before", "after"], True, "pair", ["before", "after"]),
        (["0", "-1", "LABEL_2", "class 3", "c4", "1.5"], False, "topic", [None] * 6),
    ],
)
def test_defaults_follow_from_the_class_names(classes, pair, kind, words):
    assert likeliest_kind(classes, pair).id == kind
    assert list(default_label_words(classes, pair).values()) == [(word,) if word else () for word in words]


@pytest.mark.parametrize("kind", task_kinds(), ids=lambda kind: kind.id)
def test_every_library_template_reads_the_fields_of_its_kind(kind):
    for template in parse_templates(kind.templates):
        assert set(template.fields) == ({"text", "text_b"} if kind.pair else {"text"})
