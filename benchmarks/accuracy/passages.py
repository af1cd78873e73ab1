"""Measures how often Blend finds a theme that one sentence of a 3,000-word answer has.

python -m benchmarks.accuracy.passages --data DIR

The themes and their sentences are model-written and model-labelled. The rest of each long answer is training
text on other subjects: film plots from subj in English, and tweets from es_sentiment in Spanish.
"""

import json
import random
from functools import partial
from pathlib import Path
from typing import Any

from fewshot_core import Blend
from fewshot_core.core.inputs import as_rows
from fewshot_core.methods.contract import Task

from ..support.cells import cell, parser_for

WORDS = 3000
FILLERS = 4
SENTENCES_WITHOUT_A_THEME = (1, 5, 20)  # of shorter answers, in which wrong themes are counted too
EXAMPLES = ("none", "of the themes", "also without a theme")
EXAMPLES_A_THEME = 6
EXAMPLES_WITHOUT_A_THEME = 20
FILLER_SOURCES = {"en": ("subj", "objective"), "es": ("wider/es_sentiment", None)}

# By language and theme: its description, six example sentences, and four to ask about.
THEMES = {
    "en": {
        "noise": [
            "The library is too loud",
            "People chat loudly in the reading room",
            "Phones keep ringing upstairs",
            "I cannot concentrate with all the shouting",
            "The quiet zone is never quiet",
            "Children scream near the desks",
            "The air conditioning makes a constant racket",
            "Students talk so loudly that I cannot read",
            "It is far too noisy to study there",
            "Someone is always playing music without headphones",
            "I wish the staff would enforce silence",
        ],
        "hours": [
            "Opening hours and days",
            "Please open on Sundays",
            "You close before I finish work",
            "Stay open later in the evening",
            "Nine is too late to open",
            "The branch is shut on public holidays",
            "Longer hours during exams would help",
            "The library closes too early on Saturdays",
            "I would like it to open at seven",
            "It is always closed when I am free",
            "Weekend opening times are too short",
        ],
        "books": [
            "The choice of books on the shelves",
            "Buy more recent novels",
            "The science section is out of date",
            "There are few books in other languages",
            "Popular titles are always on loan",
            "More large print books, please",
            "I never find the textbooks I need",
            "The collection needs more new books",
            "You have hardly any poetry on the shelves",
            "There is only one copy of each bestseller",
            "The history titles are decades old",
        ],
        "internet": [
            "Wifi, computers and printers",
            "The wifi keeps dropping",
            "The computers are very slow",
            "The printer is always broken",
            "I cannot log in to the network",
            "There are too few PCs",
            "The scanner does not work",
            "The wireless connection is terribly slow",
            "Half of the computers are out of order",
            "My laptop never connects to the internet",
            "Printing fails every time",
        ],
        "parking": [
            "Parking and getting there",
            "The car park is always full",
            "Parking costs too much",
            "There is nowhere to lock a bike",
            "No bus stops nearby",
            "We need more disabled parking bays",
            "I got a ticket for parking outside",
            "I can never find a parking space",
            "The parking fees are too high",
            "It is hard to get there without a car",
            "More bicycle racks would be welcome",
        ],
    },
    "es": {
        "ruido": [
            "Hay demasiado ruido en la biblioteca",
            "La gente habla muy alto en la sala de lectura",
            "Los teléfonos no paran de sonar",
            "No puedo concentrarme con tantos gritos",
            "La zona de silencio nunca está en silencio",
            "Los niños chillan junto a las mesas",
            "El aire acondicionado hace un ruido constante",
            "Los estudiantes hablan tan alto que no puedo leer",
            "Hay demasiado ruido para estudiar",
            "Siempre hay alguien con música sin auriculares",
            "El personal debería exigir silencio",
        ],
        "horario": [
            "Las horas y los días de apertura",
            "Abran los domingos, por favor",
            "Cierran antes de que salga del trabajo",
            "Deberían abrir hasta más tarde",
            "Abrir a las nueve es muy tarde",
            "La sede cierra los festivos",
            "Un horario más amplio en exámenes ayudaría",
            "La biblioteca cierra muy pronto los sábados",
            "Me gustaría que abriera a las siete",
            "Siempre está cerrada cuando tengo tiempo",
            "El horario del fin de semana es muy corto",
        ],
        "libros": [
            "La selección de libros disponibles",
            "Compren novelas más recientes",
            "La sección de ciencia está anticuada",
            "Hay pocos libros en otros idiomas",
            "Los títulos populares siempre están prestados",
            "Más libros con letra grande, por favor",
            "Nunca encuentro los manuales que necesito",
            "La colección necesita más libros nuevos",
            "Apenas hay poesía en las estanterías",
            "Solo hay un ejemplar de cada novela de éxito",
            "Los títulos de historia tienen décadas",
        ],
        "internet": [
            "El wifi, los ordenadores y las impresoras",
            "El wifi se corta todo el tiempo",
            "Los ordenadores son muy lentos",
            "La impresora siempre está rota",
            "No puedo entrar en la red",
            "Hay muy pocos equipos",
            "El escáner no funciona",
            "La conexión inalámbrica es lentísima",
            "La mitad de los ordenadores están averiados",
            "Mi portátil nunca se conecta a internet",
            "La impresión falla siempre",
        ],
        "aparcamiento": [
            "El aparcamiento y cómo llegar",
            "El aparcamiento siempre está lleno",
            "Aparcar cuesta demasiado",
            "No hay dónde atar la bici",
            "Ningún autobús para cerca",
            "Faltan plazas para discapacitados",
            "Me multaron por aparcar fuera",
            "Nunca encuentro sitio para aparcar",
            "Las tarifas del parking son muy altas",
            "Es difícil llegar sin coche",
            "Harían falta más aparcabicis",
        ],
    },
}


def filler_sentences(data: Path, language: str, seed: int) -> list[str]:
    """Return about 3,000 words of sentences that have none of the themes."""
    task, label = FILLER_SOURCES[language]
    lines = (data / task / "train.jsonl").read_text(encoding="utf-8").splitlines()
    texts = [row["text"] for row in map(json.loads, lines) if label in (None, row["label"])]
    random.Random(seed).shuffle(texts)
    sentences: list[str] = []
    while sum(len(sentence.split()) for sentence in sentences) < WORDS:
        sentences.append(texts.pop().strip().rstrip(" .") + ".")
    return sentences


def fitted(data: Path, language: str, examples: str) -> Blend:
    """Return Blend at its defaults, with the themes' descriptions and one of the kinds of `EXAMPLES`."""
    themes = THEMES[language]
    texts = [f"{text}." for own in themes.values() for text in own[1 : 1 + EXAMPLES_A_THEME]]
    labels = [[name] for name in themes for _ in range(EXAMPLES_A_THEME)]
    descriptions = {name: own[0] for name, own in themes.items()}
    method = Blend(descriptions=descriptions)
    if examples == "none":
        # The unlabelled texts only tell Blend the language, and the descriptions' bias.
        task = Task.of((), is_multi_label=True, descriptions=descriptions, pool=as_rows(texts))
        return method.carry_out(method.plan(task))
    if examples == "also without a theme":
        tested = {text for seed in range(FILLERS) for text in filler_sentences(data, language, seed)}
        others = [text for text in filler_sentences(data, language, FILLERS) if text not in tested]
        texts += others[:EXAMPLES_WITHOUT_A_THEME]
        labels += [[]] * EXAMPLES_WITHOUT_A_THEME
    return method.fit(texts, labels)


def measure(data: Path, language: str, examples: str) -> dict[str, Any]:
    """Count the sentences whose theme is found, alone and inside long answers, and the themes made up."""
    method = fitted(data, language, examples)
    fillers = [filler_sentences(data, language, seed) for seed in range(FILLERS)]
    found = dict.fromkeys(("alone", "start", "middle", "end"), 0)
    asked = [
        (name, f"{text}.")
        for name, sentences in THEMES[language].items()
        for text in sentences[1 + EXAMPLES_A_THEME :]
    ]
    for number, (name, sentence) in enumerate(asked):
        filler = fillers[number % FILLERS]
        places = {"start": 0, "middle": len(filler) // 2, "end": len(filler)}
        answers = [" ".join([*filler[:place], sentence, *filler[place:]]) for place in places.values()]
        for where, labels in zip(found, method.predict([sentence, *answers]), strict=True):
            found[where] += name in labels
    wrong = [wrong_share(method, fillers, count) for count in (*SENTENCES_WITHOUT_A_THEME, None)]
    return {"sentences": len(asked), "found": found, "wrong": wrong}


def wrong_share(method: Blend, fillers: list[list[str]], count: int | None) -> float:
    """Return how often a theme is given to an answer of `count` sentences (or all) that has none."""
    answers = []
    for filler in fillers:
        size = count or len(filler)
        answers += [" ".join(filler[end - size : end]) for end in range(size, len(filler) + 1, size)]
    return float(method.label_mode_.decide(method.predict_proba(answers)).mean())


def main() -> None:
    options = parser_for(__doc__, "passages").parse_args()
    print(
        "| Language | Examples | Alone | Start | Middle | End | Wrong in 1, 5, 20 sentences and 3,000 words |"
    )
    for language in THEMES:
        for examples in EXAMPLES:
            key = {"language": language, "examples": examples}
            run = cell(options, key, partial(measure, options.data, language, examples))
            found = " | ".join(map(str, run["found"].values()))
            wrong = ", ".join(f"{share:.0%}" for share in run["wrong"])
            print(f"| {language} | {examples} | {found} | {wrong} |", flush=True)


if __name__ == "__main__":
    main()
