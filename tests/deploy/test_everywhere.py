"""One classifier answers in the page's file, `predict`, Python, `/predict`, a version and a saved folder."""

import csv
import io
import zipfile
from itertools import pairwise
from types import SimpleNamespace

import gradio as gr
import pytest

from fewshot_core import HandOver, load
from fewshot_core.app.endpoint import serve
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.starters import starters
from fewshot_core.app.use import versions
from fewshot_core.app.use.classifiers import version_classifier, zipped
from fewshot_core.app.use.file_in_use import FileInUse
from fewshot_core.app.use.in_use import InUse, with_rate
from fewshot_core.app.use.labelled_file import CodedFile, as_download, label_file
from fewshot_core.app.use.user_files import LOOSE_ROWS, UserFile
from fewshot_core.core.errors import InputError, ModelError
from fewshot_core.core.progress import Monitor, Stopped, monitoring
from fewshot_core.core.rows import Example, Origin, Row
from fewshot_core.deploy.classifier import Classifier
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import classes, row_table
from fewshot_core.methods.base import Method
from fewshot_core.readers import Columns
from fewshot_core.store.records import Session
from ui import api

from ..shares.using import downloaded, ready
from ..support.app import settled
from ..support.messages import NONSENSE, messages, write_csv

ROWS = messages(300)
NONE_OF_THESE = ROWS[299][0]
TEXTS = [*dict(ROWS[240:290]), NONSENSE, NONE_OF_THESE]


def labelled(rows, origin=Origin.EXAMPLE):
    return tuple(Example(Row.of(text), label, origin=origin) for text, label in rows)


@pytest.fixture
def tickets(lab, tiny_model):
    """Session 1, with tests, unlabelled texts, a text that is none of these and a rate."""
    mixed = [(f"{a[:18]}{b[2:18]}", x) for (a, x), (b, _) in pairwise(ROWS[140:170])]
    experiment = Experiment.of(
        (*labelled(ROWS[:30]), Example(Row.of(NONE_OF_THESE), ())),
        labelled(ROWS[30:140] + mixed[:12]),
        methods=("embedding",),
        settings={"embedding": {"sentence_model": tiny_model}},
        unlabelled=[Row.of(text) for text, _ in ROWS[170:240]],
    )
    workspace = Workspace(lab, lab.sessions(), Session("Tickets", experiment))
    workspace.edit(lambda now: with_rate(now, "7%"))
    settled(workspace)
    yield workspace
    workspace.close()


@pytest.fixture
def endpoint(monkeypatch):
    def of(lab):
        found = []
        monkeypatch.setattr(gr, "api", lambda function, **_: found.append(function))
        api.add_endpoint(SimpleNamespace(lab=lab, sessions_of=lambda _: lab.sessions()))
        return lambda **arguments: found[0](**{"session": 1, "method": "embedding", **arguments})

    return of


def test_every_way_out_gives_the_same_labels_flags_and_columns(
    lab, open_lab, tickets, endpoint, fewshot, tmp_path
):
    use = InUse(lab, tickets)
    classifier = ready(use)
    file = write_csv(tmp_path / "new.csv", enumerate(TEXTS), "id,text")
    opened = FileInUse(use)
    opened.open_dropped(file.name, file.read_bytes(), Columns())
    in_page = downloaded(opened, tickets, ".csv")
    checked = write_csv(tmp_path / "checked.csv", [(NONE_OF_THESE, "(none of these)")])
    rows = list(csv.DictReader(in_page.decode("utf-8-sig").splitlines()))
    expected = [(r["prediction"], r["off_topic"] == "true", r["handed_over"] == "true") for r in rows]
    assert (rows[-1]["label"], rows[-1]["labelled_by"]) == ("(none of these)", "person")
    assert expected[-1][1:] == (True, False)
    expected[-1] = (*expected[-1][:2], True)  # for those who do not know that a person has seen it
    assert {flags[1:] for flags in expected} == {(False, False), (False, True), (True, True)}

    assert InUse(lab, tickets).save_version() == InUse(lab, tickets).save_version() == 1
    restarted = open_lab()
    for arguments in ({}, {"version": 1}):
        answers = endpoint(restarted)(texts=TEXTS, **arguments)["answers"]
        assert [(a["label"], a["off_topic"], a["handed_over"]) for a in answers] == expected

    version = version_classifier(restarted, versions.versions_of(lab, tickets).get(1))
    for name, source in {"download": classifier, "version": version}.items():
        zipfile.ZipFile(io.BytesIO(zipped(name, source.as_files()))).extractall(tmp_path)
        fewshot("predict", tmp_path / name, file, "--checked", checked, "--output", tmp_path / f"{name}.csv")
        assert (tmp_path / f"{name}.csv").read_bytes() == in_page
        found = HandOver(load(tmp_path / name)).decide(TEXTS)
        assert list(zip(found.predictions, found.off_topic, found.handed_over, strict=True)) == expected

    assert not opened.is_out_of_date(tickets.view())
    tickets.edit(lambda now: with_rate(now, ""))
    assert opened.is_out_of_date(tickets.view())
    assert ready(use).promise is None


def test_a_method_that_was_compared_still_counts_once_it_is_unticked(lab, tickets):
    use = InUse(lab, tickets)
    for methods in (("embedding", "majority"), ("embedding",)):
        tickets.edit(lambda now, methods=methods: now.with_setup(methods=methods))
        settled(tickets)
        assert ready(use).held_out.rivals == 2


def test_a_codebook_alone_labels_the_sessions_texts_with_their_columns(lab, tiny_model):
    own = {"blend": {"sentence_model": tiny_model}}
    experiment = starters()["survey"].experiment.with_setup(methods=("blend",), settings=own, max_error=0.2)
    workspace = Workspace(lab, lab.sessions(), Session("Survey", experiment))
    use = InUse(lab, workspace)
    assert ready(use).promise.source == "random rows"
    file = FileInUse(use)
    file.open_source(LOOSE_ROWS)
    header, *rows = csv.reader(io.StringIO(downloaded(file, workspace, ".csv").decode("utf-8-sig")))
    assert {"date", "segment", "prediction"} <= set(header)
    assert len(rows) >= len(experiment.waiting) + len(experiment.test)
    workspace.close()


def test_the_endpoint_takes_a_rate_of_its_own_and_refuses_bad_input(lab, tickets, endpoint):
    one = endpoint(lab)(text=TEXTS[0], max_error=0.5)
    assert {"label", "probabilities", "warnings", "fit", "out_of_date"} <= one.keys()
    assert not one["handed_over"]
    strict = endpoint(lab)(text=TEXTS[0], max_error=0.001)
    assert strict["handed_over"]
    assert "review" in strict["warnings"][0]
    for cause, arguments in {
        "text is empty": {"text": " "},
        "Text 2 is empty": {"texts": ["a", ""]},
        "either one text": {"text": "a", "texts": ["b"]},
        "at most 256": {"texts": ["a"] * 257},
        "Input 1": {"texts": [7]},
        "between 0 and 1": {"text": "a", "max_error": 5},
        "no fitted": {"text": "a", "method": "icl"},
    }.items():
        with pytest.raises(gr.Error, match=cause):
            endpoint(lab)(**arguments)


@pytest.mark.parametrize("typed", [0, 150, "-1", "five", "nan"])
def test_a_rate_that_is_none_is_refused(typed):
    with pytest.raises(InputError, match="above 0 and under 100"):
        with_rate(Experiment.of(), typed)


def test_a_file_that_was_stopped_goes_on_where_it_was(classifier, tmp_path, monkeypatch):
    class Stopping(Monitor):
        def progress(self, stage, fraction):
            if fraction > 0.7:
                raise Stopped

    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / "cache"))
    empty = Experiment.of()
    file = UserFile.dropped(
        "new.csv", write_csv(tmp_path / "new.csv", ROWS[:200]).read_bytes(), empty, Columns()
    )

    def label():
        return as_download([CodedFile(label_file(Classifier.of(classifier), file, empty), empty)], ".csv")

    whole = label()
    with pytest.raises(Stopped), monitoring(Stopping()):
        label()
    asked, predict = [], Method.predict_proba
    monkeypatch.setattr(Method, "predict_proba", lambda self, rows: asked.extend(rows) or predict(self, rows))
    assert label() == whole
    assert [row.text for row in asked if row.text in dict(ROWS)] == [text for text, _ in ROWS[128:200]]


def test_restoring_brings_back_the_fit_and_its_rate_and_loses_no_label(lab, tickets):
    InUse(lab, tickets).save_version()
    key, (example, test) = tickets.current_fit("embedding")[1], labelled(ROWS[290:292], Origin.RANDOM)
    assert versions.restore(lab, tickets, 1) is None
    tickets.edit(lambda now: row_table.add_rows(row_table.add_rows(now, "train", [example]), "test", [test]))
    tickets.edit(lambda now: with_rate(now, 30))
    latest = tickets.experiment

    copy = versions.restore(lab, tickets, 1)
    now = settled(tickets).experiment
    assert (tickets.current_fit("embedding")[1], now.max_error) == (key, 0.07)
    assert (now.test[-1], now.waiting[-1].row) == (test, example.row)
    kept = lab.sessions().get(2)
    assert (kept.name, kept.experiment.train) == (copy, latest.train)
    tickets.undo()
    assert tickets.experiment == latest


def test_a_version_outlives_edits_sweeps_and_an_export(lab, open_lab, tickets, tmp_path):
    sessions, saved, texts = lab.sessions(), versions.versions_of(lab, tickets), [{"text": t} for t in TEXTS]
    InUse(lab, tickets).save_version()
    before = serve(lab, sessions, 1, "embedding", texts)
    tickets.edit(lambda now: classes.rename_class(now, now.class_named("billing").id, "money"))
    settled(tickets)
    with lab.database.writing() as db:
        db.execute("UPDATE fits SET created_at = ''")
    restarted = open_lab()  # which sweeps
    assert serve(restarted, sessions, 1, "", texts, version=1).verdicts == before.verdicts
    assert "money" in serve(restarted, sessions, 1, "embedding", texts).verdicts[0].probabilities

    assert InUse(lab, tickets).save_version() == 2
    many = tickets.experiment.with_examples(test=tickets.experiment.test * 3)
    study = versions.comparing(lab, *saved.all(), many)
    assert study.subject.startswith("among a random 300 of the 467 texts")
    assert {(change.before, change.after) for change in study.run(many)} == {("billing", "money")}

    with (export := tmp_path / "export.zip").open("wb") as file:
        lab.write_export(sessions, 1, file)
    elsewhere = open_lab(tmp_path / "elsewhere.db")
    number = elsewhere.import_session(theirs := elsewhere.sessions(), export)
    assert serve(elsewhere, theirs, number, "", texts, version=1).verdicts == before.verdicts

    with pytest.raises(InputError, match="The latest is 2"):
        saved.get(3)
    with pytest.raises(InputError, match="no session 1"):
        serve(lab, lab.sessions("stranger"), 1, "", texts, version=1)
    saved.add("embedding", before.fit_key, {"rule": {"sentence_model": str(tmp_path)}}, tickets.experiment)
    with pytest.raises(ModelError, match="not offered here"):
        serve(open_lab(hosted=True), sessions, 1, "", texts, version=3)
