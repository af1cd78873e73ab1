"""Shares through Python and the command."""

import csv
from datetime import date
from itertools import count

import openpyxl
import pandas as pd
import pytest

from fewshot_core import shares
from fewshot_core.core.errors import InputError
from fewshot_core.deploy.classifier import Classifier
from fewshot_core.evaluation.scoring import cross_validate
from fewshot_core.methods.baselines import Embedding, Majority

from ..support.messages import messages, write_csv

LEARNED = set(messages(120))
FRESH = [row for row in messages(900, seed=1) if row not in LEARNED]
# A fifth is billing, and any run of rows is as good as a random sample.
ANSWERS = [row for number, row in enumerate(FRESH[:800]) if row[1] == "shipping" or number % 8 < 2]
TEXTS, LABELS = (list(column) for column in zip(*ANSWERS, strict=True))
BILLING = LABELS.count("billing") / len(ANSWERS)


def holds(share, truth=BILLING):
    return share.low <= truth <= share.high


@pytest.fixture
def useless():
    return Majority().fit(["an invoice", "a refund", "a parcel"], ["billing", "billing", "shipping"])


@pytest.fixture
def classifier(one_label):
    return one_label


@pytest.fixture
def cross_validated(classifier):
    score = cross_validate(classifier, classifier.plan_.task, 0)
    return Classifier.of(classifier).resting_on(classifier.examples_, score)


def test_checked_rows_correct_even_a_useless_classifier(useless, classifier):
    counted = shares(useless, TEXTS)
    assert (counted.basis, counted.groups[0].shares["billing"].low) == ("examples", None)
    assert "Check 100 rows drawn at random" in counted.method
    poor, good = (
        shares(c, TEXTS, TEXTS[:100], LABELS[:100]).groups[0].shares["billing"] for c in (useless, classifier)
    )
    assert holds(poor) and holds(good)
    assert good.high - good.low < 0.75 * (poor.high - poor.low)


def test_held_out_rows_give_a_rough_interval_unless_they_were_easier(cross_validated):
    rough = shares(cross_validated, TEXTS)
    assert rough.method.startswith("Rough")
    assert holds(rough.groups[0].shares["billing"])
    torn = [
        f"{billing} {shipping}"
        for (billing, _), (shipping, _) in zip(FRESH[:400:2], FRESH[1:400:2], strict=True)
    ]
    assert shares(cross_validated, torn).groups[0].shares["billing"].low is None


def test_blanks_groups_and_weights(classifier):
    texts, labels = [*TEXTS, "", "  "], [*LABELS, "shipping", "shipping"]
    weights = [4 if label == "billing" else 1 for label in labels]
    found = shares(classifier, texts, TEXTS[:200], LABELS[:200], by=labels, weights=weights)
    whole, billing, shipping = found.groups
    assert (whole.group, whole.rows, whole.blank, shipping.blank) == (None, len(ANSWERS), 2, 2)
    assert holds(whole.shares["billing"], 4 * BILLING / (1 + 3 * BILLING))
    assert billing.shares["billing"].share == pytest.approx(1, abs=0.01)
    assert found.differences == ("billing", "shipping")


def test_few_checked_rows_give_shares_that_add_up_and_no_intervals_by_group(tiny_model):
    texts, labels = zip(*sorted(LEARNED), strict=True)
    three = ["other" if number % 3 == 0 else label for number, label in enumerate(labels)]
    method = Embedding(sentence_model=tiny_model).fit(texts, three)
    found = shares(method, TEXTS, TEXTS[:12], LABELS[:12], by=[number % 4 for number in range(len(TEXTS))])
    for group in found.groups:
        assert sum(own.share for own in group.shares.values()) == pytest.approx(1)
    assert "fewer than 5 checked rows has no interval" in found.method
    assert found.differences == ()


def test_a_frequent_example_counts_under_its_own_label(useless):
    found = shares(useless, ["A  PARCEL"] * len(ANSWERS) + TEXTS, TEXTS[:100], LABELS[:100])
    assert found.groups[0].shares["billing"].share == pytest.approx(BILLING / 2, abs=0.02)


def test_a_label_that_the_classifier_lacks_and_none_of_these(classifier):
    labels = ["other"] * 10 + [[]] * 10 + LABELS[20:100]
    found = shares(classifier, TEXTS, TEXTS[:100], labels)
    assert found.groups[0].shares["other"].share == pytest.approx(0.1)
    assert sum(own.share for own in found.groups[0].shares.values()) == pytest.approx(0.9, abs=0.01)


def test_several_labels_may_be_a_frame_whose_columns_are_in_any_order(several_labels):
    both = [f"{a} {b}" for a, b in zip(TEXTS[:60], reversed(TEXTS), strict=False)]
    marks = [[*{a, b}] for a, b in zip(LABELS[:60], reversed(LABELS), strict=False)]
    frame = pd.DataFrame({name: [int(name in own) for own in marks] for name in ("shipping", "billing")})
    for labels in (marks, frame):
        found = shares(several_labels, both, both, labels).groups[0].shares
        assert {name: own.count for name, own in found.items()} == frame.sum().to_dict()
        assert {name: own.share for name, own in found.items()} == pytest.approx(frame.mean().to_dict())


def test_non_answers_are_counted_apart_and_the_list_can_change(classifier):
    texts = [*TEXTS[:12], "N/A", "-99", ".", "NS/NC", "n/a", "None"]
    found = shares(classifier, texts)
    assert (found.groups[0].rows, found.groups[0].blank) == (13, 5)
    assert found.non_answers == {"N/A": 2, "-99": 1, ".": 1, "NS/NC": 1}
    assert any('"None" (1)' in warning for warning in found.warnings)
    changed = shares(classifier, texts, non_answers=["none"], real_answers=["-99", "."])
    assert changed.non_answers == {"N/A": 2, "NS/NC": 1, "None": 1}


def test_texts_that_the_classifier_cannot_read_are_named_and_left_out():
    german = ["Im Lesesaal ist es immer viel zu laut.", "Es gibt zu wenige neue Bücher in den Regalen."]
    english = ["The parcel was late and the courier lost it", "Why was my card charged twice for this?"]
    useless = Majority().fit(
        [*english, "Please send me the invoice again"], ["shipping", "billing", "billing"]
    )
    english_only = Classifier.of(useless)
    english_only.answerer.is_multilingual = False  # as with RoBERTa
    found = shares(english_only, [*german, *TEXTS[:6]])
    assert (found.groups[0].rows, found.groups[0].base) == (8, 6)
    assert "reads only English, and 2 of the texts" in found.warnings[0]


def test_several_groupings_at_once_and_predictions_are_compared_as_predictions(classifier):
    found = shares(classifier, TEXTS, by={"truth": LABELS, "chance": [n // 7 % 3 for n in range(len(TEXTS))]})
    assert [group.by for group in found.groups] == [None, *["truth"] * 2, *["chance"] * 3]
    assert [each.differences for each in found.groupings] == [("billing", "shipping"), ()]
    assert found.comparison.startswith('The predictions of these differ between the groups of "truth"')


def test_the_sample_that_suggest_draws_is_read_by_the_same_column(fewshot, saved, tmp_path):
    remarks = (
        f"I have been coming here for {years} years and have always been made welcome" for years in count()
    )
    rows = [
        (text, remark if n < 30 else "")
        for n, (text, remark) in enumerate(zip(TEXTS[:60], remarks, strict=False))
    ]
    file = write_csv(tmp_path / "survey.csv", rows, "What went wrong?,Anything else?")
    column = "--text-column", "What went wrong?"
    fewshot("suggest", file, *column, "--at-random", "--count", 20, "--output", tmp_path / "sample.csv")
    sample = pd.read_csv(tmp_path / "sample.csv")
    sample.assign(label=sample.iloc[:, 0].map(dict(ANSWERS))).to_csv(tmp_path / "checked.csv", index=False)
    found, _ = fewshot("shares", saved, file, *column, "--checked", tmp_path / "checked.csv", "--json")
    assert (found["basis"], found["groups"][0]["checked"]) == ("checked", 20)


def test_rows_that_are_no_random_sample_correct_no_others(classifier):
    learned, their_labels = zip(*sorted(LEARNED), strict=True)
    trained_on = shares(classifier, [*TEXTS, *learned], learned, their_labels)
    picked = [text for text, label in ANSWERS if label == "billing"][:60]
    one_class = shares(classifier, TEXTS, picked, ["billing"] * 60)
    assert (trained_on.basis, one_class.basis) == ("examples", "examples")
    assert "learned from the checked rows" in trained_on.warnings[0]
    assert "no random sample" in one_class.warnings[0]


@pytest.mark.parametrize(
    ("texts", "options", "cause"),
    [
        ([], {}, "no texts"),
        (["", " "], {}, "blank"),
        (["a", "b"], {"by": ["x"]}, "2 texts and 1 groups"),
        (["a", "b"], {"weights": [1, -1]}, "weight of text 2"),
        (["a", "b"], {"weights": [1, float("nan")]}, "weight of text 2"),
        (["a", "b"], {"checked": ["c"], "checked_labels": ["billing"]}, 'not in the file, such as "c"'),
    ],
)
def test_bad_input_names_the_cause(useless, texts, options, cause):
    with pytest.raises(InputError, match=cause):
        shares(useless, texts, **options)


def test_the_workbook_comes_back_with_the_shares_that_python_gives(fewshot, saved, classifier, tmp_path):
    book = openpyxl.Workbook()
    days = [date(2026, 1 + number % 3, 5) for number in range(len(TEXTS))]
    for row in [
        ("When", "What could we improve?", "Weight"),
        *zip(days, TEXTS, [1.5] * len(TEXTS), strict=True),
    ]:
        book.active.append(row)
    book.save(file := tmp_path / "survey.xlsx")
    checked = write_csv(
        tmp_path / "checked.csv", [(text.upper(), label.title()) for text, label in ANSWERS[:90]]
    )
    options = ("--checked", checked, "--by", "when", "--weight", "Weight")
    printed, _ = fewshot("shares", saved, file, *options, "--output", tmp_path / "out.xlsx", "--json")

    expected = shares(classifier, TEXTS, TEXTS[:90], LABELS[:90], by=days)
    assert (printed["basis"], printed["by_month"]) == ("checked", True)
    assert [group["group"] for group in printed["groups"]] == [None, "2026-01", "2026-02", "2026-03"]
    for group, own in zip(printed["groups"], expected.groups, strict=True):
        assert group["shares"]["billing"] == pytest.approx(vars(own.shares["billing"]), abs=1e-4)
    rows, sheet = (list(each.values) for each in openpyxl.load_workbook(tmp_path / "out.xlsx"))
    assert (rows[1][0].date(), *rows[1][1:4]) == (days[0], TEXTS[0], 1.5, LABELS[0])
    assert sheet[1][:3] == ("(all)", "billing", round(printed["groups"][0]["shares"]["billing"]["share"], 4))
    assert printed["method"] in [row[0] for row in sheet]

    shown, _ = fewshot("shares", saved, file, *options, "--output", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as table:
        assert [row["group"] for row in csv.DictReader(table)][::2] == [
            "(all)",
            "2026-01",
            "2026-02",
            "2026-03",
        ]
    assert "No share differs" in shown
    assert "Nope" in fewshot("shares", saved, file, "--by", "Nope", code=2)[1]
