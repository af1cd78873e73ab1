"""Time the template study of the first starter task, beside four separate comparisons.

python -m benchmarks.timing.templates [--model ID]

Both run PV-Zero, ICL and KNN-C under the study's four templates, with the model's caches emptied first.
Each comparison fits on the examples and scores the test rows.
"""

import argparse
import time
from collections.abc import Callable

from fewshot_core.app.analyses.template_study import TemplateStudy
from fewshot_core.app.analyses.trials import score_afresh
from fewshot_core.app.starters import starters
from fewshot_core.runtime import load_backbone

METHODS = ("pv-zero", "icl", "knn-c")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--templates", type=int, default=4, help="Time only the first few.")
    options = parser.parse_args()
    backbone = load_backbone(options.model)
    first = next(iter(starters().values())).experiment
    experiment = first.with_setup(methods=METHODS).with_model(backbone.name, backbone.revision)
    whole = TemplateStudy.of(experiment)
    cells = whole.cells[: options.templates * len(METHODS)]

    def compare_separately() -> None:
        for cell in cells:
            score_afresh(experiment.with_setup(templates=(cell.template,)), cell.method)

    def seconds(work: Callable[[], None]) -> str:
        backbone.clear_caches()
        started = time.perf_counter()
        started_cpu = time.process_time()
        work()
        return (
            f"{time.perf_counter() - started:.0f} s ({time.process_time() - started_cpu:.0f} s of CPU time)"
        )

    study = TemplateStudy(experiment, whole.templates, cells)
    print(f"The study: {seconds(lambda: study.measure({}))}", flush=True)
    print(f"Separate comparisons: {seconds(compare_separately)}")


if __name__ == "__main__":
    main()
