"""Versions, students, receipts and undo steps, through a restart, a copy and an export."""

import io
import shutil
import zipfile
from dataclasses import replace

import pytest

from fewshot_core.app.session.state import State
from fewshot_core.core.errors import StoreError
from fewshot_core.core.rows import Example, Origin, Row
from fewshot_core.core.writing.spreadsheet import table_bytes
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.evaluation.scoring import fit_on
from fewshot_core.labelling import row_table, used_up
from fewshot_core.labelling.classes import with_codebook
from fewshot_core.labelling.sources import choose_column
from fewshot_core.methods.saving import TENSORS
from fewshot_core.readers import Columns, read_examples
from fewshot_core.readers.codebook import read_codebook
from fewshot_core.store import archive
from fewshot_core.store.database import Database
from fewshot_core.store.receipts import Receipt, applying
from fewshot_core.store.records import Session
from fewshot_core.store.sessions import STORED_UNDO_STEPS, NoSuchSession

from ..support.sessions import renamed_class, with_file

SMALL = row_table.add_rows(
    Experiment.of(methods=("majority",)),
    "train",
    [Example(Row.of(f"text {n}"), "ab"[n % 2]) for n in range(4)],
)
WHOLE = Experiment.of(
    (*SMALL.train, Example(Row.of("both"), ["a", "b"], 5, Origin.MOVED), Example(Row.of("no"), (), 6)),
    [Example(Row.of(origin), "a", 7 + n, origin) for n, origin in enumerate(Origin)],
    unlabelled=[Row.of("waiting")],
    methods=("majority",),
    is_multi_label=True,
    descriptions={"c": "The third"},
    max_error=0.07,
    wanted_tests=1,
    model_is_default=True,
    chosen_method="majority",
    non_answers={"none": True},
).with_classes(["unused"])


def release(lab, experiment, session_id=1):
    """Fits, and saves the fit as a version. Gives its key."""
    sessions, key = lab.sessions(), experiment.input_key("majority") + "0" * 16
    saved = sessions.get(session_id)
    sessions.save(saved, replace(saved, experiment=experiment, fits={"majority": key}, runs=()))
    lab.keep(key, fit_on(experiment.build("majority"), experiment.task("majority")))
    lab.versions(sessions, session_id).add("majority", key, {"rule": {}}, experiment)
    return key


def imported(lab, path, session_id=1):
    with path.open("wb") as file:
        notices = lab.write_export(lab.sessions(), session_id, file)
    return lab.import_session(lab.sessions(), path), notices


def test_a_source_comes_back_with_its_file_and_choices_and_goes_with_an_undo(lab, tmp_path):
    sessions = lab.sessions("owner")
    state = State(lab, sessions, Session("Mine", SMALL))
    content = table_bytes(
        "file.xlsx", [["subject", "body"], ["Hello there", "A longer text, which is not it"]]
    )
    state.edit(lambda e: with_file(e, content, "pile", "file.xlsx", columns=Columns("subject")), "a file")
    copy = imported(lab, tmp_path / "export.zip")[0]
    for number in (1, copy, sessions.duplicate(1)):
        experiment = lab.sessions().get(number).experiment
        (source,) = experiment.sources
        assert (source.content, source.columns.text, source.name) == (content, "subject", "file.xlsx")
        assert experiment.lines_of(source.id)["Texts", 2].example.row.text == "Hello there"
    assert (sessions.sharing_source(content), lab.sessions("stranger").sharing_source(content)) == (
        [1, 3],
        [],
    )
    assert [(item.title, item.files) for item in lab.sessions().listing()][1:] == [
        ("Mine (no. 2)", ["file.xlsx"]),
        ("Mine (no. 1)", ["file.xlsx"]),
    ]

    state.edit(lambda e: choose_column(e, source.id, "text", "body"), "a column")
    assert State(lab, sessions, sessions.get(1)).undo()
    assert sessions.get(1).experiment.sources == (source,)
    assert State(lab, sessions, sessions.get(1)).undo()
    assert sessions.sharing_source(content) == [3]


def test_labels_origins_and_the_codebook_come_back_from_the_database_and_an_export(lab, tmp_path):
    sessions = lab.sessions()
    sessions.create(Session("Whole", WHOLE))
    again = sessions.get(imported(lab, tmp_path / "export.zip")[0]).experiment
    assert sessions.get(1).experiment == again.with_setup(namespace="") == WHOLE
    assert sessions.listing()[0].classes == 3


def test_the_download_of_rows_has_the_codebook_and_says_which_tests_are_used_up():
    whole = with_codebook(WHOLE, {"b": "=The second"})
    with zipfile.ZipFile(io.BytesIO(archive.pack_examples(whole))) as zipped:
        train, test = (read_examples(zipped.read(name)).examples for name in ("train.csv", "test.csv"))
        assert read_codebook(zipped.read("classes.csv")).descriptions == whole.descriptions
    assert [example.labels for example in train] == [example.labels for example in whole.train]
    assert {example.origin for example in used_up.noted(train, test)[1]} == {Origin.USED_UP}


@pytest.mark.parametrize("way", ["duplicate", "import"])
def test_a_copy_has_the_versions_with_their_rates_and_students(lab, tmp_path, way):
    sessions = lab.sessions()
    sessions.create(Session("Mine", SMALL))
    first = release(lab, SMALL.with_setup(max_error=0.1))
    students = lab.students(sessions, 1)
    kept = students.keep("majority", first, {"model.onnx": b"first", "labels.json": b"[]"}, 1.0)
    lab.versions(sessions, 1).attach_student(1, kept.key)
    retrained = students.keep("majority", first, {"model.onnx": b"of no version"}, 1.0)
    lab.versions(sessions, 1).attach_student(1, retrained.key)
    second = release(lab, SMALL.with_setup(seed=1, max_error=0.2))
    kept = students.keep("majority", second, {"model.onnx": b"second"}, 1.0)
    lab.versions(sessions, 1).attach_student(2, kept.key)
    assert [student.teacher_key for student in students.all()] == [first, second]

    copy = sessions.duplicate(1) if way == "duplicate" else imported(lab, tmp_path / "export.zip")[0]
    sessions.delete(1)
    versions, students = lab.versions(sessions, copy), lab.students(sessions, copy)
    assert [(v.number, v.max_error) for v in versions.all()] == [(1, 0.1), (2, 0.2)]
    assert [students.files(students.with_key(v.student_key))["model.onnx"] for v in versions.all()] == [
        b"first",
        b"second",
    ]
    assert students.latest().teacher_key == sessions.get(copy).fits["majority"]
    assert versions.experiment(1).is_source_of("majority", versions.get(1).fit_key)
    with pytest.raises(NoSuchSession):
        lab.students(lab.sessions("stranger"), copy).latest()
    sessions.delete(copy)
    assert list(lab.fits.root.iterdir()) == []


@pytest.mark.parametrize("damage", [shutil.rmtree, lambda folder: (folder / TENSORS).write_bytes(b"broken")])
def test_a_damaged_version_costs_an_export_only_its_fitted_files(lab, tmp_path, damage):
    lab.sessions().create(Session("Mine", SMALL))
    keys = [release(lab, SMALL.with_setup(seed=seed)) for seed in range(3)]
    damage(lab.fits.folder(keys[1]))
    copy, (notice,) = imported(lab, tmp_path / "export.zip")
    versions = lab.versions(lab.sessions(), copy)
    assert "files of version 2 are lost" in notice
    assert [versions.experiment(number).seed for number in (1, 2, 3)] == [0, 1, 2]
    assert [lab.fits.load(version.fit_key) is not None for version in versions.all()] == [True, False, True]


def test_an_export_far_over_the_unpacking_limit_is_imported_but_a_bomb_is_not(lab, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_GROWTH_BYTES", 50_000)
    lab.sessions().create(Session("Mine", SMALL))
    for seed in range(6):
        key = release(lab, SMALL.with_setup(seed=seed))
        files = {"model.onnx": bytes(40_000 * seed + 1)}
        student = lab.students(lab.sessions(), 1).keep("majority", key, files, 1.0)
        lab.versions(lab.sessions(), 1).attach_student(seed + 1, student.key)
    copy, _ = imported(lab, path := tmp_path / "export.zip")
    students = lab.students(lab.sessions(), copy)
    assert students.files(students.latest()) == {"model.onnx": bytes(200_001)}
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("more", bytes(200_000))
    with pytest.raises(StoreError, match="unpacks to over"):
        lab.import_session(lab.sessions(), path)


def test_a_wrong_file_for_an_import_is_explained_in_plain_words(lab, tmp_path):
    with zipfile.ZipFile(other := io.BytesIO(), "w") as zipped:
        zipped.writestr("train.csv", "text,label")
    whole = lab.export_session(lab.sessions(), lab.sessions().create(Session("Mine", SMALL)))
    for content in (b"text,label", other.getvalue(), whole[:-40]):
        (tmp_path / "wrong.zip").write_bytes(content)
        with pytest.raises(StoreError, match=r'^"wrong.zip" is [a-z ,]*not an exported session'):
            lab.import_session(lab.sessions(), tmp_path / "wrong.zip")


def test_a_receipt_is_stored_with_its_edit_or_not_at_all(lab, monkeypatch):
    sessions = lab.sessions("owner")
    state = State(lab, sessions, Session("Mine", SMALL))
    with applying("tab", 5):
        state.edit(lambda e: e.with_setup(seed=1), "a seed")
    assert (sessions.receipt("tab"), lab.sessions("stranger").receipt("tab")) == (Receipt(5, 1, 1), None)

    def refuse(*_):
        raise StoreError("The disk is full.")

    with monkeypatch.context() as failing, applying("tab", 6):
        failing.setattr(Database, "check_room", refuse)  # the last step of the transaction
        state.edit(lambda e: e.with_setup(seed=2), "a seed")
    assert (sessions.receipt("tab").number, sessions.get(1).experiment.seed) == (5, 1)
    state.autosave.flush()
    assert (sessions.receipt("tab").number, sessions.get(1).experiment.seed) == (6, 2)
    with applying("tab", 7):
        copy = sessions.duplicate(1)
    assert sessions.receipt("tab") == Receipt(7, copy, 0)


def test_the_latest_edits_can_be_undone_after_a_restart(lab):
    sessions = lab.sessions()
    state, states = State(lab, sessions, Session("Mine", SMALL)), []
    edits = [
        lambda e: row_table.add_rows(e, "test", [Example(Row.of("new"), "a")]),
        lambda e: row_table.delete_rows(e, [1]),
        lambda e: replace(states[0], last_ids=e.last_ids),  # as restoring a version does
        lambda e: renamed_class(e, "a", "z"),
        lambda e: row_table.set_cell(e, 2, "label", "none of these"),
        lambda e: renamed_class(e, "z", "a"),
    ]
    for edit in edits * 2:
        states.append(state.experiment)
        state.edit(edit, "an edit")
    for earlier in reversed(states[-STORED_UNDO_STEPS:]):
        assert State(lab, sessions, sessions.get(1)).undo()
        assert sessions.get(1).experiment == earlier
    assert not State(lab, sessions, sessions.get(1)).undo()
