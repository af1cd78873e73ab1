"""The choices of an experiment that belong to no row, class or source."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...methods.registry import DEFAULT_METHODS


@dataclass(frozen=True)
class Setup:
    """Every field is stored under its name, so a new one needs a default and a JSON form."""

    templates: tuple[str, ...] = ()
    methods: tuple[str, ...] = DEFAULT_METHODS
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # only those the user changed
    seed: int = 0
    model: str | None = None
    revision: str | None = None
    limit: int | None = None  # how many of the test examples are scored
    is_multi_label: bool = False  # a text may have several labels, or none
    namespace: str = ""  # keeps an imported session's fits from standing in for anyone else's
    non_answers: Mapping[str, bool] = field(default_factory=dict)  # changes to the default list of them

    # The rest is the user's work too, but no fit or score depends on it.
    prompt_was_chosen: bool = False  # on these examples, which makes cross-validated scores optimistic
    model_is_default: bool = False  # the user named none, so it follows the texts' language
    own_templates: tuple[str, ...] = ()  # in use or not
    # The label words of classes that went with a change of label column, in case they come back.
    spare_words: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    text_columns: tuple[str, str | None] = ("text", None)  # the columns last settled on as the texts
    chosen_method: str | None = None  # the classifier that the user chose to use
    max_error: float | None = None  # the share of wrong answers that the user accepts
    wanted_tests: int = 0  # how many more rows Label is to draw at random, before it chooses any
    deleted_tests: tuple[str, ...] = ()  # digests of the texts that were deleted from the random test sample
    groupings: tuple[str, ...] = ()  # the columns by which shares are broken down
    weight: str = ""  # the column that weights the shares
    restored_version: int | None = None  # its stored fit answers, while the examples are still its own
    restored_tests: str = ""  # a digest of the tests at the time when that version was restored
