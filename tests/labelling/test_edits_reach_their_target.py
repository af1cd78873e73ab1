"""A user edits a filtered and sorted screen, on and off line, while columns and classes change under it.

Every edit reaches the row or class that was on the screen when it was made, or is refused with a message.
"""

import copy
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from fewshot_core.app import prompting
from fewshot_core.app.lab import Lab
from fewshot_core.app.session.state import State
from fewshot_core.core.errors import InputError
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import classes, row_table
from fewshot_core.labelling.sources import choose_column
from fewshot_core.readers import Columns
from fewshot_core.store.records import Session
from fewshot_core.store.sessions import STORED_UNDO_STEPS

from ..support.sessions import with_file

PLACES = st.integers(0, 99)


@dataclass
class Work:
    """What the user believes they have. Rows and classes go by tokens that no edit changes."""

    rows: dict = field(default_factory=dict)  # "subject", "body", "class" and "file", by ticket
    classes: dict = field(default_factory=dict)  # "name", and any "description" and "words", by token
    text_column: dict = field(default_factory=dict)  # by file


class User(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.lab = Lab(Path(self.folder.name, "sessions.db"))
        self.work = Work(classes={name: {"name": name} for name in ("no", "yes", "maybe")})
        self.count = 0
        experiment = Experiment.of(methods=())
        for file, kind in enumerate(("examples", "test"), 1):
            experiment = with_file(experiment, self.file(file), kind, columns=Columns("subject", "", "label"))
        self.state = State(self.lab, self.lab.sessions(), Session("Mine", experiment))
        self.first = {each.name: each for each in experiment.class_list}
        self.screen = experiment, copy.deepcopy(self.work)
        self.earlier, self.outbox = [], []
        self.is_online, self.search, self.is_descending = True, "", False

    def teardown(self):
        self.lab.close()
        self.folder.cleanup()

    def fresh(self, stem):
        self.count += 1
        return f"{'zyxcba'[self.count % 6]}{stem}{self.count}"  # so that each edit reorders the screen

    def file(self, file):
        self.work.text_column[file] = "subject"
        lines = ["ticket,subject,body,label"]
        for token in [*self.work.classes] * 2:
            ticket, subject, body = (self.fresh(stem) for stem in ("ticket", "subject", "body"))
            self.work.rows[ticket] = {"subject": subject, "body": body, "class": token, "file": file}
            lines.append(f"{ticket},{subject},{body},{token}")
        return "\n".join(lines)

    def row_on_screen(self, place):
        shown = sorted((line.example for line in self.screen[0].table), reverse=self.is_descending)
        shown = [example for example in shown if self.search in example.row.text] or shown
        example = shown[place % len(shown)]
        return example.id, example.row.get("ticket")

    def class_on_screen(self, place):
        experiment, work = self.screen
        shown = sorted(experiment.class_list, key=lambda each: each.name)
        own = shown[place % len(shown)]
        return own.id, next(token for token, each in work.classes.items() if each["name"] == own.name)

    def send(self, change, expect):
        """`expect` changes the user's picture, and raises KeyError if its row or class is gone."""
        self.outbox.append((change, expect))
        if self.is_online:
            self.come_online()

    @rule()
    def go_offline(self):
        self.is_online = False

    @rule()
    def come_online(self):
        for change, expect in self.outbox:
            wanted, before = copy.deepcopy(self.work), self.state.experiment
            try:
                expect(wanted)
            except KeyError:
                with pytest.raises(InputError, match="not made"):
                    self.state.edit(change, "an edit")
                continue
            self.state.edit(change, "an edit")
            if self.state.experiment != before:
                self.earlier.append(self.work)
            self.work = wanted
        self.outbox, self.is_online = [], True
        self.screen = self.state.experiment, copy.deepcopy(self.work)

    @rule(search=st.sampled_from(["", "1", "body", "typed"]), is_descending=st.booleans())
    def filter_and_sort(self, search, is_descending):
        self.search, self.is_descending = search, is_descending

    @rule(place=PLACES)
    def type_a_text(self, place):
        (row_id, ticket), typed = self.row_on_screen(place), self.fresh("typed")

        def expect(work):
            row = work.rows[ticket]
            row[work.text_column[row["file"]]] = typed

        self.send(lambda e: row_table.set_cell(e, row_id, "text", typed), expect)

    @rule(place=PLACES)
    def delete_a_test(self, place):
        row_id, ticket = self.row_on_screen(place)
        if self.screen[1].rows[ticket]["file"] == 2:
            self.send(lambda e: row_table.delete_rows(e, [row_id]), lambda work: work.rows.pop(ticket, None))

    @rule(file=st.integers(1, 2), column=st.sampled_from(["subject", "body"]))
    def choose_a_text_column(self, file, column):
        if any(row["file"] == file for row in self.work.rows.values()) and not self.outbox:
            self.send(
                lambda e: choose_column(e, file, "text", column),
                lambda work: work.text_column.update({file: column}),
            )

    @rule(place=PLACES, attribute=st.sampled_from(["name", "description", "words"]))
    def edit_a_class(self, place, attribute):
        (class_id, token), typed = self.class_on_screen(place), self.fresh(attribute)
        edit = {
            "name": classes.rename_class,
            "description": classes.describe_class,
            "words": prompting.with_label_words,
        }[attribute]
        self.send(
            lambda e: edit(e, class_id, typed), lambda work: work.classes[token].update({attribute: typed})
        )

    @rule(place=PLACES)
    def merge_two_classes(self, place):
        (class_id, gone), (_, kept) = self.class_on_screen(place), self.class_on_screen(place + 1)
        if len(self.work.classes) < 3 or self.outbox:
            return
        name = self.work.classes[kept]["name"]

        def expect(work):
            both = [each.get("description") for token, each in work.classes.items() if token in (gone, kept)]
            work.classes[kept]["description"] = " ".join(filter(None, both)) or None
            del work.classes[gone]
            for row in work.rows.values():
                row["class"] = kept if row["class"] == gone else row["class"]

        self.send(lambda e: classes.rename_class(e, class_id, name), expect)

    @rule()
    def undo(self):
        if self.earlier and self.is_online:
            self.state.undo()
            self.work = self.earlier.pop()
            self.come_online()

    @rule()
    def restart(self):
        self.state = State(self.lab, self.lab.sessions(), self.lab.sessions().get(1))
        self.earlier = self.earlier[-STORED_UNDO_STEPS:]

    @invariant()
    def the_store_holds_what_the_user_believes(self):
        stored, work = self.lab.sessions().get(1).experiment, self.work
        assert stored == self.state.experiment
        assert {each.name for each in stored.class_list} == {each["name"] for each in work.classes.values()}
        for token, wanted in work.classes.items():
            own, first = stored.class_named(wanted["name"]), self.first[token]
            assert (own.id, own.key, own.colour) == (first.id, first.key, first.colour)
            assert own.description == wanted.get("description")
            assert "words" not in wanted or own.label_words == (wanted["words"],)
        assert [line.example.row.get("ticket") for line in stored.table] == list(work.rows)
        for line, wanted in zip(stored.table, work.rows.values(), strict=True):
            text = work.text_column[wanted["file"]]
            other = "body" if text == "subject" else "subject"
            assert (line.example.row.text, line.example.row.get(other)) == (wanted[text], wanted[other])
            assert line.example.label == work.classes[wanted["class"]]["name"]


def explore():
    chosen = settings(
        derandomize=True, database=None, deadline=None, phases=[Phase.generate], print_blob=False
    )
    run_state_machine_as_test(User, settings=settings(chosen, max_examples=15, stateful_step_count=30))


def test_every_edit_reaches_what_was_on_the_screen_or_is_refused():
    explore()


def test_an_edit_queued_for_a_class_that_a_queued_merge_removes_is_refused():
    user = User()
    user.go_offline()
    user.merge_two_classes(0)
    user.edit_a_class(0, "description")
    user.come_online()
    user.the_store_holds_what_the_user_believes()
    assert not user.state.experiment.descriptions
    user.teardown()


def test_it_notices_a_class_that_is_found_by_its_place_in_the_sorted_list(monkeypatch):
    def by_place(experiment, class_id):
        shown = sorted(experiment.class_list, key=lambda each: each.name)
        return shown[(class_id - 1) % len(shown)]

    monkeypatch.setattr(Experiment, "class_with_id", by_place)
    with pytest.raises(AssertionError):
        explore()
