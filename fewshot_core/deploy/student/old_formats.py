"""Brings a student that an earlier release saved up to date. No other file knows their manifests."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...core.manifest import LABELS, MANIFEST, OLD_STUDENT_MANIFEST, REPORT, read_manifest
from ...core.rows import Row
from ...readers.language import MIXED
from ...runtime.text_vectors import NO_MODEL
from .exported import VECTORS

_SPELLING_BITS = 12
_SCRAMBLER = np.uint32(2654435761)  # Knuth's multiplicative hash


def manifest_in(files: Mapping[str, bytes]) -> dict[str, Any]:
    """Return a student's manifest with every key of the current format."""
    names = set(files)
    if MANIFEST in names:
        return read_manifest(files[MANIFEST])
    report = json.loads(files[REPORT])
    is_format_1 = report["max_tokens"] is not None
    if not is_format_1 and OLD_STUDENT_MANIFEST not in names:
        raise KeyError(MANIFEST)
    defaults = {
        "classes": json.loads(files[LABELS]),
        "multi_label": False,
        "answers_as_matrix": False,
        "pairs": False,
        "multilingual": False,
        "inner_outputs": [] if is_format_1 else [VECTORS],
        "sha256": {},
    }
    if OLD_STUDENT_MANIFEST in names:
        return defaults | read_manifest(files[OLD_STUDENT_MANIFEST])
    # Format 1 kept a threshold, and not the answers behind it. Without test rows, that was not about errors.
    promise = report["promise"]
    evidence = (
        {"rule": {"max_error": promise["max_error"], "promise": promise}} if report["test_rows"] else {}
    )
    traces: dict[str, Any] = {"keys": [], "model": NO_MODEL, "revision": None, "language": MIXED}
    return defaults | {"evidence": evidence, "traces": traces}


def older_spellings(rows: Sequence[Row]) -> np.ndarray:
    """Return the (rows, 4096) unit vectors of character runs that a student of format 3 compares texts by."""
    counts = np.zeros((len(rows), 2**_SPELLING_BITS), np.float32)
    for own, row in zip(counts, rows, strict=True):
        characters = np.frombuffer(f" {row.whole_text} ".encode("utf-32-le", "replace"), "<u4")
        runs = []
        hashes = characters * _SCRAMBLER
        for offset in range(1, 4):
            hashes = (hashes[:-1] ^ characters[offset:]) * _SCRAMBLER
            runs.append(hashes >> (32 - _SPELLING_BITS))
        own += np.bincount(np.concatenate(runs), minlength=len(own))
    return np.sqrt(counts / counts.sum(axis=1, keepdims=True))
