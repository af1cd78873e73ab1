"""The starter tasks that ship with the app."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.resources import bundled
from ..core.rows import Example, Origin, Row
from ..evaluation.experiment import Experiment
from ..methods.registry import DEFAULT_METHODS, RECOMMENDED
from .starter_fits import opened

READY = bundled("ready.zip")
_TRIES = 3
_LOOKED_AT = 200
_SHORT = 200  # characters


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
    tries: tuple[Row, ...] = ()
    ready: Path | None = None  # an exported session with its fits


@cache
def starters() -> dict[str, Starter]:
    tasks = {
        path.stem: json.loads(path.read_text(encoding="utf-8")) for path in bundled("tasks").glob("*.json")
    }
    ours = [_starter(name, tasks[name]) for name in sorted(tasks, key=lambda name: tasks[name]["order"])]
    own = [_hosts_own(Path(path).expanduser())] if (path := os.environ.get("FEWSHOT_STARTER")) else []
    return {starter.id: starter for starter in (*own, replace(ours[0], ready=READY), *ours[1:])}


def texts_to_try(experiment: Experiment) -> list[Row]:
    """Return a few of a session's own short texts to offer as queries, unseen ones where it has any."""
    examples = (experiment.waiting or experiment.test or experiment.train)[:_LOOKED_AT]
    short = [e for e in examples if len(e.row.display) <= _SHORT] or examples[:1]
    return [example.row for example in short[:: max(1, len(short) // _TRIES)][:_TRIES]]


def _hosts_own(path: Path) -> Starter:
    if not path.is_file():
        raise InputError(
            f'FEWSHOT_STARTER is "{path}", which is no file. Name an exported session, or unset it.'
        )
    export = opened(path)
    # The host's files may hold columns and sheets that are not meant for visitors.
    without_files = tuple(replace(source, content=b"") for source in export.experiment.sources)
    experiment = replace(export.experiment, sources=without_files).with_setup(namespace="")
    tries = [Row.of(query.fields) for query in export.document.queries]
    query = next(iter([*tries, *(example.row for example in experiment.test + experiment.train)]), Row.of(""))
    return Starter("own", export.document.name, "", "", "", (), query, experiment, tuple(tries[1:5]), path)


def _starter(name: str, task: dict[str, Any]) -> Starter:
    experiment = Experiment.of(
        _examples(task["train"], Origin.EXAMPLE),
        _examples(task.get("test", ()), Origin.TEST) + _examples(task.get("checked", ()), Origin.RANDOM),
        unlabelled=[example.row for example in _examples(task.get("pile", ()), Origin.EXAMPLE)],
        templates=(task["templates"][0],),
        label_words={label: (word,) for label, word in task["label_words"].items()},
        methods=tuple(task.get("methods", (*DEFAULT_METHODS, RECOMMENDED))),
        is_multi_label=task.get("is_multi_label", False),
        descriptions=task.get("descriptions", {}),
    )
    return Starter(
        id=name,
        title=task["title"],
        description=task["description"],
        provenance=task["provenance"],
        kind=task["kind"],
        templates=tuple(task["templates"]),
        query=Row.of(task["query"]),
        experiment=experiment,
        tries=tuple(map(Row.of, task["tries"])),
    )


def _examples(items: Iterable[dict[str, Any]], origin: Origin) -> tuple[Example, ...]:
    """Turn items with a "label", several "labels" or neither into rows. Other keys are their columns."""

    def example(item: dict[str, Any]) -> Example:
        fields = {name: value for name, value in item.items() if name not in ("label", "labels")}
        return Example(Row.of(fields), item.get("labels", item.get("label")), origin=origin)

    return tuple(map(example, items))
