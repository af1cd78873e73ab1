"""The same files and choices give the same classifier in the page, on the command line and in Python."""

from itertools import pairwise

import numpy as np
import pytest

from fewshot_core import compare, load
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.use.in_use import InUse
from fewshot_core.deploy.classifier import Classifier
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.readers import Columns
from fewshot_core.store.records import Session

from ..shares.using import ready
from ..support.messages import messages
from ..support.sessions import with_file

NONE = "(none of these)"
MESSAGES = messages(150)


def rows_of(start, stop, is_multi_label):
    """Each has a subject, a longer body that a guess would take for the text, and its labels."""
    rows = [
        [text, f"{text} and {later}", label] for (text, label), (later, _) in pairwise(MESSAGES[start:stop])
    ]
    for number in range(1, len(rows), 15):
        rows[number] = [f"lovely weather on day {start + number}", "It has nothing to do with us", NONE]
        rows[number + 1][2] = "billing; shipping" if is_multi_label else rows[number + 1][2]
    return rows


def in_python(rows, is_multi_label, is_pair):
    texts = [{"text": subject, "text_b" if is_pair else "body": body} for subject, body, _ in rows]
    cells = [cell for _, _, cell in rows]
    return texts, [[] if cell == NONE else cell.split("; ") for cell in cells] if is_multi_label else cells


@pytest.mark.parametrize(("is_multi_label", "is_pair"), [(False, False), (True, False), (False, True)])
def test_rows_rule_labels_and_columns_are_the_same_everywhere(
    lab, fewshot, database, tiny_model, tmp_path, is_multi_label, is_pair
):
    given = {"examples": rows_of(0, 25, is_multi_label), "test": rows_of(25, 130, is_multi_label)}
    settings = {"embedding": {"sentence_model": tiny_model}}
    page = Experiment.of(methods=("embedding",), settings=settings)
    for kind, rows in given.items():
        lines = ["subject,body,label", *map(",".join, rows[:5]), ",,", *map(",".join, rows[5:])]
        (tmp_path / f"{kind}.csv").write_text("\n".join(lines))
        # In the page the columns are chosen once, for the first file.
        columns = Columns("subject", "body" if is_pair else "") if kind == "examples" else None
        page = with_file(page, "\n".join(lines), kind, f"{kind}.csv", columns=columns)
    in_page = ready(InUse(lab, Workspace(lab, lab.sessions(), Session("Page", page))))

    options = ["--text-column", "subject", *(["--text-b-column", "body"] if is_pair else [])]
    options += ["--methods", "embedding", "--set", f"embedding.sentence_model={tiny_model}"]
    options += ["--test", tmp_path / "test.csv", "--save", tmp_path / "saved", "--db", database, "--json"]
    session_id = fewshot("compare", tmp_path / "examples.csv", *options)[0]["session"]
    command = lab.sessions().get(session_id).experiment
    by_command = Classifier.of(load(tmp_path / "saved" / "embedding"))

    train, test = (in_python(rows, is_multi_label, is_pair) for rows in given.values())
    result = compare(*train, *test, methods=["embedding"], sentence_model=tiny_model)
    by_python = Classifier.of(result.models["embedding"])

    assert sum(example.labels == () for example in page.all_tests) == 7
    assert (command.table, command.class_list) == (page.table, page.class_list)
    assert [line.example for line in result.experiment.table] == [line.example for line in page.table]
    assert (
        by_command.columns == in_page.columns == {"text": "subject"} | ({"text_b": "body"} if is_pair else {})
    )

    fresh = in_python(rows_of(130, 150, is_multi_label), is_multi_label, is_pair)[0]
    expected = in_page.at_rate(0.3)
    for other in (by_command.at_rate(0.3), by_python.at_rate(0.3)):
        assert other.promise.summary == expected.promise.summary
        assert other.decide(fresh).labels == expected.decide(fresh).labels
        assert np.array_equal(other.decide(fresh).handed_over, expected.decide(fresh).handed_over)
