"""Text to tokens, such that no text can ever spell a special token."""

import hashlib
from array import array
from collections.abc import Callable
from dataclasses import dataclass, replace

import tokenizers

from ..core.cache import ByteCache
from .windows import Span, split_text

Tokens = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Prompt:
    tokens: Tokens
    mask: int  # the mask's position
    context: int = 0  # how many leading tokens are demonstrations
    later: tuple["Prompt", ...] = ()  # of a long text, the windows after this first one

    @property
    def windows(self) -> tuple["Prompt", ...]:
        """What the model reads. The prompt's mask vector is pooled from theirs."""
        return (replace(self, later=()), *self.later) if self.later else (self,)

    def changed(self, change: Callable[["Prompt"], "Prompt"]) -> "Prompt":
        """With `change` made to every window."""
        first, *later = map(change, self.windows)
        return replace(first, later=tuple(later))

    def digest(self) -> bytes:
        return hashlib.blake2b(array("i", self.tokens), digest_size=16).digest()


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
        self._backend = tokenizers.Tokenizer.from_str(backend.to_str())
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True
        self.max_length, self.mask, self.unknown = max_length, mask, unknown
        self._special = special - {unknown}
        self._encoded: ByteCache[tuple[Tokens, Tokens]] = ByteCache(32 * 2**20)

        pair = self._backend.encode("a", "b")
        first, second = ([i for i, s in enumerate(pair.sequence_ids) if s == side] for side in (0, 1))
        self.start: Tokens = tuple(pair.ids[: first[0]])
        self.separator: Tokens = tuple(pair.ids[first[-1] + 1 : second[0]])
        self.end: Tokens = tuple(pair.ids[second[-1] + 1 :])

    def encode(self, text: str) -> Tokens:
        return self._encode(text)[0]

    def masked(self, before: str, after: str) -> Prompt:
        opening = self.start + self.encode(before.rstrip())
        return Prompt((*opening, self.mask, *self.encode_continuation(after), *self.end), len(opening))

    def encode_word(self, word: str) -> Tokens:
        """A label word as it would stand inside a sentence: after a space, which is not itself scored."""
        return self._without_space(self.encode(" " + word))

    def pieces(self, word: str) -> tuple[str, ...]:
        """A label word's tokens as text. Those that hold only some bytes of a character stand together."""
        pieces, waiting = list[str](), list[int]()
        for token in self.encode_word(word):
            waiting.append(token)
            if not (piece := self.decode(tuple(waiting))).endswith("\ufffd"):
                pieces.append(piece + (f" ({len(waiting)} tokens)" if len(waiting) > 1 else ""))
                waiting.clear()
        return (*pieces, self.decode(tuple(waiting))) if waiting else tuple(pieces)

    def encode_continuation(self, text: str) -> Tokens:
        """Text that goes on from other tokens, to which SentencePiece would add a space of its own."""
        return self.encode(text) if text[:1].isspace() else self._without_space(self.encode(text))

    def shorten(self, text: str, limit: int | None) -> str:
        """The start of `text` that makes `limit` tokens; by default, a little more than a prompt can hold."""
        limit = limit or self.max_length
        ends = self._encode(text)[1]
        return text if len(ends) <= limit else text[: ends[limit - 1]]

    def split(self, text: str, limit: int) -> list[Span]:
        """Windows of at most `limit` tokens."""
        return split_text(text, self._encode(text)[1], limit)

    def decode(self, tokens: Tokens) -> str:
        return self._backend.decode(list(tokens), skip_special_tokens=False)

    def _encode(self, text: str) -> tuple[Tokens, Tokens]:
        """The tokens, and the character at which each ends."""
        if (known := self._encoded.get(text)) is not None:
            return known
        # A lone surrogate, which the backend refuses, becomes one "?".
        safe = text.encode("utf-8", "replace").decode()
        encoding = self._backend.encode(safe, add_special_tokens=False)
        pairs = [
            (piece, end)
            for token, (_, end) in zip(encoding.ids, encoding.offsets, strict=True)
            for piece in (self._spell(token) if token in self._special else (token,))
        ]
        encoded = tuple(piece for piece, _ in pairs), tuple(end for _, end in pairs)
        self._encoded.put(text, encoded, 2 * len(text) + 80 * len(pairs))
        return encoded

    def _without_space(self, tokens: Tokens) -> Tokens:
        return tokens[1:] if len(tokens) > 1 and not self.decode(tokens[:1]).strip() else tokens

    def _spell(self, special: int) -> list[int]:
        """SentencePiece models list "</s>" among their ordinary pieces too: write it letter by letter."""
        letters = (self._backend.token_to_id(letter) for letter in self._backend.id_to_token(special) or "")
        return [token for token in letters if token is not None]
