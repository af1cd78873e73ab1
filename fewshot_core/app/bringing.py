"""Pasted text or a file enters a session: as examples, texts to label, a codebook, tests or corrections."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from ..core.errors import InputError
from ..core.rows import Example, Split
from ..evaluation.experiment import Experiment
from ..labelling import adding, classes, corrections, pool, row_table
from ..methods.capabilities import LearnsFromDescriptions
from ..methods.registry import RECOMMENDED, is_known, method_named
from ..readers import Columns, NoLabels, read_examples
from ..readers.codebook import is_codebook, read_codebook
from ..readers.unlabelled import read_texts

Kind = Literal["examples", "pile", "codebook", "test", "corrections"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class Source:
    content: str | bytes
    name: str
    kind: Kind | None = None  # None: whichever it looks like
    is_new: bool = False  # it begins a session
    columns: Columns | None = None  # None: the session's, or else the likeliest


@dataclass(frozen=True)
class Brought:
    """What was understood of a source, and the change that adds it."""

    kind: Kind
    change: Callable[[Experiment], Experiment]
    summary: str = ""
    warnings: Sequence[str] = ()
    column_names: Sequence[str] = ()
    chosen: Columns = field(default_factory=Columns)
    accepted: tuple[Example, ...] = ()  # predictions that nobody corrected, which are not added
    conflicts: tuple[Example, ...] = ()  # rows that it labels differently, which keep their labels


def bring(experiment: Experiment, source: Source) -> Brought:
    if not source.content.strip():
        raise InputError("There is nothing to read. Paste some examples or texts, or drop a file.")
    kind = source.kind or _likeliest_kind(source)
    if source.is_new and kind in ("test", "corrections"):
        raise InputError(
            f"{'Tests' if kind == 'test' else 'Corrections'} need the session that they are for. "
            'Open it, and choose "this session".'
        )
    if kind == "codebook":
        return _codebook(source)
    if kind == "corrections":
        return _corrections(experiment, source)
    if kind == "pile":
        return _pile(experiment, source)
    try:
        return _labelled(experiment, source, "test" if kind == "test" else "train")
    except NoLabels:
        if source.kind:
            raise
        return _pile(experiment, source)


def with_a_reader_of_descriptions(experiment: Experiment) -> Experiment:
    """A codebook does nothing unless some method in use learns from it."""
    in_use = map(method_named, filter(is_known, experiment.methods))
    if not experiment.descriptions or any(issubclass(kind, LearnsFromDescriptions) for kind in in_use):
        return experiment
    return replace(experiment, methods=(*experiment.methods, RECOMMENDED))


def _likeliest_kind(source: Source) -> Kind:
    if is_codebook(source.content, source.name) and not _repeats_a_label(source):
        return "codebook"
    if not source.is_new and corrections.correction_column(adding.column_names(source.content, source.name)):
        return "corrections"
    return "examples"


def _repeats_a_label(source: Source) -> bool:
    """A tracker's export also has a "description", beside names that are all different."""
    try:
        examples = read_examples(source.content, name=source.name).examples
    except InputError:
        return False
    return len({example.labels for example in examples}) < len(examples)


def _start(experiment: Experiment, source: Source) -> Experiment:
    return adding.emptied(experiment) if source.is_new else experiment


def _labelled(experiment: Experiment, source: Source, split: Split) -> Brought:
    if source.is_new or source.columns:
        columns = source.columns or Columns()
        if experiment.is_multi_label and not source.is_new:
            columns = replace(columns, multi_label=True)
        known = () if source.is_new else experiment.classes
        reading = read_examples(source.content, name=source.name, columns=columns, classes=known)
    else:
        reading = adding.read_like(experiment, source.content, source.name)
    if reading.is_survey and not source.kind:
        return _pile(experiment, source)
    kind: Kind = "test" if split == "test" else "examples"
    read = Brought(
        kind,
        lambda now: adding.anew(now, reading),
        reading.summary,
        reading.warnings,
        reading.columns,
        reading.chosen,
    )
    if source.is_new:
        return read
    addition = adding.addition(experiment, reading.rows, split)
    return replace(
        read,
        change=lambda now: adding.with_more(now, reading, split),
        summary=f"{reading.summary} {addition.summary}",
        conflicts=tuple(addition.conflicts),
    )


def _pile(experiment: Experiment, source: Source) -> Brought:
    known = () if source.is_new else experiment.classes
    texts = read_texts(source.content, source.columns or Columns(), known, name=source.name)

    def change(now: Experiment) -> Experiment:
        start = _start(now, source)
        if not row_table.lines(start):
            named = (texts.chosen.text or "text", texts.chosen.text_b or "text_b", "label")
            start = replace(start, columns=named)
        return pool.with_texts(start, texts.rows)

    summary = texts.summary if source.kind else f"No labels were found. {texts.summary}"
    return Brought("pile", change, summary, texts.warnings, texts.columns, texts.chosen)


def _codebook(source: Source) -> Brought:
    codebook = read_codebook(source.content, source.name)

    def change(now: Experiment) -> Experiment:
        return with_a_reader_of_descriptions(
            classes.with_codebook(_start(now, source), codebook.descriptions)
        )

    return Brought("codebook", change, codebook.summary, codebook.warnings)


def _corrections(experiment: Experiment, source: Source) -> Brought:
    has = adding.column_names(source.content, source.name)
    text, text_b = (column if column in has else None for column in experiment.columns[:2])
    columns = Columns(text, text_b if experiment.is_pair else "")
    found = corrections.read_corrections(source.content, source.name, experiment, columns)
    return Brought(
        "corrections",
        lambda now: corrections.with_corrections(now, found.checked),
        warnings=found.warnings,
        accepted=tuple(found.accepted),
    )
