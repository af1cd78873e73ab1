"""Which of a table's rows are examples, tests or unlabelled texts, and which tests are scored."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice, pairwise

import numpy as np

from ...core.keys import digest
from ...core.limits import MAX_EXAMPLES
from ...core.non_answers import NonAnswers
from ...core.rows import Example, Line, Origin, Row
from ...core.splits import sample_rows

POOL_ROWS = 2000


@dataclass(frozen=True)
class LabelledRows:
    """The labelled rows of a table that have their texts, by what they are used for."""

    train: list[Example] = field(default_factory=list)
    test: list[Example] = field(default_factory=list)
    off_topic: list[Example] = field(default_factory=list)
    off_topic_tests: list[Example] = field(default_factory=list)


def labelled_rows(table: Iterable[Line], is_multi_label: bool) -> LabelledRows:
    """Sort the labelled rows by use. With one label a text, a row of no class is off topic."""
    found = LabelledRows()
    for line in table:
        example = line.example
        if example.labels is None or not example.row.has_its_texts:
            continue
        if is_multi_label or len(example.labels) == 1:
            (found.train if line.split == "train" else found.test).append(example)
        elif not example.labels:
            (found.off_topic if line.split == "train" else found.off_topic_tests).append(example)
    return found


def unlabelled(examples: Iterable[Example], non_answers: Mapping[str, bool]) -> Iterator[Example]:
    """Yield the rows that still need a label. A blank text or a non-answer, such as "N/A", needs none."""
    changes = tuple(non_answers.items())
    return (example for example in examples if example.labels is None and _is_answer(example.row, changes))


def scored_tests(
    train: Sequence[Example], test: Sequence[Example], limit: int | None, seed: int
) -> tuple[Example, ...]:
    """Return the tests that copy no example. Under a `limit`, rows drawn at random are taken first."""
    learned = {example.row.key for example in train}
    held_out = [example for example in test if example.row.key not in learned]
    if limit is None or limit >= len(held_out):
        return tuple(held_out)
    taken: list[int] = []
    for rank in range(3):
        places = [place for place, example in enumerate(held_out) if _rank(example.origin) == rank]
        taken += sample_rows(places, limit - len(taken), seed)
    return tuple(held_out[place] for place in sorted(taken))


def sample_to_learn_from(
    table: Iterable[Line], tests: Iterable[Example], non_answers: Mapping[str, bool]
) -> tuple[Row, ...]:
    """Return up to `POOL_ROWS` unlabelled texts, none of which is a copy of a test.

    Labelling one leaves the others in the sample, so the next fit finds their vectors in the cache.
    """
    tested = {example.row.key for example in tests}
    shuffled = in_fixed_shuffle([line.example for line in table if line.split == "train"])
    rows = (example.row for example in unlabelled(shuffled, non_answers))
    return tuple(islice((row for row in rows if row.key not in tested), POOL_ROWS))


def in_fixed_shuffle(examples: Sequence[Example]) -> Iterator[Example]:
    """Shuffle the examples by their ids, so that the order stays while rows come and go."""
    ids = np.array([example.id or place for place, example in enumerate(examples)], np.uint64)
    return map(examples.__getitem__, np.argsort(ids * 2654435761 % 2**32, kind="stable").tolist())


def given_as_test(example: Example) -> Example:
    """Mark a row as given for a test, unless it has another origin, such as having been chosen."""
    return replace(example, origin=Origin.TEST) if example.origin is Origin.EXAMPLE else example


def numbered(examples: Sequence[Example], taken: Collection[int], last_id: int) -> list[Example]:
    """Keep the examples' ids if they ascend and are free. Otherwise number them on from `last_id`."""
    ids = [example.id for example in examples]
    if all(earlier < later and later not in taken for earlier, later in pairwise([0, *ids])):
        return list(examples)
    return [replace(example, id=row_id) for row_id, example in enumerate(examples, last_id + 1)]


def marked_unchecked(line: Line, names: Sequence[str], is_multi_label: bool) -> Line:
    """Note on a row that these classes did not exist when it was labelled.

    An example of one class among exclusive ones is left alone: it counts only for its own class.
    """
    example = line.example
    if example.labels is None or (example.labels and line.split == "train" and not is_multi_label):
        return line
    return line.holding(replace(example, unchecked=(*example.unchecked, *names)))


def text_digest(row: Row) -> str:
    """Return a short digest by which a deleted text is recognised if it comes back."""
    return digest(row.key)[:12]


@lru_cache(maxsize=2 * MAX_EXAMPLES)  # every edit asks this of every row again
def _is_answer(row: Row, changes: tuple[tuple[str, bool], ...]) -> bool:
    return row.has_its_texts and row not in NonAnswers(dict(changes))


def _rank(origin: Origin) -> int:
    if origin is Origin.RANDOM:
        return 0
    return 1 if origin.is_fair else 2
