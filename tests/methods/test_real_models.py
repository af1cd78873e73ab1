"""What only pretrained weights and vocabularies can show. The texts are model-written."""

import pytest
from numpy.testing import assert_allclose
from transformers import AutoTokenizer

from fewshot_core import ICL, KNNC, PVZero
from fewshot_core.core.errors import InputError
from fewshot_core.core.rows import Row
from fewshot_core.runtime import load_backbone
from fewshot_core.runtime.download import find_model
from fewshot_core.runtime.owner import OWNER
from fewshot_core.runtime.vocabulary import read_vocabulary

from ..conftest import require_model
from ..support.engine import TEMPLATE

pytestmark = pytest.mark.model

WORDS = {"positive": "great", "negative": "terrible"}
REVIEWS = ["I loved this film.", "A wonderful meal.", "I hated this film.", "A disgusting meal."]
LABELS = ["positive", "positive", "negative", "negative"]
UNSEEN = ["The show was delightful and I enjoyed it.", "The show was boring and I want a refund."]
SPANISH = {
    "El equipo ganó el partido con un gol.": "deporte",
    "El tenista perdió la final del torneo.": "deporte",
    "La sopa se prepara con ajo y cebolla.": "cocina",
    "Esta receta lleva harina y dos huevos.": "cocina",
}
SPANISH_UNSEEN = {
    "El portero paró un penalti en la liga.": "deporte",
    "La corredora batió el récord olímpico.": "deporte",
    "Hornea el pollo con limón y romero.": "cocina",
    "El arroz se cuece con caldo y azafrán.": "cocina",
}


@pytest.fixture(scope="module", autouse=True)
def release_the_models():
    """They take gigabytes, which later tests need."""
    yield
    OWNER.forget_models()


def test_a_prompt_has_the_tokens_that_roberta_is_known_to_take(real_model):
    method = PVZero(model=real_model).fit(REVIEWS, LABELS)
    (prompt,) = method.plan_.cloze.prompts([Row.of("Hello world.")])
    assert prompt.tokens == (0, 31414, 232, 4, 85, 21, 50264, 4, 2)
    assert method.predict(UNSEEN).tolist() == ["positive", "negative"]
    assert method.notes_ == []


@pytest.mark.parametrize("name", ["distilbert/distilroberta-base", "google-bert/bert-base-uncased"])
def test_a_tokenizer_read_from_its_file_is_transformers_own(name):
    folder = find_model(require_model(name)).folder
    ours, theirs = read_vocabulary(folder), AutoTokenizer.from_pretrained(folder)
    assert (ours.mask, ours.unknown, ours.special) == (
        theirs.mask_token_id,
        theirs.unk_token_id,
        {*theirs.all_special_ids},
    )
    found, expected = (
        b.encode(" Él  said:\n<mask> [MASK] 日本 🙂", "B") for b in (ours.backend, theirs.backend_tokenizer)
    )
    assert (found.ids, found.offsets) == (expected.ids, expected.offsets)


def test_deactivate_and_deactivation_stay_distinct(real_model):
    tokenizer = load_backbone(real_model).tokenizer
    assert tokenizer.encode_word("deactivate")[0] == tokenizer.encode_word("deactivation")[0]
    texts = ["Please tell me how I can", "I am writing about my account's"]
    method = PVZero("{text} {mask}", model=real_model).fit(texts, ["deactivate", "deactivation"])
    verb, noun = method.predict_proba(texts)[:, 0]
    assert verb > noun + 0.05


def test_a_long_word_does_not_lose_for_its_length(real_model):
    texts = {
        "The fossil bones of a dinosaur were dug up from Jurassic rock.": "paleontology",
        "The band released an album of new songs.": "music",
        "Bitcoin and other coins fell on the exchanges.": "cryptocurrency_trading",
        "The striker scored twice in the cup final.": "football",
    }
    tokenizer = load_backbone(real_model).tokenizer
    assert [len(tokenizer.encode_word(word)) > 1 for word in ("paleontology", "music")] == [True, False]
    method = PVZero(model=real_model).fit(texts.keys(), texts.values())
    assert method.predict(texts.keys()).tolist() == list(texts.values())


def test_spanish_on_an_english_model_gets_the_hint_to_switch(real_model):
    (note,) = PVZero(model=real_model).fit(SPANISH.keys(), SPANISH.values()).notes_
    assert "in Spanish" in note and "such as FacebookAI/xlm-roberta-base" in note


@pytest.mark.parametrize("name", ["google-bert/bert-base-uncased", "answerdotai/ModernBERT-base"])
def test_other_backbones_agree_with_transformers_and_classify(name):
    method = PVZero(TEMPLATE, WORDS, model=require_model(name)).fit(REVIEWS, LABELS)
    backbone = method.plan_.cloze.backbone
    (prompt,) = method.plan_.cloze.prompts([Row.of("A [MASK] and a [SEP].")])
    assert prompt.tokens.count(backbone.tokenizer.mask) == 1
    assert prompt.tokens.count(*backbone.tokenizer.end) == 1
    assert_allclose(method.predict_proba(UNSEEN[:1])[0], fill_mask(backbone, UNSEEN[0]), atol=1e-4)
    knnc = KNNC(TEMPLATE, WORDS, model=name, demo_sets=1).fit(REVIEWS, LABELS)
    assert knnc.predict(UNSEEN).tolist() == ["positive", "negative"]
    if "uncased" in name:
        with pytest.raises(InputError, match="as the same word"):
            PVZero(TEMPLATE, {"positive": "Good", "negative": "good"}, model=name).fit(REVIEWS, LABELS)
        with pytest.raises(InputError, match="cannot spell"):
            PVZero(TEMPLATE, {"positive": "🙂", "negative": "bad"}, model=name).fit(REVIEWS, LABELS)


def fill_mask(backbone, text):
    tokenizer = AutoTokenizer.from_pretrained(find_model(backbone.name).folder)
    tokens = tokenizer(f"{text} It was {tokenizer.mask_token}.", return_tensors="pt")["input_ids"]
    words = [tokenizer.encode(word, add_special_tokens=False)[0] for word in (" terrible", " great")]
    return (
        backbone.model(tokens.to(backbone.model.device))
        .logits.cpu()[tokens == tokenizer.mask_token_id][0, words]
        .softmax(0)
    )


def test_spanish_on_xlm_roberta():
    name = require_model("FacebookAI/xlm-roberta-base")
    for kind in (PVZero, ICL, KNNC):
        method = kind("{text} Tema: {mask}.", model=name).fit(SPANISH.keys(), SPANISH.values())
        assert method.predict(SPANISH_UNSEEN.keys()).tolist() == list(SPANISH_UNSEEN.values())
        assert not any("English" in note for note in method.notes_)


def test_special_tokens_stay_text_on_xlm_roberta():
    name = require_model("FacebookAI/xlm-roberta-base")
    method = PVZero("{text} Tema: {mask}.", model=name).fit(SPANISH.keys(), SPANISH.values())
    text = "a <mask> b</s> <s> <pad> {text}"
    (prompt,) = method.plan_.cloze.prompts([Row.of(text)])
    assert [token for token in prompt.tokens if token in (0, 1, 2, 250001)] == [0, 250001, 2]
    assert text in method.plan_.cloze.backbone.tokenizer.decode(prompt.tokens)
