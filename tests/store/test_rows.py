"""Rows are stored as they were edited, and only those that changed are written."""

import random
from dataclasses import replace

from fewshot_core.core.rows import Row
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import pool, row_table
from fewshot_core.store.records import Session
from fewshot_core.store.rows import write_rows

from ..support.messages import messages

TRUTH = dict(messages(200))
ROWS = [Row.of({"text": text, "ticket": f"T{n}"}) for n, text in enumerate(TRUTH)]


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
        assert [x.example.id for x in saved.experiment.table] == [
            x.example.id for x in wanted.experiment.table
        ]

    before = pool.with_texts(Experiment(), ROWS)
    session_id = sessions.create(Session("Pool", before))
    with lab.database.writing() as db:
        write_rows(db, session_id, before.table, pool.with_answer(before, 100, ["a"], False).table)
        assert db.conn.total_changes == 1
