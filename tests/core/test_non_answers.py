"""Which texts are taken for no answer, and which are only offered."""

from fewshot_core.core.non_answers import NonAnswers, ShortAnswers
from fewshot_core.core.rows import Example, Row


def sorted_out(texts, non_answers):
    found = ShortAnswers.among(map(Row.of, texts), non_answers)
    return found.left_out, found.doubtful


def test_codes_are_assumed_and_words_that_may_be_answers_are_only_offered():
    assumed = ["N/A", "n.a.", "#N/A", "-99", "-99.0", "999", ".", "???", "—", "NS/NC", "k. A."]
    offered = ["None", "nothing.", "No"]
    answers = ["", ":(", "👍", "-1", "10", "No wifi", "Nan's pies", "N/A, but the toilets are dirty"]
    left_out, doubtful = sorted_out([*assumed, "n/a", *offered, *answers], NonAnswers())
    assert left_out == dict.fromkeys(assumed, 1) | {"N/A": 2}
    assert list(doubtful) == offered


def test_the_user_and_a_persons_label_overrule_the_list():
    non_answers = NonAnswers.given(["NONE"], ["999"]).but_for(
        [Example(Row.of("."), "rude"), Example(Row.of("-"), ())]
    )
    assert sorted_out(["None", "999", ".", "-"], non_answers) == ({"None": 1, "-": 1}, {"999": 1, ".": 1})
