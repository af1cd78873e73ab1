"""Few or uneven examples."""

from pathlib import Path

import numpy as np
import pytest

from fewshot_core import KNNC, ConsPrompt, PVZero
from fewshot_core.methods.scarcity import own_share
from fewshot_core.readers import read_file

from ..support.engine import build

INPUTS = Path(__file__).parents[3] / "shared" / "inputs" / "failing" / "methods"


@pytest.mark.parametrize("name", ["knn-c", "consprompt"])
@pytest.mark.parametrize(
    ("sizes", "share"),
    [((16, 16), 0), ((4, 5), 0), ((1, 1), 0.75), ((60, 3), 0.75), ((30, 6), 0.75), ((5, 5, 1), 0.5)],
)
def test_the_language_model_gets_a_share_only_where_a_class_is_scarce(tiny_model, name, sizes, share):
    labels = np.repeat(["negative", "positive", "neutral"][: len(sizes)], sizes)
    method = build(name, tiny_model).fit([f"Text {n}" for n in range(len(labels))], labels)
    assert own_share(method.tensors_) == pytest.approx(1 - share)
    assert any("too few examples of" in note for note in method.notes_) == bool(share)


@pytest.mark.skipif(not INPUTS.is_dir(), reason="the shared inputs are not beside this checkout")
@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "case"), [(KNNC, "one_each"), (KNNC, "sixty_against_three"), (ConsPrompt, "sixty_against_three")]
)
def test_no_class_is_found_much_less_often_than_by_pv_zero(real_model, kind, case):
    train, test = (read_file(INPUTS / f"{case}_{split}.csv").examples for split in ("train", "test"))
    truths = np.array([example.label for example in test])

    def found(method):
        method.fit([e.row for e in train], [e.label for e in train])
        right = method.predict([e.row for e in test]) == truths
        return np.array([right[truths == label].sum() for label in method.classes_])

    options = {"steps": 20} if kind is ConsPrompt else {"demo_sets": "auto"}
    assert (found(kind(model=real_model, **options)) >= found(PVZero(model=real_model)) - 1).all()
