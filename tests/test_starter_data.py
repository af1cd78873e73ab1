"""The bundled tasks and the template library, read as plain JSON."""

import json
import re
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[1] / "data"
KINDS = {kind["id"]: kind for kind in json.loads((DATA / "templates.json").read_bytes())["kinds"]}
TASKS = {path.stem: json.loads(path.read_bytes()) for path in sorted((DATA / "tasks").glob("*.json"))}

each_task = pytest.mark.parametrize("task", TASKS.values(), ids=list(TASKS))


def rows_of(task):
    parts = (task.get(part, ()) for part in ("train", "test", "checked", "pile", "tries"))
    return [task["query"], *(row for part in parts for row in part)]


def check_templates(templates, pair):
    slots = ["{mask}", "{text_b}", "{text}"] if pair else ["{mask}", "{text}"]
    assert len(set(templates)) == len(templates) >= 3
    for template in templates:
        assert sorted(re.findall(r"\{.*?\}", template)) == slots, template


def test_tasks_have_a_fixed_order():
    order = {name: task["order"] for name, task in TASKS.items()}
    assert order == {
        "messages": 1,
        "reviews": 2,
        "tickets": 3,
        "questions": 4,
        "pairs": 5,
        "hotels": 6,
        "survey": 7,
    }


def test_the_first_task_has_enough_test_rows_for_a_verdict():
    assert len(TASKS["messages"]["test"]) >= 200


def test_the_task_with_several_labels_has_texts_with_none_one_and_more():
    for split in ("train", "test"):
        labels = [row["labels"] for row in TASKS["hotels"][split]]
        assert {len(own) for own in labels} == {0, 1, 2, 3}
        counts = Counter(label for own in labels for label in own)
        assert set(counts) == set(TASKS["hotels"]["label_words"]) and min(counts.values()) >= 12


def test_the_survey_has_a_codebook_a_checked_sample_and_a_pile_with_dates_and_segments():
    survey = TASKS["survey"]
    assert not survey["train"] and len(survey["checked"]) == 60
    assert {label for row in survey["checked"] for label in row["labels"]} == set(survey["descriptions"])
    assert {tuple(row) for row in survey["pile"]} == {("date", "segment", "text")}
    assert len({row["date"][:7] for row in survey["pile"]}) == 4


@pytest.mark.parametrize("name", ["messages", "reviews", "tickets", "questions", "pairs"])
def test_splits_are_balanced(name):
    task = TASKS[name]
    for split, count in (("train", 16), ("test", max(12, len(task["test"]) // len(task["label_words"])))):
        assert Counter(row["label"] for row in task[split]) == dict.fromkeys(task["label_words"], count)


@each_task
def test_no_text_nearly_repeats_across_train_test_and_query(task):
    texts = [row["text"] for row in rows_of(task)]
    words = [set(re.findall(r"\w+", text.lower())) for text in texts]
    for a, b in combinations(words, 2):
        assert len(a & b) / len(a | b) < 0.6, (a, b)


@each_task
def test_task_fits_its_kind(task):
    pair = KINDS[task["kind"]]["pair"]
    check_templates(task["templates"], pair)
    assert all(bool(row.get("text_b")) == pair for row in rows_of(task))


@each_task
def test_label_words_are_distinct(task):
    assert len(set(task["label_words"].values())) == len(task["label_words"])


@each_task
def test_provenance_credits_a_model(task):
    assert task["provenance"] == "Model-written and model-labelled for Fewshot Lab."


@pytest.mark.parametrize("kind", KINDS.values(), ids=list(KINDS))
def test_library_kind_is_well_formed(kind):
    check_templates(kind["templates"], kind["pair"])
    for name in kind["label_words"]:
        assert re.fullmatch(r"[a-z0-9 ]+", name) and not name.isdigit(), name


@pytest.mark.parametrize(
    ("expected", "classes"),
    [
        ("sentiment", ["negative", "neutral", "mixed", "positive"]),
        ("rating", ["very negative", "negative", "neutral", "mixed", "positive", "very positive"]),
        ("rating", ["1 star", "2 stars", "3 stars", "4 stars", "5 stars"]),
        ("emotion", ["anger", "fear", "joy", "love", "sadness", "surprise"]),
        ("question", ["abbreviation", "description", "entity", "human", "location", "number"]),
        ("inference", ["entailment", "not entailment"]),
        ("paraphrase", ["duplicate", "not duplicate"]),
    ],
)
def test_first_covering_kind_gives_common_classes_distinct_words(expected, classes):
    kind = next(kind for kind in KINDS.values() if set(classes) <= set(kind["label_words"]))
    assert kind["id"] == expected
    assert len({kind["label_words"][name] for name in classes}) == len(classes)
