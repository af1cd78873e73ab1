"""Writes prompts as token ids, within the model's token budget."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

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
_REMEMBERED_DEMO_SETS = 64

DemoSet = tuple[Example, ...]


class Written(NamedTuple):
    """A prompt, and what was cut to make it fit. A limit counts tokens per field, and None means uncut."""

    prompt: Prompt
    text_limit: int | None = None
    demo_limit: int | None = None
    demos_dropped: bool = False


class PromptWriter:
    """Writes demonstrations, and then the text under a template.

    This is KNN-C equation 1, KNN-C equation 3 and ConsPrompt equation 1.

    The template and its mask are never cut. Demonstrations are shortened to fit and at worst dropped, all
    together, since a partial set would favour the classes left in it. A text that does not fit, or that
    would crowd them out, is written in windows that take half of the room, each after the same
    demonstrations. With `in_windows` off, such a text is truncated instead.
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
        self._demo_tokens = lru_cache(_REMEMBERED_DEMO_SETS)(self._write_demos)

    def write(self, row: Row, demos: Sequence[Example] = ()) -> Written:
        """Return the prompt for one text, after one set of demonstrations."""
        ((prompt,),) = self.write_uncut([row], [[tuple(demos)]])
        if prompt.length() <= self._tokenizer.max_length:
            return Written(prompt)
        return self.write_long(row, tuple(demos))

    def write_uncut(self, rows: Sequence[Row], demo_sets: Sequence[Sequence[DemoSet]]) -> list[list[Prompt]]:
        """Return each row's prompts: one after each of the demonstration sets that `demo_sets` gives it.

        Each text and each set is tokenised only once. A prompt that is too long needs `write_long` instead.
        """
        openings = self._openings(demo_sets)
        bodies = self._whole_bodies(rows)
        return [self._prompts(openings[id(sets)], body) for sets, body in zip(demo_sets, bodies, strict=True)]

    def write_long(self, row: Row, demos: DemoSet) -> Written:
        """Return the prompt for a text and demonstrations that do not fit together as they are."""
        whole = self._write_windows([row], demos)
        if self._in_windows and (whole.text_limit or whole.demos_dropped):
            by_field = [
                [(name, (row.get(name) or "")[start:end]) for start, end in spans]
                for name, spans in self.spans(row).items()
            ]
            windows = side_by_side(by_field)
            if len(windows) > 1:
                return self._write_windows([Row(fields) for fields in windows], demos)
        return whole

    def spans(self, row: Row) -> dict[str, list[Span]]:
        """Return the windows in which each field of a long text is read. A short field is one window."""
        fitted = self._fit(lambda limit: self._fill(row, limit), self._window_room, least=1)
        limit = (fitted[1] if fitted else 1) or self._room
        return {name: self._tokenizer.split(row.get(name) or "", limit) for name in self.template.fields}

    @cached_property
    def _window_room(self) -> int:
        """The tokens that one window may take: the template's own, and half of those that it leaves."""
        return (self._room + len(self._fill(Row(()), None))) // 2

    def _openings(self, demo_sets: Sequence[Sequence[DemoSet]]) -> dict[int, list[Tokens]]:
        """Return what stands before the filled template after each set, by the `id` of a row's sets.

        Rows mostly share the same objects, and looking one up by its content is slow.
        """
        of_rows = {id(sets): sets for sets in demo_sets}
        distinct = {id(demos): demos for sets in of_rows.values() for demos in sets}
        tokens = {
            key: self._tokenizer.start + self._demo_tokens(demos, None) for key, demos in distinct.items()
        }
        return {key: [tokens[id(demos)] for demos in sets] for key, sets in of_rows.items()}

    def _prompts(self, openings: Sequence[Tokens], body: Tokens) -> list[Prompt]:
        """Return a prompt with this filled template after each of the `openings`."""
        start = self._tokenizer.start
        closing = body + self._tokenizer.end
        mask = body.index(self._tokenizer.mask)
        return [
            Prompt(closing, len(opening) + mask, opening)
            if len(opening) > len(start)
            else Prompt(start + closing, len(start) + mask)
            for opening in openings
        ]

    def _write_windows(self, windows: Sequence[Row], demos: DemoSet) -> Written:
        bodies, text_limits = zip(*map(self._fitted_body, windows), strict=True)
        # All long texts leave demonstrations the same room, so that cached ones serve them all.
        taken = max(*map(len, bodies), self._window_room if len(windows) > 1 else 0)
        shown = self._fit(lambda limit: self._demo_tokens(demos, limit), self._room - taken, MIN_DEMO_TOKENS)
        context, demo_limit = shown or ((), None)
        first, *later = (self._prompts([self._tokenizer.start + context], body)[0] for body in bodies)
        text_limit = min(filter(None, text_limits), default=None)
        return Written(first._replace(later=tuple(later)), text_limit, demo_limit, shown is None)

    def _fitted_body(self, row: Row) -> tuple[Tokens, int | None]:
        fitted = self._fit(lambda limit: self._fill(row, limit), self._room, least=1)
        if fitted is None:
            raise InputError(
                f'The template "{self.template.source[:40]}…" leaves no room for the text in this '
                f"model's {self._tokenizer.max_length} tokens. Shorten it.",
                "templates",
            )
        return fitted

    def _fit(
        self, write: Callable[[int | None], Tokens], room: int, least: int
    ) -> tuple[Tokens, int | None] | None:
        """Return the fullest version that fits `room` and its limit per field, or None if none fits."""
        whole = write(None)
        if len(whole) <= room:
            return whole, None
        if len(write(least)) > room:
            return None
        limits = range(least, room + 1)
        limit = limits[bisect_right(limits, room, lo=1, key=lambda limit: len(write(limit))) - 1]
        return write(limit), limit

    def _write_demos(self, demos: DemoSet, limit: int | None) -> Tokens:
        filled = (self._fill(demo.row, limit, self._label_words[demo.label][0]) for demo in demos)
        return tuple(chain.from_iterable(tokens + self._tokenizer.end for tokens in filled))

    def _whole_bodies(self, rows: Sequence[Row]) -> list[Tokens]:
        """Return the template filled with each row, tokenising all the rows in one call."""
        for row in rows:
            self.template.check_fields(row)
        pieces = [list(self._pieces(row, None)) for row in rows]
        tokens = self._tokenizer.encode_all(text for own in pieces for text, _ in own)
        return [self._joined(own, tokens.__getitem__) for own in pieces]

    def _fill(self, row: Row, limit: int | None, word: str | None = None) -> Tokens:
        """Return the template filled with `row`, and with `word` in the blank or else the mask token."""
        return self._joined(self._pieces(row, limit, word), self._tokenizer.encode)

    def _pieces(self, row: Row, limit: int | None, word: str | None = None) -> Iterator[tuple[str, Tokens]]:
        """Yield the filled template as stretches of text, each with the special tokens that follow it."""
        text = ""
        for part in self.template.parts:
            if part.kind == "literal":
                text += part.value
            elif part.kind == "field":
                text += self._tokenizer.shorten((row.get(part.value) or "").strip(), limit)
            elif part.kind == "mask" and word is not None:
                # The same space-led tokens as are scored at the mask, wherever the mask stands.
                text = f"{text.rstrip(' ')} {word}"
            else:
                special = (self._tokenizer.mask,) if part.kind == "mask" else self._tokenizer.separator
                yield text.rstrip(" "), special
                text = ""
        yield text, ()

    def _joined(self, pieces: Iterable[tuple[str, Tokens]], encode: Callable[[str], Tokens]) -> Tokens:
        joined: Tokens = ()
        for number, (text, special) in enumerate(pieces):
            tokens = encode(text)
            if number:
                tokens = self._tokenizer.as_continuation(text, tokens)
            joined += tokens + special
        return joined


def budget_notes(prompts: Iterable[Written], subject: str) -> tuple[str, ...]:
    """Return notes that tell the user what was cut from the prompts of `subject`."""
    text_limits = set[int]()
    demo_limits = set[int]()
    is_dropped = False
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
