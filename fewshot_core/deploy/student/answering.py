"""A student as a fitted model, which a classifier can hold. It needs no torch, scipy or scikit-learn."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy

from ... import __version__
from ...core import manifest as names
from ...core.cache import ByteCache
from ...core.deciding import LabelMode
from ...core.errors import FewshotError, InputError, StoreError
from ...core.inputs import Inputs, as_rows
from ...core.notices import Notice
from ...core.predictions import as_predictions
from ...core.rows import Row
from ...core.soundness import check_answers
from ...core.writing.files import read_whole
from ...core.writing.outputs import Output
from ...methods.passages import PassageRule
from ...methods.traces import OlderTraces, Traces
from ..contents import Contents
from ..off_topic import TopicCheck
from ..older_check import OlderCheck
from ..rule import Rule
from .exported import CLOSENESS, VECTORS, Exported
from .model_card import with_rule
from .old_formats import manifest_in, older_spellings
from .topic_check import NoCheck, StudentCheck

SUBJECT = "The distilled model"
_CACHE_BYTES = 16 * 2**20
# The files that only answer rightly together.
_CHECKED = (names.MODEL, names.TOKENIZER, names.LABELS, names.OLD_STUDENT_TRACES)


class Student:
    """A distilled model, which `fewshot_core.load` returns for its folder.

    Attributes
    ----------
    classes_ : the teacher's labels, which order the columns of `predict_proba`.
    report_ : what was measured of it, as report.json has it.
    evidence_ : its review rule as JSON, which `save` writes.
    """

    title = "Distilled model"
    conditions: Mapping[str, Any] = {}

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = files
        self._manifest = manifest = manifest_in(files)
        for name, checksum in manifest["sha256"].items():
            if hashlib.sha256(files[name]).hexdigest() != checksum:
                raise ValueError(f"{name} is not the file that was saved")
        self.class_names_ = [str(name) for name in json.loads(files[names.LABELS])]
        self.report_ = dict(json.loads(files[names.REPORT]))
        self.evidence_ = manifest["evidence"]
        self.classes_ = np.array(manifest["classes"])
        self.label_mode_ = LabelMode.of(manifest["multi_label"])
        self.threshold_: float | None = self.label_mode_.threshold
        self.is_pair = bool(manifest["pairs"])
        self.is_multilingual = bool(manifest["multilingual"])
        self.fields: tuple[str, ...] = ("text", "text_b") if self.is_pair else ("text",)
        self.seconds_per_text = 1 / self.report_["texts_per_second"]
        has_tensors = names.OLD_STUDENT_TRACES in manifest["sha256"]
        tensors = safetensors.numpy.load(files[names.OLD_STUDENT_TRACES]) if has_tensors else {}
        self._traces = Traces.from_stored(manifest["traces"], tensors)
        self.passage_rule_ = PassageRule.from_stored(manifest)
        self._exported = Exported(
            files[names.MODEL], files[names.TOKENIZER], manifest["inner_outputs"], self.passage_rule_
        )
        self._inner: ByteCache[np.ndarray] = ByteCache(_CACHE_BYTES)

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls(_FolderFiles(folder))
        except (FewshotError, ImportError):
            raise
        except Exception as error:  # onnxruntime and tokenizers raise nothing narrower
            cause = f"it lacks {error}" if isinstance(error, KeyError) else f"{error!s:.120}"
            raise StoreError(
                f'The distilled model in "{folder}" is damaged ({cause}). Copy it again, whole.'
            ) from error

    def predict_proba(self, X: Inputs) -> np.ndarray:
        """Return (texts, classes) probabilities, in the order of `classes_`.

        A text that the student refuses as off topic gets nearly even ones, which keep their order.
        """
        rows = self._as_read(X)
        if not rows:
            return np.zeros((0, len(self.classes_)))
        probabilities, inner = self._exported.run(rows)
        check_answers(probabilities, SUBJECT)
        for row, own in zip(rows, inner, strict=True):  # the off-topic check asks for these next
            self._inner.put(row, own.copy(), own.nbytes + 2 * len(row.whole_text))
        return probabilities.astype(float)

    def predict(self, X: Inputs) -> Any:
        """Return each text's likeliest class or its several labels, in the form that its teacher uses."""
        rows = self._as_read(X)
        as_matrix = self._manifest["answers_as_matrix"]
        return as_predictions(rows, self.predict_proba(rows), self.classes_, self.threshold_, as_matrix)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write a folder that `fewshot_core.load` reads."""
        files = self.as_files(Rule.from_json(self.evidence_))
        with Output(folder, is_folder=True) as output:
            names.write_folder(output, files)

    def as_files(self, rule: Rule) -> dict[str, bytes]:
        """Return the files of its folder with `rule`, which its report and its card then state too."""
        self.check()
        files = dict(self._files)
        files.pop(names.OLD_STUDENT_MANIFEST, None)
        if rule.as_json() != Rule.from_json(self._manifest["evidence"]).as_json():
            files = with_rule(files, rule, self.label_mode_, self.is_pair, self._refuses)
        return with_manifest(files, {**self._manifest, "evidence": rule.as_json()})

    def contents(self) -> Contents:
        return Contents({}, self._traces)

    def traces(self) -> Traces:
        return self._traces

    def topic_check(self, off_topic: Sequence[Row]) -> TopicCheck:
        traces = self._traces
        if self._refuses:
            likeness = self._manifest["usual_likeness"]
            return StudentCheck(
                traces, self.is_multilingual, off_topic, self._closeness_and_vectors, likeness
            )
        if isinstance(traces, OlderTraces):
            return OlderCheck(traces, self.is_multilingual, off_topic, self._inner_outputs, older_spellings)
        return NoCheck(traces, self.is_multilingual, off_topic)

    def check(self) -> None:
        self.predict_proba([Row.of(dict.fromkeys(self.fields, "A short text."))])

    def notes_for(self, rows: Sequence[Row], subject: str) -> tuple[str, ...]:
        if self.passage_rule_:
            return self.passage_rule_.notes_for(rows, subject)
        if not self._exported.truncates(rows):
            return ()
        sentence = f"This model reads only the start of {subject}. Distil it again to have whole texts read."
        return (Notice("cut-by-student", sentence),)

    def __getstate__(self) -> dict[str, bytes]:
        return self.as_files(Rule.from_json(self.evidence_))

    def __setstate__(self, files: dict[str, bytes]) -> None:
        Student.__init__(self, files)

    @property
    def _refuses(self) -> bool:
        """Whether its graph has the off-topic check, as all do from format 4."""
        return bool(self._manifest["inner_outputs"] == [CLOSENESS, VECTORS])

    def _closeness_and_vectors(self, rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
        inner = self._inner_outputs(rows)
        return inner[:, 0].astype(float), inner[:, 1:]

    def _inner_outputs(self, rows: Sequence[Row]) -> np.ndarray:
        # An off-topic example may be a single text, though the student reads pairs.
        found = {row: own for row in rows if (own := self._inner.get(row)) is not None}
        if missing := [row for row in rows if row not in found]:
            _, inner = self._exported.run([row.only(self.fields) for row in missing])
            found.update(zip(missing, inner, strict=True))
        return np.stack([found[row] for row in rows])

    def _as_read(self, X: Inputs) -> list[Row]:
        rows = [row.only(self.fields) for row in as_rows(X)]
        if self.is_pair and any(row.text_b is None for row in rows):
            raise InputError('This model reads pairs, so give every text a "text_b".', "query")
        return rows


def with_manifest(files: Mapping[str, bytes], content: Mapping[str, Any]) -> dict[str, bytes]:
    """Return a student's files with a manifest of `content`, the current format and their checksums."""
    manifest = {
        **content,
        "format": names.FORMAT,
        "holds": names.STUDENT,
        "written_by": f"fewshot-lab {__version__}",
        "sha256": {name: hashlib.sha256(files[name]).hexdigest() for name in _CHECKED if name in files},
    }
    return {**files, names.MANIFEST: json.dumps(manifest).encode()}


class _FolderFiles(Mapping[str, bytes]):
    """A student's files, each read when it is asked for, since answering needs only some."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names = names.student_files_in(folder)

    def __getitem__(self, name: str) -> bytes:
        if name not in self._names:
            raise KeyError(name)
        return read_whole(self._folder / name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
