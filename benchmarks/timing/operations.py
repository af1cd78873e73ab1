"""Count what a query and a training step ask of an accelerator, on the tests' stand-in for one.

    python -m benchmarks.timing.operations [--against CHECKOUT]

It needs no GPU. Views are not counted, since they launch nothing, and the stand-in has no CUDA graphs.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
TEMPLATE = "{text} It was {mask}."
WORDS = {"negative": "terrible", "positive": "great"}
KINDS = ("operations", "copies", "synchronisations")
_STEPS = 20  # on a GPU, the losses are read once in this many steps


def measure() -> dict[str, dict[str, float]]:
    """Return the counts of each job, in the checkout that is imported."""
    stand_in = runpy.run_path(str(ROOT / "tests" / "support" / "stand_in.py"))
    os.environ["FEWSHOT_DEVICE"] = stand_in["DEVICE"]
    from fewshot_core import ICL, ConsPrompt, PVZero
    from fewshot_core.core.rows import Example, Row
    from fewshot_core.evaluation import scoring
    from fewshot_core.runtime import device

    vars(device)["_reported_gpus"] = lambda: [stand_in["DEVICE"]]
    vars(scoring)["trains_side_by_side"] = lambda: True  # as on a card with bfloat16
    texts = [f"Room {number} was {word}." for number in range(8) for word in ("dirty", "lovely")]
    labels = list(WORDS) * 8

    def build(kind: Any, **settings: Any) -> Any:
        return kind([TEMPLATE], WORDS, model="FacebookAI/roberta-base", **settings)

    def fit(kind: Any, **settings: Any) -> Any:
        return build(kind, **settings).fit(texts, labels)

    def cross_validate(kind: Any, **settings: Any) -> None:
        examples = [Example(Row.of(text), label) for text, label in zip(texts, labels, strict=True)]
        scoring.cross_validate(build(kind, **settings), examples, seed=0)

    with stand_in["stand_in_device"]() as record:

        def counted(work: Callable[[], object]) -> Counter[str]:
            before = record.operations, record.copies, record.reads
            work()
            after = record.operations, record.copies, record.reads
            return Counter({kind: end - start for kind, start, end in zip(KINDS, before, after, strict=True)})

        counts: dict[str, dict[str, float]] = {}
        for name, method in (("A PV-Zero query", fit(PVZero)), ("An ICL query", fit(ICL, demo_sets=8))):
            method.predict(["A first query."])
            counts[name] = dict(counted(partial(method.predict, ["The lift never worked."])))
        for name, train in (("A ConsPrompt step", fit), ("That step in all four folds", cross_validate)):
            train(ConsPrompt, steps=_STEPS)  # after which the lower layers' states are in the cache
            shorter, longer = (counted(partial(train, ConsPrompt, steps=n * _STEPS)) for n in (1, 2))
            counts[name] = {kind: (longer[kind] - shorter[kind]) / _STEPS for kind in KINDS}
    return counts


def measure_in(checkout: Path) -> dict[str, dict[str, float]]:
    command = [sys.executable, "-P", __file__, "--json"]
    output = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": str(checkout)})
    return json.loads(output.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="another checkout of this project")
    parser.add_argument("--json", action="store_true", help="measure in this process, and print JSON")
    options = parser.parse_args()
    if options.json:
        print(json.dumps(measure()))
        return
    for checkout in filter(None, (ROOT, options.against)):
        print(f"| {checkout.name} | {' | '.join(KINDS)} |")
        for job, counts in measure_in(checkout).items():
            print(f"| {job} | {' | '.join(f'{counts[kind]:,g}' for kind in KINDS)} |")


if __name__ == "__main__":
    main()
