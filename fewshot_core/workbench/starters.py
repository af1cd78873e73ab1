"""The starter tasks that ship with the app."""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

from ..core.resources import bundled
from ..core.rows import Example, Row
from ..evaluation.experiment import Experiment


@dataclass(frozen=True)
class Starter:
    id: str
    title: str
    description: str
    provenance: str
    kind: str
    templates: tuple[str, ...]  # only the first is in use at the start, which keeps the page quick
    query: Row
    experiment: Experiment


@cache
def starters() -> dict[str, Starter]:
    tasks = {
        path.stem: json.loads(path.read_text(encoding="utf-8")) for path in bundled("tasks").glob("*.json")
    }
    return {
        name: _starter(name, tasks[name]) for name in sorted(tasks, key=lambda name: tasks[name]["order"])
    }


def _starter(name: str, task: dict[str, Any]) -> Starter:
    train, test = (
        tuple(
            Example(Row.of({k: v for k, v in item.items() if k != "label"}), item["label"]) for item in items
        )
        for items in (task["train"], task["test"])
    )
    words = {label: (word,) for label, word in task["label_words"].items()}
    experiment = Experiment(train, test, (task["templates"][0],), words)
    described = task["title"], task["description"], task["provenance"], task["kind"]
    return Starter(name, *described, tuple(task["templates"]), Row.of(task["query"]), experiment)
