"""Each method's answer follows from the numbers that Why shows."""

import re

import numpy as np
import pytest
from scipy.special import expit, softmax

from fewshot_core.app.session.reasons import Reasons
from fewshot_core.app.session.view import Card
from fewshot_core.core.rows import Row
from fewshot_core.explain.walkthrough import walk_through
from fewshot_core.methods.capabilities import HasSources
from ui.tabs.compare.cards import summary_of
from ui.tabs.why.steps import draw_steps

from ..support.engine import LABELS, QUERIES, TEMPLATE, TEXTS, build
from .support import table_in, text_of

TEXT = QUERIES[0]
TWO_TEMPLATES = [TEMPLATE, "{mask}: {text}"]
FIVE_CLASSES = [f"class {number % 5}" for number in range(len(TEXTS))]


def card_of(method):
    about = method.description
    shares = method.shares() if isinstance(method, HasSources) else {}
    return Card(
        about.name, about.title, about.summary, False, False, settings=method.plan_.settings, shares=shares
    )


def shown(method, text=TEXT):
    walk = walk_through(method, Row.of(text))
    return draw_steps(card_of(method), Reasons(walkthrough=walk), walk, {})


def answer_of(method):
    return dict(zip(method.class_names_, method.predict_proba([TEXT])[0], strict=True))


def number(cell):
    return 0.0 if cell.startswith("<") else float(cell.rstrip("%"))


def assert_gives_the_answer(method, columns, probabilities, within):
    """The last column may stand for all the classes that have none."""
    answer = answer_of(method)
    others = sum(probability for label, probability in answer.items() if label not in columns)
    assert list(probabilities) == pytest.approx([answer.get(label, others) for label in columns], abs=within)


@pytest.mark.parametrize("name", ["pv-zero", "consprompt"])
def test_the_label_words_in_the_blank_rescale_to_the_answer(tiny_model, name):
    method = build(name, tiny_model).fit(TEXTS, LABELS)
    steps = shown(method)
    _, *rows = table_in(steps, "label-words")
    in_the_blank = np.array([number(row[1]) for row in rows])
    assert_gives_the_answer(
        method, [row[2].split()[0] for row in rows], in_the_blank / in_the_blank.sum(), 0.005
    )
    assert f"{TEXT} It was ? ." in text_of(steps)
    assert method.top_words(TEXT, 1)[0][0] in text_of(steps)
    assert ("Before training" in steps) == (name == "consprompt")


@pytest.mark.parametrize(
    ("name", "settings", "examples"),
    [
        ("pv-zero", {"templates": TWO_TEMPLATES}, None),
        ("icl", {}, None),
        ("icl-cc", {"templates": TWO_TEMPLATES}, None),
        ("knn-c", {}, None),
        ("knn-c", {"use_ans": False, "lam": 0.3, "templates": TWO_TEMPLATES}, None),
        ("knn-c", {"k_max": 32}, 14),
        ("consprompt", {}, 14),
    ],
)
def test_the_weighted_parts_add_up_to_the_answer(tiny_model, name, settings, examples):
    """With 14 examples one class is scarce, and the untrained model takes a part."""
    kept = np.argsort(LABELS, kind="stable")[:examples].tolist()
    method = build(name, tiny_model, **settings).fit([TEXTS[i] for i in kept], [LABELS[i] for i in kept])
    header, *rows, total = table_in(shown(method), "sum")
    parts = np.array([[number(cell) for cell in row[1:]] for row in rows])
    assert len(rows) >= 2
    assert_gives_the_answer(method, header[1:], parts.sum(axis=0) / 100, 0.003)
    assert_gives_the_answer(method, header[1:], [number(cell) / 100 for cell in total[1:]], 0.0006)
    assert parts.sum(axis=1) == pytest.approx([number(row[0].split()[-1]) for row in rows], abs=0.7)


def test_icl_shows_the_demonstrations_and_label_words_of_its_first_prompt(tiny_model):
    method = build("icl", tiny_model).fit(TEXTS, LABELS)
    steps = shown(method)
    demonstrations = [text_of(found) for found in re.findall(r"<small>[^×<]*</small>", steps)]
    assert len(demonstrations) == 3
    assert all(text in method.prompts_for(TEXT)[0] for text in demonstrations)
    words = {row[2].split()[0]: number(row[1]) for row in table_in(steps, "label-words")[1:]}
    header, first, *_ = table_in(steps, "sum")
    rescaled = [50 * words[label] / sum(words.values()) for label in header[1:]]
    assert [number(cell) for cell in first[1:]] == pytest.approx(rescaled, abs=0.3)


def test_blends_evidence_adds_up_to_its_answer_among_many_classes(tiny_model):
    method = build("blend", tiny_model, label_words=None).fit(TEXTS, FIVE_CLASSES)
    header, *rows, total, _ = table_in(shown(method), "evidence")
    assert header[-1] == "2 others"
    sums = np.array([[number(cell) for cell in row[1:-1]] for row in rows]).sum(axis=0)
    assert_gives_the_answer(method, header[1:], softmax([*sums, number(total[-1])]), 0.01)


def test_with_several_labels_the_steps_give_each_labels_own_probability(tiny_model):
    labels = [
        [label, "long"] if len(text) > 20 else [label] for text, label in zip(TEXTS, LABELS, strict=True)
    ]
    blend, knnc = (
        build(name, tiny_model, label_words=None).fit(TEXTS, labels) for name in ("blend", "knn-c")
    )
    header, *rows, _, _ = table_in(shown(blend), "evidence")
    sums = np.array([[number(cell) for cell in row[1:]] for row in rows]).sum(axis=0)
    assert_gives_the_answer(blend, header[1:], expit(sums), 0.01)
    header, votes, _ = table_in(shown(knnc), "sum")
    assert_gives_the_answer(knnc, header[1:], [number(cell) / 100 for cell in votes[1:]], 0.001)


@pytest.mark.parametrize("name", ["majority", "embedding", "fine-tune", "p-tuning", "perfect"])
def test_a_method_of_another_kind_still_ends_in_its_answer(tiny_model, name):
    method = build(name, tiny_model).fit(TEXTS, LABELS)
    label, probability = max(answer_of(method).items(), key=lambda item: item[1])
    assert f"{label} {probability:.0%}".replace("100%", ">99%") in text_of(shown(method))


def test_without_demonstrations_nothing_is_said_to_come_from_icl(tiny_model):
    knnc, icl = (build(name, tiny_model, demo_sets=0).fit(TEXTS, LABELS) for name in ("knn-c", "icl"))
    assert "ICL" not in text_of(shown(knnc)) + summary_of(card_of(knnc))
    assert "no demonstrations" in summary_of(card_of(icl))
    assert "ICL's answer" in text_of(shown(build("knn-c", tiny_model).fit(TEXTS, LABELS)))


def test_a_users_text_stays_text_in_every_step(tiny_model):
    steps = shown(build("pv-zero", tiny_model).fit(TEXTS, LABELS), "<img src=x> & {so}")
    assert "<img" not in steps
    assert "<img src=x> & {so}" in text_of(steps)
