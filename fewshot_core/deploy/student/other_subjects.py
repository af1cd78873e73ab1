"""Texts that may be off topic, from which a student learns what its teacher refuses.

They are model-written texts that ship with the package, and variations on them. Only the teacher decides
which are off topic, since any of them may be on a user's subject.
"""

import random
import string
from collections.abc import Sequence
from statistics import median

from ...core.rows import Row
from ...methods.traces import other_subject_texts

_HELD_OUT_SHARE = 0.25
_NONSENSE_SHARE = 0.06
_JOINED_SHARE = 0.15
_MOST_JOINED = 24


def other_subjects(like: Sequence[Row], seed: int) -> tuple[list[Row], list[Row]]:
    """Return texts to learn from and texts to measure on, in the form of the user's texts `like`."""
    texts = other_subject_texts()
    rng = random.Random(seed)
    rng.shuffle(texts)
    held_out = round(_HELD_OUT_SHARE * len(texts))
    return _varied(texts[held_out:], like, rng), _varied(texts[:held_out], like, rng)


def _varied(texts: Sequence[str], like: Sequence[Row], rng: random.Random) -> list[Row]:
    """Add long texts and nonsense, and copy the user's style, so that none of those gives the answer away."""
    usual_length = median(len(row.text) for row in like)
    joined = min(_MOST_JOINED, max(2, round(usual_length / median(map(len, texts)))))
    long = [" ".join(rng.sample(texts, joined)) for _ in range(round(_JOINED_SHARE * len(texts)))]
    nonsense = [_nonsense(rng) for _ in range(round(_NONSENSE_SHARE * len(texts)))]
    varied = [_in_style_of(rng.choice(like).text, text, rng) for text in (*texts, *long)] + nonsense
    if like[0].text_b is None:
        return [Row.of(text) for text in varied]
    return [Row.of({"text": text, "text_b": rng.choice(varied)}) for text in varied]


def _in_style_of(model: str, text: str, rng: random.Random) -> str:
    """Half of the time, give `text` the letter case and final punctuation of `model`."""
    if rng.random() < 0.5:
        return text
    if model.islower():
        text = text.lower()
    return (text.rstrip(".?! ") or text) if model[-1:].isalnum() else text


def _nonsense(rng: random.Random) -> str:
    alphabet = string.ascii_lowercase + rng.choice(["", string.digits + string.punctuation])
    return " ".join("".join(rng.choices(alphabet, k=rng.randint(2, 9))) for _ in range(rng.randint(1, 8)))
