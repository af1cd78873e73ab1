"""Decodes bytes as text, and refuses a file that holds no text by naming its type."""

import chardet

from ..core.errors import InputError
from .choices import Alternative, DoubtfulReading

# What programs save today. Each rarer code page on offer would be one more way to misread a short file.
_ENCODINGS = """ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be cp874 cp932 cp949
    cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 gb18030 big5 euc-jp iso2022-jp koi8-r
    koi8-u cp866 iso8859-2 iso8859-5 iso8859-6 iso8859-7 mac-roman"""


def decode(data: bytes, chosen: str | None = None) -> tuple[str, list[str]]:
    encoding, warnings = encoding_of(data, chosen)
    return data.decode(encoding, "replace"), warnings


def encoding_of(data: bytes, chosen: str | None = None) -> tuple[str, list[str]]:
    """Return the encoding that the user chose or else the likeliest, with a warning if that is a guess."""
    if chosen:
        try:
            b"text".decode(chosen, "replace")
        except (LookupError, ValueError):
            raise InputError(f'There is no encoding "{chosen}". Try utf-8 or cp1252.') from None
        return chosen, []
    plain = data.replace(b"\x1b[", b" [")  # a log's colour codes would pass for binary data
    found = chardet.detect(plain, max_bytes=len(data) + 1, include_encodings=_ENCODINGS.split())
    if not (encoding := found["encoding"]):
        kind = str(found["mime_type"]).rpartition("/")[2].removeprefix("x-").upper()
        raise unreadable("binary data" if kind == "OCTET-STREAM" else f"of the type {kind}")
    if encoding.lower().startswith(("ascii", "utf", "windows-1252")):
        return "utf-8" if encoding == "ascii" else encoding, []
    western = Alternative("Read as Western European (Windows)", {"encoding": "cp1252"})
    warning = (
        f"The file is not UTF-8 and was read as {encoding}. "
        'If letters look wrong, save it as UTF-8 ("CSV UTF-8" in Excel).'
    )
    return encoding, [DoubtfulReading("encoding", warning).offering(western)]


def unreadable(kind: str) -> InputError:
    return InputError(
        f"This file is {kind}, which cannot be read. Save the examples as CSV, xlsx, JSON or plain text."
    )
