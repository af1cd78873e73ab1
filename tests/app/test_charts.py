"""The names on the scoreboard's chart."""

import re
from itertools import pairwise

import pytest

from fewshot_core.evaluation.metrics import Score
from ui.charts.drawings import score_against_time


@pytest.mark.parametrize("methods", [1, 5, 30])
@pytest.mark.parametrize("answer", [[1, 0], [0, 1]])
def test_the_names_of_equal_methods_neither_meet_nor_leave_the_chart(methods, answer):
    score = Score(["a", "b"], ["a"] * 9, [answer] * 9, predict_seconds=0.1)
    chart = score_against_time({f"Method {n}": score for n in range(methods)}, "Method 0")
    lines = [float(y) for y in re.findall(r'y="([\d.-]+)">Method', chart)]
    assert len(lines) == methods
    assert all(below - above >= 15 for above, below in pairwise(lines))
    assert 10 <= lines[0] <= lines[-1] < int(re.search(r'viewBox="0 0 \d+ (\d+)', chart)[1])
