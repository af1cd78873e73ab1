"""What format 2 could hold and its fixture does not: rows of no class, and rows without a label."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from fewshot_core.app.lab import Lab
from fewshot_core.core.rows import Origin, Row
from fewshot_core.labelling import adding
from fewshot_core.store.database import Database
from fewshot_core.store.schema import Snapshot
from fewshot_core.store.sessions import Sessions

from .test_store import rewritten

STORED = Path(__file__).parents[1] / "formats" / "2"
STRAY = {"text": "asdf", "ticket": "8", "none of these": "yes"}


@pytest.fixture(params=["database", "export"])
def opened(request, tmp_path):
    stored = shutil.copytree(STORED, tmp_path / "2")
    with closing(sqlite3.connect(stored / "sessions.sqlite")) as connection, connection:
        connection.execute(
            "INSERT INTO examples VALUES (1, 'unfinished_train', 9, '', ?, 99)", [json.dumps(STRAY)]
        )
    stray = {"fields": STRAY, "label": "", "id": 99}
    export = rewritten(stored / "exported.zip", lambda document: document["unfinished_train"].append(stray))
    lab = Lab(stored / "sessions.sqlite")
    yield (
        lab,
        lab.sessions().get(1 if request.param == "database" else lab.import_session(lab.sessions(), export)),
    )
    lab.close()


def test_rows_get_labels_and_the_most_cautious_origin_and_fits_are_still_theirs(opened):
    lab, session = opened
    experiment = session.experiment
    assert (experiment.off_topic, len(experiment.waiting)) == ((Row.of({"text": "asdf", "ticket": "8"}),), 1)
    assert {example.origin for example in (*experiment.train, *experiment.test)} == {Origin.UNKNOWN}
    assert [experiment.is_source_of(*fit) for fit in session.fits.items()] == [True] * 7
    assert experiment.run_key in {run.run_key for run in session.runs}

    versions = lab.versions(lab.sessions(), session.id)
    (version,) = versions.all()
    assert version.max_error == versions.experiment(1).max_error == version.evidence["rule"]["max_error"] > 0
    assert versions.experiment(1).train == experiment.train

    given_again = [example.labelled(example.labels, Origin.EXAMPLE) for example in experiment.test]
    assert [e.origin for e in adding.with_rows(experiment, given_again, "test").test] == [Origin.TEST] * 4


@pytest.mark.parametrize("number", "123")
def test_a_database_is_copied_aside_once_before_it_is_migrated(number, tmp_path):
    def dump(path):
        with closing(sqlite3.connect(path)) as connection:
            return list(connection.iterdump())

    path = shutil.copy(STORED.with_name(number) / "sessions.sqlite", tmp_path)
    before = dump(path)
    Database(tmp_path / "new.sqlite")
    for _ in range(2):
        sessions = Sessions(Database(Path(path)))
    (copy,) = tmp_path.glob("*.before-*")
    assert (copy.name, dump(copy)) == ("sessions.sqlite.before-format-4", before)
    for item in sessions.listing():
        session = sessions.get(item.id)
        experiment = session.experiment
        assert item.examples == len(experiment.train) > 0
        assert Snapshot.of(experiment).experiment == experiment  # which checks every id and name
        for step in session.steps:
            ids = {each.name: each.id for each in step.earlier.class_list}
            assert all(ids.get(each.name, each.id) == each.id for each in experiment.class_list)
