"""Texts that are not English get multilingual defaults. The tiny model stands in for each model by name."""

from copy import copy
from dataclasses import replace

import pytest

from fewshot_core import ICL, load
from fewshot_core.core.notices import kind_of
from fewshot_core.methods import planning
from fewshot_core.methods.contract import Task
from fewshot_core.prompts import library
from fewshot_core.prompts.template import Template
from fewshot_core.runtime import load_backbone, load_sentence_model
from fewshot_core.runtime.languages import MULTILINGUAL_MODEL, MULTILINGUAL_SENTENCE_MODEL
from fewshot_core.runtime.text_vectors import SMALL_SENTENCE_MODEL, default_sentence_model

from ..conftest import require_model
from ..support.engine import LABELS, TEXTS, build, examples

ENGLISH_MODEL = "FacebookAI/roberta-base"
SPANISH = [
    "La película me encantó de principio a fin.",
    "El servicio fue excelente y la comida también.",
    "Volveremos el año que viene con toda la familia.",
    "No volveré nunca a este restaurante tan sucio.",
    "El paquete llegó roto y nadie me responde.",
    "Una pérdida de tiempo y de dinero para todos.",
]
OPINIONS = ["positivo"] * 3 + ["negativo"] * 3


@pytest.fixture
def named_models(tiny_model, monkeypatch):
    def backbone(name, revision=None):
        source = replace(load_backbone(tiny_model)._loaded, name=name or ENGLISH_MODEL, backbones={})
        if name != MULTILINGUAL_MODEL:
            source.config = {**source.config, "vocab_size": 50265}
        return type(load_backbone(tiny_model))(source, load_backbone(tiny_model).hardware)

    def sentences(name, revision=None):
        model = copy(load_sentence_model(tiny_model))
        model.name, model.is_english_only = name, name != MULTILINGUAL_SENTENCE_MODEL
        return model

    monkeypatch.setattr(planning, "load_backbone", backbone)
    monkeypatch.setattr(planning, "load_sentence_model", sentences)
    monkeypatch.delenv("FEWSHOT_MODELS", raising=False)
    return backbone


def planned(texts, labels, model=None):
    method = build("blend", model, templates=None, label_words=None, sentence_model="auto")
    plan = method.plan(Task.of(examples(texts, labels)))
    chosen = [plan.settings[name] for name in ("model", "sentence_model", "templates")]
    return chosen, [note for note in plan.notes if kind_of(note) == "language"], plan


@pytest.mark.usefixtures("named_models")
class TestDefaults:
    def test_spanish_examples_get_multilingual_models_a_spanish_prompt_and_one_line(self):
        chosen, (line,), plan = planned(SPANISH, OPINIONS)
        assert chosen == [MULTILINGUAL_MODEL, MULTILINGUAL_SENTENCE_MODEL, ["{text} Fue {mask}."]]
        assert plan.cloze.words == {"negativo": ("terrible",), "positivo": ("genial",)}
        assert line.startswith("These texts are in Spanish, so multilingual models read them")
        assert plan.is_multilingual

    def test_english_examples_are_left_as_they_were(self):
        chosen, lines, plan = planned(TEXTS, LABELS)
        assert chosen == [ENGLISH_MODEL, planning.ENGLISH_SENTENCE_MODEL, ["{text} It was {mask}."]]
        assert (lines, plan.is_multilingual) == ([], False)

    def test_a_mixed_pile_gets_a_template_without_words(self):
        chosen, (line,), _ = planned(SPANISH + TEXTS[:12], ["positive"] * 3 + ["negative"] * 3 + LABELS[:12])
        assert chosen == [MULTILINGUAL_MODEL, MULTILINGUAL_SENTENCE_MODEL, ["{mask}: {text}"]]
        assert "several languages" in line

    def test_a_model_that_the_user_named_stays_with_a_warning(self):
        chosen, (line,), _ = planned(SPANISH, OPINIONS, ENGLISH_MODEL)
        assert chosen[:2] == [ENGLISH_MODEL, planning.ENGLISH_SENTENCE_MODEL]
        assert "knows only English" in line
        assert MULTILINGUAL_MODEL in line

    def test_a_hosts_list_binds(self, monkeypatch):
        monkeypatch.setenv("FEWSHOT_MODELS", ENGLISH_MODEL)
        monkeypatch.delenv("FEWSHOT_SENTENCE_MODEL", raising=False)
        chosen, (line,), _ = planned(SPANISH, OPINIONS)
        assert chosen[:2] == [ENGLISH_MODEL, planning.ENGLISH_SENTENCE_MODEL]
        assert "No multilingual model is offered here" in line
        assert default_sentence_model(SPANISH) == SMALL_SENTENCE_MODEL
        monkeypatch.setenv("FEWSHOT_MODELS", f"{ENGLISH_MODEL},{MULTILINGUAL_MODEL}")
        assert planned(SPANISH, OPINIONS)[0][0] == MULTILINGUAL_MODEL
        assert default_sentence_model(SPANISH) == MULTILINGUAL_SENTENCE_MODEL
        assert default_sentence_model(TEXTS) == SMALL_SENTENCE_MODEL

    def test_the_choice_is_saved(self, tmp_path):
        ICL(demo_sets=1).fit(SPANISH, OPINIONS).save(tmp_path)
        loaded = load(tmp_path)
        assert (loaded.model_, loaded.templates_) == (MULTILINGUAL_MODEL, ["{text} Fue {mask}."])
        assert sum("in Spanish" in note for note in loaded.notes_) == 1


@pytest.mark.parametrize(
    ("classes", "pair", "language", "template", "words"),
    [
        (["negative", "positive"], False, "de", "{text} Es war {mask}.", ["schrecklich", "super"]),
        (["差评", "好评"], False, "zh", "{text} 感觉{mask}。", ["糟糕", "很好"]),
        (["anger", "joy"], False, "es", "{text} Tema: {mask}.", ["anger", "joy"]),
        (["contradiction", "entailment"], True, "fr", "{text} {mask}, {text_b}", ["Non", "Oui"]),
        (["negative", "positive"], False, "sw", "{mask}: {text}", ["negative", "positive"]),
    ],
)
def test_the_librarys_prompt_in_a_language(classes, pair, language, template, words):
    found = library.default_label_words(classes, pair, language)
    assert library.likeliest_kind(classes, pair, language).templates[0] == template
    assert [word for (word,) in found.values()] == words
    assert library.is_default_prompt([template], found, classes, pair)
    assert not library.is_default_prompt([template], {**found, classes[0]: ("own",)}, classes, pair)


@pytest.mark.model
def test_the_multilingual_model_can_spell_every_languages_words():
    tokenizer = load_backbone(require_model(MULTILINGUAL_MODEL)).tokenizer
    for phrases in library._phrases().values():
        assert all(Template.parse(source) for source in (phrases.opinion, phrases.topic, phrases.pair))
        spelled = {tokenizer.encode_word(word) for word in phrases.words.values()}
        assert len(spelled) == 8
        assert not any(tokenizer.unknown in tokens for tokens in spelled)
