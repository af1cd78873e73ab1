"""Students, and their export."""

import json
import re
import subprocess
import sys

import numpy as np
import onnx
import pytest

from fewshot_core.core.errors import InputError, ModelError
from fewshot_core.core.progress import Monitor, Stopped, monitoring
from fewshot_core.deploy.student.distilling import Distillation
from fewshot_core.deploy.student.exported import Exported
from fewshot_core.deploy.student.network import Student
from fewshot_core.methods.baselines import Majority

from ..support.messages import messages, write_csv
from ..support.tiny import save_tiny_model

ROWS = messages(400)
TEXTS = [text for text, _ in ROWS]


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_the_export_answers_as_torch_does_whatever_else_is_in_the_batch(kind, tmp_path):
    student = Student(save_tiny_model(tmp_path, kind), 2)
    student.learn(TEXTS[:32], np.eye(2)[np.arange(32) % 2], 1, 0)
    model = student.export(TEXTS[:32])
    onnx.checker.check_model(model, full_check=True)
    exported, texts = Exported(model, student.tokenizer.to_str()), [*TEXTS[100:130], "", "late " * 2000]
    together, expected = exported.probabilities(texts), student.probabilities(texts)
    assert np.ptp(expected[:, 0]) > 0.5
    assert np.abs(together - expected).mean() < 0.015
    alone = np.concatenate([exported.probabilities([text]) for text in texts])
    np.testing.assert_allclose(alone, together, atol=1e-4)


def test_tuning_the_layers_fits_what_the_head_alone_cannot(tiny_model):
    targets, losses = np.eye(2)[np.random.default_rng(0).integers(2, size=48)], []
    for epochs in (0, 10):
        (student := Student(tiny_model, 2)).learn(TEXTS[:48], targets, epochs, 0)
        losses.append(-np.mean(targets * np.log(student.probabilities(TEXTS[:48]))))
    assert losses[1] < 0.95 * losses[0]


@pytest.mark.slow
def test_the_command_writes_a_student_whose_card_runs_without_torch(fewshot, saved, tiny_model, tmp_path):
    pool = write_csv(tmp_path / "pool.csv", [[text] for text in TEXTS], "text")
    test, out = write_csv(tmp_path / "test.csv", ROWS[320:]), tmp_path / "student"
    options = "--student", tiny_model, "--test", test, "--max-error", 0.2, "--json"
    result, err = fewshot("distill", saved, "--texts", pool, "--output", out, *options)
    assert (result["pool_texts"], result["held_out"], result["test_rows"]) == (180, 20, 80)  # no row twice
    assert "only 200 different" in err
    assert min(result["agreement"], result["accuracy"]) > 0.8
    assert result["megabytes"] == pytest.approx(sum(f.stat().st_size for f in out.iterdir()) / 1e6, abs=0.01)
    assert json.loads((out / "labels.json").read_text()) == ["billing", "shipping"]

    card = (out / "README.md").read_text(encoding="utf-8")
    assert f"{result['accuracy']:.1%} of 80 test rows" in card
    assert tiny_model not in card + (out / "report.json").read_text()
    (code,) = re.findall(r"```python\n(.*?)```", card, re.DOTALL)
    assert len(code.splitlines()) == 10
    barred = "import sys; sys.modules.update(dict.fromkeys(['torch', 'transformers', 'fewshot_core']))\n"
    script = barred + re.sub(r"texts = .*", f"texts = {TEXTS[320:]!r}", code)
    run = subprocess.run([sys.executable, "-c", script], cwd=out, capture_output=True, text=True, check=True)
    lines = run.stdout.splitlines()
    right = [
        line.startswith(f"{text} {label}") for line, (text, label) in zip(lines, ROWS[320:], strict=True)
    ]
    assert np.mean(right) == result["accuracy"]
    assert np.mean([line.endswith("handled") for line in lines]) == result["promise"]["share"]


def test_without_test_rows_the_card_says_whose_errors_it_counts(classifier, tiny_model):
    distilled = Distillation(classifier, TEXTS[120:160], student=tiny_model, epochs=0).run()
    assert distilled.report.accuracy is None
    assert b"a departure from the teacher" in distilled.files["README.md"]


def test_training_reports_progress_and_can_be_stopped(classifier, tiny_model):
    fractions = []

    class Impatient(Monitor):
        def progress(self, stage, fraction):
            if stage == "Training the student":
                fractions.append(fraction)

        def checkpoint(self):
            if len(fractions) > 20:
                raise Stopped

    with monitoring(Impatient()), pytest.raises(Stopped):
        Distillation(classifier, TEXTS, student=tiny_model).run()
    assert fractions[0] < fractions[-1] < 0.95


def test_what_cannot_be_distilled_is_refused(classifier, tmp_path):
    pairs = Majority().fit([{"text": text, "text_b": "b"} for text in TEXTS[:4]], list("abab"))
    with pytest.raises(InputError, match="reads pairs"):
        Distillation(pairs, TEXTS)
    with pytest.raises(InputError, match="has 1 different"):
        Distillation(classifier, [*TEXTS[:121], TEXTS[120], ""])
    with pytest.raises(ModelError, match="cannot be a student"):
        Distillation(classifier, TEXTS, student=save_tiny_model(tmp_path, "electra")).run()
