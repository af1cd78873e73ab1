"""Answers one text with several fitted methods, which share their passes through the frozen model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..core.errors import InputError
from ..core.progress import checkpoint, stopwatch
from ..core.rows import Row
from ..prompts.tokenizer import Prompt
from ..runtime.owner import OWNER
from .base import Method
from .capabilities import AnswersEarly

if TYPE_CHECKING:
    from ..runtime.model import Backbone


@dataclass(frozen=True)
class JointAnswer:
    """One method's answer to the text, or the reason that it has none."""

    index: int  # among the methods that were asked
    probabilities: np.ndarray | None  # (classes,), or None with an `error`
    is_final: bool = True  # if not, it rests on the first demonstration set, and a final reply follows
    seconds: float = 0.0  # what the answer would have cost by itself
    error: InputError | None = None


def answer_together(methods: Sequence[Method], row: Row) -> Iterator[JointAnswer]:
    """Yield a reply from every method as early as possible, and then the final ones that are still due.

    The first pass reads each method's prompt with at most one demonstration set, and the second pass the
    other sets. The backbone caches what it reads, so each method then answers without running it again. A
    final reply equals `predict_proba`.
    """
    early = [index for index, method in enumerate(methods) if _answers_early(method)]
    _read_prompts(methods, row, first_set_only=True)
    due = []
    for index in sorted(range(len(methods)), key=lambda index: _runs_another_model(methods[index])):
        reply = _reply(methods[index], index, row, is_final=index not in early)
        if not reply.is_final:
            due.append(index)
        yield reply
    _read_prompts([methods[index] for index in due], row, first_set_only=False)
    for index in due:
        yield _reply(methods[index], index, row, is_final=True)


def _answers_early(method: Method) -> bool:
    return isinstance(method, AnswersEarly) and method.demonstration_sets_ > 1


def _runs_another_model(method: Method) -> bool:
    plan = method.plan_
    return bool(plan.is_tuned or plan.sentence_model or plan.entailing)


def _read_prompts(methods: Sequence[Method], row: Row, first_set_only: bool) -> None:
    """Fill the backbone's cache with the methods' prompts, in one pass for each model and encoding."""
    checkpoint()
    prompts: dict[tuple[Backbone, bool], list[Prompt]] = defaultdict(list)
    for method in methods:
        rows = method.passage_rows(row)
        for cloze in method.frozen_reads():
            wanted = cloze.first_set if first_set_only and _answers_early(method) else cloze
            with suppress(InputError):  # the method's own reply will carry the error
                prompts[cloze.backbone, cloze.cached] += wanted.prompts(rows)
    with OWNER.section():
        for (backbone, cached), own in prompts.items():
            if own:
                backbone.mask_states(own, cached=cached)


def _reply(method: Method, index: int, row: Row, is_final: bool) -> JointAnswer:
    """Ask one method for its provisional or final answer. A text that it cannot read gives an error."""
    checkpoint()
    try:
        with stopwatch() as watch:
            if not is_final and isinstance(method, AnswersEarly):
                probabilities = method.checked(method.first_set_answer, [row])
            else:
                probabilities = method.predict_proba([row])
    except InputError as error:
        return JointAnswer(index, None, error=error)
    return JointAnswer(index, probabilities[0], is_final, watch.seconds)
