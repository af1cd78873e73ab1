"""The files that the page can label, and the session's labels for their rows."""

from dataclasses import dataclass, replace

from ...core.lazy import cached_property
from ...core.non_answers import NonAnswers
from ...core.rows import Example, Line, Origin, column_of
from ...deploy.coding.checked import CheckedRows
from ...deploy.coding.reading import preferring, stream_of
from ...evaluation.experiment import Experiment, Source
from ...readers import Columns
from ...readers.streaming import TextStream
from ...readers.unlabelled import read_texts

LOOSE_ROWS = 0  # in place of a source's id: the rows whose file the session does not have
_GIVEN_WITH_LABELS = (Origin.EXAMPLE, Origin.TEST, Origin.MOVED, Origin.USED_UP, Origin.UNKNOWN)
# Rows drawn from the session's texts are a random sample of a file only if that holds the same texts.
_SAME_TEXTS = 0.95


@dataclass(frozen=True, eq=False)
class UserFile:
    name: str
    content: bytes
    texts: TextStream
    source: int | None = None  # its id in the session; None for a file that was dropped in Use
    row_ids: tuple[int, ...] = ()  # of `LOOSE_ROWS`, in order

    @classmethod
    def dropped(cls, name: str, content: bytes, experiment: Experiment, wishes: Columns) -> "UserFile":
        """Read a file by `wishes`, or else by the columns that the session has settled on."""
        text, text_b = experiment.text_columns
        same_file = [source for source in reversed(experiment.sources) if source.content == content]
        settled = [replace(source.columns, label=None) for source in same_file]
        settled.append(Columns(text, text_b if experiment.is_pair else ""))
        if wishes.text:  # what was settled may clash with it
            settled = []
        texts = preferring(settled, wishes, lambda own: read_texts(content, own, experiment.classes, name))
        for source in same_file:
            if (source.columns.text, source.columns.sheet) == (texts.chosen.text, texts.chosen.sheet):
                return cls(name, content, TextStream.of(texts), source.id)
        return cls(name, content, TextStream.of(texts))

    @classmethod
    def of_session(cls, experiment: Experiment, source_id: int, session_name: str) -> "UserFile":
        if source_id != LOOSE_ROWS:
            source = experiment.source_with_id(source_id)
            columns = replace(source.columns, label=None)
            texts = read_texts(source.content, columns, experiment.class_names, source.name)
            return cls(source.name, source.content, TextStream.of(texts), source.id)
        examples = [line.example for line in _loose_lines(experiment)]
        fields = dict.fromkeys(name for example in examples for name, _ in example.row.fields)
        titles = dict(zip(("text", "text_b"), experiment.text_columns, strict=True))
        in_order = sorted(fields, key=lambda name: name not in titles)
        columns_by_field = {name: titles.get(name) or column_of(name) for name in in_order}
        stream = stream_of([example.row for example in examples], columns_by_field)
        return cls(session_name, b"", stream, LOOSE_ROWS, tuple(example.id for example in examples))

    def checked_rows(self, experiment: Experiment) -> CheckedRows:
        """Find the rows that a person has labelled in the session: by position, or else by their text."""
        numbers = self._numbers_by_id(experiment)
        by_person = [line.example for line in experiment.table if line.example.is_by_person]
        is_sampled = self.is_of_session(experiment)
        placed = {numbers[each.id]: each for each in by_person if each.id in numbers}
        others = [each for each in by_person if each.id not in numbers]
        if self.source is not None or not is_sampled:
            others = [replace(each, origin=Origin.CHOSEN) for each in others]
        found = CheckedRows.among((entry.row for entry in self.texts.entries()), others, placed)
        return replace(found, unanswered=experiment.unanswered if is_sampled else 0)

    def is_of_session(self, experiment: Experiment) -> bool:
        """Return whether the rows that Label draws at random are a random sample of this file."""
        if self.source is not None:
            return True
        own = {line.example.row.key for line in experiment.table}
        return sum(key in own for key in self._keys) >= _SAME_TEXTS * len(self._keys)

    @cached_property
    def _keys(self) -> list[tuple[str, str]]:
        return [entry.row.key for entry in self.texts.entries() if not entry.row.is_blank]

    def _numbers_by_id(self, experiment: Experiment) -> dict[int, int]:
        """Return, for each of the session's rows that came from this file, its number there."""
        if not self.source:
            return {row_id: number for number, row_id in enumerate(self.row_ids)}
        lines = experiment.lines_of(self.source)
        numbered = enumerate(entry.position for entry in self.texts.entries())
        return {lines[position].example.id: number for number, position in numbered if position in lines}


def files_to_label(experiment: Experiment) -> list[Source | None]:
    """Return the session's files that came with unlabelled rows. None stands for `LOOSE_ROWS`.

    Where all came fully labelled, those of examples are returned, so that their shares can be counted.
    """
    kept = [source for source in experiment.sources if source.content]
    wanted = {line.source for line in experiment.table if _came_unlabelled(line.example)}
    files: list[Source | None] = [each for each in kept if each.kind == "pile" or each.id in wanted]
    if _loose_lines(experiment):
        files.append(None)
    return files or [source for source in kept if source.kind == "examples"]


def non_answers_of(experiment: Experiment) -> NonAnswers:
    return NonAnswers(experiment.setup.non_answers).but_for(line.example for line in experiment.table)


def _came_unlabelled(example: Example) -> bool:
    return example.labels is None or example.origin not in _GIVEN_WITH_LABELS


def _loose_lines(experiment: Experiment) -> list[Line]:
    kept = {source.id for source in experiment.sources if source.content}
    return [line for line in experiment.table if line.source not in kept and _came_unlabelled(line.example)]
