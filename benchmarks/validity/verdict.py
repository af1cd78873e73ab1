"""Measures how often the significance test calls one of several equally good methods "clearly ahead".

python -m benchmarks.validity.verdict --data DIR

The answers are real: sentence-vector classifiers fitted on different draws of 16 examples a class. Each run
takes 220 test rows and deals every row's answers among the methods at random, which makes them exactly
equal and keeps which rows are hard. "Uncorrected" tests the leader against each other method at 5%.
"""

import argparse
from pathlib import Path

import numpy as np

from fewshot_core.core.splits import draw_shots, sample_rows
from fewshot_core.evaluation.metrics import Score
from fewshot_core.evaluation.scoring import fit_on, score_on
from fewshot_core.evaluation.verdict import SIGNIFICANCE, Ranking, verdict
from fewshot_core.methods.baselines import Embedding
from fewshot_core.methods.contract import Task
from fewshot_core.readers import read_file

ROWS = 220
METHODS = (4, 18)
POPULATION = 1000


def fitted_scores(folder: Path, model: str) -> list[Score]:
    train, test = (read_file(folder / name) for name in ("train.jsonl", "test.jsonl"))
    pool = sample_rows(train.examples, 2 * POPULATION, 0)
    rows = sample_rows(test.examples, POPULATION, 0)
    draws = (draw_shots(pool, 16, seed)[0] for seed in range(max(METHODS)))
    tasks = (Task.of(draw, is_multi_label=train.is_multi_label) for draw in draws)
    return [score_on(fit_on(Embedding(sentence_model=model), task), rows) for task in tasks]


def false_wins(scores: list[Score], methods: int, runs: int) -> tuple[float, float]:
    """Return the share of runs with a "clearly ahead": by the verdict, and uncorrected."""
    rng = np.random.default_rng(methods)
    first = scores[0]
    ours = uncorrected = 0
    probabilities = np.array([score.probabilities for score in scores])
    thresholds = np.array([score.thresholds for score in scores]) if first.is_multi_label else None
    for _ in range(runs):
        rows = rng.integers(len(first.truths), size=ROWS)
        truths = [first.truths[row] for row in rows]
        dealt = {}
        for number, own in enumerate(rng.random((len(scores), ROWS)).argsort(axis=0)[:methods]):
            cuts = None if thresholds is None else thresholds[own, rows].tolist()
            dealt[str(number)] = Score(
                first.classes, truths, probabilities[own, rows].tolist(), thresholds=cuts
            )
        ranking = Ranking(dealt)
        leader, *others = (dealt[name] for name in ranking.order)
        ours += not verdict(dealt).startswith("Too close to call")
        uncorrected += any(ranking.measure.test(leader, other) < SIGNIFICANCE for other in others)
    return ours / runs, uncorrected / runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tasks", nargs="+", default=["sst2", "trec", "wider/nlupp_banking"])
    parser.add_argument("--sentence-model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    print("| Task | Methods | The verdict | Uncorrected |\n|---|---|---|---|")
    for task in options.tasks:
        scores = fitted_scores(options.data / task, options.sentence_model)
        for methods in METHODS:
            ours, uncorrected = false_wins(scores, methods, options.runs)
            print(f"| {task} | {methods} | {ours:.1%} | {uncorrected:.1%} |", flush=True)


if __name__ == "__main__":
    main()
