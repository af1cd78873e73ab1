"""Files of every kind, keys, moves, versions, copies and restarts at random, against a plain model.

No text or label that the user gave disappears unless they deleted it, and none is doubled.
"""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from fewshot_core.app.bringing import IncomingFile, bring
from fewshot_core.app.lab import Lab
from fewshot_core.app.policy import Policy
from fewshot_core.app.session.label_queue import LabelQueue
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.use import versions
from fewshot_core.app.use.in_use import InUse
from fewshot_core.core.rows import Row
from fewshot_core.core.writing.spreadsheet import table_bytes
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import adding, classes, row_table
from fewshot_core.store.records import Session
from fewshot_core.store.sessions import STORED_UNDO_STEPS

from ..support.app import settled
from ..support.sessions import ids_of, renamed_class

PLACES = st.integers(0, 99)
FORMATS = st.sampled_from([".csv", ".tsv", ".xlsx", ".jsonl"])
FIXED = 4  # the first rows keep both classes in being


def file_of(suffix, table):
    if suffix == ".jsonl":
        return "\n".join(json.dumps(dict(zip(table[0], row, strict=True))) for row in table[1:])
    return table_bytes(f"file{suffix}", table)


def unpinned(experiment):
    return experiment.with_setup(model=None, revision=None, model_is_default=False)


def labels_by_text(experiment):
    examples = [line.example for line in experiment.table]
    found = {example.row.text: example.labels for example in examples}
    assert len(found) == len(examples), "a text was doubled"
    return found


class User(RuleBasedStateMachine):
    model = None

    def __init__(self):
        super().__init__()
        self.folder, self.count = tempfile.TemporaryDirectory(), 0
        self.lab = self.start()
        self.given = {}  # each text's labels
        self.elsewhere = {}  # the same, for every other session
        self.earlier, self.files, self.versions = [], [], []
        self.looked_over = set()  # tests that were there when another was moved
        self.open(Session("Mine", Experiment.of(methods=("majority",))))
        self.add_a_file("examples", ".csv", FIXED)
        self.add_a_file("pile", ".csv", 6)
        self.earlier.clear()

    def teardown(self):
        settled(self.workspace)
        self.workspace.close()
        self.lab.close()
        self.folder.cleanup()

    def start(self):
        return Lab(Path(self.folder.name, "sessions.db"), Policy(model=self.model))

    def open(self, session):
        self.workspace = Workspace(self.lab, self.lab.sessions(), session)
        self.queue = LabelQueue(self.lab, self.workspace)

    def go_on_in(self, copy):
        settled(self.workspace)
        self.workspace.close()
        self.elsewhere[self.workspace.autosave.id] = dict(self.given)
        self.open(self.lab.sessions().get(copy))
        self.earlier.clear()

    def act(self, action, changes=(), deleted=()):
        before, model = self.workspace.experiment, (dict(self.given), set(self.looked_over))
        action()
        self.given.update(changes)
        for text in deleted:
            del self.given[text]
        if unpinned(self.workspace.experiment) != unpinned(before):
            self.earlier.append(model)

    def edit(self, change, changes=(), deleted=()):
        self.act(lambda: self.workspace.edit(change), changes, deleted)

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    @property
    def classes(self):
        return list(self.workspace.experiment.class_names) or ["glad", "sad"]

    def one_of(self, examples, place):
        free = [example for example in examples if example.id > FIXED]
        return free[place % len(free)] if free else None

    def any_row(self, place):
        return self.one_of([line.example for line in self.workspace.experiment.table], place)

    def take(self, source, rows):
        changes = {text: labels for text, labels in rows.items() if self.given.get(text) is None}
        self.edit(bring(self.workspace.experiment, source).change, changes)

    @rule(kind=st.sampled_from(["examples", "test", "pile"]), suffix=FORMATS, size=st.sampled_from([2, 6]))
    def add_a_file(self, kind, suffix, size):
        rows = {
            self.fresh("@acme, a message with the number "): None
            if kind == "pile"
            else (self.classes[n % 2],)
            for n in range(size)
        }
        table = [["text", "label"], *([text, *(labels or [""])] for text, labels in rows.items())]
        table = [row[:1] for row in table] if kind == "pile" else table
        self.files.append((IncomingFile(file_of(suffix, table), f"file{suffix}", kind), rows))
        self.take(*self.files[-1])

    @rule(place=PLACES)
    def add_a_file_again(self, place):
        self.take(*self.files[place % len(self.files)])

    @rule(place=PLACES, suffix=FORMATS)
    def add_corrections(self, place, suffix):
        row, label = self.any_row(place), self.classes[place % 2]
        texts = [self.fresh("A corrected message with the number "), *([row.row.text] if row else [])]
        table = [["text", "prediction", "correction"], *([text, self.classes[0], label] for text in texts)]
        source = IncomingFile(file_of(suffix, table), f"back{suffix}", "corrections")
        self.edit(bring(self.workspace.experiment, source).change, dict.fromkeys(texts, (label,)))

    @rule()
    def add_a_codebook(self):
        self.edit(lambda e: classes.with_codebook(e, {self.classes[0]: self.fresh("About ")}))

    @rule(place=PLACES, count=st.integers(0, 2), is_random=st.booleans())
    def key_labels(self, place, count, is_random):
        experiment = self.workspace.experiment
        if example := self.one_of(experiment.waiting, place):
            labels = tuple(sorted(self.classes[: count if experiment.is_multi_label else min(count, 1)]))
            self.act(
                lambda: self.queue.label(example.id, ids_of(experiment, *labels), is_random),
                {example.row.text: labels},
            )

    @rule(place=PLACES)
    def take_a_label_back(self, place):
        if example := self.any_row(place):
            self.act(lambda: self.queue.take_back([example.id]), {example.row.text: None})
            self.looked_over.discard(example.row.text)

    @rule()
    def allow_several_labels(self):
        self.edit(lambda e: classes.with_several_labels(e, True))

    @rule(place=PLACES)
    def move_a_test(self, place):
        tests = self.workspace.experiment.test
        if test := self.one_of(tests, place):
            self.edit(lambda e: adding.with_label(e, Row.of(test.row.text), test.labels))
            self.looked_over |= {example.row.text for example in tests}

    @rule(place=PLACES)
    def delete_a_row(self, place):
        if example := self.any_row(place):
            self.edit(lambda e: row_table.delete_rows(e, [example.id]), deleted=[example.row.text])
            self.looked_over.discard(example.row.text)

    @rule(which=st.integers(0, 1))
    def rename_a_class(self, which):
        old, new = self.classes[which], self.fresh("class ")
        renamed = {
            text: tuple(sorted(new if label == old else label for label in labels))
            for text, labels in self.given.items()
            if labels
        }
        self.edit(lambda e: renamed_class(e, old, new), renamed)

    @precondition(lambda self: self.earlier)
    @rule()
    def undo(self):
        self.workspace.undo()
        self.given, self.looked_over = self.earlier.pop()

    @rule()
    def save_a_version(self):
        is_scored = settled(self.workspace).cards[0].score  # Majority cannot give a text several labels
        if is_scored and InUse(self.lab, self.workspace).save_version() > len(self.versions):
            self.versions.append({text: own for text, own in self.given.items() if own})

    @precondition(lambda self: self.versions)
    @rule(place=PLACES)
    def restore(self, place):
        number, known = place % len(self.versions) + 1, {item.id for item in self.lab.sessions().listing()}
        self.act(lambda: versions.restore(self.lab, self.workspace, number))
        now = labels_by_text(self.workspace.experiment)
        assert self.versions[number - 1].items() <= now.items()
        if copies := {item.id for item in self.lab.sessions().listing()} - known:
            self.elsewhere[copies.pop()] = self.given
        else:
            assert all(now[text] == labels for text, labels in self.given.items() if labels is not None)
        assert set(self.given) <= set(now)
        self.given, self.looked_over = now, set()

    @rule()
    def duplicate(self):
        self.go_on_in(self.lab.sessions().duplicate(self.workspace.autosave.id))

    @rule()
    def export_and_import(self):
        path, sessions = Path(self.folder.name, "export.zip"), self.lab.sessions()
        path.write_bytes(self.lab.export_session(sessions, self.workspace.autosave.id))
        self.go_on_in(self.lab.import_session(sessions, path))

    @rule()
    def restart(self):
        keys = self.classes
        settled(self.workspace)
        self.lab.close()
        self.lab = self.start()
        self.open(self.lab.sessions().get(self.workspace.autosave.id))
        self.earlier = self.earlier[-STORED_UNDO_STEPS:]
        assert self.classes == keys

    @invariant()
    def nothing_is_lost_or_doubled_and_no_picked_test_is_fair(self):
        sessions, number = self.lab.sessions(), self.workspace.autosave.id
        stored = sessions.get(number).experiment
        assert labels_by_text(stored) == labels_by_text(self.workspace.experiment) == self.given
        assert not self.looked_over & {test.row.text for test in stored.test if test.origin.is_fair}
        assert len(self.lab.versions(sessions, number).all()) == len(self.versions)
        for other, given in self.elsewhere.items():
            assert labels_by_text(sessions.get(other).experiment) == given


pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def with_the_tiny_model(tiny_model):
    User.model = tiny_model


def test_no_label_is_ever_lost():
    chosen = settings(
        derandomize=True, database=None, deadline=None, phases=[Phase.generate], print_blob=False
    )
    run_state_machine_as_test(User, settings=settings(chosen, max_examples=6, stateful_step_count=20))


def follow(*steps):
    user = User()
    try:
        for name, *arguments in steps:
            getattr(user, name)(*arguments)
            user.nothing_is_lost_or_doubled_and_no_picked_test_is_fair()
    finally:
        user.teardown()
    return user


def test_the_rare_steps_in_a_row():
    user = follow(
        ("add_a_file", "test", ".xlsx", 6),
        ("save_a_version",),
        ("key_labels", 0, 1, True),
        ("key_labels", 0, 1, False),
        ("move_a_test", 1),
        ("rename_a_class", 0),
        ("export_and_import",),
        ("restore", 0),
        ("restart",),
        ("undo",),
        ("duplicate",),
    )
    assert (len(user.versions), len(user.elsewhere)) == (1, 3)


def test_it_notices_tests_that_replace_the_earlier_ones(monkeypatch):
    add = adding.with_lines_of

    def replacing(experiment, lines):
        return add(experiment.with_examples(test=()) if lines[0].split == "test" else experiment, lines)

    monkeypatch.setattr(adding, "with_lines_of", replacing)
    with pytest.raises(AssertionError, match="number"):
        follow(("add_a_file", "test", ".csv", 2), ("add_a_file", "test", ".csv", 2))
