"""Cloze templates. They are parsed, never evaluated, so a text can never act as a placeholder."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from ..core.errors import InputError
from ..core.lazy import cached_property
from ..core.limits import MAX_TEMPLATE_CHARACTERS, MAX_TEMPLATES
from ..core.rows import Row

_SYNTAX = re.compile(r"\{\{|\}\}|\[MASK\]|<mask>|\{[^{}]*\}|[{}]")
_EXAMPLE = '"{text} It was {mask}."'


@dataclass(frozen=True, slots=True)
class TemplatePart:
    kind: Literal["literal", "field", "mask", "sep"]
    value: str = ""


@dataclass(frozen=True)
class Template:
    """A cloze template as the user typed it, and parsed into its parts."""

    source: str
    parts: tuple[TemplatePart, ...]

    @classmethod
    def parse(cls, source: str) -> "Template":
        if len(source) > MAX_TEMPLATE_CHARACTERS:
            raise _refusal(source[:40] + "…", f"is over {MAX_TEMPLATE_CHARACTERS:,} characters. Shorten it.")
        parts: list[TemplatePart] = []
        position = 0
        for match in _SYNTAX.finditer(source):
            parts += [TemplatePart("literal", source[position : match.start()]), _part(match.group(), source)]
            position = match.end()
        template = cls(source, (*parts, TemplatePart("literal", source[position:])))
        masks = sum(part.kind == "mask" for part in parts)
        if masks == 0:
            raise _refusal(source, f"has no {{mask}}. Put one where the label word belongs, as in {_EXAMPLE}")
        if masks > 1:
            raise _refusal(source, f"has {masks} masks. Keep exactly one {{mask}}.")
        if not template.fields:
            raise _refusal(source, f"has no {{text}}. Put it where your text belongs, as in {_EXAMPLE}")
        return template

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """The names of the columns that the template reads, in order."""
        return tuple(dict.fromkeys(part.value for part in self.parts if part.kind == "field"))

    def check_fields(self, row: Row) -> None:
        for name in self.fields:
            if row.get(name) is None:
                known = ", ".join(f"{{{key}}}" for key, _ in row.fields)
                raise _refusal(
                    self.source, f"uses {{{name}}}, which the texts lack. Add that column, or use {known}."
                )


def parse_templates(sources: str | Sequence[str]) -> tuple[Template, ...]:
    listed = list(sources) if isinstance(sources, Iterable) and not isinstance(sources, str) else [sources]
    if not listed or not all(isinstance(source, str) for source in listed):
        raise InputError(f"There is no template. Pick one or write one, such as {_EXAMPLE}", "templates")
    unique = dict.fromkeys(source.strip() for source in listed)
    if len(unique) > MAX_TEMPLATES:
        raise InputError(f"There are {len(unique)} templates. Keep at most {MAX_TEMPLATES}.", "templates")
    return tuple(Template.parse(source) for source in unique)


def second_template(source: str) -> str:
    """Another template with the same words around the mask, so that it suits the same label words."""
    if len(Template.parse(source).fields) == 1:
        if source.startswith("{text} "):
            return source.removeprefix("{text} ") + " {text}"
        if source.endswith(" {text}"):
            return "{text} " + source.removesuffix(" {text}")
    return "Consider this: " + source


def _part(syntax: str, source: str) -> TemplatePart:
    if syntax in ("{{", "}}"):
        return TemplatePart("literal", syntax[0])
    name = syntax[1:-1].strip()
    if not name:
        raise _refusal(source, "has a stray brace. Name a column inside it, or double it to keep it as text.")
    if name in ("mask", "MASK"):
        return TemplatePart("mask")
    return TemplatePart("sep") if name == "sep" else TemplatePart("field", name)


def _refusal(source: str, problem: str) -> InputError:
    return InputError(f'The template "{source}" {problem}', "templates")
