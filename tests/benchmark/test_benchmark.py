"""The papers' protocol, on a small model-written data folder."""

import json
import shutil
from dataclasses import replace

import pytest

from fewshot_core.benchmark.hub import HUB_TASKS, fetch_task
from fewshot_core.benchmark.prompts import read_prompts
from fewshot_core.benchmark.protocol import (
    PAIR_TASKS,
    SINGLE_TASKS,
    Protocol,
    cells,
    set_aside_test,
)
from fewshot_core.benchmark.results import CellResult, published
from fewshot_core.core.rows import Example, Row, count_labels
from fewshot_core.evaluation.variant_names import KNNC_ABLATIONS
from fewshot_core.methods.base import Method
from fewshot_core.readers import read_file

WORDS = {"negative": "terrible", "positive": "great"}
STRIP = (
    "All trailing punctuation is stripped from {text_b}. The pair separator goes immediately before {mask}."
)
DROP = "Last CHARACTER of {text} is dropped whatever it is; first letter of {text_b} is lower-cased."
TEMPLATES = {
    "sst2": {
        "perfect": [
            {"template": t, "label_words": WORDS} for t in ("{text} A {mask} one.", "{text} It was {mask}.")
        ]
    },
    "rte": {
        "perfect": [{"template": "{text_b}? {mask}, {text}", "label_words": WORDS, "notes": STRIP}],
        "lm-bff": [{"template": "{text}? {mask}, {text_b}", "label_words": WORDS, "notes": DROP}],
    },
}


def rows(split, count, **fields):
    return [
        Example(Row.of({"text": f"A {split} text {n}.", **fields}), list(WORDS)[n % 2]) for n in range(count)
    ]


@pytest.fixture
def data(tmp_path):
    (tmp_path / "sst2").mkdir()
    (tmp_path / "templates.json").write_text(json.dumps(TEMPLATES))
    for split in ("train", "test"):
        lines = [json.dumps({"text": e.row.text, "label": e.label}) for e in rows(split, 20)]
        (tmp_path / "sst2" / f"{split}.jsonl").write_text("\n".join(lines))
    return tmp_path


def test_the_reduced_protocol_is_three_splits_of_one_template(data):
    planned = list(
        cells(Protocol(["knn-c"]), "sst2", rows("train", 100), rows("test", 400), read_prompts(data)["sst2"])
    )
    assert [cell.split_seed for cell in planned] == [13, 21, 42]
    assert len({cell.experiment.train for cell in planned}) == 3
    for cell in planned:
        assert cell.experiment.templates == ("{text} It was {mask}.",)
        assert cell.experiment.settings == {"knn-c": {"demo_sets": 4, "center": False}}
        assert (len(cell.experiment.train), len(cell.development), len(cell.experiment.test)) == (32, 32, 300)
        assert set(cell.development).isdisjoint(cell.experiment.train)


def test_the_full_protocol_is_every_template_split_and_seed(data):
    protocol = Protocol(["icl", "knn-c", "fine-tune"], full=True)
    planned = list(cells(protocol, "sst2", rows("train", 100), rows("test", 400), read_prompts(data)["sst2"]))
    assert [sum(cell.variant == name for cell in planned) for name in protocol.variants] == [10, 40, 5]
    assert {len(cell.experiment.test) for cell in planned} == {400}


def test_pairs_are_prepared_as_the_notes_say_and_a_small_class_fills_training_first(data):
    pool = [
        e for n, e in enumerate(rows("train", 100, text_b="It is so?!")) if n < 36 or e.label == "negative"
    ]
    by_knnc, by_tuning = cells(
        Protocol(["knn-c", "consprompt"]), "rte", pool, pool[:1], read_prompts(data)["rte"]
    )
    assert by_knnc.experiment.test[0].row.as_dict() == {"text": "A train text 0.", "text_b": "It is so"}
    assert by_tuning.experiment.test[0].row.as_dict() == {"text": "A train text 0", "text_b": "it is so?!"}
    assert count_labels(by_knnc.experiment.train) == {"negative": 16, "positive": 16}
    assert count_labels(by_knnc.development) == {"negative": 16, "positive": 2}


@pytest.mark.parametrize(
    ("method", "separator"), [("pv-zero", "{sep}"), ("icl", ""), ("icl-cc", ""), ("knn-c", ""), ("blend", "")]
)
def test_a_pair_separator_never_stands_inside_a_demonstration(data, method, separator):
    pool = rows("train", 40, text_b="It is so.")
    (cell,) = cells(Protocol([method]), "rte", pool, pool[:1], read_prompts(data)["rte"])
    assert cell.experiment.templates == ("{text_b}? " + separator + "{mask}, {text}",)


def test_a_run_resumes_after_a_kill_and_fits_on_no_test_row(fewshot, data, tiny_model, monkeypatch):
    fitted, carry_out = [], Method.carry_out

    def watched(self, plan):
        fitted.append([example.row.text for example in (*plan.task.examples, *plan.task.development)])
        return carry_out(self, plan)

    monkeypatch.setattr(Method, "carry_out", watched)
    results = data / "results.jsonl"
    command = [
        "benchmark",
        "--data",
        data,
        "--tasks",
        "sst2",
        "--methods",
        "icl,knn-c",
        "--ablations",
        "--json",
    ]
    command += ["--shots", "4", "--splits", "2", "--model", tiny_model, "--results", results]
    first = fewshot(*command)[0]["results"]
    assert [row["variant"] for row in first] == ["icl", "knn-c", *KNNC_ABLATIONS]
    scores = [json.loads(line)["accuracy"] for line in results.read_text().splitlines()][1::7]
    assert (first[1]["runs"], first[1]["worst"]) == (2, min(scores))
    assert first[1]["mean"] == pytest.approx(sum(scores) / 2)
    assert {text.split()[1] for texts in fitted for text in texts} == {"train"}

    results.write_text(results.read_text()[:-20])
    fitted.clear()
    assert fewshot(*command)[0]["results"] == first
    assert len(fitted) == 1


@pytest.mark.parametrize(
    ("variant", "source", "settings", "figure"),
    [
        ("pv-zero", "lm-bff", {}, 0.836),
        ("pv-zero", "perfect", {}, 0.634),
        ("knn-c", "perfect", {"demo_sets": 4}, 0.917),
        ("knn-c", "perfect", {"demo_sets": 16}, 0.926),
        ("consprompt", "perfect", {"sampling": "label"}, 0.931),
        ("knn-c@centred", "perfect", {}, None),
        ("knn-c@no-fr", "perfect", {}, 0.927),
        ("perfect", "lm-bff", {}, 0.907),
        ("supcon", "perfect", {}, 0.906),
        ("entailment", "perfect", {}, None),
        ("pv-zero", "own", {}, None),
        ("icl", "perfect", {"model": "FacebookAI/roberta-base"}, None),
    ],
)
def test_the_published_figure_is_for_the_same_setting(variant, source, settings, figure):
    settings = {"model": "FacebookAI/roberta-large", **settings}
    assert published(CellResult("", "sst2", variant, 16, 13, source, 1, 0, 0, 0, 0, "", settings)) == figure


def test_hub_tasks_are_fetched_once_into_the_folder(fewshot, tmp_path, tiny_model, monkeypatch):
    """`datasets` reads a local folder here, with the columns of the Hub's SNLI."""
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    source, data = tmp_path / "source", tmp_path / "data"
    source.mkdir()
    for split, numbers in (("train", range(12)), ("test", range(10, 16))):
        lines = ({"premise": f"It is {n}.", "hypothesis": "It is so.", "label": n % 4 - 1} for n in numbers)
        (source / f"{split}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    monkeypatch.setitem(HUB_TASKS, "snli", replace(HUB_TASKS["snli"], path=str(source)))

    fetch_task("snli", data)
    train, test = (read_file(data / "snli" / f"{split}.jsonl").examples for split in ("train", "test"))
    assert test[0] == Example(Row.of({"text": "It is 10.", "text_b": "It is so."}), "neutral")
    assert [e.label for e in test[1:]] == ["contradiction", "entailment", "neutral", "contradiction"]
    assert sorted(e.row.text for e in train) == [f"It is {n}." for n in (1, 2, 3, 5, 6, 7, 9)]

    for path in source.iterdir():
        path.unlink()
    command = ["benchmark", "--hub", "--tasks", "snli", "--methods", "majority", "--json", "--data"]
    assert "Could not load" in fewshot(*command, tmp_path / "empty", code=2)[1]
    assert 'knows no task "poems"' in fewshot(*command, data, "--tasks", "poems", code=2)[1]
    out, err = fewshot(*command, data, "--model", tiny_model, "--results", tmp_path / "results.jsonl")
    assert [(row["task"], row["runs"]) for row in out["results"]] == [("snli", 1)]
    assert "the library's prompts are used" in err
    assert set(HUB_TASKS) == {*SINGLE_TASKS, *PAIR_TASKS}


def test_a_users_own_file_prompt_and_method_run_on_more_than_five_splits(fewshot, tmp_path, tiny_model):
    lines = [f"{n};{e.label};{e.row.text}" for n, e in enumerate(rows("own", 60))]
    (own := tmp_path / "mine.csv").write_text("\n".join(["id;mood;note", *lines]))
    results = tmp_path / "results.jsonl"
    command = ["benchmark", own, "--label-column", "mood", "--text-column", "note", "--model", tiny_model]
    command += [
        "--template",
        "Just {mask}! {text}",
        "--label-word",
        "negative=bad",
        "--label-word",
        "positive=great",
    ]
    command += ["--methods", "PV-Zero,knn-c@Near", "--set", "knn-c@Near.k=2", "--shots", "3", "--splits", "7"]
    out, err = fewshot(*command, "--results", results, "--json")
    assert [(row["task"], row["variant"], row["runs"]) for row in out["results"]] == [
        ("mine", "pv-zero", 7),
        ("mine", "knn-c@Near", 7),
    ]
    assert 'mine: Just {mask}! {text} | "negative=bad"' in err
    kept = [json.loads(line) for line in results.read_text().splitlines()]
    assert [cell["split_seed"] for cell in kept[::2]] == [13, 21, 42, 87, 100, 101, 102]
    assert {(cell["rows"], *cell["settings"]["templates"]) for cell in kept} == {(20, "Just {mask}! {text}")}
    assert kept[1]["settings"]["k"] == 2
    assert "either a file of your own" in fewshot("benchmark", own, "--data", tmp_path, code=2)[1]


def test_a_task_that_lacks_the_chosen_prompts_is_named(fewshot, data, tiny_model):
    shutil.copytree(data / "sst2", data / "cr")
    (data / "templates.json").write_text(
        json.dumps({**TEMPLATES, "cr": {"lm-bff": TEMPLATES["sst2"]["perfect"]}})
    )
    command = ["benchmark", "--data", data, "--prompts", "lm-bff", "--methods", "majority", "--shots", "2"]
    command += ["--model", tiny_model, "--results", data / "results.jsonl", "--json", "--tasks"]
    assert "no lm-bff prompt for sst2. Leave out" in fewshot(*command, "sst2", code=2)[1]
    assert "names no method" in fewshot(*command, "cr", "--methods", ",", code=2)[1]
    out, err = fewshot(*command, "sst2,cr")
    assert [row["task"] for row in out["results"]] == ["cr"]
    assert "no lm-bff prompt for sst2. Only" in err


def test_rows_set_aside_for_scoring_are_in_no_split():
    pool, test = set_aside_test(rows("own", 30) * 2)
    assert count_labels(test) == {"negative": 10, "positive": 10}
    assert set(pool).isdisjoint(test)


def test_an_entailment_model_is_not_scored_on_what_it_was_trained_on():
    pool, with_it = rows("train", 40, text_b="It is so."), {"blend@e": {"use_entailment": True}}
    protocol = Protocol(["entailment", "blend", "blend@e", "knn-c"], settings=with_it)
    for task, seen in (("snli", ["entailment", "blend@e"]), ("rte", [])):
        assert [c.variant for c in cells(protocol, task, pool, pool[:1], ()) if c.was_trained_on_task] == seen
