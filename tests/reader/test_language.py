"""Which language a text or a pile is in. All texts are model-written."""

import subprocess
import sys

import pytest

from fewshot_core.readers.language import language_name, language_of, main_language

ENGLISH = ["Where is my parcel?", "You charged me twice", "Please close the account", "It never arrived"]
GERMAN = ["Das Paket ist nicht angekommen", "Ich wurde doppelt belastet", "Die Rechnung stimmt nicht"]
SPANISH = ["No me gusta la película", "El paquete llegó roto", "Quiero cambiar mi contraseña"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "ok",
        "123 👍",
        "card declined",
        "play Los Lobos",
        "Die Hard",
        "no comment",
        "login error",
        "ಠ_ಠ",
        "5 μm",
    ],
)
def test_short_texts_are_not_called_foreign(text):
    assert language_of(text) == "en"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (GERMAN[0], "de"),
        (SPANISH[2], "es"),
        ("谢谢", "zh"),
        ("Посылка не пришла https://example.com/track", "ru"),
    ],
)
def test_other_languages_are_named(text, code):
    assert language_of(text) == code


@pytest.mark.parametrize(
    ("texts", "code"),
    [
        ([], "en"),
        (["refund", "invoice", "late parcel", "login"], "en"),
        (ENGLISH * 5 + GERMAN[:1], "en"),
        (GERMAN, "de"),
        (["Preis", "Lieferung", "Qualität", "Freundlichkeit", "Wartezeit", "Sauberkeit"], "de"),
        (ENGLISH + SPANISH, "mul"),
        (GERMAN + SPANISH, "mul"),
    ],
)
def test_a_piles_language_whatever_its_order(texts, code):
    assert main_language(texts) == main_language(texts[::-1]) == code


def test_names():
    assert list(map(language_name, ["es", "mul", "eo"])) == [
        "Spanish",
        "several languages",
        'the language "eo"',
    ]


def test_plain_english_loads_no_model():
    script = (
        "import sys; from fewshot_core.readers.language import main_language; "
        f"main_language({ENGLISH}); assert 'py3langid' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
