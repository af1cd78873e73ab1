"""A student's folder is a classifier like any other."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from fewshot_core import HandOver, load
from fewshot_core.core.errors import InputError, StoreError
from fewshot_core.core.rows import Row

from ..support.messages import write_csv
from .made import FRESH, KNOWN_OFF_TOPIC, NONSENSE, ROWS

FIRST_RELEASE = Path(__file__).with_name("first_release")


def test_it_has_the_off_topic_check_and_its_teachers_rule(student_folder):
    rule = HandOver(load(student_folder))
    decided = rule.decide(
        [*FRESH, NONSENSE, KNOWN_OFF_TOPIC, "Me han cobrado dos veces la misma factura", ""]
    )
    assert decided.off_topic[-4:].all()
    assert decided.off_topic[:-4].mean() < 0.15
    assert rule.max_error == 0.1
    is_unsure = ~(decided.confidences > rule.promise.threshold)
    assert (decided.handed_over == (decided.off_topic | is_unsure)).all()
    assert np.mean(np.array(decided.predictions[:-4]) == [label for _, label in ROWS[400:]]) > 0.8


def test_a_new_rule_is_saved_in_its_folder_and_in_a_copy(student_folder, fewshot, tmp_path):
    folder = shutil.copytree(student_folder, tmp_path / "student")
    texts = write_csv(tmp_path / "texts.csv", [[text] for text in FRESH[:8]], "text")
    result, _ = fewshot("predict", folder, texts, "--max-error", 0.3, "--save-rule", "--json")
    assert {path.name for path in folder.iterdir()} == {path.name for path in student_folder.iterdir()}
    pickle.loads(pickle.dumps(load(folder))).save(tmp_path / "copy")
    copy = load(tmp_path / "copy")
    assert HandOver(copy).max_error == 0.3
    card = (folder / "README.md").read_text(encoding="utf-8")
    assert "at most 30% errors" in card
    assert "at most 10% errors" not in card
    assert card.count("## Run it") == 1
    assert copy.report_["promise"]["max_error"] == 0.3
    assert copy.predict([*FRESH[:8], " "]).tolist() == [*result["predictions"], ""]


@pytest.mark.parametrize("name", ["model.onnx", "labels.json", "classifier.json"])
def test_a_file_that_is_not_its_own_is_noticed(name, student_folder, tmp_path):
    folder = shutil.copytree(student_folder, tmp_path / "student")
    others = {"model.onnx": (FIRST_RELEASE / "model.onnx").read_bytes(), "labels.json": b'["b", "a"]'}
    (folder / name).write_bytes(others.get(name, b"{"))
    with pytest.raises(StoreError, match="is damaged"):
        load(folder)
    (folder / name).unlink()
    with pytest.raises(StoreError, match=f"lacks '{name}'"):
        load(folder)


def test_after_a_kill_at_any_rename_the_old_student_or_the_new_is_there(
    student_folder, tmp_path, monkeypatch
):
    old, new, real = load(FIRST_RELEASE), load(student_folder), Path.replace
    wanted = [student.predict_proba(FRESH[:2]).tolist() for student in (old, new)]
    found = []
    for renames in range(12):
        folder, left = shutil.copytree(FIRST_RELEASE, tmp_path / str(renames)), iter(range(renames))

        def replace(path, target, left=left):
            is_copy = ".old" in Path(target).name
            if not is_copy and next(left, None) is None:
                raise KeyboardInterrupt
            return real(path, target)

        with monkeypatch.context() as dying:
            dying.setattr(Path, "replace", replace)
            try:
                new.save(folder)
            except KeyboardInterrupt:
                found.append(wanted.index(load(folder).predict_proba(FRESH[:2]).tolist()))
    assert found == [0] + [1] * (len(found) - 1)
    assert len(found) >= 10, "each file is renamed"


def test_a_student_of_the_first_release_keeps_its_answers_and_its_threshold(tmp_path):
    expected = json.loads(FIRST_RELEASE.with_suffix(".json").read_text())
    load(FIRST_RELEASE).save(tmp_path / "copy")
    for folder in (FIRST_RELEASE, tmp_path / "copy"):
        rule = HandOver(load(folder))
        decided = rule.decide(expected["texts"])
        np.testing.assert_allclose(decided.probabilities, expected["probabilities"], atol=1e-3)
        assert rule.promise.threshold == pytest.approx(0.974331)
        assert (decided.handed_over == (decided.confidences <= 0.974331)).all()
        assert [bool(rule.notes_for(Row.of(text), "it")) for text in expected["texts"][-2:]] == [False, True]


def test_a_method_that_is_saved_over_it_takes_its_place(student_folder, classifier, tmp_path):
    for number, source in enumerate((student_folder, FIRST_RELEASE)):
        folder = shutil.copytree(source, tmp_path / str(number))
        (folder / "notes.txt").write_text("mine")
        classifier.save(folder)
        assert not HandOver(folder).is_student
        assert {path.name for path in folder.iterdir()} == {
            "classifier.json",
            "tensors.safetensors",
            "notes.txt",
        }
    with pytest.raises(InputError, match="a folder of its own"):
        load(student_folder).save(folder)


def test_it_keeps_nothing_of_any_single_text_but_a_digest(student_folder):
    assert not (student_folder / "traces.safetensors").exists()
    traces = json.loads((student_folder / "classifier.json").read_text())["traces"]
    assert set(traces) == {"keys", "language", "model", "revision"}
    assert HandOver(student_folder).plain_texts == {"off-topic texts": [KNOWN_OFF_TOPIC]}
