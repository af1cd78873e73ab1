"""Blend against SetFit, on the first split of `fewshot benchmark`.

    pip install setfit
    python -m benchmarks.peers --data DIR

Run it on an idle machine. Both fits are timed with their models loaded and nothing cached. SetFit has no
setting for bfloat16, so autocast gives it Blend's precision; FEWSHOT_PRECISION=float32 runs it as it ships.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import torch

from fewshot_core.benchmark.protocol import Protocol
from fewshot_core.benchmark.reproduction import plan_cells, reproduce
from fewshot_core.benchmark.results import ResultsFile
from fewshot_core.cli.shared.output import watch
from fewshot_core.core.splits import draw_shots
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.evaluation.scoring import fit_on
from fewshot_core.runtime import load_backbone, load_sentence_model
from fewshot_core.runtime.device import detect_hardware
from fewshot_core.runtime.owner import OWNER

from .support.cells import SEEDS, SMALL_MODEL
from .support.teachers import TEACHERS, rows_of

SENTENCE_MODEL = "sentence-transformers/all-mpnet-base-v2"


def setfit(experiment: Experiment, iterations: int, body: str = SENTENCE_MODEL) -> tuple[float, float]:
    """Accuracy, and seconds to fit. Each iteration draws a positive and a negative pair per example."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    rows = [{"text": e.row.text, "label": experiment.classes.index(e.label)} for e in experiment.train]
    hardware = detect_hardware()
    is_reduced = hardware.dtype != torch.float32
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        model = SetFitModel.from_pretrained(body)
        arguments = TrainingArguments(
            folder, num_iterations=iterations, seed=experiment.seed, save_strategy="no", report_to="none"
        )
        trainer = Trainer(model, arguments, train_dataset=Dataset.from_list(rows))
        started = time.perf_counter()
        with torch.autocast(hardware.device, hardware.dtype, enabled=is_reduced, cache_enabled=False):
            trainer.train()
        seconds = time.perf_counter() - started
    guesses = model.predict([example.row.text for example in experiment.test], as_numpy=True)
    truths = [experiment.classes.index(example.label) for example in experiment.test]
    return float(np.mean(guesses == truths)), seconds


def blend_seconds(experiment: Experiment) -> float:
    OWNER.forget_models()
    load_backbone(experiment.model)
    load_sentence_model(SENTENCE_MODEL)
    return fit_on(experiment.build("blend"), experiment.train).seconds


def beside_students(data: Path, iterations: int) -> None:
    for task, (shots, *_) in TEACHERS.items():
        rows, test = rows_of(data, task)
        experiment = Experiment.of(draw_shots(rows, shots, SEEDS[0])[0], test, seed=SEEDS[0])
        print(f"| {task} | {100 * setfit(experiment, iterations, SMALL_MODEL)[0]:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tasks", nargs="+", default=["sst2", "cr", "trec", "snips"])
    parser.add_argument("--model", default="FacebookAI/roberta-base")
    parser.add_argument(
        "--iterations", type=int, nargs="+", default=[1, 2, 5], help="SetFit's num_iterations"
    )
    parser.add_argument("--students", action="store_true", help="on the students' rows, with their encoder")
    options = parser.parse_args()
    if options.students:
        beside_students(options.data, max(options.iterations))
        return
    protocol = Protocol(["blend"], splits=1)
    asked = protocol, options.data, options.tasks
    with tempfile.TemporaryDirectory() as folder:
        results = ResultsFile(Path(folder, "results.jsonl"))
        blends = list(reproduce(plan_cells(*asked), options.model, results, watch))
    experiments = [cell.experiment.with_setup(model=options.model) for cell in plan_cells(*asked)]
    print(f"| {detect_hardware()} | {' | '.join(options.tasks)} | mean |")
    print("|---" * (len(experiments) + 2) + "|")
    show("Blend", zip((blend.accuracy for blend in blends), map(blend_seconds, experiments), strict=True))
    for iterations in options.iterations:
        show(f"SetFit, `num_iterations={iterations}`", (setfit(each, iterations) for each in experiments))


def show(name: str, by_task: Iterable[tuple[float, float]]) -> None:
    runs = list(by_task)
    cells = (
        f"{100 * accuracy:.1f} in {seconds:.1f} s" for accuracy, seconds in (*runs, np.mean(runs, axis=0))
    )
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
