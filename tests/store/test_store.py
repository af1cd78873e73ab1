"""The session database and exported sessions."""

import json
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace

import pytest

from fewshot_core.app.policy import Policy
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.core.errors import InputError, StoreError
from fewshot_core.core.rows import Example, Row
from fewshot_core.store import archive
from fewshot_core.store.database import Database
from fewshot_core.store.records import SavedPrediction, Session
from fewshot_core.store.sessions import NoSuchSession, Sessions

from ..support.app import answers, settled, trained


def save(sessions, before, after, number=1):
    return sessions.save(Session("Reviews", before, number), Session("Reviews", after))


def test_any_text_comes_back_as_it_went_in(lab, experiment):
    texts = ["'); DROP TABLE sessions; --", '{"a": 1}', "007", "naïve 🙂\nsecond line"]
    odd = experiment.with_examples(train=tuple(Example(Row.of({"text": t, "x y": t}), t) for t in texts))
    sessions = lab.sessions()
    stored = sessions.get(sessions.create(Session(texts[0], odd)))
    assert (stored.name, stored.experiment) == (texts[0], odd)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda sessions, _: sessions.get(1),
        lambda sessions, experiment: save(sessions, experiment, experiment.with_setup(seed=9)),
        lambda sessions, _: sessions.check(1, 0),
        lambda sessions, _: sessions.duplicate(1),
        lambda sessions, _: sessions.delete(1),
        lambda sessions, _: sessions.delete_query(1, 0, 1),
        lambda sessions, _: sessions.queries(1),
        lambda sessions, _: sessions.history(1),
        lambda sessions, _: sessions.save_prediction(1, 0, 1, "icl", SavedPrediction("key", "a", {"a": 1})),
    ],
)
def test_a_visitor_cannot_reach_anothers_session(lab, experiment, attempt):
    lab.sessions("owner").create(Session("Private", experiment))
    before = lab.sessions().get(1)
    with pytest.raises(NoSuchSession):
        attempt(lab.sessions("stranger"), experiment)
    assert lab.sessions("stranger").listing() == []
    assert lab.sessions("owner").get(1) == before


def test_a_failed_write_changes_nothing(lab, experiment):
    sessions = lab.sessions()
    sessions.create(Session("Reviews", experiment))
    unstorable = experiment.with_setup(seed=1).with_examples(test=[Example(Row.of("text"), "a", id=2**70)])
    with pytest.raises(OverflowError):
        save(sessions, experiment, unstorable)
    assert sessions.get(1).experiment == experiment


def test_deleting_a_session_deletes_its_fits_unless_a_copy_uses_them(lab, workspace):
    settled(workspace)
    workspace.close()
    sessions = lab.sessions()
    copy = sessions.duplicate(1)
    sessions.delete(1)
    assert len(list(lab.fits.root.iterdir())) == 3
    sessions.delete(copy)
    assert list(lab.fits.root.iterdir()) == []


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


def make_newer(path):
    Database(path)
    run_sql(path, "INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('fewshot-lab', 'later')")


def make_damaged(path):
    Database(path)
    content = path.read_bytes()
    path.write_bytes(content[:100] + b"\xff" * (len(content) - 100))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_text("my notes " * 100), "not a SQLite database"),
        (lambda path: run_sql(path, "CREATE TABLE invoices (id)"), "another program"),
        (make_newer, "newer Fewshot Lab"),
        (make_damaged, "damaged"),
    ],
)
def test_a_database_that_cannot_be_used_is_explained_and_left_alone(database, make, cause):
    make(database)
    before = database.read_bytes()
    with pytest.raises(StoreError, match=cause):
        Database(database)
    assert database.read_bytes() == before


def test_an_edit_outlives_a_locked_database(lab, database, experiment):
    sessions = Sessions(Database(database, busy_seconds=0.01))
    workspace = Workspace(lab, sessions, Session("Reviews", experiment.with_setup(methods=())))
    settled(workspace)
    with closing(sqlite3.connect(database)) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        workspace.edit(lambda e: e.with_examples(train=e.train[:-1]))
        view = workspace.view()
    assert not view.is_saved
    assert "locked by another program" in view.notice
    workspace.edit(lambda e: e.with_setup(seed=4))
    assert workspace.view().is_saved
    assert sessions.get(1).experiment.train == experiment.train[:-1]


@pytest.fixture
def exported(lab, workspace, tmp_path):
    workspace.ask({"text": "A small gem."})
    workspace.save_query()
    trained(workspace)
    path = tmp_path / "exported.zip"
    path.write_bytes(lab.export_session(lab.sessions(), 1))
    return path


def test_export_and_import_keep_everything(lab, workspace, exported, open_lab, tmp_path):
    elsewhere = open_lab(tmp_path / "other.db")
    session = elsewhere.sessions().get(elsewhere.import_session(elsewhere.sessions(), exported))
    original, before = lab.sessions().get(1), workspace.view()
    assert session.experiment.with_setup(namespace="") == original.experiment
    assert (session.name, session.runs) == (original.name, original.runs)
    ((query,), (earlier,)) = session.queries, original.queries
    assert (query.row, query.created_at) == (earlier.row, earlier.created_at)
    assert query.predictions == {
        m: replace(p, fit_key=session.fits[m]) for m, p in earlier.predictions.items()
    }
    assert set(session.fits.values()).isdisjoint(original.fits.values())
    after = settled(Workspace(elsewhere, elsewhere.sessions(), session))
    assert [card.score for card in after.cards] == [card.score for card in before.cards]
    assert answers(after) == answers(before)
    assert len(elsewhere.sessions().get(session.id).runs) == len(original.runs)


def test_an_export_keeps_the_file_that_it_would_replace(lab, experiment, fewshot, database, tmp_path):
    lab.sessions().create(Session("Mine", experiment))
    (train := tmp_path / "train.csv").write_text("text,label\nMine,a")
    result, _ = fewshot("sessions", "export", 1, train, "--db", database, "--json")
    assert ((tmp_path / "train.old.csv").read_text(), len(result["warnings"])) == ("text,label\nMine,a", 1)
    assert "database itself" in fewshot("sessions", "export", 1, database, "--db", database, code=2)[1]
    assert "no session 9" in fewshot("sessions", "export", 9, tmp_path / "x.zip", "--db", database, code=2)[1]
    assert not list(tmp_path.glob("*x.zip*"))


def rewritten(path, change):
    with zipfile.ZipFile(path) as source:
        members = {name: source.read(name) for name in source.namelist()}
    document = json.loads(members["session.json"])
    change(document)
    target = path.with_name("rewritten.zip")
    with zipfile.ZipFile(target, "w") as result:
        for name, content in {**members, "session.json": json.dumps(document)}.items():
            result.writestr(name, content)
    return target


def test_bad_exports_are_refused(lab, exported, monkeypatch):
    def refusal(path):
        with pytest.raises(StoreError) as raised:
            lab.import_session(lab.sessions(), path)
        return str(raised.value)

    assert "newer" in refusal(rewritten(exported, lambda d: d.update(format=archive.FORMAT + 1)))
    assert "rows" in refusal(rewritten(exported, lambda d: d.update(rows=[{"label": 1}])))
    assert "ids are repeated" in refusal(rewritten(exported, lambda d: d["rows"][1].update(id=1)))
    assert "not listed" in refusal(rewritten(exported, lambda d: d["classes"].pop()))
    assert "unknown method" in refusal(
        rewritten(exported, lambda d: d["fits"].update({"../x": d["fits"]["icl"]}))
    )
    assert "colour" in refusal(
        rewritten(exported, lambda d: d["setup"].update(settings={"icl": {"colour": 1}}))
    )
    assert "not an exported session" in refusal(lab.database.path)
    monkeypatch.setattr(archive, "MAX_GROWTH_BYTES", 100)
    assert "unpacks to over" in refusal(exported)
    assert len(lab.sessions().listing()) == 1


def test_a_hosted_visitor_can_name_no_model_of_their_own(open_lab, exported, tmp_path):
    hosted = open_lab(tmp_path / "hosted.db", hosted=True, other_models=())
    with pytest.raises(InputError, match="not offered here"):
        hosted.load_model(str(tmp_path), None)
    with pytest.raises(InputError, match="sentence model cannot be changed"):
        hosted.import_session(hosted.sessions("visitor"), exported)
    with pytest.raises(InputError, match="not offered here"):
        hosted.import_session(
            hosted.sessions("visitor"), rewritten(exported, lambda d: d["setup"].update(model="a/b"))
        )
    assert not hosted.fits.root.exists()


def test_a_hosted_store_stops_growing_at_its_limit_and_a_deletion_makes_room(open_lab, experiment):
    lab = open_lab(max_stored_bytes=450_000)
    sessions = lab.sessions("visitor")
    large = Session("Large", experiment.with_examples(test=experiment.test * 300))
    first = sessions.create(large)
    with pytest.raises(StoreError, match="storage is full"):
        sessions.create(large)
    with pytest.raises(StoreError, match="storage is full"):
        save(sessions, large.experiment, experiment.with_examples(test=experiment.test * 900), first)
    with pytest.raises(StoreError, match="storage is full"):
        lab.fits.add("abc", "majority", 0.0, {"tensors": bytes(300_000)}, kept=True)
    assert [sessions.get(row.id).experiment for row in sessions.listing()] == [large.experiment]
    assert not lab.fits.folder("abc").exists()

    sessions.delete(first)
    lab.fits.add("abc", "majority", 0.0, {"tensors": bytes(300_000)}, kept=True)
    with pytest.raises(StoreError, match="storage is full"):
        sessions.create(large)


def test_only_a_hosted_server_limits_its_storage(monkeypatch):
    monkeypatch.setenv("FEWSHOT_STORAGE_MB", "7")
    assert Policy.for_host("127.0.0.1").max_stored_bytes is None
    monkeypatch.setenv("FEWSHOT_HOSTED", "1")
    assert Policy.for_host("127.0.0.1").max_stored_bytes == 7_000_000
    monkeypatch.setenv("FEWSHOT_STORAGE_MB", "7 GB")
    with pytest.raises(InputError, match="whole number"):
        Policy.for_host("127.0.0.1")
