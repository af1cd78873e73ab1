"""Copies the papers' tasks from the Hugging Face Hub into a data folder."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.files import write_whole

# Plenty for 16-shot splits. SNLI's and QQP's training sets are far over the reader's limit.
_TRAINING_ROWS, _SAMPLE_SEED = 10_000, 13


@dataclass(frozen=True)
class Source:
    path: str
    name: str | None
    test_split: str
    classes: Sequence[str] | Mapping[str, str]  # by the label column's value
    columns: tuple[str, ...] = ("text",)  # those that become text, text_b and word
    label: str = "label"


_GLUE, _SUPERGLUE = "nyu-mll/glue", "aps/super_glue"
_POLARITY, _ENTAILMENT = ("negative", "positive"), ("entailment", "not_entailment")
_INFERENCE, _SENTENCES = ("premise", "hypothesis"), ("sentence1", "sentence2")
_QUESTION_TYPES = {
    "ABBR": "abbreviation",
    "DESC": "description",
    "ENTY": "entity",
    "HUM": "human",
    "LOC": "location",
    "NUM": "number",
}
SOURCES = {
    "sst2": Source("SetFit/sst2", None, "validation", _POLARITY),
    "sst5": Source(
        "SetFit/sst5", None, "test", ("very negative", "negative", "neutral", "positive", "very positive")
    ),
    "cr": Source("SetFit/CR", None, "test", _POLARITY),
    "mr": Source("cornell-movie-review-data/rotten_tomatoes", None, "test", _POLARITY),
    "subj": Source("SetFit/subj", None, "test", ("objective", "subjective")),
    "trec": Source("SetFit/TREC-QC", None, "test", _QUESTION_TYPES, label="label_coarse_original"),
    "cb": Source(_SUPERGLUE, "cb", "validation", ("entailment", "contradiction", "neutral"), _INFERENCE),
    "rte": Source(_SUPERGLUE, "rte", "validation", _ENTAILMENT, _INFERENCE),
    "qnli": Source(_GLUE, "qnli", "validation", _ENTAILMENT, ("question", "sentence")),
    "mrpc": Source(_GLUE, "mrpc", "validation", ("not_equivalent", "equivalent"), _SENTENCES),
    "qqp": Source(_GLUE, "qqp", "validation", ("not_duplicate", "duplicate"), ("question1", "question2")),
    "wic": Source(_SUPERGLUE, "wic", "validation", ("different", "same"), (*_SENTENCES, "word")),
    "snli": Source("stanfordnlp/snli", None, "test", ("entailment", "neutral", "contradiction"), _INFERENCE),
}


def fetch_task(task: str, data: Path) -> None:
    """Writes `data`/`task`/train.jsonl and test.jsonl. Files that are there already stay as they are."""
    paths = [data / task / name for name in ("train.jsonl", "test.jsonl")]
    if any(path.exists() for path in paths):
        return
    if (source := SOURCES.get(task)) is None:
        raise InputError(f'--hub knows no task "{task}". Choose among {", ".join(SOURCES)}.')
    try:
        from datasets import load_dataset
    except ImportError as error:
        raise InputError('--hub needs the datasets package. Run pip install ".[hub]" in a clone.') from error
    try:
        splits = load_dataset(source.path, source.name)
        train = splits["train"].shuffle(seed=_SAMPLE_SEED)
        test = _records(splits[source.test_split], source)
        pool = _records(train.select(range(min(len(train), _TRAINING_ROWS))), source)
    except Exception as error:  # datasets lets through the errors of every library beneath it
        raise InputError(
            f"Could not load {source.path} for {task} ({error!r:.160}). Check your connection to "
            f"huggingface.co, or put train.jsonl and test.jsonl in {data / task} yourself."
        ) from error
    tested = {(record["text"], record.get("text_b")) for record in test}
    pool = [record for record in pool if (record["text"], record.get("text_b")) not in tested]
    lines = ("".join(f"{json.dumps(record)}\n" for record in split).encode() for split in (pool, test))
    write_whole(dict(zip(paths, lines, strict=True)))


def _records(split: Any, source: Source) -> list[dict[str, str]]:
    names = dict(zip(source.columns, ("text", "text_b", "word"), strict=False))
    return [
        {**{name: row[column] for column, name in names.items()}, "label": source.classes[row[source.label]]}
        for row in split
        if row[source.label] != -1  # SNLI's rows without an agreed label
    ]
