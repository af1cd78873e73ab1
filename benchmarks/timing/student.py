"""Times each kind of distilled model in texts per second, beside our own 8-bit pass and Blend.

python -m benchmarks.timing.student --data DATA [--task sst2] [--blend-in CHECKOUT] [--save DIR]

Run it on an idle machine. Speed does not depend on what a student learned, so each is given a few
texts and no tuning.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

from fewshot_core import Distillation, HandOver
from fewshot_core.core.splits import draw_shots
from fewshot_core.deploy.student import candidates
from fewshot_core.deploy.student.report import LINEAR
from fewshot_core.methods.baselines import Embedding
from fewshot_core.readers import read_file
from fewshot_core.runtime import load_sentence_model

from ..support.cells import SMALL_MODEL

_POOL = 100
_ROUNDS = 3
# Only public names, so that it runs in the checkout of any release.
_BLEND = """
import json, sys, time
from fewshot_core import Blend
examples, labels, texts = json.load(sys.stdin)
blend = Blend().fit(examples, labels)
blend.predict_proba(["A first text."])
started = time.perf_counter()
blend.predict_proba(texts)
print(len(texts) / (time.perf_counter() - started))
"""


def speeds(ways: Sequence[Callable[[list[str]], object]], texts: list[str]) -> list[float]:
    """Return each way's texts per second. They take turns, each round on texts that none has cached."""
    found: list[list[float]] = [[] for _ in ways]
    for number in range(_ROUNDS + 1):
        batch = texts[number :: _ROUNDS + 1]
        for own, way in zip(found, ways, strict=True):
            started = time.perf_counter()
            way(batch)
            own.append(len(batch) / (time.perf_counter() - started))
    return [median(own[1:]) for own in found]  # the first round warms up


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--task", default="sst2")
    parser.add_argument("--texts", type=int, default=256, help="In each round.")
    parser.add_argument("--students", nargs="+", default=candidates.candidates_with(SMALL_MODEL))
    parser.add_argument("--blend-in", type=Path, default=Path(), help="The checkout whose Blend is timed.")
    parser.add_argument("--blend-texts", type=int, default=32, help="With 0, Blend is left out.")
    parser.add_argument("--save", type=Path, help="A folder for the students, for benchmarks.timing.serving.")
    options = parser.parse_args()
    rows = read_file(options.data / options.task / "train.jsonl").examples
    drawn, rest = draw_shots(rows, 16 if len({e.label for e in rows}) < 10 else 2, 0)
    examples = [e.row.text for e in drawn]
    labels = [e.label for e in drawn]
    pool = [e.row.text for e in rest[:_POOL]]
    texts = [e.row.text for e in rest[_POOL:]]
    texts = texts[: options.texts * (_ROUNDS + 1)]

    blend = float("nan")
    if options.blend_texts:
        given = json.dumps([examples, labels, texts[: options.blend_texts]])
        blend = float(
            subprocess.check_output(
                [sys.executable, "-c", _BLEND], input=given, cwd=options.blend_in, text=True
            )
        )
        print(f"Blend at its defaults: {blend:.2f} texts per second\n")
    teacher = Embedding(sentence_model=SMALL_MODEL).fit(examples, labels)
    print("| Model | Texts per second | With the off-topic check | Times Blend's | Times our 8-bit pass |")
    print("|---|---|---|---|---|")
    for name in options.students:
        student = Distillation(teacher, pool, student=name, epochs=0).run().student
        if options.save:
            student.save(options.save / Path(name).name)
        ways: list[Callable[[list[str]], object]] = [student.predict_proba, HandOver(student).decide]
        if name != LINEAR:
            ways.append(load_sentence_model(name).at("int8").encode)
        bare, checked, *own = speeds(ways, texts)
        against_own = f"{bare / own[0]:.2f}" if own else ""
        print(f"| {name} | {bare:,.0f} | {checked:,.0f} | {bare / blend:,.0f} | {against_own} |", flush=True)


if __name__ == "__main__":
    main()
