import random

import pytest

from fewshot_core.methods.baselines import Embedding

WORDS = {
    "billing": ["invoice", "refund", "charge", "payment", "price", "card"],
    "shipping": ["parcel", "delivery", "courier", "box", "late", "address"],
}


NONSENSE = "ZXQ#7 %%KJW 0x9F_QQ @@@ WWWZ ~~ 88172 JJK!!"


def messages(count, seed=0):
    """Distinct (text, label) pairs that even the tiny model can tell apart."""
    rng, found = random.Random(seed), {}
    while len(found) < count:
        label = list(WORDS)[len(found) % 2]
        found.setdefault("my " + " ".join(rng.choices(WORDS[label], k=rng.randint(4, 7))), label)
    return list(found.items())


def write_csv(path, rows, header="text,label"):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n", encoding="utf-8")
    return path


@pytest.fixture
def no_download(monkeypatch, tiny_model):
    monkeypatch.setenv("FEWSHOT_SENTENCE_MODEL", tiny_model)


@pytest.fixture
def classifier(tiny_model):
    return Embedding(sentence_model=tiny_model).fit(*zip(*messages(120), strict=True))


@pytest.fixture
def saved(classifier, tmp_path):
    classifier.save(tmp_path / "saved")
    return tmp_path / "saved"
