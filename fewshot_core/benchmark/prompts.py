"""The papers' templates, from a data folder's templates.json, and the text preparation in their notes."""

import json
import re
import string
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.errors import InputError
from ..core.rows import Example, Row

_EDITS: dict[str, Callable[[str], str]] = {
    r"All trailing punctuation is stripped from \{(\w+)\}": lambda text: text.rstrip(string.punctuation),
    r"Last CHARACTER of \{(\w+)\} is dropped": lambda text: text[:-1],
    r"first letter of \{(\w+)\} is lower-cased": lambda text: text[:1].lower() + text[1:],
}
_SEPARATOR_NOTE = "goes immediately before {mask}"


@dataclass(frozen=True)
class PaperPrompt:
    """A template and its label words, as a paper gives them for one task."""

    source: str  # "perfect", as the KNN-C paper uses, or "lm-bff", as ConsPrompt does
    template: str
    label_words: dict[str, str]
    notes: str = ""

    def prepare(self, example: Example) -> Example:
        """Edit an example's text as the notes ask, such as by dropping its final punctuation."""
        fields = example.row.as_dict()
        for pattern, edit in _EDITS.items():
            for name in re.findall(pattern, self.notes):
                fields[name] = edit(fields[name])
        return replace(example, row=Row.of(fields))

    def template_for(self, has_demonstrations: bool) -> str:
        """Return the template, with the pair separator that the notes ask for unless it has demonstrations.

        In KNN-C's equation 3 a separator ends an example, so a second one would cut the example in two.
        """
        if _SEPARATOR_NOTE in self.notes and not has_demonstrations:
            return self.template.replace("{mask}", "{sep}{mask}")
        return self.template


def read_prompts(data: Path) -> dict[str, list[PaperPrompt]]:
    """Return the prompts in `data`/templates.json by task, or none if there is no such file."""
    path = data / "templates.json"
    if not path.exists():
        return {}
    try:
        listed = json.loads(path.read_text(encoding="utf-8"))
        return {
            task: [PaperPrompt(source, **entry) for source, entries in sources.items() for entry in entries]
            for task, sources in listed.items()
        }
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is malformed ({error}). It maps each task to lists of "
            '{"template", "label_words"} under "perfect" and "lm-bff".'
        ) from error
