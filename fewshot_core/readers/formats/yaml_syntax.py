"""Parses YAML as lists, mappings and strings."""

from typing import Any

import yaml

from ...core.errors import InputError

MAX_YAML_CHARACTERS = 5_000_000  # the parser is slow


class _Loader(yaml.BaseLoader):
    """Builds no objects, whatever the tags say, and leaves an intent called `no` a string."""

    def get_event(self) -> Any:
        if isinstance(event := super().get_event(), yaml.AliasEvent):  # a few can stand for gigabytes
            raise yaml.YAMLError(f"the alias on line {self.line + 1} is not supported")
        return event


def parse_yaml(text: str) -> Any:
    if len(text) > MAX_YAML_CHARACTERS:
        raise InputError(f"YAML may have {MAX_YAML_CHARACTERS:,} characters at most. Keep a sample of it.")
    try:
        return _Loader(text).get_single_data()
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" on line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", error)
        raise InputError(f"The YAML cannot be read{where}: {problem}. Mend it, or save it as CSV.") from None
