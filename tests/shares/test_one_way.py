"""The page, the commands and Python give the same rows, rule, labels and columns for the same files."""

import csv
import io

import openpyxl
import pandas as pd
import pytest

from fewshot_core import HandOver, compare, load, shares
from fewshot_core.app.bringing import IncomingFile, bring
from fewshot_core.app.session.label_queue import LabelQueue
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.use.file_in_use import FileInUse, with_grouping
from fewshot_core.app.use.in_use import InUse, with_rate
from fewshot_core.core.cells import NONE_OF_THESE, labels_cell
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.readers import Columns
from fewshot_core.store.records import Session

from ..reader.support import delimited, workbook
from ..support.app import settled
from ..support.messages import NONSENSE, messages
from .using import downloaded, ready

# The reader would take "body" for the text, were it not told otherwise.
BODY = "Dear team, this is the long body of message number {}, which says nothing about its subject"
ROWS = messages(230)


def table(rows):
    """Return a table of (subject, labels) rows, with a second text column and an empty row."""
    cells = [
        [subject, BODY.format(number), labels_cell(labels)] for number, (subject, labels) in enumerate(rows)
    ]
    return [["subject", "body", "label"], *cells[:5], [], *cells[5:]]


@pytest.mark.parametrize("is_multi_label", [False, True])
def test_the_page_the_commands_and_python_agree(lab, fewshot, tiny_model, tmp_path, is_multi_label):
    every = [(text, [label]) for text, label in ROWS]
    if is_multi_label:
        every[::7] = [
            (f"{text} {ROWS[n + 1][0]}", ["billing", "shipping"])
            for n, (text, _) in enumerate(ROWS)
            if n % 7 == 0
        ]
    train = every[:40]
    test = [*every[40:170], *((f"the weather on day {day} was lovely", []) for day in range(3))]
    new = [*every[170:], (NONSENSE, []), ("N/A", None), ("", None)]
    checked = [(text, ["billing"]) for text, _ in new[:4]] + new[4:20] + [new[-3]]
    files = {
        "train.csv": delimited(table(train)).encode(),
        "test.csv": delimited(table(test)).encode(),
        "checked.csv": delimited(table(checked)).encode(),
        "new.xlsx": workbook(
            Inbox=[
                [*row[:2], "AB"[n % 2] if n else "zone"] if row else [] for n, row in enumerate(table(new))
            ]
        ),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    settings = {"embedding": {"sentence_model": tiny_model}}

    # The commands. Only the first is told the column.
    options = "--methods", "embedding", "--set", f"embedding.sentence_model={tiny_model}", "--save", tmp_path
    fewshot(
        "compare",
        tmp_path / "train.csv",
        "--test",
        tmp_path / "test.csv",
        "--text-column",
        "subject",
        *options,
    )
    folder = tmp_path / "embedding"
    rule = HandOver(load(folder), max_error=0.1)
    rule.keep().save(folder)
    command = folder, tmp_path / "new.xlsx"
    plain_csv, _ = fewshot("predict", *command)
    checking = "--checked", tmp_path / "checked.csv", "--by", "zone"
    counted, _ = fewshot("shares", *command, *checking, "--output", tmp_path / "coded.xlsx", "--json")

    # The page.
    experiment = Experiment.of(methods=("embedding",), settings=settings)
    for name, kind, columns in (
        ("train.csv", "examples", Columns(text="subject")),
        ("test.csv", "test", None),
    ):
        experiment = bring(experiment, IncomingFile(files[name], name, kind, columns=columns)).change(
            experiment
        )
    workspace = Workspace(lab, lab.sessions(), Session("Inbox", with_rate(experiment, 10)))
    settled(workspace)
    use = InUse(lab, workspace)
    assert ready(use).promise == rule.promise
    assert rule.promise.held_out == len(test)
    file = FileInUse(use)
    file.open_dropped("new.xlsx", files["new.xlsx"], Columns())
    assert downloaded(file, workspace, ".csv").decode("utf-8-sig").splitlines() == plain_csv.splitlines()

    workspace.edit(bring(workspace.experiment, IncomingFile(files["new.xlsx"], "new.xlsx", "pile")).change)
    queue = LabelQueue(lab, workspace)
    ids = {example.row.text: example.id for example in workspace.experiment.waiting}
    for text, labels in checked:
        queue.label(ids[text], [workspace.experiment.class_named(name).id for name in labels], is_random=True)
    workspace.edit(lambda now: with_grouping(now, "", "zone"))
    file.open_source(workspace.experiment.sources[-1].id)
    in_page = openpyxl.load_workbook(io.BytesIO(downloaded(file, workspace, ".xlsx")))
    by_command = openpyxl.load_workbook(tmp_path / "coded.xlsx")
    # The checked rows are tests in the session too, so they move its review threshold, and nothing else.
    rows, same_rows = ([row[:6] + row[7:] for row in book["Inbox"].values] for book in (in_page, by_command))
    assert rows == same_rows
    assert rows[0][6:] == ("label", "labelled_by", *(("billing", "shipping") if is_multi_label else ()))
    assert rows[-3][6:8] == (NONE_OF_THESE, "person")
    figures, same_figures = (
        [row for row in book["Shares"].values if row[2] is not None] for book in (in_page, by_command)
    )
    assert figures == same_figures
    workspace.close()

    # Python.
    def given(rows):
        texts, labels = zip(*rows, strict=True)
        return texts, labels if is_multi_label else [own[0] if own else NONE_OF_THESE for own in labels]

    compared = compare(*given(train), *given(test), methods=["embedding"], sentence_model=tiny_model)
    in_python = HandOver(compared.models["embedding"], max_error=0.1)
    assert in_python.promise == rule.promise
    frame = pd.read_excel(tmp_path / "new.xlsx", engine="openpyxl", keep_default_na=False).query("body != ''")
    written = [row for row in csv.DictReader(plain_csv.splitlines()) if row["prediction"]]
    decided = in_python.decide([row["subject"] for row in written])
    assert [labels_cell(own) for own in decided.labels] == [row["prediction"] for row in written]
    table_in_python = shares(in_python, frame["subject"], *zip(*checked, strict=True), by=frame["zone"])
    assert (counted["basis"], counted["groups"][0]["checked"], counted["groups"][0]["blank"]) == (
        "checked",
        21,
        2,
    )
    for group, own in zip(counted["groups"], table_in_python.groups, strict=True):
        assert group["shares"]["billing"] == pytest.approx(vars(own.shares["billing"]))
