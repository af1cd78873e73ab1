"""Finds the table in parsed JSON: records, columns or classes, perhaps under a key."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from ...core.errors import InputError
from ...core.notices import Notice
from .. import clues
from ..grid import build_table, tabulate, unique_names
from ..table import Record, Table, check_size, labelled_table, listed, names_of, positioned, quoted
from . import rasa
from .annotation_tools import agreed, unwrap, watson_examples
from .json_syntax import cell, check_depth, objects, parse_json

_GROUP_NAMES = {"examples", "texts", "samples", "utterances", "patterns"}
_CONTAINERS = {"data", "rows", "records", "items", "results", "examples", "dataset", "tasks"}
_WRAPPERS = _CONTAINERS | clues.SPLIT_NAMES
_ABOUT = {"meta", "metadata", "info", "config", "settings"}


def read_json(values: Sequence[tuple[int, Any]], wanted: Collection[str]) -> Table:
    check_depth([value for _, value in values])
    if len(values) > 1:
        table = _from_items("JSON Lines", values, "line", wanted)
        are_plain_records = table.answers is None and isinstance(values[0][1], dict)
        return replace(table, layout=_JsonLines() if are_plain_records else None)
    return rasa.read_blocks(values[0][1]) or _from_value(values[0][1], wanted)


class _JsonLines:
    def end_of_rows(self, text: str) -> int:
        return len(text)

    def read(self, text: str, first_line: int, header: tuple[str, ...]) -> Table:
        values = parse_json("\n" * (first_line - 1) + text, ".jsonl")  # so that an error names the right line
        if values is None and text.strip():
            raise InputError(f"Line {first_line} is not a JSON object like the others. Mend or remove it.")
        check_depth([value for _, value in values or ()])
        # An empty record in front keeps the columns in their order.
        block = _from_items("", [(0, dict.fromkeys(header)), *(values or ())], "line", ())
        return positioned(replace(block, records=block.records[1:]), has_header=False)


def _from_value(value: Any, wanted: Collection[str]) -> Table:
    if isinstance(value, list):
        return _from_list(value, wanted)
    if examples := watson_examples(value):
        return _noting_unread(_from_list(examples), [key for key in ["counterexamples"] if value.get(key)])
    if _is_one_record(value):
        return _from_list([value], wanted)
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):  # pandas "split"
        rows = [_row(place, item) for place, item in enumerate([value["columns"], *value["data"]])]
        return build_table("JSON", rows, 0, "record", wanted)
    if records := _indexed_columns(value) or _keyed_records(value):
        return _from_list(records)
    if table := _from_lists(value):
        return table
    if nested := {key: item for key, item in value.items() if isinstance(item, list | dict) and item}:
        return _from_nested(nested, wanted)
    labels = [cell(label) for label in value.values()]
    if len(labels) > 2 and not clues.repetition(labels) and clues.mean_words([*value, *labels]) < 1.5:
        raise _unknown(value)
    if clues.mean_words(labels) > clues.mean_words(list(value)):
        return _from_list([list(item) for item in value.items()], wanted)
    items = zip(range(1, len(labels) + 1), value, labels, strict=True)
    return labelled_table("JSON that maps texts to labels", items, "record")


def _is_one_record(value: dict[str, Any]) -> bool:
    if isinstance(value.get("data"), dict) and isinstance(value.get("annotations"), list):  # Label Studio
        return True
    texts = [key for key, item in value.items() if isinstance(item, str) and clues.text_weight(key) >= 3]
    holds_rows = any(_size(item) > 3 or objects(item) for item in value.values())
    labelled = "text" in value or any(map(clues.label_weight, value))
    return any(" " not in key for key in texts) and labelled and not holds_rows


def _from_list(items: list[Any], wanted: Collection[str] = ()) -> Table:
    check_size(len(items))
    return _from_items("JSON", list(enumerate(items, 1)), "record", wanted)


def _from_items(format: str, items: Sequence[tuple[int, Any]], unit: str, wanted: Collection[str]) -> Table:
    items = [(place, item) for place, item in items if item not in (None, {}, [])]
    if all(isinstance(item, list) and [*map(type, item)] == [str, dict] for _, item in items):
        items = [(place, {"text": text} | about) for place, (text, about) in items]  # as spaCy trains on
    if not any(isinstance(item, dict) for _, item in items):
        return tabulate(format, [_row(place, item) for place, item in items], unit, wanted)
    numbered: list[tuple[int, dict[str, Any]]] = []
    for place, item in items:
        if not isinstance(item, dict):
            raise InputError(
                f"{unit.capitalize()} {place} is not a JSON object like the others. "
                'Write it as {"text": ..., "label": ...}, or remove it.'
            )
        numbered += [(place, record) for record in _ungrouped(item)]
        check_size(len(numbered))
    records, answers = unwrap([record for _, record in numbered])
    listed_keys = {
        key for record in records for key, v in record.items() if isinstance(v, list) and len(v) > 1
    }
    flat = []
    names: dict[str, None] = {}
    spellings: dict[str, str] = {}
    for (place, _), record in zip(numbered, records, strict=True):
        cells = dict(_leaves({key: _label_names(key, value) for key, value in record.items()}))
        for key, value in record.items():
            if value == [] and (key in listed_keys or clues.label_weight(key)):
                cells[key] = "[]"  # no label applies, where null is not labelled yet
        if len({key.casefold() for key in cells}) == len(cells):  # "Label" here, "label" there
            cells = {spellings.setdefault(key.casefold(), key): value for key, value in cells.items()}
        flat.append((place, cells))
        names.update(dict.fromkeys(cells))
        check_size(len(flat), len(names))
    rows = tuple(Record(place, tuple(cells.get(name, "") for name in names)) for place, cells in flat)
    return Table(format, unique_names(list(names)), rows, unit, answers=answers and unique_names(answers))


def _leaves(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, cell(value)


def _label_names(key: str, value: Any) -> Any:
    """Turn Label Studio's {"choices": ["a"]} or doccano's [{"label": "a", "user": 1}] into ["a"]."""
    if not isinstance(value, list | dict) or not clues.label_weight(key):
        return value
    if isinstance(value, dict):
        return value.get("choices", value)
    by_person = defaultdict(list)
    for item in objects(value):
        if "start_offset" not in item:
            by_person[cell(item.get("user"))].append(item.get("label", item.get("name")))
    answers = list(by_person.values())
    return agreed(answers) if answers and not any(None in names for names in answers) else value


def _row(place: int, item: Any) -> Record:
    values = item if isinstance(item, list) else [item]
    check_size(1, len(values))
    return Record(place, tuple(map(cell, values)))


def _ungrouped(record: dict[str, Any]) -> list[dict[str, Any]]:
    """Expand {"intent": "a", "examples": ["x", "y"]} into a record for each text."""
    strings = [key for key, value in record.items() if isinstance(value, str)]
    own_text = max(map(clues.text_weight, strings), default=0)
    for key, value in record.items():
        if not isinstance(value, list) or not value or key == "messages":
            continue
        plural_of_text = key.endswith("s") and clues.text_weight(key) >= 3
        if (key in _GROUP_NAMES and "text" not in strings) or (plural_of_text and not own_text):
            check_size(len(value))
            shared = {name: item for name, item in record.items() if not isinstance(item, list | dict)}
            return [shared | (item if isinstance(item, dict) else {key: item}) for item in value]
    return [record]


def _indexed_columns(value: dict[str, Any]) -> list[dict[str, Any]]:
    """Read pandas' default orientation, {"text": {"0": ...}, "label": {"0": ...}}, as records."""
    if not all(isinstance(column, dict) and column for column in value.values()):
        return []
    keys = dict.fromkeys(key for column in value.values() for key in column)
    numbered = all(key.lstrip("-").isdecimal() for key in keys)
    if numbered or (_names_columns(value) and not _names_columns(keys)):
        check_size(len(keys), len(value))
        return [{name: column.get(key) for name, column in value.items()} for key in keys]
    return []


def _keyed_records(value: dict[str, Any]) -> list[dict[str, Any]]:
    """Read a record under each id, or several under each class's name."""
    groups = {name: _ungrouped(item) if isinstance(item, dict) else item for name, item in value.items()}
    all_records = all(objects(group) == group for group in groups.values())
    if len(value) < 2 or _WRAPPERS & set(map(str.casefold, value)) or not all_records:
        return []
    records = [record for group in groups.values() for record in group]
    check_size(len(records))
    by_id = any(group == [value[name]] for name, group in groups.items())
    if not by_id and not any(clues.label_weight(key) >= 6 for record in records[:100] for key in record):
        records = [record | {"label": name} for name, group in groups.items() for record in group]
    alike = len({frozenset(record) for record in records}) == 1
    return records if alike or all(map(_names_columns, records)) else []


def _names_columns(value: Iterable[str]) -> bool:
    return clues.names_both([name for name in value if " " not in name])


def _from_lists(value: dict[str, Any]) -> Table | None:
    """Read lists of plain values as the columns of a table, or as the texts of each class."""
    lists = {key: item for key, item in value.items() if isinstance(item, list)}
    if not lists or any(isinstance(item, dict) and _size(item) > 20 for item in value.values()):
        return None
    nested = [key for key, item in lists.items() if any(isinstance(entry, list | dict) for entry in item)]
    if any(not clues.label_weight(key) or objects(lists[key]) for key in nested):
        return None
    length = max(map(len, lists.values()))
    check_size(length)
    columns = {key: item for key, item in lists.items() if len(item) == length}
    samples = {key: [cell(entry) for entry in clues.spread(item)] for key, item in lists.items()}
    label_lists = [k for k in lists if clues.label_weight(k) >= 6 and all(len(v) <= 80 for v in samples[k])]
    named_columns = bool(label_lists) and _names_columns(lists)
    if named_columns and not (_names_columns(columns) and set(label_lists) & set(columns)):
        sizes = listed([f"{quoted(key)} has {len(item):,}" for key, item in lists.items()])
        raise InputError(f"The JSON lists differ in length: {sizes}. Give each text exactly one label.")
    only_texts = len(lists) == 1 and set(map(str.casefold, lists)) <= {"text", "texts", *_WRAPPERS}
    even = len(columns) == len(lists) > 1
    if named_columns or only_texts or (even and any(map(_is_label_or_number_list, samples.values()))):
        check_size(length, len(columns))
        return _from_list([{key: column[row] for key, column in columns.items()} for row in range(length)])
    if len(lists) == 1 and any(isinstance(item, dict) for item in value.values()):
        return None
    texts = ((cell(text), name) for name, item in lists.items() for text in item)
    items = ((place, text, name) for place, (text, name) in enumerate(texts, 1))
    table = labelled_table("JSON grouped by class", items, "record")
    if (unread := [key for key in value if key not in lists]) and clues.mean_words(table.column(0)) < 1.5:
        raise _unknown(value)  # lists of names among settings, as in Rasa's domain file
    return _noting_unread(table, unread)


def _is_label_or_number_list(values: Sequence[str]) -> bool:
    repeated = clues.repetition(values) >= 0.5 and all(map(clues.looks_like_label, values))
    return bool(values) and (repeated or all(map(clues.is_numeric, values)))


def _from_nested(nested: dict[str, Any], wanted: Collection[str]) -> Table:
    """Read the training split, or else the largest key whose name or records suggest examples."""
    known = [key for key, item in nested.items() if key.casefold() in _WRAPPERS or _has_examples(item)]
    rest = [key for key in nested if key.casefold() not in _ABOUT] or list(nested)
    keys = known or [k for k in rest if objects(nested[k]) or _size(nested[k]) > len(nested[k])] or rest
    if not known and len(keys) > 1:
        raise _unknown(nested)
    key = max(keys, key=lambda k: (k.casefold() in ("train", "training"), k == "data", _size(nested[k])))
    rivals = [k for k in known if k.casefold() in clues.SPLIT_NAMES or _has_examples(nested[k])]
    return _noting_unread(_from_value(nested[key], wanted), [other for other in rivals if other != key])


def _has_examples(value: Any) -> bool:
    if isinstance(value, dict):
        return bool(watson_examples(value)) or any(map(_has_examples, value.values()))
    return any(map(_names_columns, objects(value)[:1]))


def _unknown(keys: Iterable[str]) -> InputError:
    return InputError(
        f"It is not clear where the examples are among the keys {names_of(keys, 10)}. "
        'Keep only the part that holds them, or save them as a list of {"text": ..., "label": ...} records.'
    )


def _noting_unread(table: Table, keys: Sequence[str]) -> Table:
    return (
        table.warned(Notice("unread-parts", f"What is under {names_of(keys)} was not read."))
        if keys
        else table
    )


def _size(value: Any, depth: int = 0) -> int:
    """Estimate the number of plain values inside, from the first few items at each level."""
    if not isinstance(value, list | dict) or not value or depth > 4:
        return 1
    first = list(islice(value.values() if isinstance(value, dict) else value, 8))
    return sum(_size(item, depth + 1) for item in first) * len(value) // len(first)
