"""Measures whether labels that were made wrong rank among the suspected label errors.

python -m benchmarks.validity.doubts --data DIR
"""

import argparse
import random
from pathlib import Path

from fewshot_core.app.analyses.advice import label_checker
from fewshot_core.core.rows import count_labels
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.evaluation.scoring import fit_on
from fewshot_core.explain.doubtful_labels import doubts
from fewshot_core.methods.capabilities import ChecksLabels

from ..support.tasks import load_task

FLIPPED_SHARE = 0.10
INSPECTED_SHARE = 0.15
SEEDS = (13, 21, 42, 87, 100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="FacebookAI/roberta-base")
    options = parser.parse_args()
    for seed in SEEDS:
        train = list(load_task(options.data, "snips", options.model, seed).train)
        rng = random.Random(seed)
        classes = list(count_labels(train))
        wrong = set(rng.sample(range(len(train)), round(FLIPPED_SHARE * len(train))))
        for index in sorted(wrong):
            others = [label for label in classes if label != train[index].label]
            train[index] = train[index].labelled(rng.choice(others))
        experiment, name = label_checker(
            Experiment.of(tuple(train), model=options.model).with_default_prompt()
        )
        checker = fit_on(experiment.build(name), train).method
        assert isinstance(checker, ChecksLabels)
        inspected = doubts(checker, checker.left_out_answers())[: int(INSPECTED_SHARE * len(train))]
        found = sum(doubt.index in wrong for doubt in inspected)
        print(
            f"snips, split {seed}: {found} of {len(wrong)} flipped are in the top {len(inspected)}",
            flush=True,
        )


if __name__ == "__main__":
    main()
