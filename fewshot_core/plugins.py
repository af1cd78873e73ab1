"""What another package needs in order to add a method. docs/how-to/add-a-method.md has an example."""

from .core.rows import Example, Row
from .core.soundness import BrokenFit
from .methods.base import Method, parameters
from .methods.capabilities import (
    LearnsFromDescriptions,
    LearnsFromPool,
    NeedsLabelWords,
    SeveralLabels,
    Tuned,
)
from .methods.checks.conformance import CHECKS, check_method
from .methods.contract import Description, Learned, Plan
from .methods.knnc.classifier import KNNC
from .methods.knnc.regulariser import Regulariser
from .methods.planning import PromptParameters, with_prompt
from .methods.settings import Setting

__all__ = [
    "CHECKS",
    "KNNC",
    "BrokenFit",
    "Description",
    "Example",
    "Learned",
    "LearnsFromDescriptions",
    "LearnsFromPool",
    "Method",
    "NeedsLabelWords",
    "Plan",
    "PromptParameters",
    "Regulariser",
    "Row",
    "Setting",
    "SeveralLabels",
    "Tuned",
    "check_method",
    "parameters",
    "with_prompt",
]
