"""`HandOver`, the public handle on a classifier."""

from collections.abc import Iterable
from typing import Any, Self

from ..core.errors import InputError
from ..core.inputs import Inputs, as_rows
from ..core.splits import sample_rows
from .classifier import FILE_SAMPLE, Classifier, as_classifier
from .measuring import score_of


class HandOver:
    """A fitted model with its rule for sending texts to a person for review.

    It has the attributes and methods of the `Classifier` that it holds, such as `decide` and `promise`.
    That value is frozen, and `measure` replaces it.

    Parameters
    ----------
    classifier : a fitted method or a student. What is not given here is taken from the rule that it carries.
    max_error : the accepted share of wrong answers among the texts that are not sent for review.
    off_topic : examples of texts that belong to no class. None are needed.
    min_confidence : answers with less confidence are sent for review. 0 turns the default minimum off.
    """

    def __init__(
        self,
        classifier: Any,
        max_error: float | None = None,
        off_topic: Inputs | None = None,
        min_confidence: float | None = None,
    ) -> None:
        self.classifier: Classifier = as_classifier(classifier).with_rule(
            max_error, off_topic, min_confidence
        )

    def __getattr__(self, name: str) -> Any:
        if name == "classifier":  # copying and unpickling ask before it is set
            raise AttributeError(name)
        return getattr(self.classifier, name)

    def measure(self, X: Inputs, y: Iterable[Any], pile: Inputs | None = None) -> Self:
        """Base the error-rate guarantee on a random sample of labelled texts that the model has not seen.

        Given `pile`, the unlabelled texts that are to be classified, the rule allows for how they differ
        from that sample.
        """
        tests = [example for example in self.classifier.as_examples(X, y) if not example.row.is_blank]
        if not tests:
            raise InputError("There are no texts to measure on. Give some labelled ones.", "test")
        measured = self.classifier.resting_on(tests, score_of(self.classifier.answerer, tests))
        if pile is not None:
            sample = sample_rows(as_rows(pile), FILE_SAMPLE, 0)
            measured = measured.for_pile(measured.decide(sample).answers)
        self.classifier = measured
        return self

    def keep(self) -> Any:
        """Store this rule in the model, whose `save` then writes it too, and return the model."""
        self.classifier.model.evidence_ = self.classifier.rule.as_json()
        return self.classifier.model
