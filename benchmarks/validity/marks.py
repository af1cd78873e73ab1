"""Checks that each word importance has the sign that really leaving the word out gives.

python -m benchmarks.validity.marks --data DIR

Each shortened text is written anew here, and answered in another batch with the model's caches emptied.
The texts have 10 to 60 words; a few pairs and a few long texts are checked as well. To save time there are
no demonstrations, and tuning is short.
"""

import argparse
from collections import Counter
from pathlib import Path

from fewshot_core.core.rows import Row
from fewshot_core.core.splits import draw_shots, sample_rows
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.evaluation.scoring import fit_on
from fewshot_core.methods.base import Method
from fewshot_core.readers import read_file

# The share of --texts that each task gives, and the lengths that it takes.
TASKS = {"cr": (1.0, 10, 60), "snli": (0.1, 10, 60), "wider/polarity_long": (0.02, 65, 400)}


def disagreements(method: Method, row: Row) -> Counter[str]:
    found = method.explain(row)
    shortened = []
    effects = []
    for field, marks in (("text", found["words"]), ("text_b", found["words_b"])):
        for mark in marks:
            text = row.get(field) or ""
            before, after = text[: mark["start"]], text[mark["end"] :]
            shorter = (before if after[:1].isalnum() else before.removesuffix(" ")) + after
            shortened.append({**row.as_dict(), field: shorter.strip()})
            effects.append(mark["effect"])
    if method.plan_.prompting:
        method.plan_.cloze.backbone.clear_caches()
    whole, *left = method.predict_proba([row, *shortened])[:, method.class_names_.index(found["label"])]
    wrong = sum(bool((whole - less) * effect < 0) for less, effect in zip(left, effects, strict=True))
    return Counter(marks=len(effects), wrong=wrong)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="distilbert/distilroberta-base")
    parser.add_argument("--sentence-model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--methods", nargs="+", default=["knn-c", "consprompt"])
    parser.add_argument("--texts", type=int, default=100)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    options = parser.parse_args()
    print("| Task | Method | Texts | Marks | On the wrong side |\n|---|---|---|---|---|")
    for task in options.tasks:
        share, fewest, most = TASKS[task]
        train, rest = draw_shots(read_file(options.data / task / "train.jsonl").examples, 8, 13)
        suited = [example.row for example in rest if fewest <= len(example.row.whole_text.split()) <= most]
        rows = sample_rows(suited, max(1, round(share * options.texts)), 13)
        for name in options.methods:
            method = Experiment.of(train, model=options.model).with_default_prompt().build(name)
            lighter = {"sentence_model": options.sentence_model, "demo_sets": 0, "steps": 10}
            method.set_params(**{key: value for key, value in lighter.items() if key in method.defaults()})
            fit_on(method, train)
            counts = sum((disagreements(method, row) for row in rows), Counter[str]())
            print(
                f"| {task} | `{name}` | {len(rows)} | {counts['marks']:,} | {counts['wrong']} |", flush=True
            )


if __name__ == "__main__":
    main()
