"""Measure whether Label finds a withheld class among the texts that fit no class.

python -m benchmarks.accuracy.missed_classes --data DATA

The examples are 8 training rows a class, and 300 test rows are unlabelled. Each class is withheld in turn.
"""

import random
from pathlib import Path
from statistics import fmean

from fewshot_core.core.rows import Example
from fewshot_core.core.splits import draw_shots, sample_rows
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling.batches import next_batch
from fewshot_core.readers import read_file

from ..support.cells import SEEDS, SMALL_MODEL, parser_for, remember_vectors

TASKS = ("snips", "agnews", "banking77")
SHOTS = 8
TEXTS = 300
MOST_CLASSES = 12


def groups_found(train: tuple[Example, ...], unlabelled: tuple[Example, ...], seed: int) -> list[list[str]]:
    """Return the true labels of the typical texts of each group that fits no class."""
    truths = {example.row: example.label for example in unlabelled}
    experiment = Experiment.of(train, unlabelled=truths, seed=seed)
    missed = next_batch(experiment, experiment.waiting, 1).missed
    return [[truths[example.row] for example in group.typical] for group in missed]


def measure(data: Path, task: str) -> str:
    rows, test = (read_file(data / task / name).examples for name in ("train.jsonl", "test.jsonl"))
    names = sorted({example.label for example in rows})
    classes = random.Random(1).sample(names, min(len(names), MOST_CLASSES))
    unlabelled = sample_rows([example for example in test if example.label in classes], TEXTS, 0)
    firsts = []
    alarms = []
    for seed in SEEDS:
        train = draw_shots([example for example in rows if example.label in classes], SHOTS, seed)[0]
        alarms.append(len(groups_found(train, unlabelled, seed)))
        for withheld in classes:
            found = groups_found(tuple(e for e in train if e.label != withheld), unlabelled, seed)
            firsts.append(bool(found) and found[0].count(withheld) >= 2)
    return (
        f"{task}: the first group is the withheld class in {sum(firsts)} of {len(firsts)} runs; "
        f"{fmean(alarms):.1f} groups with no class withheld ({len(unlabelled)} texts)"
    )


def main() -> None:
    options = parser_for(__doc__, "missed_classes").parse_args()
    remember_vectors(options.cache, SMALL_MODEL)
    for task in TASKS:
        print(measure(options.data, task), flush=True)


if __name__ == "__main__":
    main()
