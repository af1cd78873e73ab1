"""Turns text into tokens, such that no text can ever spell a special token."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import tokenizers

from ..core.cache import ByteCache
from ..core.rows import encodable
from .windows import Span, split_text

Tokens = tuple[int, ...]

_CACHE_BYTES = 32 * 2**20
_FEWEST_IN_PARALLEL = 16


class Prompt(NamedTuple):
    """The token ids that a model reads for one text. It is a tuple, which is quick to make and hash."""

    body: Tokens  # all that follows the opening
    mask: int  # the mask's position among all the tokens
    opening: Tokens = ()  # the start token with the demonstrations, if there are any. Many prompts share it.
    later: tuple["Prompt", ...] = ()  # of a long text, the windows after this first one

    @property
    def tokens(self) -> Tokens:
        return self.opening + self.body

    @property
    def context(self) -> int:
        """How many leading tokens are demonstrations."""
        return len(self.opening)

    @property
    def windows(self) -> tuple["Prompt", ...]:
        """The sequences that the model reads. The prompt's mask vector is pooled from theirs."""
        return (self._replace(later=()), *self.later) if self.later else (self,)

    def length(self, skips_context: bool = False) -> int:
        """Return how many tokens the model reads, which leaves out demonstrations that it has cached."""
        return len(self.body) if skips_context else len(self.opening) + len(self.body)

    def changed(self, change: Callable[["Prompt"], "Prompt"]) -> "Prompt":
        """Return the prompt with `change` made to every window."""
        first, *later = map(change, self.windows)
        return first._replace(later=tuple(later))


def private_copy(backend: tokenizers.Tokenizer) -> tokenizers.Tokenizer:
    """Return a copy that neither pads nor truncates. Nobody else can change its options."""
    copy = tokenizers.Tokenizer.from_str(backend.to_str())
    copy.no_truncation()
    copy.no_padding()
    return copy


class Tokenizer:
    """A private copy of a model's tokenizer. Its options never change, so threads can share it."""

    def __init__(
        self,
        backend: tokenizers.Tokenizer,
        mask: int,
        unknown: int | None,
        special: frozenset[int],
        max_length: int,
    ) -> None:
        self._backend = private_copy(backend)
        self._backend.encode_special_tokens = True
        self.max_length = max_length
        self.mask = mask
        self.unknown = unknown
        self._special = special - {unknown}
        self._encoded: ByteCache[tuple[Tokens, Tokens]] = ByteCache(_CACHE_BYTES)
        self._is_space: dict[int, bool] = {}

        pair = self._backend.encode("a", "b")
        first, second = ([i for i, s in enumerate(pair.sequence_ids) if s == side] for side in (0, 1))
        self.start: Tokens = tuple(pair.ids[: first[0]])
        self.separator: Tokens = tuple(pair.ids[first[-1] + 1 : second[0]])
        self.end: Tokens = tuple(pair.ids[second[-1] + 1 :])

    def encode(self, text: str) -> Tokens:
        return self._encode(text)[0]

    def encode_all(self, texts: Iterable[str]) -> dict[str, Tokens]:
        """Return each distinct text's tokens. Many texts are tokenised in parallel."""
        distinct = list(dict.fromkeys(texts))
        if len(distinct) < _FEWEST_IN_PARALLEL:
            return {text: self.encode(text) for text in distinct}
        encodings = self._backend.encode_batch_fast(list(map(encodable, distinct)), add_special_tokens=False)
        found = {}
        for text, encoding in zip(distinct, encodings, strict=True):
            tokens = tuple(encoding.ids)
            found[text] = tokens if self._special.isdisjoint(tokens) else self.encode(text)
        return found

    def masked(self, before: str, after: str) -> Prompt:
        """Return the prompt that has a mask between two texts."""
        opening = self.start + self.encode(before.rstrip())
        closing = self.as_continuation(after, self.encode(after)) + self.end
        return Prompt((*opening, self.mask, *closing), len(opening))

    def encode_word(self, word: str) -> Tokens:
        """Return a label word's tokens as they stand inside a sentence: after a space, which is left out."""
        return self._without_space(self.encode(" " + word))

    def pieces(self, word: str) -> tuple[str, ...]:
        """Return a label word's tokens as text. Those that hold parts of one character stand together."""
        pieces: list[str] = []
        waiting: list[int] = []
        for token in self.encode_word(word):
            waiting.append(token)
            piece = self.decode(tuple(waiting))
            if not piece.endswith("\ufffd"):
                pieces.append(piece + (f" ({len(waiting)} tokens)" if len(waiting) > 1 else ""))
                waiting.clear()
        return (*pieces, self.decode(tuple(waiting))) if waiting else tuple(pieces)

    def as_continuation(self, text: str, tokens: Tokens) -> Tokens:
        """Return the `tokens` of a text that follows other tokens, less the space that SentencePiece adds."""
        return tokens if text[:1].isspace() else self._without_space(tokens)

    def shorten(self, text: str, limit: int | None) -> str:
        """Return the start of `text` that makes `limit` tokens.

        Without a limit, only a long text is shortened, to a little more than a prompt can hold.
        """
        if limit is None and len(text) <= self.max_length:
            return text
        limit = limit or self.max_length
        ends = self._encode(text)[1]
        return text if len(ends) <= limit else text[: ends[limit - 1]]

    def split(self, text: str, limit: int) -> list[Span]:
        """Split `text` into windows of at most `limit` tokens."""
        return split_text(text, self._encode(text)[1], limit)

    def decode(self, tokens: Tokens) -> str:
        return self._backend.decode(list(tokens), skip_special_tokens=False)

    def is_special(self, token: int) -> bool:
        """Return whether a token is a marker, such as the mask or the end of a text, and not a word."""
        return token in self._special or token == self.unknown

    def _encode(self, text: str) -> tuple[Tokens, Tokens]:
        """Return the tokens, and the character at which each ends."""
        if (known := self._encoded.get(text)) is not None:
            return known
        encoding = self._backend.encode(encodable(text), add_special_tokens=False)
        pairs = [
            (piece, end)
            for token, (_, end) in zip(encoding.ids, encoding.offsets, strict=True)
            for piece in (self._spell(token) if token in self._special else (token,))
        ]
        tokens = tuple(piece for piece, _ in pairs)
        ends = tuple(end for _, end in pairs)
        self._encoded.put(text, (tokens, ends), 2 * len(text) + 80 * len(pairs))
        return tokens, ends

    def _without_space(self, tokens: Tokens) -> Tokens:
        if len(tokens) < 2:
            return tokens
        if tokens[0] not in self._is_space:
            self._is_space[tokens[0]] = not self.decode(tokens[:1]).strip()
        return tokens[1:] if self._is_space[tokens[0]] else tokens

    def _spell(self, special: int) -> list[int]:
        """Write a special token letter by letter, since SentencePiece lists "</s>" as an ordinary piece."""
        letters = (self._backend.token_to_id(letter) for letter in self._backend.id_to_token(special) or "")
        return [token for token in letters if token is not None]
