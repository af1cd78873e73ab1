"""Writes prompts as token ids, within the model's token budget."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from ..core.errors import InputError
from ..core.rows import Example, Row
from .label_words import LabelWords
from .template import Template
from .tokenizer import Prompt, Tokenizer, Tokens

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

    The template and its mask are never cut. Demonstrations are shortened first and then dropped, all
    together, since a partial set would favour the classes left in it. Only then does the text lose its end.
    """

    def __init__(self, tokenizer: Tokenizer, template: Template, label_words: LabelWords | None) -> None:
        self.template = template
        self._tokenizer = tokenizer
        self._label_words = label_words or {}
        self._room = tokenizer.max_length - len(tokenizer.start) - len(tokenizer.end)

    def write(self, row: Row, demos: Sequence[Example] = ()) -> Written:
        self.template.check_fields(row)
        fitted = self._fit(lambda limit: self._fill(row, limit), self._room, least=1)
        if fitted is None:
            raise InputError(
                f'The template "{self.template.source[:40]}…" leaves no room for the text in this '
                f"model's {self._tokenizer.max_length} tokens. Shorten it.",
                "templates",
            )
        body, text_limit = fitted
        shown = self._fit(lambda limit: self._show(demos, limit), self._room - len(body), MIN_DEMO_TOKENS)
        context, demo_limit = shown or ((), None)
        start, end = self._tokenizer.start, self._tokenizer.end
        prompt = Prompt(
            tokens=start + context + body + end,
            mask=len(start) + len(context) + body.index(self._tokenizer.mask),
            context=len(start) + len(context) if context else 0,
        )
        return Written(prompt, text_limit, demo_limit, demos_dropped=shown is None)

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
    """Tell the user what the token budget cut from the prompts of `subject`."""
    written = [item for item in prompts if item.text_limit or item.demo_limit or item.demos_dropped]
    notes = []
    if limits := [item.text_limit for item in written if item.text_limit is not None]:
        notes.append(f"Too long for the model: {subject} was cut to its first {min(limits)} tokens.")
    if any(item.demos_dropped for item in written):
        notes.append(f"No room was left for demonstrations before {subject}, so it was read without them.")
    if limits := [item.demo_limit for item in written if item.demo_limit is not None]:
        notes.append(f"Demonstrations were shortened to as few as {min(limits)} tokens to fit {subject}.")
    return tuple(notes)
