"""An output is the user's own table, row for row, and a person's label comes before the model's."""

import csv
import io
import json
import os
import subprocess
import sys
from datetime import datetime, time

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewshot_core.app.bringing import IncomingFile, bring
from fewshot_core.app.use.labelled_file import CodedFile, as_download, label_file
from fewshot_core.app.use.user_files import UserFile
from fewshot_core.core.cells import labels_cell
from fewshot_core.deploy.classifier import Classifier
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import row_table
from fewshot_core.readers import Columns

from ..reader.support import delimited, ods, seeded, workbook
from ..support.messages import NONSENSE, messages, write_csv

TEXTS = [text for text, _ in messages(140)[120:]]
OURS = ["prediction", "confidence", "off_topic", "handed_over"]

texts_in_cells = st.sampled_from(["007", " padded ", "1e3", "a,b", 'say "hi"', "two\nlines", "日本", "TRUE"])
typed_cells = st.sampled_from([0, -3, 0.25, 1234567890123456, True, datetime(2026, 3, 4, 10, 5), time(9, 30)])
answers = st.sampled_from([*TEXTS[:6], "N/A", "None", None])


@st.composite
def tables(draw, cells):
    """Draw a table with a column "answer", and perhaps a title, empty rows and columns named like ours."""
    names = draw(
        st.lists(st.sampled_from(["id", "Zone", "When", "confidence", "billing"]), unique=True, min_size=1)
    )
    place = draw(st.integers(0, len(names)))
    rows = [[*names[:place], "answer", *names[place:]]]
    for answer in [TEXTS[0], *draw(st.lists(answers, max_size=7)), TEXTS[1]]:
        others = draw(st.lists(st.none() | cells, min_size=len(names), max_size=len(names)))
        rows += [[]] * draw(st.integers(0, 1))
        rows.append([*others[:place], answer, *others[place:]])
    return draw(st.sampled_from([[], [["Spring survey"], []]])) + rows


def cells_of(content, suffix):
    """Return each sheet's cells by row and column, with their types and formats."""
    if suffix == ".csv":
        rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
        return [{(r, c): (cell,) for r, row in enumerate(rows, 1) for c, cell in enumerate(row, 1) if cell}]
    return [
        {
            (cell.row, cell.column): (cell.value, cell.data_type, cell.number_format)
            for row in sheet.iter_rows()
            for cell in row
            if cell.value is not None
        }
        for sheet in openpyxl.load_workbook(io.BytesIO(content))
    ]


@pytest.mark.parametrize(("suffix", "effort"), [(".csv", 25), (".xlsx", 10)])
def test_any_table_comes_back_with_every_cell_and_every_persons_label(
    one_label, several_labels, suffix, effort
):
    classifiers = {False: Classifier.of(one_label), True: Classifier.of(several_labels)}

    @seeded(effort)
    @given(
        st.data(), st.booleans(), tables(texts_in_cells if suffix == ".csv" else texts_in_cells | typed_cells)
    )
    def check(data, is_multi_label, rows):
        content = (
            delimited(rows).encode() if suffix == ".csv" else workbook(Notes=[["Read me"]], Answers=rows)
        )
        incoming = IncomingFile(content, f"survey{suffix}", "pile", columns=Columns(text="answer"))
        experiment = Experiment.of(is_multi_label=is_multi_label).with_classes(
            ["billing", "shipping", "a, b"]
        )
        experiment = bring(experiment, incoming).change(experiment)
        labels = st.lists(st.sampled_from(experiment.class_names), max_size=1 + is_multi_label, unique=True)
        with_text = [line for line in experiment.table if line.example.row.text]
        chosen = data.draw(st.lists(st.sampled_from(with_text), min_size=1, unique=True))
        given_labels = {line.position[1]: line.example.labelled(data.draw(labels)) for line in chosen}
        experiment = row_table.relabel(experiment, given_labels.values())

        file = UserFile.of_session(experiment, experiment.sources[0].id, "Survey")
        coded = CodedFile(label_file(classifiers[is_multi_label], file, experiment), experiment)
        before = cells_of(content, suffix)
        after = cells_of(as_download([coded], suffix), suffix)
        assert after[: len(before) - 1] == before[:-1]
        table = after[len(before) - 1]
        width = max(column for _, column in before[-1])
        assert {place: cell for place, cell in table.items() if place[1] <= width} == before[-1]
        for row, example in given_labels.items():
            assert (table[row, width + 5][0], table[row, width + 6][0]) == (
                labels_cell(example.labels),
                "person",
            )
        header_row = next(number for number, row in enumerate(rows, 1) if "answer" in row)
        header = [cell[0].casefold() for (row, _), cell in table.items() if row == header_row]
        assert len(set(header)) == len(header)
        predicted = {row for row, column in table if column == width + 1}
        assert predicted >= {line.position[1] for line in with_text if line.example.row.text in TEXTS}
        assert predicted <= {header_row, *(line.position[1] for line in with_text)}

    check()


def test_checked_labels_come_first_and_need_no_review(fewshot, one_label, tmp_path):
    one_label.save(tmp_path / "saved")
    rows = [(1, TEXTS[0]), (2, NONSENSE), (), (3, TEXTS[1]), (4, "-99"), (5, TEXTS[1]), (6, TEXTS[2])]
    file = write_csv(tmp_path / "new.csv", rows, "id,text")
    given_labels = [(2, NONSENSE, "(none of these)"), (5, TEXTS[1], "Billing"), (3, TEXTS[1], "other")]
    checked = write_csv(tmp_path / "checked.csv", given_labels, "id,text,label")
    command = "predict", tmp_path / "saved", file, "--checked", checked

    out, err = fewshot(*command)
    header, *written = csv.reader(out.splitlines())
    assert header == ["id", "text", *OURS, "label", "labelled_by"]
    assert [row[6:] for row in written] == [
        ["billing", "model"],
        ["(none of these)", "person"],
        ["", ""],
        ["other", "person"],
        ["", ""],
        ["billing", "person"],
        ["billing", "model"],
    ]
    assert (written[1][4:6], written[5][2], written[4][2]) == (["true", "false"], "shipping", "")
    assert '"-99" (1)' in err
    as_json, _ = fewshot(*command, "--json")
    assert [label or "" for label in as_json["labels"]] == [row[6] for row in written]
    assert fewshot(*command, "--real-answer=-99", "--json")[0]["predictions"][4]

    # Given back as checked rows, our own output yields only the labels of people.
    (tmp_path / "ours.csv").write_text(out, encoding="utf-8")
    assert fewshot(*command[:-1], tmp_path / "ours.csv")[0] == out


def test_a_second_question_joins_the_first_in_one_workbook(fewshot, several_labels, tmp_path):
    several_labels.save(tmp_path / "saved")
    rows = [["Q1", "Q2"], *zip(TEXTS[:6], TEXTS[7:13], strict=True), ["N/A", None]]
    (file := tmp_path / "survey.xlsx").write_bytes(workbook(Answers=rows))
    for question, source, output in (("Q1", file, "one.xlsx"), ("Q2", tmp_path / "one.xlsx", "two.xlsx")):
        fewshot(
            "predict", tmp_path / "saved", source, "--text-column", question, "--output", tmp_path / output
        )

    book = openpyxl.load_workbook(tmp_path / "two.xlsx")
    assert book.sheetnames == ["Answers", "Shares", "Shares 2"]
    header, *written = book["Answers"].values
    ours = [*OURS, "billing", "shipping"]
    assert list(header) == ["Q1", "Q2", *ours, *(f"{name}_2" for name in ours)]
    assert [row[6:8] + row[12:] for row in written[:2]] == [(1, 0, 0, 1), (0, 1, 1, 0)]
    assert written[-1] == ("N/A", *[None] * 13)
    sheet = {row[0] if row[0] != "(all)" else row[1]: row for row in book["Shares 2"].values}
    assert sheet["(none of these)"][8:10] == (0, 6)
    assert sheet["billing_2"][1].startswith("Column M.")


def test_an_older_workbook_and_a_file_without_a_header_come_back_as_values(fewshot, one_label, tmp_path):
    one_label.save(tmp_path / "saved")
    (tmp_path / "a.ods").write_bytes(ods([["text"], [TEXTS[0]], [TEXTS[1]]]))
    (tmp_path / "a.txt").write_text(f"{TEXTS[0]}\n{TEXTS[1]}\n")
    for name, title, header in (("a.ods", "Data", "text"), ("a.txt", "Texts", "column 1")):
        fewshot("predict", tmp_path / "saved", tmp_path / name, "--output", tmp_path / f"{name}.xlsx")
        rows = [row[:2] for row in openpyxl.load_workbook(tmp_path / f"{name}.xlsx")[title].values]
        assert rows == [(header, "prediction"), (TEXTS[0], "billing"), (TEXTS[1], "shipping")]


def test_a_killed_workbook_leaves_no_rows_in_the_temporary_folder(tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    script = """
import os, pathlib
from fewshot_core.core.writing.workbook import write_workbook
def rows():
    yield from ([f"secret {number}"] for number in range(5000))
    os._exit(0)
write_workbook(open("out.xlsx.partial", "wb"), [("Texts", rows())], pathlib.Path("out.xlsx.partial-rows"))
"""
    variables = os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary))
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=variables, check=True)
    assert any(b"secret" in path.read_bytes() for path in (tmp_path / "out.xlsx.partial-rows").iterdir())
    assert list(temporary.iterdir()) == []


def test_a_workbook_needs_no_temporary_folder_and_clears_what_a_kill_left(
    fewshot, one_label, tmp_path, monkeypatch
):
    one_label.save(tmp_path / "saved")
    (left := tmp_path / "out" / "a.xlsx.partial-rows").mkdir(parents=True)
    (left / "rows").write_text(json.dumps(TEXTS))
    file = write_csv(tmp_path / "new.csv", enumerate(TEXTS), "id,text")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    fewshot("predict", tmp_path / "saved", file, "--output", tmp_path / "out" / "a.xlsx")
    fewshot(
        "predict", tmp_path / "saved", tmp_path / "out" / "a.xlsx", "--output", tmp_path / "out" / "b.xlsx"
    )
    assert sorted(path.name for path in left.parent.iterdir()) == ["a.xlsx", "b.xlsx"]
