"""Time single queries and fits in Python on sst2, in this checkout and optionally in another.

    python -m benchmarks.timing.queries --data DIR [--against CHECKOUT]

Run it on an idle machine. Each checkout runs this file in a process of its own, and the labels that the two
give the same texts are compared.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean, median
from types import SimpleNamespace
from typing import Any

TEMPLATE = "{text} It was {mask}."
WORDS = {"negative": "terrible", "positive": "great"}
SHOTS = 16


def measure(data: Path, compared: int) -> dict[str, Any]:
    """Return the seconds that each job takes, and each method's labels, in the checkout that is imported."""
    import torch

    from fewshot_core import ICL, KNNC, ConsPrompt, PVZero
    from fewshot_core.runtime import load_backbone

    rows = [json.loads(line) for line in (data / "sst2" / "train.jsonl").read_bytes().splitlines()]
    examples = [row for label in WORDS for row in [own for own in rows if own["label"] == label][:SHOTS]]
    texts = [row["text"] for row in rows if row not in examples]
    backbone: Any = load_backbone()

    def fit(kind: Any, **settings: Any) -> Any:
        method = kind([TEMPLATE], WORDS, **settings)
        return method.fit([row["text"] for row in examples], [row["label"] for row in examples])

    def seconds_for(work: Callable[[], object]) -> float:
        backbone.clear_caches()
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    fitted = {"PV-Zero": fit(PVZero)}
    fitted["PV-Zero"].predict(["A first query."])
    time.sleep(2)  # as long as it takes to type the next
    words = " ".join(texts[:9]).split()
    queries = [" ".join(words[:count]) for count in range(6, 15)]
    new_lengths = [seconds_for(partial(fitted["PV-Zero"].predict, [query])) for query in queries]
    seconds = {"A PV-Zero query of a new length": median(new_lengths)}

    fit(ConsPrompt, steps=1)  # which loads what a training needs
    for name, kind in (("KNN-C", KNNC), ("ConsPrompt", ConsPrompt)):
        backbone.clear_caches()
        started = time.perf_counter()
        fitted[name] = fit(kind)
        seconds[f"{name}'s fit"] = time.perf_counter() - started
    seconds["A query to PV-Zero, KNN-C and ConsPrompt"] = median(
        seconds_for(partial(_ask_each, list(fitted.values()), text)) for text in texts[:9]
    )
    labels = {name: method.predict(texts[:compared]).tolist() for name, method in fitted.items()}

    icl = fit(ICL, demo_sets=SHOTS)
    backbone._encoder = SimpleNamespace(encode=lambda prompts: torch.zeros(len(prompts), 2, backbone.width))
    files = [texts[start : start + 300] for start in range(0, len(texts) - 299, 300)]
    for name, method in (("PV-Zero", fitted["PV-Zero"]), ("ICL, 16 sets", icl)):
        per_file = median(seconds_for(partial(method.predict, file)) for file in files)
        seconds[f"Work around the model, for one text of a file: {name}"] = per_file / 300
    return {"seconds": seconds, "labels": labels}


def _ask_each(methods: list[Any], text: str) -> None:
    for method in methods:
        method.predict([text])


def measure_in(checkout: Path, data: Path, compared: int) -> dict[str, Any]:
    command = [sys.executable, "-P", __file__, "--data", str(data), "--compared", str(compared), "--json"]
    output = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": str(checkout)})
    return json.loads(output.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds sst2/")
    parser.add_argument("--against", type=Path, help="another checkout of this project")
    parser.add_argument("--compared", type=int, default=100, help="texts whose labels are compared")
    parser.add_argument("--json", action="store_true", help="measure in this process, and print JSON")
    options = parser.parse_args()
    if options.json:
        print(json.dumps(measure(options.data, options.compared)))
        return
    ours = measure_in(Path(__file__).parents[2], options.data, options.compared)
    theirs = measure_in(options.against, options.data, options.compared) if options.against else None
    for name, seconds in ours["seconds"].items():
        beside = f" {theirs['seconds'][name] / seconds:.2f} times as fast |" if theirs else ""
        print(f"| {name} | {1000 * seconds:,.3f} ms |{beside}")
    for name, labels in theirs["labels"].items() if theirs else ():
        same = fmean(own == other for own, other in zip(ours["labels"][name], labels, strict=True))
        print(f"| {name}'s labels | {same:.1%} the same | |")


if __name__ == "__main__":
    main()
