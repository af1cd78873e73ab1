"""Each kind of student answers alike in torch, in its ONNX graph and in transformers."""

import numpy as np
import onnx
import pytest
from transformers import pipeline

from fewshot_core.core.rows import Row
from fewshot_core.deploy.student import ladder
from fewshot_core.deploy.student.exported import Exported
from fewshot_core.deploy.student.lesson import Lesson, sharpened

from ..support.tiny import save_tiny_model
from .made import TEXTS

ROWS = [Row.of(text) for text in TEXTS]
START = "my late parcel " * 200
LONG = [Row.of(START + ending * 400) for ending in ("courier box ", "invoice refund ")]
ODD = [Row.of(""), Row.of("my <pad> <mask> </s> card"), Row.of({"text": "my card", "text_b": "late box"})]


@pytest.mark.parametrize(("kind", "is_multi_label"), [("bert", False), ("roberta", True), ("linear", False)])
def test_the_export_answers_as_it_was_trained_to(kind, is_multi_label, tiny_model, tmp_path):
    encoder = save_tiny_model(tmp_path / "bert", kind) if kind == "bert" else tiny_model
    short = [*ROWS[100:124], *ODD]
    lesson = Lesson(ROWS[:32], np.eye(2)[np.arange(32) % 2], is_multi_label, epochs=1, seed=0)
    trained = ladder.train(encoder, kind == "linear", lesson, ["billing", "shipping"], short + LONG)
    onnx.checker.check_model(trained.files["model.onnx"])
    exported = Exported(trained.files["model.onnx"], trained.files["tokenizer.json"])

    together, _ = exported.run(short + LONG)
    assert np.ptp(trained.unrounded[:, 0]) > 0.5
    assert np.abs(together - trained.unrounded).mean() < 0.015
    np.testing.assert_allclose(together[-2:], trained.unrounded[-2:], atol=0.05)
    assert together[-1, 0] > together[-2, 0] + 0.2, "the ending of a long text must count"
    alone = np.concatenate([exported.run([row])[0] for row in short + LONG])
    np.testing.assert_allclose(alone, together, atol=1e-4)

    for name, content in trained.files.items():
        (tmp_path / name).write_bytes(content)
    inputs = [{"text": row.text, "text_pair": row.text_b} if row.text_b else row.text for row in short]
    answers = map(
        pipeline("text-classification", str(tmp_path), top_k=None, device="cpu"), ([x] for x in inputs)
    )
    scores = [{entry["label"]: entry["score"] for entry in answer[0]} for answer in answers]
    found = [[own["billing"], own["shipping"]] for own in scores]
    np.testing.assert_allclose(found, trained.unrounded[: len(short)], atol=0.01)


def test_texts_of_any_length_may_share_a_batch(student_folder):
    import onnxruntime
    from tokenizers import Tokenizer

    session = onnxruntime.InferenceSession(student_folder / "model.onnx")
    tokenizer = Tokenizer.from_file(str(student_folder / "tokenizer.json"))

    def run(texts):
        batch = tokenizer.encode_batch(texts)
        ids, mask = np.array([t.ids for t in batch]), np.array([t.attention_mask for t in batch])
        return session.run(None, {"input_ids": ids, "attention_mask": mask})[0]

    texts = [TEXTS[0], LONG[0].text, *(" the" * count for count in (509, 510, 511))]  # around a window's end
    np.testing.assert_allclose(run(texts), np.concatenate([run([text]) for text in texts]), atol=1e-4)


def test_tuning_the_layers_fits_what_the_head_alone_cannot(tiny_model):
    targets, losses = np.eye(2)[np.random.default_rng(0).integers(2, size=48)], []
    for epochs in (0, 10):
        trained = ladder.train(
            tiny_model, False, Lesson(ROWS[:48], targets, False, epochs, 0), "ab", ROWS[:48]
        )
        losses.append(-np.mean(targets * np.log(trained.unrounded)))
    assert losses[1] < 0.95 * losses[0]


def test_a_teachers_threshold_becomes_a_half():
    found = sharpened(np.array([[0.0, 0.1, 0.2, 0.3, 1.0]]), 0.2)
    np.testing.assert_allclose(found, [[0, 16 / 97, 0.5, 144 / 193, 1]])
