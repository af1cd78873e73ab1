"""The review rule: which of a model's answers go to a person, and the evidence behind that."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from ..core.errors import InputError, StoreError
from ..core.inputs import Inputs, as_rows
from ..core.lazy import cached_property
from ..core.rows import Row
from .answers import Answers
from .held_out import HeldOut
from .off_topic import MOST_LOST
from .promise import Promise, check_rate, promise

# The versions of the off-topic check: that of formats 1 to 3, and the present one.
_OLDER_CHECK = 1
_CHECK = 2


@dataclass(frozen=True, eq=False)
class Rule:
    """Everything that a classifier has besides its model. It is saved as a manifest's "evidence".

    Attributes
    ----------
    max_error : the accepted share of wrong answers among those not sent for review, or None for no guarantee.
    min_confidence : answers with less confidence are sent for review.
    off_topic : examples of texts that belong to no class.
    held_out : the model's answers on labelled texts that it did not learn from.
    columns : for each field that the model reads, the name of the column that it was fitted on.
    sentence_model, sentence_revision : the model with which the off-topic check compares meanings.
    is_older : whether it was saved in format 3 or earlier, and so keeps that release's off-topic check.
    stated : the guarantee of a student of format 1, which did not keep the answers behind it.
    """

    max_error: float | None = None
    min_confidence: float | None = None
    off_topic: tuple[Row, ...] = ()
    held_out: HeldOut = field(default_factory=HeldOut.none)
    columns: Mapping[str, str] = field(default_factory=dict)
    sentence_model: str | None = None
    sentence_revision: str | None = None
    is_older: bool = False
    stated: Promise | None = None

    @classmethod
    def from_json(cls, evidence: Any) -> Self:
        """Read a rule of any format. An empty mapping is the default rule."""
        try:
            rule = evidence.get("rule", {})
            max_error = rule.get("max_error")
            min_confidence = rule.get("min_confidence")
            # Every rule of format 4 names its check. The loaders mark an older model that has no rule.
            check = evidence.get("check", _OLDER_CHECK if rule else _CHECK)
            return cls(
                max_error=None if max_error is None else check_rate(max_error),
                min_confidence=None if min_confidence is None else check_confidence(min_confidence),
                off_topic=off_topic_rows(rule.get("off_topic") or ()),
                held_out=HeldOut.from_json(evidence["held_out"])
                if "held_out" in evidence
                else HeldOut.none(),
                columns={str(name): str(column) for name, column in evidence.get("columns", {}).items()},
                sentence_model=rule.get("sentence_model"),
                sentence_revision=rule.get("sentence_revision"),
                is_older=check == _OLDER_CHECK,
                stated=Promise.from_json(rule["promise"]) if rule.get("promise") else None,
            )
        except (AttributeError, InputError) as error:
            raise StoreError("The classifier's review rule is damaged. Save it again.") from error

    def as_json(self) -> dict[str, Any]:
        rule: dict[str, Any] = {
            "max_error": self.max_error,
            "min_confidence": self.min_confidence,
            "off_topic": [row.text if row.text_b is None else row.as_dict() for row in self.off_topic],
        }
        if self.stated:
            rule["promise"] = asdict(self.stated)
        if self.sentence_model:
            rule["sentence_model"] = self.sentence_model
            rule["sentence_revision"] = self.sentence_revision
        return {
            "rule": rule,
            "check": _OLDER_CHECK if self.is_older else _CHECK,
            "columns": dict(self.columns),
            "held_out": self.held_out.as_json(),
        }

    @cached_property
    def promise(self) -> Promise | None:
        """The error-rate guarantee, or None without a rate."""
        return None if self.max_error is None else self.promise_at(self.max_error)

    def promise_at(self, max_error: float) -> Promise:
        """Return the guarantee that the held-out answers support at this error rate."""
        if self.stated and self.stated.max_error == max_error:
            return self.stated
        # Which held-out rows the check refuses by itself is known, but not which more it does with examples.
        is_known = not self.off_topic and not np.isnan(self.held_out.answers.closeness).any()
        return promise(self.held_out, max_error, 0.0 if is_known else MOST_LOST, self.least_confidence)

    @property
    def least_usual_confidence(self) -> float:
        """The confidence below which a text is off topic, since hardly any test row had so little."""
        usual = self.held_out.least_confidence
        return usual if self.min_confidence is None else min(usual, self.min_confidence)

    @property
    def least_confidence(self) -> float:
        """The confidence below which a text is sent for review, whatever the error rate."""
        return self.held_out.least_confidence if self.min_confidence is None else self.min_confidence

    def accepts(self, answers: Answers) -> np.ndarray:
        """Return whether each answer may stand without review, provided that its text is on topic."""
        is_accepted = answers.confidences >= self.least_confidence
        if self.promise:
            is_accepted &= self.held_out.covers(answers, self.promise.max_error)
            is_accepted &= self.promise.is_sure(answers.confidences)
        return is_accepted


def check_confidence(value: object) -> float:
    """Return a minimum confidence as a float, or refuse one that is no probability."""
    if not isinstance(value, int | float | np.floating) or not 0 <= value <= 1:
        raise InputError(
            f"The minimum confidence is {value!r:.20}. Give a fraction from 0 to 1, such as 0.8 for 80%.",
            "settings",
        )
    return float(value)


def off_topic_rows(texts: Inputs) -> tuple[Row, ...]:
    """Return the different texts that are not blank, without their other columns, which may be private."""
    rows = (row.only(("text", "text_b")) for row in as_rows(texts))
    return tuple(dict.fromkeys(row for row in rows if not row.is_blank))
