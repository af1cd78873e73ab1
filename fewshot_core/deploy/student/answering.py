"""A student as a fitted model, which a classifier can hold. It needs no torch, scipy or scikit-learn."""

import json
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy

from ...core.cache import ByteCache
from ...core.errors import FewshotError, InputError, StoreError
from ...core.files import is_written
from ...core.inputs import Inputs, as_rows
from ...core.notices import Notice
from ...core.outputs import Output
from ...core.predictions import as_predictions
from ...core.rows import Row
from ...methods.traces import Traces
from ...readers.language import MIXED
from ...runtime.text_vectors import NO_MODEL
from . import folder as names
from .exported import Exported

THRESHOLD = 0.5  # with several labels
_VECTOR_BYTES = 16 * 2**20
_SPELLING_BITS = 12
_SCRAMBLER = np.uint32(2654435761)  # Knuth's multiplicative hash


class Student:
    """What `fewshot_core.load` gives for a student's folder.

    Attributes
    ----------
    classes_ : the teacher's labels, which order the columns of `predict_proba`.
    report_ : what was measured of it, as report.json has it.
    evidence_ : its rule for handing over, and what that rests on.
    """

    title = "Student"
    own_names = (names.MANIFEST, names.TRACES)
    conditions: Mapping[str, Any] = {}

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = files
        self.class_names_ = [str(name) for name in json.loads(files[names.LABELS])]
        self.report_ = dict(json.loads(files[names.REPORT]))
        self._has_vectors = self.report_["max_tokens"] is None  # all but the first release's
        is_bare = not self._has_vectors and names.MANIFEST not in set(files)
        self._manifest = {} if is_bare else names.read_manifest(files)
        self.classes_ = np.array(self._manifest.get("classes", self.class_names_))
        self.threshold_: float | None = THRESHOLD if self._manifest.get("multi_label") else None
        self.is_pair = bool(self._manifest.get("pairs"))
        self.is_multilingual = bool(self._manifest.get("multilingual"))
        self.fields = ("text", "text_b") if self.is_pair else ("text",)
        self.seconds_per_text = 1 / self.report_["texts_per_second"]
        if self._manifest:
            self.evidence_ = self._manifest["evidence"]
            self._traces = Traces.from_stored(
                self._manifest["traces"], safetensors.numpy.load(files[names.TRACES])
            )
        else:
            self.evidence_ = _first_releases_evidence(self.report_)
            self._traces = Traces(
                frozenset(), np.zeros(0, int), np.zeros((0, 1)), np.zeros((0, 1)), NO_MODEL, language=MIXED
            )
        self._exported = Exported(files[names.MODEL], files[names.TOKENIZER], self._has_vectors)
        self._vectors: ByteCache[np.ndarray] = ByteCache(_VECTOR_BYTES)

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls(names.FolderFiles(folder))
        except (FewshotError, ImportError):
            raise
        except Exception as error:  # onnxruntime and tokenizers raise nothing narrower
            cause = f"it lacks {error}" if isinstance(error, KeyError) else f"{error!s:.120}"
            raise StoreError(
                f'The student in "{folder}" is damaged ({cause}). Copy it again, whole.'
            ) from error

    def predict_proba(self, X: Inputs) -> np.ndarray:
        """(texts, classes), in the order of `classes_`."""
        rows = self._as_read(X)
        if not rows:
            return np.zeros((0, len(self.classes_)))
        probabilities, *vectors = self._exported.run(rows)
        for row, vector in zip(rows, *vectors, strict=True) if vectors else ():
            self._vectors.put(row, vector.copy(), vector.nbytes + 2 * len(row.whole_text))
        return probabilities.astype(float)

    def predict(self, X: Inputs) -> Any:
        """Each text's likeliest class or its several labels, in the form that its teacher gives them."""
        rows, as_matrix = self._as_read(X), self._manifest.get("answers_as_matrix", False)
        return as_predictions(rows, self.predict_proba(rows), self.classes_, self.threshold_, as_matrix)

    def save(self, folder: str | PathLike[str]) -> None:
        with Output(folder, is_folder=True) as output:
            self.write_to(output)

    def write_to(self, output: Output) -> None:
        """A README.md of the user's own stays where it is, and the card is written beside it."""
        files, readme = self.as_files(self.evidence_), output.path / names.CARD
        if names.CARD in files and is_written(readme) and not names.is_card(readme):
            files[names.CARD_BESIDE] = files.pop(names.CARD)
            sentence = f'"{names.CARD}" was there already, so the student\'s card is "{names.CARD_BESIDE}".'
            output.notices.append(Notice("card-beside", sentence))
        output.write_files(files, only_ours=self.own_names)

    def as_files(self, evidence: Mapping[str, Any]) -> dict[str, bytes]:
        files = {**self._files, names.TRACES: safetensors.numpy.save(self._traces.as_tensors())}
        content = {**self._manifest, "traces": self._traces.as_json(), "evidence": evidence}
        return {**files, names.MANIFEST: names.manifest_of(files, **content)}

    def traces(self) -> Traces:
        return self._traces

    def meanings(self, rows: Sequence[Row]) -> np.ndarray:
        """Those of texts that were just answered are at hand."""
        rows = self._as_read(rows)
        found = {row: vector for row in rows if (vector := self._vectors.get(row)) is not None}
        if missing := [row for row in rows if row not in found]:
            found.update(zip(missing, self._exported.run(missing)[1], strict=True))
        return np.stack([found[row] for row in rows])

    def spellings(self, rows: Sequence[Row]) -> np.ndarray:
        return spellings(rows)

    def notes_for(self, rows: Sequence[Row], subject: str) -> tuple[str, ...]:
        if self._has_vectors or not any(map(self._exported.cuts, rows)):
            return ()
        sentence = (
            f"This student reads only the start of {subject}. Distil it again to have whole texts read."
        )
        return (Notice("cut-by-student", sentence),)

    def __getstate__(self) -> dict[str, bytes]:
        return self.as_files(self.evidence_)

    def __setstate__(self, files: dict[str, bytes]) -> None:
        Student.__init__(self, files)

    def _as_read(self, X: Inputs) -> list[Row]:
        rows = [row.only(self.fields) for row in as_rows(X)]
        if self.is_pair and any(row.text_b is None for row in rows):
            raise InputError('The student reads pairs, so give every text a "text_b".', "query")
        return rows


def spellings(rows: Sequence[Row]) -> np.ndarray:
    """(rows, 4096) unit vectors of the runs of two to four characters. Saved students depend on these."""
    counts = np.zeros((len(rows), 2**_SPELLING_BITS), np.float32)
    for own, row in zip(counts, rows, strict=True):
        characters = np.frombuffer(f" {row.whole_text} ".encode("utf-32-le", "replace"), "<u4")
        runs, hashes = [], characters * _SCRAMBLER
        for offset in range(1, 4):
            hashes = (hashes[:-1] ^ characters[offset:]) * _SCRAMBLER
            runs.append(hashes >> (32 - _SPELLING_BITS))
        own += np.bincount(np.concatenate(runs), minlength=len(own))
    return np.sqrt(counts / counts.sum(axis=1, keepdims=True))


def _first_releases_evidence(report: Mapping[str, Any]) -> dict[str, Any]:
    """It kept a threshold, and not the answers behind it. Without test rows, that was not about errors."""
    promise = report["promise"]
    return {"rule": {"max_error": promise["max_error"], "promise": promise}} if report["test_rows"] else {}
