"""What callers used before `classifier`. It goes once they have moved."""

from typing import Any

from .classifier import HELD_OUT, RULE, Classifier

__all__ = ["HELD_OUT", "RULE", "HandOver", "as_examples"]


class HandOver(Classifier):
    def __init__(self, *given: Any, held_out: Any = None, evidence: Any = None) -> None:
        evidence = given[0].evidence_ if evidence is None else evidence
        super().__init__(
            *given, evidence={**evidence, HELD_OUT: held_out.as_json()} if held_out else evidence
        )
        self.classifier, self.names_a_model, self.notice = self.model, False, ""

    def as_evidence(self) -> Any:
        return self.evidence


def as_examples(method: Any, X: Any, y: Any) -> Any:
    return Classifier(method).as_examples(X, y)
