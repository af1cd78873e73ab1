"""The digests that name an experiment's stored fits and scores. Changing one needs a migration."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...core.keys import digest
from ...core.rows import Example, Row
from ...methods.base import Method
from ...methods.contract import Plan


def fit_stamp(method: Method, plan: Plan) -> str:
    """Digest what a fit depends on besides the user's choices.

    That is the algorithm's version, the precision, every resolved default and the unlabelled texts.
    """
    pool = [digest_texts(plan.task.pool)] if plan.task.pool else []
    return digest(method.origin(plan), plan.settings, *pool)[:16]


def digest_examples(examples: Iterable[Example]) -> str:
    return digest([(e.row.fields, e.label if len(e.labels or ()) == 1 else e.labels) for e in examples])


def digest_checked(examples: Sequence[Example], partly_checked: Sequence[Example]) -> str:
    """Digest `examples`, and the classes for which any of `partly_checked` has not been checked yet."""
    unchecked = [example.unchecked for example in partly_checked]
    return digest(digest_examples(examples), unchecked) if any(unchecked) else digest_examples(examples)


def digest_texts(rows: Iterable[Row]) -> str:
    return digest([(row.text, row.text_b) for row in rows])


def kind_of_task(is_multi_label: bool, descriptions: Mapping[str, str]) -> tuple[Any, ...]:
    """Return the part of a key that is left out for one label a text without a codebook."""
    return (is_multi_label, dict(descriptions)) if is_multi_label or descriptions else ()
