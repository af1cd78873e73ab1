"""Check that cross-validation scores at chance on random labels, with each text in three spellings.

python -m benchmarks.validity.leaks --data DIR

A method can beat chance here only if a copy of a held-out text reaches its fit.
"""

import argparse
import random
from itertools import cycle
from pathlib import Path
from statistics import fmean

from scipy.stats import ttest_1samp

from fewshot_core.core.rows import Example, Row, count_labels
from fewshot_core.core.splits import draw_shots
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.evaluation.scoring import cross_validate
from fewshot_core.readers import read_file


def meaningless(train: tuple[Example, ...], seed: int) -> tuple[Example, ...]:
    """Deal labels evenly within each true class, since a free shuffle of so few can agree with it by luck."""
    order = sorted(random.Random(seed).sample(train, len(train)), key=lambda example: example.label)
    return tuple(
        Example(Row.of(spelling), label)
        for example, label in zip(order, cycle(count_labels(train)))
        for spelling in spellings(example.row.text)
    )


def spellings(text: str) -> tuple[str, ...]:
    return text, text.title(), text.replace(" ", "  ", 1) + " "


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="distilbert/distilroberta-base")
    parser.add_argument("--sentence-model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--methods", nargs="+", default=["icl", "knn-c", "embedding", "blend", "consprompt"])
    parser.add_argument("--draws", type=int, default=20)
    options = parser.parse_args()
    examples = read_file(options.data / "cr" / "train.jsonl").examples
    draws = {seed: meaningless(draw_shots(examples, 16, seed)[0], seed) for seed in range(options.draws)}
    print("| Method | Accuracy | 95% interval |\n|---|---|---|")
    for name in options.methods:
        scores = []
        for seed, train in draws.items():
            method = Experiment.of(train, model=options.model, seed=seed).with_default_prompt().build(name)
            lighter = {"sentence_model": options.sentence_model, "demo_sets": 1, "tuning_steps": 0}
            method.set_params(**{key: value for key, value in lighter.items() if key in method.defaults()})
            scores.append(cross_validate(method, train, seed))
        # Over draws, since one draw's cross-validated answers are not independent of each other.
        accuracies = [score.accuracy for score in scores]
        accuracy = fmean(accuracies)
        low, high = ttest_1samp(accuracies, 0.5).confidence_interval()
        print(f"| `{name}` | {accuracy:.0%} | {low:.0%} to {high:.0%} |", flush=True)


if __name__ == "__main__":
    main()
