"""Bytes become text, and files that hold no text are refused by name."""

import codecs
import re
from dataclasses import dataclass

from charset_normalizer import from_bytes

from fewshot_core.core.errors import InputError
from fewshot_core.readers.table import places

SAVE_AS = "Save the examples as CSV, xlsx, JSON or plain text."

_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": "an old Excel workbook (.xls) or a password-protected Office file",
    b"%PDF-": "a PDF",
    b"PAR1\x15": "a Parquet file",
    b"ARROW1\0": "an Arrow or Feather file",
    b"SQLite format 3\0": "an SQLite database",
    b"\x1f\x8b": "a gzip archive, which must be unpacked first",
    b"BZh91AY": "a bzip2 archive, which must be unpacked first",
    b"\xfd7zXZ": "an xz archive, which must be unpacked first",
    b"7z\xbc\xaf": "a 7-Zip archive, which must be unpacked first",
    b"\x80\x04\x95": "a Python pickle",
    b"\x80\x05\x95": "a Python pickle",
    b"\x93NUMPY": "a NumPy array",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"{\\rtf": "a rich-text document (RTF)",
}
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_WESTERN = ("àâæçéèêëîïôœùûüÿ", "äöüßé", "áéíóúüñ¿¡ºª", "áàâãçéêíóôõúºª", "àèéìòù", "åäöæøé", "áðéíóúýþæö")
# Statistical detectors confuse Latin code pages on short files; an alphabet tells them apart.
_ALPHABETS = {
    "cp1252": _WESTERN,
    "cp1250": ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áéíóöőúüű", "ăâîşţ", "čćđšž", "áäčďéíĺľňóôŕšťúýž"),
    "cp1254": ("çğıİöşüâ",),
    "cp1257": ("ąčęėįšųūž", "āčēģīķļņšūž"),
    "mac_roman": _WESTERN,
    "cp850": _WESTERN,
}
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "gb18030", "cp950"]
_STRAY_PUNCTUATION = re.compile(r"(?<=[a-z])[€£«»„“”°©®•](?=[a-z])|(?<=[a-z])[À-ÖØ-ÞŒŠŽ]")
_PUNCTUATION = set("€£¥¢§«»„“”‘’–—…°©®™•·×½´\xa0")
_SAMPLE_BYTES = 50_000


@dataclass(frozen=True, slots=True)
class Decoded:
    text: str
    warnings: tuple[str, ...] = ()


def decode(data: bytes) -> Decoded:
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            raise InputError(f"This file is {kind}. It cannot be read as it is. {SAVE_AS}")
    if encoding := _wide_encoding(data):
        try:
            decoded = Decoded(data.decode(encoding))
        except UnicodeDecodeError:
            raise InputError(
                f"This file begins as {encoding.upper()} but is damaged or cut short. Save it again as UTF-8."
            ) from None
    else:
        decoded = _decode_narrow(data)
    start = decoded.text[:_SAMPLE_BYTES].rstrip("\0\x1a")
    if len(re.findall("[\0-\x08\x0e-\x1a]", start)) > max(2, len(start) / 20):
        raise InputError(f"This file holds binary data, not text. {SAVE_AS}")
    return decoded


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding
    start = data[:4_000].rstrip(b"\0")
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > max(2, len(start) / 20, 4 * min(even, odd)):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _decode_narrow(data: bytes) -> Decoded:
    try:
        return Decoded(data.decode("utf-8"))
    except UnicodeDecodeError:
        lenient = data.decode("utf-8", "replace")
    broken = lenient.count("\ufffd")
    sound = len(lenient) - len(lenient.encode("ascii", "ignore")) - broken
    if sound >= broken:
        return _decode_mixed(data)
    first = re.search(rb"[\x80-\xff]", data)
    start = data.rfind(b"\n", 0, first.start() if first else 0) + 1
    encoding, sure = _guess_code_page(data[start : start + _SAMPLE_BYTES])
    warning = (
        f"The file is not UTF-8 and was read as {encoding}. "
        'If letters look wrong, save it as UTF-8 ("CSV UTF-8" in Excel).'
    )
    return Decoded(data.decode(encoding, "replace"), () if sure and not sound else (warning,))


def _decode_mixed(data: bytes) -> Decoded:
    """UTF-8 with a few Windows bytes in it, as when two files were joined."""
    text = data.decode("utf-8", "surrogateescape")
    stray = re.compile("[\udc80-\udcff]")
    first = stray.search(text)
    line = text.count("\n", 0, first.start() if first else 0) + 1
    windows = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}
    warning = (
        f"Some bytes are not UTF-8, first on {places('line', [line])}, and were read as Windows-1252. "
        "Check the accented letters there."
    )
    return Decoded(text.translate(windows), (warning,))


def _guess_code_page(sample: bytes) -> tuple[str, bool]:
    """The likeliest legacy encoding, and whether it is beyond reasonable doubt."""
    high = len(re.findall(rb"[\x80-\xff]", sample))
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{4,}", sample)))
    if in_runs > high / 3:
        whole_lines = sample[: sample.rfind(b"\n") + 1] or sample
        japanese = whole_lines.decode("cp932", "replace")
        if "\ufffd" not in japanese and len(re.findall("[ぁ-ん]", japanese)) > high / 8:
            return "cp932", False  # charset-normalizer takes a short sample of it for Korean
        if match := from_bytes(whole_lines, cp_isolation=_OTHER_SCRIPTS).best():
            return match.encoding, False
    misfits = {encoding: _misfits(sample, encoding) for encoding in _ALPHABETS}
    best = min(misfits, key=misfits.__getitem__)
    return best, best == "cp1252" and not misfits[best]


def _misfits(sample: bytes, encoding: str) -> int:
    """Characters that no single language of this code page would use."""
    text = sample.decode(encoding, "replace")
    unusual = [character for character in text if not character.isascii() and character not in _PUNCTUATION]
    return len(_STRAY_PUNCTUATION.findall(text)) + min(
        sum(character not in letters and character.lower() not in letters for character in unusual)
        for letters in _ALPHABETS[encoding]
    )
