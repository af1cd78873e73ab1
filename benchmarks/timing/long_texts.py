"""Measure how Blend's time and memory grow with a text's length, up to the limit. It needs Linux.

    python -m benchmarks.timing.long_texts --data DIR

Run it on an idle machine. The texts are DIR/wider/polarity_long's reviews, end to end.
"""

import argparse
import resource
import time
from pathlib import Path

from fewshot_core import Blend
from fewshot_core.core.cache import passing_through
from fewshot_core.core.limits import MAX_TEXT_CHARACTERS
from fewshot_core.core.splits import draw_shots
from fewshot_core.readers import read_file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model")
    parser.add_argument("--sentence-model", default="auto")
    parser.add_argument("--texts", type=int, default=2, help="of each length, in one call")
    options = parser.parse_args()
    train, _ = draw_shots(read_file(options.data / "sst2/train.jsonl").examples, 4, 0)
    blend = Blend(model=options.model, sentence_model=options.sentence_model)
    blend.fit([e.row for e in train], [e.label for e in train])
    reviews = read_file(options.data / "wider/polarity_long/train.jsonl").examples
    unread = " ".join(example.row.text for example in reviews)
    print("| Characters | Seconds a text | Per 1,000 characters | Peak memory, GB |\n|---|---|---|---|")
    for size in (MAX_TEXT_CHARACTERS // 16, MAX_TEXT_CHARACTERS // 4, MAX_TEXT_CHARACTERS):
        texts = [unread[number * size :][:size] for number in range(options.texts)]
        unread = unread[options.texts * size :]
        started = time.perf_counter()
        with passing_through():
            blend.predict_proba(texts)
        seconds = (time.perf_counter() - started) / options.texts
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        print(f"| {size:,} | {seconds:.1f} | {1000 * seconds / size:.3f} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    main()
