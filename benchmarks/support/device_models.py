"""The tasks and random models on which a device is checked and timed. Nothing is downloaded."""

import json
from dataclasses import dataclass
from itertools import islice, permutations
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers

from fewshot_core.core.resources import bundled

SHOTS = 16
_SPECIAL = {"bos": "<s>", "pad": "<pad>", "eos": "</s>", "unk": "<unk>", "mask": "<mask>"}
_VOCABULARY = 20_000


@dataclass(frozen=True)
class DeviceTask:
    """Sixteen examples a class, and distinct texts to classify."""

    name: str
    template: str
    label_words: dict[str, str]
    texts: list[str]
    labels: list[str]
    queries: list[str]

    def with_shots(self, shots: int) -> "DeviceTask":
        """Return the task with only the shortest `shots` examples of each class."""
        by_length = sorted(zip(self.texts, self.labels, strict=True), key=lambda pair: len(pair[0]))
        kept = [pair for name in self.label_words for pair in [p for p in by_length if p[1] == name][:shots]]
        texts = [text for text, _ in kept]
        labels = [label for _, label in kept]
        return DeviceTask(self.name, self.template, self.label_words, texts, labels, self.queries)


def starter_task(name: str, queries: int) -> DeviceTask:
    """Return a starter task. It has few test texts, so each query joins two."""
    task = json.loads((bundled("tasks") / f"{name}.json").read_text(encoding="utf-8"))
    pairs = permutations([example["text"] for example in task["test"]], 2)
    joined = [" ".join(pair) for pair in islice(pairs, queries)]
    return _task(name, task["templates"][0], task["label_words"], task["train"], joined)


def public_task(folder: Path, template: str, queries: int) -> DeviceTask:
    """Return the task in a folder with train.jsonl and test.jsonl. Its class names are its label words."""
    train, test = (
        [json.loads(line) for line in (folder / f"{split}.jsonl").read_text(encoding="utf-8").splitlines()]
        for split in ("train", "test")
    )
    words = {example["label"]: example["label"] for example in train}
    distinct = list(dict.fromkeys(example["text"] for example in test))
    return _task(folder.name, template, words, train, distinct[:queries])


def _task(
    name: str, template: str, words: dict[str, str], train: list[dict[str, str]], queries: list[str]
) -> DeviceTask:
    chosen = [e for label in words for e in [e for e in train if e["label"] == label][:SHOTS]]
    return DeviceTask(
        name, template, words, [e["text"] for e in chosen], [e["label"] for e in chosen], queries
    )


def save_random_models(folder: Path, tasks: list[DeviceTask], layers: int, width: int) -> dict[str, str]:
    """Return the models' folders, by the setting that names each. Only the backbone is large.

    The tokenizer is trained on the tasks, so that a word is about one token, as it is for RoBERTa.
    """
    corpus = [text for task in tasks for text in (*task.texts, *task.queries, task.template)]
    corpus += [f" {word}" for task in tasks for word in task.label_words.values()]
    backend = tokenizers.ByteLevelBPETokenizer()
    special = list(_SPECIAL.values())
    backend.train_from_iterator(corpus, _VOCABULARY, 1, show_progress=False, special_tokens=special)
    backend.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(backend.to_str()),
        **{f"{role}_token": token for role, token in _SPECIAL.items()},
    )

    def save(name: str, kind: Any, depth: int, size: int, **options: Any) -> str:
        config = transformers.RobertaConfig(
            num_hidden_layers=depth,
            hidden_size=size,
            intermediate_size=4 * size,
            num_attention_heads=max(1, size // 64),
            max_position_embeddings=514,
            **options,
        )
        kind(config).save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
        return str(folder / name)

    torch.manual_seed(0)
    verdicts = dict(enumerate(["entailment", "neutral", "contradiction"]))
    judge = transformers.RobertaForSequenceClassification
    return {
        "model": save("backbone", transformers.RobertaForMaskedLM, layers, width),
        "sentence_model": save("sentences", transformers.RobertaModel, 2, 128),
        "entailment_model": save("entailment", judge, 2, 128, id2label=verdicts),
    }
