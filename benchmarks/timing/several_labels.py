"""Blend's fit of nlupp_banking's 30 labels against 30 classes, on the same texts with nothing cached.

python -m benchmarks.timing.several_labels --data DIR

For the classes, each text keeps only its rarest label. Run it on an idle machine.
"""

import argparse
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from fewshot_core import Blend
from fewshot_core.runtime.owner import OWNER

from ..accuracy.several_labels import SHOTS, drawn
from ..support.cells import SEEDS
from ..support.remembered import BACKBONE, SENTENCE_MODEL


def seconds_to_fit(method: Blend, texts: Sequence[str], labels: Sequence[object]) -> float:
    OWNER.forget_models()
    method.fit(["Loads the models.", "Warms them up."], ["one", "other"])
    started = time.perf_counter()
    method.fit(texts, labels)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--shots", type=int, default=SHOTS)
    parser.add_argument("--model", default=BACKBONE)
    parser.add_argument("--sentence-model", default=SENTENCE_MODEL)
    options = parser.parse_args()
    texts, labels = drawn(options.data, "nlupp_banking", SEEDS[0], options.shots)
    sizes = Counter(label for own in labels for label in own)
    classes = [min(own, key=sizes.__getitem__) for own in labels]
    method = Blend(model=options.model, sentence_model=options.sentence_model)
    one, several = (seconds_to_fit(method, texts, given) for given in (classes, labels))
    print(f"{len(set(classes))} classes: {one:.1f} s, on {len(texts)} texts")
    print(f"{len(sizes)} labels: {several:.1f} s, {several / one:.2f} times as long")


if __name__ == "__main__":
    main()
