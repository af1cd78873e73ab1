"""Copies the papers' tasks from the Hugging Face Hub into a data folder."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.writing.files import write_whole

# Plenty for 16-shot splits. SNLI's and QQP's training sets are far over the reader's limit.
_TRAINING_ROWS = 10_000
_SAMPLE_SEED = 13


@dataclass(frozen=True)
class HubTask:
    """Where a task is on the Hub, and how its columns map to ours."""

    path: str
    name: str | None
    test_split: str
    classes: Sequence[str] | Mapping[str, str]  # by the label column's value
    columns: tuple[str, ...] = ("text",)  # those that become text, text_b and word
    label: str = "label"


_GLUE = "nyu-mll/glue"
_SUPERGLUE = "aps/super_glue"
_POLARITY = ("negative", "positive")
_ENTAILMENT = ("entailment", "not_entailment")
_INFERENCE = ("premise", "hypothesis")
_SENTENCES = ("sentence1", "sentence2")
_QUESTION_TYPES = {
    "ABBR": "abbreviation",
    "DESC": "description",
    "ENTY": "entity",
    "HUM": "human",
    "LOC": "location",
    "NUM": "number",
}
HUB_TASKS = {
    "sst2": HubTask("SetFit/sst2", None, "validation", _POLARITY),
    "sst5": HubTask(
        "SetFit/sst5", None, "test", ("very negative", "negative", "neutral", "positive", "very positive")
    ),
    "cr": HubTask("SetFit/CR", None, "test", _POLARITY),
    "mr": HubTask("cornell-movie-review-data/rotten_tomatoes", None, "test", _POLARITY),
    "subj": HubTask("SetFit/subj", None, "test", ("objective", "subjective")),
    "trec": HubTask("SetFit/TREC-QC", None, "test", _QUESTION_TYPES, label="label_coarse_original"),
    "cb": HubTask(_SUPERGLUE, "cb", "validation", ("entailment", "contradiction", "neutral"), _INFERENCE),
    "rte": HubTask(_SUPERGLUE, "rte", "validation", _ENTAILMENT, _INFERENCE),
    "qnli": HubTask(_GLUE, "qnli", "validation", _ENTAILMENT, ("question", "sentence")),
    "mrpc": HubTask(_GLUE, "mrpc", "validation", ("not_equivalent", "equivalent"), _SENTENCES),
    "qqp": HubTask(_GLUE, "qqp", "validation", ("not_duplicate", "duplicate"), ("question1", "question2")),
    "wic": HubTask(_SUPERGLUE, "wic", "validation", ("different", "same"), (*_SENTENCES, "word")),
    "snli": HubTask("stanfordnlp/snli", None, "test", ("entailment", "neutral", "contradiction"), _INFERENCE),
}


def fetch_task(task: str, data: Path) -> None:
    """Download a task to `data`/`task`/train.jsonl and test.jsonl, unless either is there already."""
    paths = [data / task / name for name in ("train.jsonl", "test.jsonl")]
    if any(path.exists() for path in paths):
        return
    if (source := HUB_TASKS.get(task)) is None:
        raise InputError(f'--hub knows no task "{task}". Choose among {", ".join(HUB_TASKS)}.')
    try:
        from datasets import load_dataset
    except ImportError as error:
        raise InputError('--hub needs the datasets package. Run pip install ".[hub]" in a clone.') from error
    try:
        splits = load_dataset(source.path, source.name)
        train = splits["train"].shuffle(seed=_SAMPLE_SEED)
        test = _records(splits[source.test_split], source)
        training = _records(train.select(range(min(len(train), _TRAINING_ROWS))), source)
    except Exception as error:  # datasets lets through the errors of every library beneath it
        raise InputError(
            f"Could not load {source.path} for {task} ({error!r:.160}). Check your connection to "
            f"huggingface.co, or put train.jsonl and test.jsonl in {data / task} yourself."
        ) from error
    tested = {(record["text"], record.get("text_b")) for record in test}
    training = [record for record in training if (record["text"], record.get("text_b")) not in tested]
    lines = ("".join(f"{json.dumps(record)}\n" for record in split).encode() for split in (training, test))
    write_whole(dict(zip(paths, lines, strict=True)))


def _records(split: Any, source: HubTask) -> list[dict[str, str]]:
    names = dict(zip(source.columns, ("text", "text_b", "word"), strict=False))
    return [
        {**{name: row[column] for column, name in names.items()}, "label": source.classes[row[source.label]]}
        for row in split
        if row[source.label] != -1  # SNLI's rows without an agreed label
    ]
