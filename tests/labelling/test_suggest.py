"""Choosing texts to label."""

import csv

import numpy as np
import pytest

from fewshot_core.core.errors import InputError
from fewshot_core.labelling.choosing import choose
from fewshot_core.labelling.suggesting import suggest
from fewshot_core.runtime.sentences import SentenceModel

from ..support.messages import messages, write_csv


def around(homes, noise=0.03):
    return np.eye(16)[homes] + np.random.default_rng(0).normal(0, noise, (len(homes), 16))


def test_the_first_texts_cover_uneven_groups_and_the_largest_comes_first():
    homes = np.repeat([3, 2, 1, 0], [10, 20, 40, 200])
    assert homes[choose(["a"] * len(homes), around(homes), [], 4)].tolist() == [0, 1, 2, 3]


def test_a_group_that_has_its_label_is_passed_over():
    homes = np.array([0, *np.repeat([0, 1, 2], [100, 30, 10])])
    assert homes[1:][choose(["a"] * len(homes), around(homes), ["x"], 2)].tolist() == [1, 2]


def test_with_labels_the_texts_between_the_classes_are_offered():
    homes = np.array([0, 1] * 48)
    vectors = np.vstack([around(homes), (around([0] * 50) + around([1] * 50)) / 2])
    assert min(choose(["a"] * len(vectors), vectors, list("xy" * 3), 5)) >= 90


def test_where_the_labels_follow_how_texts_begin_new_beginnings_are_offered():
    openings = ["who", "when"] * 10 + ["who", "when"] * 40 + ["why", "where"] * 25
    texts, topics = [f"{word} is it" for word in openings], np.arange(len(openings)) // 2 % 8
    chosen = choose(texts, around(topics), openings[:20], 4)
    assert {openings[20 + index] for index in chosen} == {"why", "where"}


def test_texts_with_one_vector_still_give_as_many_as_were_asked_for():
    assert len(set(choose(list("abcdefgh"), np.ones((8, 4)), [], 5))) == 5


def test_only_a_sample_of_a_large_pool_is_read(monkeypatch):
    read = []
    monkeypatch.setattr(
        SentenceModel, "encode", lambda _, t: read.extend(t) or around(np.arange(len(t)) % 16)
    )
    chosen = suggest([f"text {n}" for n in range(50_000)], 10)
    assert (len(read), len(set(chosen))) == (3000, 10)
    assert {f"text {n}" for n in chosen} <= set(read)
    assert max(chosen) > 3000
    with pytest.raises(InputError, match="one label per text"):
        suggest(["a"], 1, ["b"])


def test_the_command_offers_new_rows_with_their_columns_and_reads_them_back(fewshot, tmp_path):
    rows = messages(40)
    texts = [text for text, _ in rows] + ["", rows[20][0].upper()]
    pool = write_csv(tmp_path / "pool.csv", [(f"T{n}", text) for n, text in enumerate(texts)], "id,message")
    train, output = write_csv(tmp_path / "train.csv", rows[:10]), tmp_path / "next.csv"
    command = "suggest", pool, "--train", train, "--json", "--count"
    result, _ = fewshot(*command, 6, "--output", output)
    assert result["texts"] == [texts[row] for row in result["rows"]]
    assert fewshot(*command, 6)[0] == result
    sheet = list(csv.DictReader(output.read_text(encoding="utf-8-sig").splitlines()))
    assert sheet == [{"id": f"T{row}", "message": texts[row], "label": ""} for row in result["rows"]]

    everything, err = fewshot(*command, 99)
    assert everything["rows"] == list(range(10, 40))
    assert "only 30 different texts" in err
    drawn = [fewshot(*command, 5, "--at-random", "--seed", seed)[0]["rows"] for seed in (0, 1)]
    assert drawn[0] != drawn[1]
    assert len(fewshot("suggest", pool, "--count", 3)[0].splitlines()) == 4
    assert "is an input" in fewshot("suggest", pool, "--output", pool, code=2)[1]


def test_a_text_without_a_label_is_still_to_be_offered():
    texts = [text for text, _ in messages(6)]
    labels = ["a", float("nan"), None, "", ["a", "b"], []]
    assert suggest(texts, 9, texts, labels) == [1, 2, 3]
    assert len(suggest(texts, 2, texts, labels)) == 2


def test_a_random_sample_is_of_rows_and_so_has_a_frequent_text_often():
    texts = ["Thanks", "known", ""] * 300 + [f"text {n}" for n in range(300)]
    drawn = [texts[row] for row in suggest(texts, 100, ["KNOWN"], ["a"], at_random=True)]
    assert (35 < drawn.count("Thanks") < 65, {"known", ""} & set(drawn)) == (True, set())


def test_a_sheet_that_was_labelled_since_is_kept_and_its_texts_are_not_offered_again(fewshot, tmp_path):
    pool = write_csv(tmp_path / "pool.csv", [(f"@acme {text}",) for text, _ in messages(12)], "text")
    first = tmp_path / "first.csv"
    command = "suggest", pool, "--count", 6, "--json", "--output", first
    offered = fewshot(*command)[0]["rows"]
    header, *lines = first.read_text(encoding="utf-8-sig").splitlines()
    first.write_text(labelled := "\n".join([header, *(line + "ab"[n % 2] for n, line in enumerate(lines))]))
    result, _ = fewshot(*command)
    assert ((kept := tmp_path / "first.old.csv").read_text(), kept.name in result["warnings"][0]) == (
        labelled,
        True,
    )
    assert not set(offered) & set(fewshot("suggest", pool, "--train", kept, "--json")[0]["rows"])


def test_the_readers_warnings_are_passed_on(fewshot, tmp_path):
    pool = write_csv(tmp_path / "pool.csv", [("1", "CafÃ© was shut"), ("2", "Fine")], "id,text")
    train = write_csv(tmp_path / "train.csv", [("One", "a"), ("Two", "b"), ("Two", "a")])
    warnings = " ".join(fewshot("suggest", pool, "--train", train, "--json")[0]["warnings"])
    assert ("garbled" in warnings, "more than one label" in warnings) == (True, True)
