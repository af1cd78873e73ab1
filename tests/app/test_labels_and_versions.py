"""A session's pool, labelled a text at a time, and its numbered versions."""

import random
from dataclasses import replace

import pytest

from fewshot_core import load
from fewshot_core.app.endpoint import serve
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.versions import as_released, changes, restored
from fewshot_core.core.errors import InputError, ModelError
from fewshot_core.core.rows import Example, Row
from fewshot_core.deploy.handover import HandOver
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import pool, row_table
from fewshot_core.store.records import Session, parts_of
from fewshot_core.store.rows import write_rows

from ..support.app import settled
from ..support.messages import messages

pytestmark = pytest.mark.usefixtures("no_download")

TRUTH = dict(messages(200))
ROWS = [Row.of({"text": text, "ticket": f"T{n}"}) for n, text in enumerate(TRUTH)]


def labelled(rows):
    return tuple(Example(row, TRUTH[row.text]) for row in rows)


def test_a_version_outlives_edits_and_sweeps_and_can_be_restored(open_lab, tiny_model, tmp_path):
    lab, settings = open_lab(), {"embedding": {"sentence_model": tiny_model}}
    sessions, texts = lab.sessions("owner"), [{"text": row.text} for row in ROWS[100:110]]
    experiment = Experiment(labelled(ROWS[:20]), methods=("embedding",), settings=settings)
    workspace, versions = (
        Workspace(lab, sessions, Session("Tickets", experiment)),
        lab.versions(sessions, 1),
    )

    def release():
        settled(workspace)
        fit, key = workspace.current_fit("embedding")
        return versions.add("embedding", key, HandOver(fit.method, 0.3).as_evidence(), workspace.experiment)

    assert release() == release() == 1
    before = serve(lab, sessions, 1, "embedding", texts, 0.3)
    workspace.edit(
        lambda e: row_table.add_rows(
            row_table.rename_class(e, "billing", "money"), "train", labelled(ROWS[21:22])
        )
    )
    settled(workspace)
    with lab.database.writing() as db:
        db.execute("UPDATE fits SET created_at = ''")
    restarted = open_lab()  # which sweeps
    assert serve(restarted, sessions, 1, "", texts, version=1).verdicts == before.verdicts
    assert "money" in serve(restarted, sessions, 1, "embedding", texts).verdicts[0].probabilities

    assert release() == 2
    changed = changes(lab, *versions.all(), ROWS[:20])
    assert {(change.before, change.after) for change in changed} == {("billing", "money")}
    as_released(lab, versions.get(1)).save(tmp_path / "saved")
    assert HandOver(load(tmp_path / "saved")).max_error == 0.3
    assert lab.stored_fit(before.fit_key).method.evidence_ == {}

    workspace.edit(lambda now: restored(now, versions.experiment(1)))
    settled(workspace)
    assert workspace.current_fit("embedding")[1] == before.fit_key
    assert [example.row for example in pool.waiting(workspace.experiment)] == ROWS[21:22]

    (export := tmp_path / "export.zip").write_bytes(lab.export_session(sessions, 1))
    elsewhere = open_lab(tmp_path / "elsewhere.db")
    imported = elsewhere.versions(theirs := elsewhere.sessions(), elsewhere.import_session(theirs, export))
    assert [replace(v, fit_key="") for v in imported.all()] == [
        replace(v, fit_key="") for v in versions.all()
    ]
    assert imported.experiment(2).train == versions.experiment(2).train
    assert serve(elsewhere, theirs, 1, "", texts, version=1).verdicts == before.verdicts

    with pytest.raises(InputError, match="The latest is 2"):
        versions.get(3)
    with pytest.raises(InputError, match="no session 1"):
        serve(lab, lab.sessions("stranger"), 1, "", texts, version=1)
    versions.add("embedding", before.fit_key, {"rule": {"sentence_model": str(tmp_path)}}, experiment)
    with pytest.raises(ModelError, match="not offered here"):
        serve(open_lab(hosted=True), sessions, 1, "", texts, version=3)
    workspace.close()
    sessions.delete(1)
    assert not lab.fits.folder(before.fit_key).exists()


def test_any_edit_of_the_rows_is_stored_as_it_was_made_and_one_label_writes_few(lab):
    sessions, rng = lab.sessions(), random.Random(0)
    saved = sessions.get(sessions.create(Session("Rows", pool.with_texts(Experiment(), ROWS[:40]))))
    edits = (
        lambda e, row_id: pool.with_group(e, [row_id], rng.choice(["a", "none of these"])),
        lambda e, _: pool.with_answer(e, rng.choice(e.waiting).id, rng.choice([["a"], []]), is_random=True),
        lambda e, row_id: row_table.delete_rows(e, [row_id]),
        lambda e, row_id: pool.put_back(e, [row_id]),
        lambda e, _: pool.with_texts(e, rng.sample(ROWS, 2)),
    )
    for _ in range(40):
        wanted = replace(saved, experiment=rng.choice(edits)(saved.experiment, rng.randint(1, 45)))
        sessions.save(saved, wanted)
        saved = sessions.get(saved.id)
        assert saved.experiment == wanted.experiment
        assert [x.example.id for x in row_table.lines(saved.experiment)] == [
            x.example.id for x in row_table.lines(wanted.experiment)
        ]

    before = pool.with_texts(Experiment(), ROWS)
    session_id = sessions.create(Session("Pool", before))
    with lab.database.writing() as db:
        write_rows(db, session_id, parts_of(before), parts_of(pool.with_answer(before, 100, ["a"], False)))
        assert db.conn.total_changes == 2
