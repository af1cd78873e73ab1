"""Each kind of student answers alike in torch, in its ONNX graph and in transformers."""

import numpy as np
import onnx
import pytest
from transformers import pipeline

from fewshot_core.core.cells import NONE_OF_THESE
from fewshot_core.core.deciding import MultiLabel, SingleLabel
from fewshot_core.core.rows import Row
from fewshot_core.deploy.student import candidates
from fewshot_core.deploy.student.exported import Exported
from fewshot_core.deploy.student.lesson import OFF_TOPIC, ON_TOPIC, Lesson, sharpened

from ..support.tiny import save_tiny_model
from .made import TEXTS

ROWS = [Row.of(text) for text in TEXTS]
OTHERS = [Row.of(f"zq{n} {n * 37}!! xv^{n} wq") for n in range(16)]
START = "my late parcel " * 200
LONG = [Row.of(START + ending * 400) for ending in ("courier box ", "invoice refund ")]
ODD = [Row.of(""), Row.of("my <pad> <mask> </s> card"), Row.of({"text": "my card", "text_b": "late box"})]


def trained_on(encoder, is_linear, mode, targets, epochs, unseen):
    rows = [*ROWS[: len(targets)], *OTHERS[:12]]
    topics = np.array([ON_TOPIC] * len(targets) + [OFF_TOPIC] * 12)
    lesson = Lesson(rows, targets, topics, np.ones(len(rows)), mode, epochs, seed=0)
    is_typical = np.arange(len(unseen)) < 24
    return candidates.train(encoder, is_linear, lesson, ["billing", "shipping"], unseen, is_typical)


@pytest.mark.parametrize(
    ("kind", "mode"), [("bert", SingleLabel()), ("roberta", MultiLabel()), ("linear", SingleLabel())]
)
def test_the_export_answers_and_refuses_as_it_was_trained_to(kind, mode, tiny_model, tmp_path):
    encoder = save_tiny_model(tmp_path / "bert", kind) if kind == "bert" else tiny_model
    short = [*ROWS[100:124], *ODD, *OTHERS[12:]]
    trained = trained_on(encoder, kind == "linear", mode, np.eye(2)[np.arange(32) % 2], 1, short + LONG)
    onnx.checker.check_model(trained.files["model.onnx"])
    exported = Exported(trained.files["model.onnx"], trained.files["tokenizer.json"])

    together, inner = exported.run(short + LONG)
    is_refused = inner[:, 0] < 0
    assert is_refused[27:-2].all()
    assert is_refused[:24].sum() <= 1
    np.testing.assert_allclose(together[is_refused], 0.5, atol=0.01)
    assert np.ptp(trained.unrounded[:, 0]) > 0.5
    assert np.abs(together - trained.unrounded).mean() < 0.015
    logits = mode.logits(together[-2:, :1]) - mode.logits(together[-2:, 1:])
    assert logits[1] > logits[0], "the ending of a long text must count"
    alone = np.concatenate([exported.run([row])[0] for row in short + LONG])
    np.testing.assert_allclose(alone, together, atol=1e-4)

    for name, content in trained.files.items():
        (tmp_path / name).write_bytes(content)
    inputs = [{"text": row.text, "text_pair": row.text_b} if row.text_b else row.text for row in short + LONG]
    is_clear = np.abs(inner[: len(short), 0]) > 0.3
    for dtype, tolerance in (("float32", 0.01), ("float16", 0.03)):
        classify = pipeline("text-classification", str(tmp_path), top_k=None, device="cpu", dtype=dtype)
        answers = (classify([text], function_to_apply="none")[0] for text in inputs)
        scores = [{entry["label"]: entry["score"] for entry in answer} for answer in answers]
        logits = np.array([[own[name] for name in ("billing", "shipping", NONE_OF_THESE)] for own in scores])
        assert np.isfinite(logits).all(), "also past 512 tokens"
        says_none = mode.decide(mode.probabilities(logits[: len(short)]))[:, -1]
        assert (says_none == is_refused[: len(short)])[is_clear].all()
        kept = np.flatnonzero(is_clear & ~says_none)
        np.testing.assert_allclose(
            mode.probabilities(logits[kept, :2]), trained.unrounded[kept], atol=tolerance
        )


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
    for epochs in (0, 24):
        trained = trained_on(tiny_model, False, SingleLabel(), targets, epochs, ROWS[:48])
        losses.append(-np.mean(targets * np.log(trained.unrounded)))
    assert losses[1] < 0.95 * losses[0]


def test_a_teachers_threshold_becomes_a_half():
    found = sharpened(np.array([[0.0, 0.1, 0.2, 0.3, 1.0]]), MultiLabel(0.2))
    np.testing.assert_allclose(found, [[0, 16 / 97, 0.5, 144 / 193, 1]], atol=1e-9)
