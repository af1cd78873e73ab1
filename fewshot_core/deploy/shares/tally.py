"""A classifier's answers on every row of a pile, without the texts, and the checked rows among them."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ...core.errors import InputError
from ...core.notices import Notice
from ...core.rows import Example, Row
from ...methods.traces import trace_key
from ..classifier import Decisions


@dataclass
class Tally:
    """It grows a piece at a time, in the order of the pile."""

    keys: list[str] = field(default_factory=list)
    _probabilities: list[np.ndarray] = field(default_factory=list)
    _off_topic: list[np.ndarray] = field(default_factory=list)

    def add(self, rows: Sequence[Row], decisions: Decisions) -> None:
        self.keys += map(trace_key, rows)
        self._probabilities.append(decisions.probabilities.astype(np.float32))
        self._off_topic.append(decisions.off_topic)

    @property
    def probabilities(self) -> np.ndarray:
        """(rows, classes). A blank text's are NaN."""
        return np.concatenate(self._probabilities)

    @property
    def off_topic(self) -> np.ndarray:
        return np.concatenate(self._off_topic)


def find_in_pile(keys: Sequence[str], checked: Sequence[Example]) -> tuple[dict[int, Example], list[Notice]]:
    """The checked rows by their numbers in the pile. Any copy of a text may be the one."""
    copies: dict[str, list[int]] = defaultdict(list)
    wanted = {trace_key(example.row) for example in checked}
    for number, key in enumerate(keys):
        if key in wanted:
            copies[key].append(number)
    rng, found, strangers = random.Random(0), {}, []
    for example in checked:
        if free := copies[trace_key(example.row)]:
            found[free.pop(rng.randrange(len(free)))] = example
        else:
            strangers.append(example)
    if not strangers:
        return found, []
    first = " ".join(strangers[0].row.display.split())[:60]
    which = f'{len(strangers):,} of the {len(checked):,} checked rows are not in the pile, such as "{first}".'
    if len(strangers) > len(found):
        raise InputError(f"{which} Check a random sample of the pile's own rows, with their texts unchanged.")
    return found, [Notice("checked-not-in-pile", f"{which} They were left out.")]
