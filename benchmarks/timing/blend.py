"""Blend at its defaults, in this checkout and in another, such as an earlier release's. On an idle machine:

python -m benchmarks.timing.blend --data DATA --against CHECKOUT
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from fewshot_core.core.splits import draw_shots, sample_rows
from fewshot_core.readers import read_file

# Only public names, so that it runs in the checkout of any release. The first fit is the page's draft.
_TIMING = """
import json, sys, time
from fewshot_core import Blend
examples, labels, texts = json.load(sys.stdin)
quick = {name: 0 for name in ["tuning_steps"] if name in Blend().get_params()}
warming = Blend(demo_sets=0, **quick).fit(["Yes.", "No."], ["good", "bad"])
warming.predict([f"{number} " + "Enough to load all that is loaded late. " * 5 for number in range(64)])
started = time.perf_counter()
Blend(**quick).fit(examples, labels).predict(["A first text."])
first = time.perf_counter()
blend = Blend().fit(examples, labels)
fitted = time.perf_counter()
blend.predict(texts)
print(json.dumps([first - started, fitted - started, len(texts) / (time.perf_counter() - fitted)]))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--against", type=Path, required=True)
    parser.add_argument("--tasks", nargs="+", default=["sst2", "trec", "goemotions"])
    parser.add_argument("--texts", type=int, default=64)
    options = parser.parse_args()
    print(
        "| Other → this | Seconds to a first answer | To the whole fit | Texts per second | Times as many |"
    )
    print("|---|---|---|---|---|")
    for task in options.tasks:
        drawn, rest = draw_shots(read_file(options.data / task / "train.jsonl").examples, 16, 13)
        texts = [example.row.text for example in sample_rows(rest, options.texts, 0)]
        given = json.dumps([[e.row.text for e in drawn], [e.label for e in drawn], texts])
        other, own = (
            json.loads(
                subprocess.check_output([sys.executable, "-c", _TIMING], input=given, cwd=folder, text=True)
            )
            for folder in (options.against, Path(__file__).parents[2])
        )
        figures = " | ".join(f"{before:.1f} → {after:.1f}" for before, after in zip(other, own, strict=True))
        print(f"| {task} | {figures} | {own[2] / other[2]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
