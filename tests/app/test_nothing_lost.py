"""A user's edits, tabs, restarts and deletes at random, against a plain model of what they have."""

import copy
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from fewshot_core.app.endpoint import serve
from fewshot_core.app.lab import Lab
from fewshot_core.app.policy import Policy
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import row_table
from fewshot_core.labelling.sources import choose_column
from fewshot_core.readers import Columns
from fewshot_core.store.records import Session
from fewshot_core.store.sessions import Sessions

from ..support.app import cards, settled
from ..support.sessions import with_file

TABS, PLACES = st.integers(0, 1), st.integers(0, 99)
COLUMNS = {"mood": ["glad", "sad"], "team": ["north", "south"]}


@dataclass
class Work:
    """What the user has in a session. A row is its split and its cells by column."""

    rows: list
    label_column: str = "mood"
    words: dict = field(default_factory=dict)
    templates: set = field(default_factory=set)

    def matches(self, experiment):
        found = [
            (line.split, {**line.example.row.as_dict(), self.label_column: line.example.label})
            for line in experiment.table
        ]
        assert found == self.rows
        words = {**experiment.setup.spare_words, **experiment.label_words}
        assert {label: words[label] for label in self.words} == self.words
        assert self.templates <= set(experiment.setup.own_templates)

    @property
    def shares(self):
        labels = [cells[self.label_column] for split, cells in self.rows if split == "train"]
        return {label: labels.count(label) / len(labels) for label in sorted(set(labels))}


@dataclass
class Tab:
    workspace: Workspace
    session: int
    work: Work
    base: Work  # the session as this tab last saw it saved
    earlier: list = field(default_factory=list)


class User(RuleBasedStateMachine):
    model = None

    def __init__(self):
        super().__init__()
        self.folder, self.count = tempfile.TemporaryDirectory(), 0
        self.lab = self.start()
        content, rows = self.file("train", 8)
        experiment = with_file(
            Experiment.of(methods=("majority", "pv-zero")), content, columns=Columns("text", "", "mood")
        )
        settled(first := Workspace(self.lab, self.lab.sessions(), Session("Mine", experiment)))
        first.close()
        self.stored, self.queries = {1: Work(rows)}, {1: []}
        self.tabs = [self.opened(1), self.opened(1)]

    def teardown(self):
        self.lab.close()
        self.folder.cleanup()

    def start(self):
        return Lab(Path(self.folder.name, "sessions.db"), Policy(model=self.model))

    def opened(self, number):
        workspace = Workspace(self.lab, self.lab.sessions(), self.lab.sessions().get(number))
        settled(workspace)
        return Tab(workspace, number, copy.deepcopy(self.stored[number]), copy.deepcopy(self.stored[number]))

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def file(self, split, size):
        rows = [
            {
                "text": self.fresh("A message, number "),
                "mood": COLUMNS["mood"][n % 2],
                "team": COLUMNS["team"][n // 2 % 2],
            }
            for n in range(size)
        ]
        source = "\n".join("\t".join(cells) for cells in [rows[0], *(row.values() for row in rows)])
        return source, [(split, row) for row in rows]

    def saved(self, tab):
        """After a write: to its own session, or to a copy if that has moved on or gone."""
        number, latest = tab.workspace.autosave.id, self.stored.get(tab.session)
        if number != tab.session:
            assert tab.workspace.view().notice
            self.queries[number] = list(self.queries.get(tab.session, []))
        else:
            assert latest in (tab.base, tab.work), "another tab's work was overwritten"
        tab.session, tab.base = number, copy.deepcopy(tab.work)
        self.stored[number] = copy.deepcopy(tab.work)

    def edit(self, number, change, expect):
        tab, before = self.tabs[number], self.tabs[number].workspace.experiment
        earlier = copy.deepcopy(tab.work)
        expect(tab.work)
        tab.workspace.edit(change)
        if tab.workspace.experiment != before:
            tab.earlier.append(earlier)
            self.saved(tab)

    def row(self, number, place):
        lines = self.tabs[number].workspace.experiment.table
        return place % len(lines), lines[place % len(lines)].example.id

    @rule(number=TABS, place=PLACES, is_label=st.booleans())
    def edit_a_cell(self, number, place, is_label):
        (index, row), column = self.row(number, place), self.tabs[number].work.label_column
        name, value = ("label", COLUMNS[column][place % 2]) if is_label else ("text", self.fresh("Typed "))
        cell = {column if is_label else "text": value}
        if index >= 4:  # the first four keep every class in being
            self.edit(
                number,
                lambda e: row_table.set_cell(e, row, name, value),
                lambda w: w.rows[index][1].update(cell),
            )

    @rule(number=TABS, place=PLACES)
    def delete_a_row(self, number, place):
        index, row = self.row(number, place)
        if index >= 4:
            self.edit(number, lambda e: row_table.delete_rows(e, [row]), lambda work: work.rows.pop(index))

    @rule(number=TABS, split=st.sampled_from(["train", "test"]), size=st.sampled_from([4, 30]))
    def upload(self, number, split, size):
        content, rows = self.file(split, size)
        kind = "test" if split == "test" else "examples"
        # The file has both columns, and must be read by the one that the session's files are read by.
        self.edit(number, lambda e: with_file(e, content, kind), lambda work: work.rows.extend(rows))

    @rule(number=TABS, column=st.sampled_from(list(COLUMNS)))
    def choose_the_label_column(self, number, column):
        def in_every_source(experiment):
            for source in experiment.sources:
                experiment = choose_column(experiment, source.id, "label", column)
            return experiment

        self.edit(number, in_every_source, lambda w: setattr(w, "label_column", column))

    @rule(number=TABS, which=st.integers(0, 1))
    def type_a_label_word(self, number, which):
        words = {COLUMNS[self.tabs[number].work.label_column][which]: (self.fresh("word"),)}
        self.edit(
            number,
            lambda e: e.with_label_words(words),
            lambda w: w.words.update(words),
        )

    @rule(number=TABS)
    def write_a_template(self, number):
        template = self.fresh("{text} {mask} ")
        self.edit(number, lambda e: e.with_setup(templates=(template,)), lambda w: w.templates.add(template))

    @rule(number=TABS)
    def take_advice(self, number):
        advised = {"templates": ("{text} It was {mask}.",), "prompt_was_chosen": True}
        self.edit(number, lambda e: e.with_setup(**advised), lambda _: None)

    @rule(number=TABS)
    def undo(self, number):
        if (tab := self.tabs[number]).earlier:
            tab.workspace.undo()
            tab.work = tab.earlier.pop()
            self.saved(tab)

    @rule(number=TABS)
    def save_a_query(self, number):
        tab, text = self.tabs[number], self.fresh("Query ")
        tab.workspace.ask({"text": text})
        assert tab.workspace.save_query()
        self.saved(tab)
        self.queries[tab.session].append(text)

    @rule(number=TABS, place=PLACES)
    def open_a_session(self, number, place):
        if self.stored:
            self.tabs[number].workspace.close()
            self.tabs[number] = self.opened(list(self.stored)[place % len(self.stored)])

    @rule(place=PLACES)
    def delete_a_session(self, place):
        if len(self.stored) > 1:
            self.lab.sessions().delete(number := list(self.stored)[place % len(self.stored)])
            del self.stored[number], self.queries[number]

    @rule()
    def restart(self):
        self.lab.close()
        self.lab = self.start()
        self.tabs = [
            self.opened(tab.session if tab.session in self.stored else min(self.stored)) for tab in self.tabs
        ]

    @invariant()
    def nothing_is_lost_and_nothing_is_stale(self):
        sessions = self.lab.sessions()
        for tab in self.tabs:
            view = settled(tab.workspace)
            tab.work.matches(view.experiment)
            score = cards(view)["majority"].score
            scored = [cells[tab.work.label_column] for split, cells in tab.work.rows if split == "test"]
            assert not scored or score.truths == scored
            assert not scored or np.allclose(score.probabilities[0], list(tab.work.shares.values()))
        assert {item.id for item in sessions.listing()} == set(self.stored)
        for number, work in self.stored.items():
            session = sessions.get(number)
            work.matches(session.experiment)
            assert [query.row.text for query in session.queries] == self.queries[number]
            assert [self.lab.fits.seconds(key) is not None for key in session.fits.values()] == [True, True]
            served = serve(self.lab, sessions, number, "majority", [{"text": "Hi"}])
            assert not served.is_out_of_date
            for given in (*served.verdicts, *(q.predictions["majority"] for q in session.queries)):
                assert given.probabilities == pytest.approx(work.shares)


def explore(tiny_model):
    User.model = tiny_model
    chosen = settings(
        derandomize=True, database=None, deadline=None, phases=[Phase.generate], print_blob=False
    )
    run_state_machine_as_test(User, settings=settings(chosen, max_examples=8, stateful_step_count=20))


pytestmark = pytest.mark.slow


def test_nothing_is_ever_lost_or_stale(tiny_model):
    explore(tiny_model)


def follow(tiny_model, *steps):
    User.model = tiny_model
    user = User()
    try:
        for name, *arguments in steps:
            getattr(user, name)(*arguments)
            user.nothing_is_lost_and_nothing_is_stale()
    finally:
        user.teardown()


def test_it_notices_an_edit_that_rebuilds_the_table_from_the_rows_on_screen(tiny_model, monkeypatch):
    set_cell = row_table.set_cell

    def from_the_screen(*given):
        edited = set_cell(*given)
        return row_table.with_lines(edited, edited.table[:10])

    monkeypatch.setattr(row_table, "set_cell", from_the_screen)
    with pytest.raises(AssertionError, match="number 11"):
        follow(tiny_model, ("upload", 0, "train", 4), ("edit_a_cell", 0, 5, False))


def test_it_notices_a_write_without_the_version_check(tiny_model, monkeypatch):
    row = Sessions._row
    monkeypatch.setattr(Sessions, "_row", lambda self, db, number, version=None: row(self, db, number))
    with pytest.raises(AssertionError, match="overwritten"):
        follow(tiny_model, ("edit_a_cell", 0, 5, False), ("edit_a_cell", 1, 6, False))
