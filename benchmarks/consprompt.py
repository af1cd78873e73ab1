"""Where the quick preset loses against ConsPrompt's paper: one change at a time, on unused training rows.

python -m benchmarks.consprompt --data DIR
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from fewshot_core.benchmark.prompts import read_prompts
from fewshot_core.benchmark.protocol import SPLIT_SEEDS, Protocol, cells
from fewshot_core.core.splits import draw_shots
from fewshot_core.evaluation.scoring import fit_on, score_on
from fewshot_core.readers import read_file

from .support.cells import cell
from .tables import RESULTS

_PLAIN = {"t": 0, "a": 0}  # which halves the cost of the longer runs
CHANGES: dict[str, dict[str, Any]] = {
    "none": {},
    "no contrastive losses": _PLAIN,
    "and 24 layers": {**_PLAIN, "layers": 24},
    "and PERFECT's template": {**_PLAIN, "source": "perfect"},
    "sim sampling in batches of 16": {"sampling": "sim", "batch_size": 16, "steps": 20},
}


def measure(options: argparse.Namespace, task: str, settings: dict[str, Any]) -> dict[str, float]:
    pool = read_file(options.data / task / "train.jsonl").examples
    unused = draw_shots(pool, 16, SPLIT_SEEDS[0])[1]
    own = {name: value for name, value in settings.items() if name != "source"}
    protocol = Protocol(["consprompt"], splits=1, source=settings.get("source"), settings={"consprompt": own})
    (planned,) = cells(protocol, task, pool, unused, read_prompts(options.data)[task])
    experiment = replace(planned.experiment, model=options.model)
    fit = fit_on(experiment.build("consprompt"), experiment.train)
    last_loss = float(fit.method.tensors_["losses"][-8:, 0].mean())
    return {"accuracy": score_on(fit, experiment.test).accuracy, "cross_entropy": round(last_loss, 3)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="FacebookAI/roberta-large")
    parser.add_argument("--tasks", nargs="+", default=["qnli", "snli"])
    parser.add_argument("--changes", nargs="+", default=list(CHANGES), choices=CHANGES)
    parser.add_argument("--results", type=Path, default=RESULTS / "consprompt.jsonl")
    options = parser.parse_args(namespace=argparse.Namespace(seconds=float("inf")))
    for task in options.tasks:
        sources = {None, *(prompt.source for prompt in read_prompts(options.data)[task])}
        for change in (change for change in options.changes if CHANGES[change].get("source") in sources):
            key = {"task": task, "model": options.model, "change": change}
            print(cell(options, key, partial(measure, options, task, CHANGES[change])), flush=True)


if __name__ == "__main__":
    main()
