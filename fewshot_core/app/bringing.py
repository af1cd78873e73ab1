"""How a file or a pasted text enters an experiment: as examples, tests, texts, a codebook or corrections.

The page, the command line and Python all come this way, so the same file gives the same rows in each.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, get_args

from ..core.errors import InputError
from ..core.rows import Example, count_labels
from ..evaluation.experiment import Experiment, Source, SourceKind
from ..labelling import adding, classes, corrections
from ..labelling.typed_over import is_our_output
from ..methods.capabilities import LearnsFromDescriptions
from ..methods.registry import RECOMMENDED, is_known, method_named
from ..readers import Columns, NoLabels, Reading, read_examples
from ..readers.codebook import is_codebook, read_codebook
from ..readers.columns import available
from ..readers.formats.dispatch import read_table
from ..readers.labels import label_key
from ..readers.unlabelled import Texts, read_texts

_LARGEST_GUESSED_CODEBOOK = 2 * 2**20  # bytes: twice the most classes with the longest descriptions

Kind = Literal["examples", "pile", "codebook", "test", "corrections"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class IncomingFile:
    """A file or a pasted text, with whatever the user has said about it."""

    content: str | bytes
    name: str
    kind: Kind | None = None  # None: whichever it looks like
    is_new: bool | None = False  # whether it begins a session. None: only if it is of another task.
    columns: Columns | None = None  # None: those of the session's files, or else the likeliest


@dataclass(frozen=True)
class Brought:
    """What was understood of a file, and the change that adds it."""

    kind: Kind
    change: Callable[[Experiment], Experiment]
    summary: str = ""
    warnings: Sequence[str] = ()
    column_names: Sequence[str] = ()
    chosen: Columns = field(default_factory=Columns)
    accepted: tuple[Example, ...] = ()  # predictions that nobody corrected, which are not added
    conflicts: tuple[Example, ...] = ()  # rows that it labels differently, which keep their labels
    is_new: bool = False  # `change` gives the experiment of a new session


def bring(
    experiment: Experiment,
    incoming: IncomingFile,
    is_starter: bool = False,
    written: Collection[bytes] = (),
) -> Brought:
    """Read a file for an experiment.

    An untouched starter task (`is_starter`) takes only tests and corrections, unless the file says so.
    `written` holds the digests of the predictions that the session has written to files.
    """
    if not incoming.content.strip():
        raise InputError("There is nothing to read. Paste some examples or texts, or drop a file.")
    kind = incoming.kind or _likeliest_kind(experiment, incoming)
    needs_session = kind in ("test", "corrections")
    if incoming.is_new and needs_session:
        raise InputError(
            f"{'Tests' if kind == 'test' else 'Corrections'} need the session that they are for. "
            'Open it, and choose "this session".'
        )
    is_new = incoming.is_new
    if is_new is None:
        is_new = not needs_session and (is_starter or _is_of_another_task(experiment, incoming, kind))
    if not is_new:
        return _read(experiment, incoming, kind, written)
    brought = _read(adding.emptied(experiment), incoming, kind, written)
    return replace(brought, change=lambda now: brought.change(adding.emptied(now)), is_new=True)


def with_a_reader_of_descriptions(experiment: Experiment) -> Experiment:
    """Tick the recommended method if there is a codebook and no ticked method learns from one."""
    in_use = map(method_named, filter(is_known, experiment.methods))
    if not experiment.descriptions or any(issubclass(kind, LearnsFromDescriptions) for kind in in_use):
        return experiment
    return experiment.with_setup(methods=(*experiment.methods, RECOMMENDED))


def column_names(content: str | bytes, name: str, columns: Columns | None = None) -> list[str]:
    """Return the names of a file's columns, even if their roles cannot be guessed."""
    return list(_column_names(content, name, columns or Columns()))


def bring_labelled(
    experiment: Experiment, incoming: IncomingFile, kind: SourceKind, more_classes: Collection[str] = ()
) -> Brought:
    """Read examples or tests. `more_classes` are still to come, and are never taken for several labels."""
    reading = _read_labelled(experiment, incoming, (*experiment.class_names, *more_classes))
    if reading.is_survey and not incoming.kind:
        return _unlabelled(experiment, incoming)
    source = _source(incoming, kind, reading)
    addition = adding.addition(experiment, adding.lines_from(source, reading))

    def change(now: Experiment) -> Experiment:
        grown = adding.with_file(now, source, reading)
        if kind == "test":
            return grown.with_setup(limit=grown.limit or adding.PAGE_TEST_ROWS)
        # The first class alone says little about which prompt suits the task.
        return grown.with_default_prompt() if _has_only_a_default_prompt(now) else grown

    summary = f"{reading.summary} {addition.summary}" if experiment.table else reading.summary
    conflicts = tuple(addition.conflicts)
    return Brought(kind, change, summary, reading.warnings, reading.columns, reading.chosen, (), conflicts)


@lru_cache(maxsize=1)  # one file is asked about several times, and a workbook is slow to open
def _column_names(content: str | bytes, name: str, columns: Columns) -> tuple[str, ...]:
    try:
        table = read_table(content, name, wishes=columns)
    except InputError:
        return ()
    return tuple(map(table.name, available(table))) if table.has_columns else ()


def _read(experiment: Experiment, incoming: IncomingFile, kind: Kind, written: Collection[bytes]) -> Brought:
    if kind == "codebook":
        return _codebook(incoming)
    if kind == "corrections":
        return _corrections(experiment, incoming, written)
    if kind == "pile":
        return _unlabelled(experiment, incoming)
    try:
        return bring_labelled(experiment, incoming, kind)
    except NoLabels:
        if incoming.kind:
            raise
        return _unlabelled(experiment, incoming)


def _likeliest_kind(experiment: Experiment, incoming: IncomingFile) -> Kind:
    is_small = len(incoming.content) <= _LARGEST_GUESSED_CODEBOOK  # which spares a large file one reading
    if is_small and is_codebook(incoming.content, incoming.name) and not _repeats_a_label(incoming):
        return "codebook"
    names = column_names(incoming.content, incoming.name)
    is_for_this_session = incoming.is_new is False or (incoming.is_new is None and bool(experiment.classes))
    if is_for_this_session and (corrections.correction_column(names) or is_our_output(names)):
        return "corrections"
    return "examples"


def _repeats_a_label(incoming: IncomingFile) -> bool:
    """Return whether the file reads as examples with a repeated label, as no codebook does."""
    try:
        examples = read_examples(incoming.content, name=incoming.name).examples
    except InputError:
        return False
    return len({example.labels for example in examples}) < len(examples)


def _is_of_another_task(experiment: Experiment, incoming: IncomingFile, kind: Kind) -> bool:
    """Whether these are examples of two or more classes, none of which a finished session has."""
    if kind != "examples" or experiment.waiting or len(experiment.classes) < 2:
        return False
    try:
        reading = _read_labelled(experiment, incoming, experiment.class_names)
    except InputError:
        return False
    labels = set(map(label_key, count_labels(reading.examples)))
    is_unrelated = len(labels) > 1 and labels.isdisjoint(map(label_key, experiment.class_names))
    return is_unrelated and not reading.is_survey


def _has_only_a_default_prompt(experiment: Experiment) -> bool:
    if len(experiment.classes) > 1:
        return False
    if not experiment.classes:
        return not experiment.templates and not experiment.label_words
    return experiment == experiment.with_default_prompt()


def _settled_columns(experiment: Experiment, incoming: IncomingFile) -> Iterator[Columns]:
    """Yield the columns of the session's files that the file has too, the latest choice of text first."""
    if not experiment.table:
        return
    names = {name.casefold() for name in column_names(incoming.content, incoming.name, incoming.columns)}
    text, text_b = experiment.text_columns
    earlier = [source.columns for source in reversed(experiment.sources) if source.columns.text]
    labels = [*(columns.label for columns in earlier if columns.label), "label"]
    texts = [(text, text_b), *((columns.text, columns.text_b) for columns in earlier)]
    label = next((name for name in labels if name.casefold() in names), None)
    for text_name, text_b_name in texts:
        if text_name and {text_name.casefold(), (text_b_name or text_name).casefold()} <= names:
            yield Columns(text_name, text_b_name or (None if experiment.is_pair else ""), label)


def _with_settled_columns(experiment: Experiment, incoming: IncomingFile) -> Columns:
    """Return the file's own choices, with those that it leaves open taken from the session's files."""
    given = incoming.columns or Columns()
    settled = next(_settled_columns(experiment, incoming), Columns())
    taken = {name.casefold() for name in (given.text, given.text_b, given.label) if name}
    inherited = {role: name for role, name in settled.as_dict().items() if name.casefold() not in taken}
    return Columns(**(inherited | given.as_dict()))


def _read_labelled(experiment: Experiment, incoming: IncomingFile, known: Collection[str]) -> Reading:
    def read(columns: Columns) -> Reading:
        if experiment.is_multi_label:
            columns = replace(columns, multi_label=True)
        return read_examples(incoming.content, name=incoming.name, columns=columns, classes=known)

    given = incoming.columns or Columns()
    if (settled := _with_settled_columns(experiment, incoming)) != given:
        try:
            return read(settled)
        except NoLabels:
            if settled.label:  # the column for labels is there, and empty
                raise
        except InputError:
            pass  # the same names mean something else in this file
    return read(given)


def read_unlabelled(experiment: Experiment, incoming: IncomingFile) -> Texts:
    """Read texts to label, from the columns that the experiment has settled on if the file has them."""
    given = incoming.columns or Columns()
    settled = replace(_with_settled_columns(experiment, incoming), label=given.label)
    with suppress(InputError):
        return read_texts(incoming.content, settled, experiment.classes, name=incoming.name)
    return read_texts(incoming.content, given, experiment.classes, name=incoming.name)


def _source(incoming: IncomingFile, kind: SourceKind, read: Reading | Texts) -> Source:
    content = incoming.content
    stored = content if isinstance(content, bytes) else content.encode("utf-8", "replace")
    return Source(0, incoming.name, kind, read.chosen, stored, read.columns)


def _unlabelled(experiment: Experiment, incoming: IncomingFile) -> Brought:
    texts = read_unlabelled(experiment, incoming)
    source = _source(incoming, "pile", texts)
    summary = texts.summary if incoming.kind else f"No labels were found. {texts.summary}"

    def change(now: Experiment) -> Experiment:
        return adding.with_file(now, source, texts)

    return Brought("pile", change, summary, texts.warnings, texts.columns, texts.chosen)


def _codebook(incoming: IncomingFile) -> Brought:
    codebook = read_codebook(incoming.content, incoming.name, incoming.columns or Columns())

    def change(now: Experiment) -> Experiment:
        return with_a_reader_of_descriptions(classes.with_codebook(now, codebook.descriptions))

    return Brought(
        "codebook", change, codebook.summary, codebook.warnings, chosen=incoming.columns or Columns()
    )


def _corrections(experiment: Experiment, incoming: IncomingFile, written: Collection[bytes]) -> Brought:
    columns = replace(_with_settled_columns(experiment, incoming), label=None)
    found = corrections.read_corrections(
        incoming.content, incoming.name, experiment, columns, written=written
    )
    return Brought(
        "corrections",
        lambda now: corrections.with_corrections(now, found.checked),
        warnings=found.warnings,
        accepted=tuple(found.accepted),
    )
