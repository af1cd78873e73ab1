"""Counts how often drift is found in 300 texts, of which a third or none are of withheld classes.

python -m benchmarks.validity.drift --data DATA
"""

import random
from functools import cache, partial
from pathlib import Path
from typing import Any

from fewshot_core.core.rows import Example

from ..support.cells import cell, parser_for
from ..support.trials import Trial, decisions, examples_in, remember_texts

WITHHELD = {"banking77": 20, "snips": 2}
TEXTS = 300
FITS = 5
HELD_OUT = (300, 100, 0)


@cache
def trial_of(data: Path, task: str, seed: int) -> tuple[Trial, list[Example]]:
    """Return a trial without some of the task's classes, and the rows of those classes."""
    examples = [*examples_in(data, task, "train"), *examples_in(data, task, "test")]
    withheld = random.Random(seed).sample(sorted({example.label for example in examples}), WITHHELD[task])
    known = [example for example in examples if example.label not in withheld]
    return Trial.of(known, seed), [example for example in examples if example.label in withheld]


def measure(data: Path, task: str, held_out: int, runs: int) -> dict[str, Any]:
    found = {"fair": 0, "new classes": 0}
    for number in range(runs):
        trial, unknown = trial_of(data, task, number % FITS)
        rng = random.Random(number)
        rows = rng.sample(trial.rest, held_out + TEXTS)
        tests = rows[:held_out]
        fair = rows[held_out:]
        classifier = trial.resting_on(tests) if tests else trial.classifier
        files = {"fair": fair, "new classes": fair[: 2 * TEXTS // 3] + rng.sample(unknown, TEXTS // 3)}
        for name, file in files.items():
            found[name] += classifier.drift(decisions(classifier, file).answers).found
    return found


def main() -> None:
    parser = parser_for(__doc__, "drift")
    parser.add_argument("--runs", type=int, default=200)
    options = parser.parse_args()
    remember_texts(options.cache)
    for task in WITHHELD:
        for held_out in HELD_OUT:
            key = {"task": task, "held_out": held_out, "runs": options.runs}
            result = cell(options, key, partial(measure, options.data, task, held_out, options.runs))
            print(
                f"{task}, {held_out} test rows: found in {result['new classes']} of {options.runs} files "
                f"with new classes, and in {result['fair']} fair ones",
                flush=True,
            )


if __name__ == "__main__":
    main()
