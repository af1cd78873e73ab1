"""Making a student: the candidates, the command, the card."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from fewshot_core import Distillation, HandOver, load
from fewshot_core.core.errors import InputError, ModelError
from fewshot_core.core.progress import Monitor, Stopped, monitoring
from fewshot_core.core.soundness import BrokenFit
from fewshot_core.deploy.student import candidates, network
from fewshot_core.deploy.student.report import Report
from fewshot_core.methods.baselines import Embedding

from ..methods.blend.test_blend_several_labels import OPENINGS, messages
from ..support.messages import write_csv
from ..support.tiny import save_tiny_model
from .made import EXAMPLES, FRESH, NONSENSE, POOL, TESTS, TEXTS


def run_card(folder, texts, home):
    """Its ten lines, with nothing of ours and no torch."""
    (code,) = re.findall(
        r"```python\n(.*?)```", (folder / "README.md").read_text(encoding="utf-8"), re.DOTALL
    )
    assert len(code.splitlines()) == 10
    barred = "import sys; sys.modules.update(dict.fromkeys(['torch', 'transformers', 'fewshot_core']))\n"
    assert code.index('os.environ["ORT_DISABLE_TELEMETRY"] = "1"') < code.index("import json, numpy")
    script = barred + re.sub(r"texts = .*", f"texts = {texts!r}", code)
    environment = {**os.environ, "HOME": str(home), "XDG_CACHE_HOME": str(home)}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=folder, env=environment, text=True)
    return printed.splitlines()


@pytest.mark.slow
def test_the_command_writes_a_student_whose_card_runs_without_torch(fewshot, saved, tiny_model, tmp_path):
    pool = write_csv(tmp_path / "pool.csv", [[text] for text in TEXTS[:400]], "text")
    test, out = write_csv(tmp_path / "test.csv", [*TESTS, ("my box", "")]), tmp_path / "student"
    options = "--test", test, "--max-error", 0.2, "--json"
    result, err = fewshot("distill", saved, "--texts", pool, "--output", out, *options)
    assert (result["pool_texts"], result["held_out"], result["test_rows"]) == (180, 20, 80)  # no row twice
    assert result["examples"] == 0, "this teacher was saved without its texts"
    assert "only 200 different" in err
    assert any(warning.startswith("test.csv") for warning in result["warnings"]), "a row has no label"
    assert min(result["agreement"], result["accuracy"]) > 0.8
    assert result["megabytes"] == pytest.approx(sum(f.stat().st_size for f in out.iterdir()) / 1e6, abs=0.01)
    assert json.loads((out / "labels.json").read_text()) == ["billing", "shipping"]
    report = Report.from_json(json.loads((out / "report.json").read_text()))
    assert report.figures()["Accuracy"] in (out / "README.md").read_text(encoding="utf-8")
    for path in out.iterdir():
        assert not any(private.encode() in path.read_bytes() for private in (tiny_model, TEXTS[0], POOL[0]))

    *lines, strange = run_card(out, [*(text for text, _ in TESTS), NONSENSE], tmp_path)
    assert strange.endswith("ask a person")
    right = [line.startswith(f"{text} {label}") for line, (text, label) in zip(lines, TESTS, strict=True)]
    assert np.mean(right) == result["accuracy"]
    assert np.mean([line.endswith("handled") for line in lines]) == pytest.approx(
        report.promise.share, abs=0.02
    )
    assert HandOver(load(out)).promise.threshold == report.promise.threshold
    assert not fewshot("evaluate", out, test, "--json")[0]["drift"]["found"], "on its own test file"


def test_a_users_own_files_outlast_a_student_that_is_written_among_them(fewshot, saved, tmp_path):
    pool, out = write_csv(tmp_path / "pool.csv", [[text] for text in POOL[:40]], "text"), tmp_path / "project"
    out.mkdir()
    (out / "README.md").write_text("My project")
    (out / "labels.json").write_text('["mine"]')
    for seed in (0, 1):
        _, err = fewshot(
            "distill", saved, "--texts", pool, "--output", out, "--student", "linear", "--seed", seed
        )
        assert "STUDENT.md" in err
    assert (out / "README.md").read_text() == "My project"
    assert [path.read_text() for path in out.glob("*.old*")] == ['["mine"]']
    assert "# A text classifier" in (out / "STUDENT.md").read_text(encoding="utf-8")
    assert b"My project" not in HandOver(load(out)).as_files().values()
    assert "a folder of its own" in fewshot("distill", saved, "--texts", pool, "--output", saved, code=2)[1]
    assert "is a file" in fewshot("distill", saved, "--texts", pool, "--output", pool, code=2)[1]


@pytest.mark.parametrize(
    ("closeness", "tried", "taken"),
    [([1.0], 1, 0), ([0.5, 1.0], 2, 1), ([0.5, 0.7, 0.705], 3, 1), ([0.5, 0.4, 0.8], 3, 2)],
)
def test_the_smallest_candidate_that_keeps_up_is_taken(closeness, tried, taken, classifier, monkeypatch):
    real, numbers, given = candidates.train, iter("012"), iter(closeness)
    monkeypatch.setattr(
        candidates, "train", lambda *arguments: replace(real(*arguments), title=next(numbers))
    )
    monkeypatch.setattr(candidates, "closeness", lambda *_: next(given))
    monkeypatch.setattr(candidates, "REFUSAL_SLACK", 1)
    report = Distillation(classifier, POOL[:30], student=["linear"] * 3).run().report
    assert (len(report.rungs), report.student) == (tried, str(taken))
    assert ("agrees with it on only" in report.warnings[-1]) == (max(closeness) < 1)
    assert report.candidates_table()[1][taken][0] == f"{taken} (chosen)"


def test_a_departure_counts_only_where_the_teacher_is_sure():
    teachers, confidences = np.eye(2, dtype=bool)[[0] * 8], np.linspace(0.5, 1, 8)
    assert candidates.closeness(np.eye(2, dtype=bool)[[1, 1] + [0] * 6], teachers, confidences) == 1
    assert candidates.closeness(
        np.eye(2, dtype=bool)[[0] * 6 + [1, 1]], teachers, confidences
    ) == pytest.approx(4 / 6)


def test_a_larger_student_that_cannot_be_had_leaves_the_best_so_far(classifier, tmp_path, monkeypatch):
    monkeypatch.setattr(candidates, "CLOSE_ENOUGH", 2)
    report = Distillation(classifier, POOL[:30], student=["linear", str(tmp_path)]).run().report
    assert report.student == "linear"
    assert "A larger model was left out" in " ".join(report.warnings)


def test_a_teacher_of_another_language_gets_a_multilingual_encoder(classifier, tiny_model, monkeypatch):
    texts = ["No puedo entrar en mi cuenta desde ayer", "Me han cobrado dos veces la misma factura"]
    spanish = Embedding(sentence_model=tiny_model).fit(texts, ["cuenta", "pago"])
    monkeypatch.delenv("FEWSHOT_SENTENCE_MODEL")
    english = HandOver(classifier).answerer
    english.is_multilingual = False  # which the tiny model's vocabulary does not show
    small, larger = "sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilroberta-base"
    assert candidates.candidates_with(candidates.small_encoder(english)) == ("linear", small, larger)
    other = candidates.candidates_with(candidates.small_encoder(HandOver(spanish).answerer))
    assert other == ("linear", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    monkeypatch.setenv("FEWSHOT_MODELS", "FacebookAI/roberta-base")
    assert candidates.candidates_with(small) == ("linear", small)


def test_without_test_rows_no_rate_of_real_errors_is_promised(classifier):
    distilled = Distillation(classifier, POOL, student="linear").run()
    assert distilled.report.accuracy is None
    assert b"a departure from the teacher" in distilled.files["README.md"]
    assert HandOver(distilled.student).promise is None
    stated = Distillation(classifier, POOL[:40], student="linear", max_error=0.3).run()
    assert "it will send every text for review" in " ".join(stated.report.warnings)
    assert HandOver(stated.student).decide(FRESH).handed_over.all()


@pytest.mark.slow
def test_a_student_takes_pairs_with_several_labels(tiny_model, tmp_path):
    def pairs(texts):
        return [
            {"text": text, "text_b": "urgent now" if n % 4 < 2 else "whenever"}
            for n, text in enumerate(texts)
        ]

    labels = [[label, "urgent"] if n % 4 < 2 else [label] for n, (_, label) in enumerate(EXAMPLES)]
    teacher = Embedding(sentence_model=tiny_model).fit(pairs(TEXTS[:120]), labels)
    with pytest.raises(InputError, match="reads pairs"):
        Distillation(teacher, POOL)
    Distillation(teacher, pairs(POOL), student="linear").run().save(tmp_path / "student")
    student = load(tmp_path / "student")
    found = student.predict(pairs(FRESH))
    assert np.mean([own == wanted for own, wanted in zip(found, labels, strict=False)]) > 0.85
    lines = run_card(tmp_path / "student", [tuple(pair.values()) for pair in pairs(FRESH)], tmp_path)
    assert all(str(own) in line for own, line in zip(found, lines, strict=True))
    with pytest.raises(InputError, match="reads pairs"):
        student.predict(FRESH)


@pytest.mark.slow
def test_with_several_labels_one_sentence_of_a_long_text_gives_its_label(tiny_model, tmp_path):
    texts, labels = messages(OPENINGS)
    teacher = Embedding(sentence_model=tiny_model).fit(texts, labels)
    fresh, _ = messages([f"{opening} {word}" for opening in OPENINGS for word in ("so", "now", "look")])
    pool = [". ".join(fresh[start : start + 12]) for start in range(0, len(fresh) - 12, 3)]
    distilled = Distillation(teacher, pool, student="linear").run()
    distilled.save(tmp_path)
    student = load(tmp_path)
    assert distilled.report.pool_texts < len(pool)
    parcels = " ".join(f"{opening} so my box came late." for opening in OPENINGS * 5)
    long_texts = [parcels, f"{parcels} Today now the password fails. {parcels}", "Well, so my box came late."]
    assert student.predict(long_texts) == [["parcel"], ["login", "parcel"], ["parcel"]]
    assert not HandOver(student).decide(long_texts).off_topic.any()
    assert "one sentence at a time" in (tmp_path / "README.md").read_text()


def test_training_reports_progress_and_can_be_stopped(classifier, tiny_model):
    fractions = []

    class Impatient(Monitor):
        def progress(self, stage, fraction):
            if stage == "Training the distilled model":
                fractions.append(fraction)

        def checkpoint(self):
            if len(fractions) > 20:
                raise Stopped

    with monitoring(Impatient()), pytest.raises(Stopped):
        Distillation(classifier, TEXTS, student=tiny_model).run()
    assert fractions[0] < fractions[-1] < 0.95


def test_what_cannot_be_distilled_is_refused(classifier, tmp_path):
    with pytest.raises(InputError, match="are 1 different"):
        Distillation(classifier, [*TEXTS[:121], TEXTS[120].upper(), ""])
    with pytest.raises(ModelError, match="cannot be distilled into"):
        Distillation(classifier, TEXTS, student=save_tiny_model(tmp_path, "electra")).run()


def test_a_candidate_that_refuses_too_little_is_passed_over(classifier, monkeypatch):
    real, titles = candidates.train, iter(["trusting", "wary"])

    def train(encoder, is_linear, lesson, *rest):
        title = next(titles)
        if title == "trusting":  # it is taught the opposite
            lesson = replace(lesson, topics=1 - lesson.topics)
        return replace(real(encoder, is_linear, lesson, *rest), title=title)

    monkeypatch.setattr(candidates, "train", train)
    monkeypatch.setattr(candidates, "CLOSE_ENOUGH", 0)
    report = Distillation(classifier, POOL[:60], student=["linear"] * 2).run().report
    assert report.student == "wary"
    assert report.rungs[0].refusals < 0.5 < report.rungs[1].refusals == report.off_topic["caught"]
    assert "Texts on other subjects refused" in report.figures()


def test_a_broken_candidate_is_left_out_and_never_saved(classifier, tiny_model, monkeypatch):
    monkeypatch.setattr(network, "_LAYER_RATE", float("nan"))
    monkeypatch.setattr(candidates, "CLOSE_ENOUGH", 2)
    with pytest.raises(BrokenFit, match="diverged"):
        Distillation(classifier, POOL[:30], student=tiny_model).run()
    report = Distillation(classifier, POOL[:30], student=["linear", tiny_model]).run().report
    assert report.student == "linear"
    assert "diverged" in " ".join(report.warnings)


def test_the_teachers_off_topic_examples_are_built_into_the_graph(classifier):
    near = [f"my parcel invoice {text[3:]} box refund" for text in TEXTS[:40]]
    refused = []
    for teacher in (classifier, HandOver(classifier, off_topic=near[:20])):
        student = Distillation(teacher, POOL, student="linear").run().student
        refused.append((student.predict_proba(near[20:]).max(axis=1) < 0.51).mean())
    assert refused[1] > refused[0] + 0.2
