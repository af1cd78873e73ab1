"""Writes prompts as token ids, within the model's token budget."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from ..core.errors import InputError
from ..core.lazy import cached_property
from ..core.notices import Notice
from ..core.rows import Example, Row
from .label_words import LabelWords
from .template import Template
from .tokenizer import Prompt, Tokenizer, Tokens
from .windows import Span, side_by_side

# A demonstration cut shorter than this no longer shows why it has its label.
MIN_DEMO_TOKENS = 12


@dataclass(frozen=True, slots=True)
class Written:
    """A prompt, and what the budget cost it. A limit counts tokens per field; None means uncut."""

    prompt: Prompt
    text_limit: int | None = None
    demo_limit: int | None = None
    demos_dropped: bool = False


class PromptWriter:
    """KNN-C equations 1 and 3: demonstrations, then the text under a template.

    The template and its mask are never cut. Demonstrations are shortened to fit and at worst dropped, all
    together, since a partial set would favour the classes left in it. A text that does not fit, or that
    would crowd them out, is written in windows that take half of the room, each after the same
    demonstrations. With `in_windows` off, as in classifiers of formats 1 and 2, it loses its end instead.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        template: Template,
        label_words: LabelWords | None,
        in_windows: bool = True,
    ) -> None:
        self.template = template
        self._tokenizer = tokenizer
        self._label_words = label_words or {}
        self._in_windows = in_windows
        self._room = tokenizer.max_length - len(tokenizer.start) - len(tokenizer.end)

    def write(self, row: Row, demos: Sequence[Example] = ()) -> Written:
        self.template.check_fields(row)
        whole = self._written([row], demos)
        if self._in_windows and (whole.text_limit or whole.demos_dropped):
            by_field = [
                [(name, (row.get(name) or "")[start:end]) for start, end in spans]
                for name, spans in self.spans(row).items()
            ]
            if len(windows := side_by_side(by_field)) > 1:
                return self._written([Row(fields) for fields in windows], demos)
        return whole

    def spans(self, row: Row) -> dict[str, list[Span]]:
        """The windows of each field, should `row` need them. Fields that are short stay whole."""
        fitted = self._fit(lambda limit: self._fill(row, limit), self._window_room, least=1)
        limit = (fitted[1] if fitted else 1) or self._room
        return {name: self._tokenizer.split(row.get(name) or "", limit) for name in self.template.fields}

    @cached_property
    def _window_room(self) -> int:
        """The template, and half of what it leaves."""
        return (self._room + len(self._fill(Row(()), None))) // 2

    def _written(self, windows: Sequence[Row], demos: Sequence[Example]) -> Written:
        bodies, text_limits = zip(*map(self._body, windows), strict=True)
        # All long texts leave demonstrations the same room, so that cached ones serve them all.
        taken = max(*map(len, bodies), self._window_room if len(windows) > 1 else 0)
        shown = self._fit(lambda limit: self._show(demos, limit), self._room - taken, MIN_DEMO_TOKENS)
        context, demo_limit = shown or ((), None)
        opening, end = self._tokenizer.start + context, self._tokenizer.end
        first, *later = (
            Prompt(
                tokens=opening + body + end,
                mask=len(opening) + body.index(self._tokenizer.mask),
                context=len(opening) if context else 0,
            )
            for body in bodies
        )
        prompt = replace(first, later=tuple(later)) if later else first
        return Written(prompt, min(filter(None, text_limits), default=None), demo_limit, shown is None)

    def _body(self, row: Row) -> tuple[Tokens, int | None]:
        if (fitted := self._fit(lambda limit: self._fill(row, limit), self._room, least=1)) is None:
            raise InputError(
                f'The template "{self.template.source[:40]}…" leaves no room for the text in this '
                f"model's {self._tokenizer.max_length} tokens. Shorten it.",
                "templates",
            )
        return fitted

    def _fit(
        self, write: Callable[[int | None], Tokens], room: int, least: int
    ) -> tuple[Tokens, int | None] | None:
        """The fullest version that fits `room`, with the limit per field that it took."""
        if len(whole := write(None)) <= room:
            return whole, None
        if len(write(least)) > room:
            return None
        limits = range(least, room + 1)
        limit = limits[bisect_right(limits, room, lo=1, key=lambda limit: len(write(limit))) - 1]
        return write(limit), limit

    def _show(self, demos: Sequence[Example], limit: int | None) -> Tokens:
        filled = (self._fill(demo.row, limit, self._label_words[demo.label][0]) for demo in demos)
        return tuple(chain.from_iterable(tokens + self._tokenizer.end for tokens in filled))

    def _fill(self, row: Row, limit: int | None, word: str | None = None) -> Tokens:
        """The template filled with `row`, and with `word` or else the mask."""
        tokenizer = self._tokenizer
        tokens: Tokens = ()
        text, encode = "", tokenizer.encode
        for part in self.template.parts:
            if part.kind == "literal":
                text += part.value
            elif part.kind == "field":
                text += tokenizer.shorten((row.get(part.value) or "").strip(), limit)
            elif part.kind == "mask" and word is not None:
                # The same space-led tokens as are scored at the mask, wherever the mask stands.
                text = f"{text.rstrip(' ')} {word}"
            else:
                special = (tokenizer.mask,) if part.kind == "mask" else tokenizer.separator
                tokens += encode(text.rstrip(" ")) + special
                text, encode = "", tokenizer.encode_continuation
        return tokens + encode(text)


def budget_notes(prompts: Iterable[Written], subject: str) -> tuple[str, ...]:
    """Tell the user what the token budget did to the prompts of `subject`."""
    text_limits, demo_limits, is_dropped = set[int](), set[int](), False
    for item in prompts:
        text_limits.add(item.text_limit or 0)
        demo_limits.add(item.demo_limit or 0)
        is_dropped |= item.demos_dropped
    notes = []
    if limit := min(text_limits - {0}, default=0):
        sentence = f"Too long for the model: {subject} was cut to its first {limit} tokens."
        notes.append(Notice("text-cut", sentence))
    if is_dropped:
        sentence = f"No room was left for demonstrations before {subject}, so it was read without them."
        notes.append(Notice("demonstrations-dropped", sentence))
    if limit := min(demo_limits - {0}, default=0):
        sentence = f"Demonstrations were shortened to as few as {limit} tokens to fit {subject}."
        notes.append(Notice("demonstrations-shortened", sentence))
    return tuple(notes)
