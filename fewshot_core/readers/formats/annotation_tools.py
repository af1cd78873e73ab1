"""Reads the JSON of annotation tools. A label is what a person answered, never what a model suggested."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from ..labels import DISPUTED, label_key
from .json_syntax import cell, objects

Fields = dict[str, Any]
Answered = tuple[Fields, Fields] | None  # the fields and each question's answer; None for another's record

_UNASKED = "\0"  # in place of a question, where someone answered and ticked nothing at all


@dataclass(frozen=True)
class _Denied:
    """The answer "no" to whether a text is of this class."""

    name: str


def unwrap(records: Sequence[Fields]) -> tuple[list[Fields], tuple[str, ...] | None]:
    """Give each record a key for each question, and return those keys, or None if no tool wrote them."""
    tools = (_label_studio, _argilla, _spacy, _prodigy, _chat)
    found = [next(filter(None, (tool(record) for tool in tools)), None) for record in records]
    if not any(found):
        return list(records), None
    parts = [part or (record, {}) for part, record in zip(found, records, strict=True)]
    questions = tuple(dict.fromkeys(question for _, answers in parts for question in answers))
    questions = tuple(question for question in questions if question != _UNASKED)
    spelled = {key.casefold(): key for fields, _ in parts for key in fields}  # an answer replaces these
    names = {q: spelled.get(q.casefold(), q) for q in questions}
    names = names if len(names) > 1 else dict.fromkeys(names, spelled.get("label", "label"))
    given = [answer for _, answers in parts for answer in answers.values()]
    classes = {label_key(one.name if isinstance(one, _Denied) else cell(one)) for one in given} - {""}
    for fields, answers in parts:
        if answers.pop(_UNASKED, None) is not None:
            answers = {question: [] for question in questions} | answers
        for question, answer in answers.items():
            if isinstance(answer, _Denied):  # among several classes, "no" does not say which is right
                answer = f"not {answer.name}" if len(classes) == 1 else None
            fields[names[question]] = answer
    return [fields for fields, _ in parts], tuple(names.values())


def agreed(answers: Sequence[list[Any]]) -> Any:
    """Merge each person's choices into one value. Different answers are marked, never outvoted."""
    choices = list({cell(choice): choice for answer in answers for choice in answer}.values())
    is_one_each = all(len(answer) <= 1 for answer in answers)
    if len(choices) > 1 and is_one_each:
        return f"{DISPUTED}: {json.dumps(choices, ensure_ascii=False, default=str)}}}"
    return choices if answers else None


def _label_studio(record: Fields) -> Answered:
    annotations = record.get(
        "annotations", record.get("completions", [] if "predictions" in record else None)
    )
    if not isinstance(record.get("data"), dict) or not isinstance(annotations, list):
        return None
    people = [_choices(one) for one in objects(annotations) if not one.get("was_cancelled")]
    questions = dict.fromkeys(question for choices in people for question in choices)
    answers = {q: agreed([choices[q] for choices in people if q in choices]) for q in questions}
    return dict(record["data"]), answers | {_UNASKED: []} if people else answers


def _choices(annotation: Fields) -> dict[str, list[str]]:
    choices: dict[str, list[str]] = {}
    for result in objects(annotation.get("result")):
        if "start" in (value := _mapping(result.get("value"))):  # about a span, and not the whole text
            continue
        for choice in _items(value.get("choices", value.get("taxonomy", value.get("rating")))):
            path = " > ".join(map(cell, _items(choice)))
            choices.setdefault(str(result.get("from_name", "label")), []).append(path)
    return choices


def _argilla(record: Fields) -> Answered:
    if "annotation_agent" in record:  # the records of version 1
        fields = {"text": record["text"]} if record.get("text") else _mapping(record.get("inputs"))
        return fields, {"label": None if record.get("status") == "Discarded" else record.get("annotation")}
    if isinstance(record.get("fields"), dict) and ("responses" in record or "suggestions" in record):
        fields = {"id": record.get("id")} | _mapping(record.get("metadata")) | record["fields"]
        responses = {name: objects(given) for name, given in _mapping(record.get("responses")).items()}
        for response in objects(record.get("responses")):  # by person, where version 2 has them by question
            for name, value in _mapping(response.get("values")).items():
                responses.setdefault(name, []).append(response | _mapping(value))
    elif names := [key.rpartition(".")[0] for key in record if key.endswith((".responses", ".suggestion"))]:
        fields = {key: value for key, value in record.items() if key.partition(".")[0] not in names}
        ends = {"value": ".responses", "status": ".responses.status"}
        responses = {n: _feedback({key: record.get(n + end) for key, end in ends.items()}) for n in names}
    elif names := [key.removesuffix("-suggestion") for key in record if key.endswith("-suggestion")]:
        fields = {key: value for key, value in record.items() if key.partition("-suggestion")[0] not in names}
        responses = {name: _feedback(record.get(name)) for name in names}
    else:
        return None
    return fields, {name: _submitted(given) for name, given in responses.items()}


def _feedback(responses: Any) -> list[Fields]:
    """Return Argilla's responses, which a Hugging Face dataset may have turned into a list for each key."""
    values, states = (_items(_mapping(responses).get(key)) for key in ("value", "status"))
    return objects(responses) or [{"value": v, "status": s} for v, s in zip_longest(values, states)]


def _submitted(responses: list[Fields]) -> Any:
    """Merge the submitted responses, without spans and rankings, which are not classes."""
    final = [one for one in responses if one.get("status") not in ("draft", "discarded")]
    values = [one["value"] for one in final if one.get("value") is not None]
    return agreed([_items(value) for value in values if not objects(_items(value))])


def _spacy(record: Fields) -> Answered:
    if not isinstance(scores := record.get("cats"), dict) or "accept" in record:  # a model's, in Prodigy
        return None
    chosen = [name for name, score in scores.items() if _is_on(score)]
    if not chosen and len(scores) == 1:
        return _without(record, "cats"), {"label": _Denied(*scores)}
    return _without(record, "cats"), {"label": chosen if scores else None}


def _is_on(score: Any) -> bool:
    try:
        return float(score) > 0.5
    except (TypeError, ValueError):
        return cell(score).casefold() == "true"


def _prodigy(record: Fields) -> Answered:
    verdict = record.get("answer")
    if verdict not in ("accept", "reject", "ignore") or not {"accept", "label", "spans"} & {*record}:
        return None
    # An id that is no number is the class's name already, and its option's text only a caption.
    names = {cell(option.get("id")): option.get("text") for option in objects(record.get("options"))}
    ids = [cell(one) for one in _items(record.get("accept", record.get("label")))]
    answer: Any = [names.get(one) or one if one.isdecimal() else one for one in ids]
    if verdict != "accept":
        answer = _Denied(cell(answer)) if verdict == "reject" and ids and "accept" not in record else None
    return _without(record, "answer", "accept", "options", "cats", "versions"), {"label": answer}


def _chat(record: Fields) -> Answered:
    if turns := {str(turn.get("role")): turn.get("content") for turn in objects(record.get("messages"))}:
        return _without(record, "messages") | {"text": turns.get("user")}, {"label": turns.get("assistant")}
    return None


def watson_examples(workspace: Fields) -> list[Fields]:
    """Return the examples of a Watson Assistant skill, or none for any other object."""
    if not {"dialog_nodes", "counterexamples", "workspace_id"} & {*workspace}:
        return []
    actions = objects(workspace.get("actions"))  # their intents have generated names
    titles = {cell(_mapping(one.get("condition")).get("intent")): one.get("title") for one in actions}
    return [
        {"text": example.get("text"), "intent": titles.get(name := cell(intent.get("intent"))) or name}
        for intent in objects(workspace.get("intents"))
        for example in objects(intent.get("examples"))
    ]


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _mapping(value: Any) -> Fields:
    return value if isinstance(value, dict) else {}


def _without(record: Fields, *keys: str) -> Fields:
    return {key: value for key, value in record.items() if key not in keys}
