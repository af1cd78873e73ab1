"""A student that several test files share, since even a tiny one takes seconds."""

import pytest

from fewshot_core import Distillation, HandOver
from fewshot_core.methods.baselines import Embedding

from ..support.messages import messages

ROWS = messages(440)
TEXTS = [text for text, _ in ROWS]
EXAMPLES, POOL, TESTS, FRESH = ROWS[:120], TEXTS[120:320], ROWS[320:400], TEXTS[400:]
NONSENSE = "zzq 0193 !!! xkcd qqqqq ^^^ 77777 wvwvw"
KNOWN_OFF_TOPIC = "my weather today"
_folders = []


@pytest.fixture(scope="session")
def student_folder(tiny_model, tmp_path_factory):
    """Tests only read it."""
    if not _folders:
        teacher = Embedding(sentence_model=tiny_model).fit(*zip(*EXAMPLES, strict=True))
        rule = HandOver(teacher, 0.1, [KNOWN_OFF_TOPIC])
        folder = tmp_path_factory.mktemp("students") / "student"
        Distillation(rule, POOL, *zip(*TESTS, strict=True), student=tiny_model).run().save(folder)
        _folders.append(folder)
    return _folders[0]
