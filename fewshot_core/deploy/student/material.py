"""The texts of one distillation, checked and sorted by what each is for."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.inputs import Inputs
from ...core.notices import Notice
from ...core.rows import Example, Row, fresh_positions
from ...core.splits import sample_rows
from ...methods.passages import PassageRule
from ...prompts.label_words import name_some
from ..classifier import Classifier
from .other_subjects import other_subjects

ENOUGH_TEXTS = 2000
FEWEST_TEXTS = 5
_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 1000
_MOST_OFF_TOPIC_EXAMPLES = 500


class Material:
    """The texts of one distillation. None is in two of `examples`, `learned`, `held_out` and `tests`.

    Attributes
    ----------
    examples : those of the teacher's whose texts it still has.
    learned, held_out : the unlabelled texts. The student learns the teacher's answers for the first.
        With a `passage_rule`, long ones are cut into passages. `learned_whole` is `learned` uncut.
    given_tests : as `tests`, with the repeats, which bear on a guarantee.
    has_class : for each of `tests`, whether it has a label other than "none of these".
    off_topic : the teacher's examples of off-topic texts.
    others, held_out_others : texts on other subjects, for learning and for measuring refusals.
    """

    def __init__(
        self, teacher: Classifier, pool: Inputs, test: Any, test_labels: Iterable[Any] | None, seed: int
    ) -> None:
        _check_fields(teacher)
        self._teacher = teacher
        self._taught = teacher.answerer.traces()
        self.passage_rule: PassageRule | None = teacher.model.passage_rule_
        self.warnings: list[str] = []
        own = getattr(teacher.model, "examples_", ())
        self.examples = self._as_read([example for example in own if not example.row.is_blank])
        if test_labels is not None or not all(isinstance(item, Example) for item in test):
            test = teacher.as_examples(test, () if test_labels is None else test_labels)
        self.given_tests = self._as_read([example for example in test if example.labels is not None])
        self.tests = self._fresh_tests()
        self.test_rows = [example.row for example in self.tests]
        self.has_class = np.array([bool(example.labels) for example in self.tests], bool)
        texts = self._fresh_texts([self._row_as_read(row) for row in teacher.as_read(pool)])
        size = min(_MOST_HELD_OUT, max(2, round(_HELD_OUT_SHARE * len(texts))))
        held_out = sample_rows(texts, size, seed)
        self.learned_whole = [texts[i] for i in fresh_positions(texts, held_out)]
        self.held_out = self._passages(held_out)
        self.learned = self._passages(self.learned_whole)
        self.others, self.held_out_others = other_subjects([*self.learned, *self.held_out], seed)
        tested = [example.row for example in self.given_tests]
        off_topic = [teacher.off_topic[i] for i in fresh_positions(teacher.off_topic, tested)]
        self.off_topic = [
            row.only(teacher.answerer.fields)
            for row in sample_rows(off_topic, _MOST_OFF_TOPIC_EXAMPLES, seed)
        ]

    def is_read_whole(self, rows: Sequence[Row]) -> np.ndarray:
        return np.array([not (self.passage_rule and self.passage_rule.is_long(row)) for row in rows], bool)

    def _passages(self, rows: Sequence[Row]) -> list[Row]:
        """Return the rows with each long one cut into its passages, and without repeats."""
        if self.passage_rule is None:
            return list(rows)
        return list(dict.fromkeys(passage for row in rows for passage in self.passage_rule.split(row)))

    def _fresh_tests(self) -> list[Example]:
        """Return the test rows that repeat neither an example nor each other, and warn of the rest."""
        rows = [example.row for example in self.given_tests]
        tests = [self.given_tests[i] for i in fresh_positions(rows) if rows[i] not in self._taught]
        if repeats := len(rows) - len(tests):
            self._warn(
                "repeated-tests", f"Test rows that repeat an example or each other are left out: {repeats:,}."
            )
        if unknown := {label for test in tests for label in test.labels or ()} - set(self._teacher.classes):
            names = name_some(sorted(unknown), 8)
            self._warn(
                "unknown-labels", f"The classifier has no class {names}. Those test rows count as errors."
            )
        return tests

    def _fresh_texts(self, rows: Sequence[Row]) -> list[Row]:
        """Return the different unlabelled texts that are new to the teacher, untested and in its language."""
        tested = [example.row for example in self.given_tests]
        fresh = [rows[i] for i in fresh_positions(rows, tested) if rows[i] not in self._taught]
        texts = [row for row in fresh if self._teacher.topic.unread_language(row) is None]
        if len(texts) < FEWEST_TEXTS:
            raise InputError(
                f"There are {len(texts)} different texts that the classifier can read and that are not "
                f"labelled already: too few to learn from. Give about {ENOUGH_TEXTS:,}."
            )
        if foreign := len(fresh) - len(texts):
            self._warn(
                "foreign-pool",
                f"Texts in a language that the classifier cannot read are left out: {foreign:,}.",
            )
        if len(texts) < (1 - _HELD_OUT_SHARE) * ENOUGH_TEXTS:
            self._warn(
                "small-pool",
                f"There are only {len(texts):,} different unlabelled texts, in {len(rows):,} rows. With "
                f"fewer than about {ENOUGH_TEXTS:,}, the distilled model may fall well short of its teacher.",
            )
        return texts

    def _as_read(self, examples: Iterable[Example]) -> list[Example]:
        return [Example(self._row_as_read(e.row), e.labels, origin=e.origin) for e in examples]

    def _row_as_read(self, row: Row) -> Row:
        if not self._teacher.answerer.is_pair:
            return row.only(["text"])
        if row.text_b is None and not row.is_blank:
            raise InputError('This classifier reads pairs, so give every text a second one, "text_b".')
        return row.only(["text", "text_b"])

    def _warn(self, kind: str, sentence: str) -> None:
        self.warnings.append(Notice(kind, sentence))


def _check_fields(teacher: Classifier) -> None:
    if others := sorted(set(teacher.answerer.fields) - {"text", "text_b"}):
        raise InputError(
            f'This classifier\'s template reads the column "{others[0]}", and a distilled model reads only '
            "the text, or a pair's two. Fit it again with a template that has no other column."
        )
