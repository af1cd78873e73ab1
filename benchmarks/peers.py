"""Blend against SetFit, on the first split of `fewshot benchmark`.

    pip install setfit
    python -m benchmarks.peers --data DIR

Run it on an idle machine. Both fits are timed with their models loaded and nothing cached.
"""

import argparse
import sys
import tempfile
import time
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewshot_core.backbone import load_backbone, load_sentence_model, sentences
from fewshot_core.cli.output import watch
from fewshot_core.evaluation.papers.protocol import Protocol
from fewshot_core.evaluation.papers.results import ResultsFile
from fewshot_core.evaluation.scoring import fit_on
from fewshot_core.experiment import Experiment
from fewshot_core.workbench.reproduction import plan_cells, reproduce

from .tables import RESULTS

SENTENCE_MODEL = "sentence-transformers/all-mpnet-base-v2"


def setfit(experiment: Experiment, iterations: int) -> tuple[float, float]:
    """Accuracy, and seconds to fit. Each iteration draws a positive and a negative pair per example."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    rows = [{"text": e.row.text, "label": experiment.classes.index(e.label)} for e in experiment.train]
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        model = SetFitModel.from_pretrained(SENTENCE_MODEL)
        arguments = TrainingArguments(
            folder, num_iterations=iterations, seed=experiment.seed, save_strategy="no", report_to="none"
        )
        trainer = Trainer(model, arguments, train_dataset=Dataset.from_list(rows))
        started = time.perf_counter()
        trainer.train()
        seconds = time.perf_counter() - started
    guesses = model.predict([example.row.text for example in experiment.test], as_numpy=True)
    truths = [experiment.classes.index(example.label) for example in experiment.test]
    return float(np.mean(guesses == truths)), seconds


def blend_seconds(experiment: Experiment) -> float:
    load_backbone(experiment.model).clear_caches()
    sentences.load.cache_clear()
    load_sentence_model(SENTENCE_MODEL)
    return fit_on(experiment.build("blend"), experiment.train).seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tasks", nargs="+", default=["sst2", "cr", "trec", "snips"])
    parser.add_argument("--model", default="FacebookAI/roberta-base")
    parser.add_argument("--iterations", type=int, default=5, help="SetFit's num_iterations")
    parser.add_argument("--results", type=Path, default=RESULTS / "base.jsonl", help="has Blend's accuracy")
    options = parser.parse_args()
    protocol, rows = Protocol(["blend"], splits=1, limit=200), []
    print("| Task | Blend | SetFit | Blend's fit | SetFit's fit |\n" + "|---" * 5 + "|")
    for task in options.tasks:
        (blend,) = reproduce(
            protocol, options.data, [task], options.model, ResultsFile(options.results), watch
        )
        experiment = replace(plan_cells(protocol, options.data, [task])[0].experiment, model=options.model)
        accuracy, seconds = setfit(experiment, options.iterations)
        rows.append((100 * blend.accuracy, 100 * accuracy, blend_seconds(experiment), seconds))
        show(task, *rows[-1])
    show("mean", *np.mean(rows, axis=0))


def show(task: str, ours: float, theirs: float, our_seconds: float, their_seconds: float) -> None:
    print(f"| {task} | {ours:.1f} | {theirs:.1f} | {our_seconds:.0f} s | {their_seconds:.0f} s |", flush=True)


if __name__ == "__main__":
    main()
