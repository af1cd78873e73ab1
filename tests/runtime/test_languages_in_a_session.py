"""A session is tied to its model from the start, and still follows its texts' language."""

import pytest

from fewshot_core.app.policy import Policy
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.core.errors import ModelError
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.runtime.languages import MULTILINGUAL_MODEL, MULTILINGUAL_SENTENCE_MODEL
from fewshot_core.runtime.text_vectors import SMALL_SENTENCE_MODEL
from fewshot_core.store.records import Session

from ..support.app import cards, settled
from ..support.engine import LABELS, TEXTS, examples
from .test_languages import ENGLISH_MODEL, SPANISH, named_models  # noqa: F401 (a fixture)

IN_ENGLISH = tuple(examples(TEXTS[:12], LABELS[:12]))
IN_SPANISH = tuple(examples(SPANISH, ["positive"] * 3 + ["negative"] * 3))


@pytest.fixture
def workspace(lab, named_models, monkeypatch):  # noqa: F811
    monkeypatch.setattr("fewshot_core.app.lab.load_backbone", named_models)
    lab.policy = Policy()
    experiment = Experiment.of(IN_ENGLISH, methods=("pv-zero",)).with_default_prompt()
    return Workspace(lab, lab.sessions(), Session("Reviews", experiment))


def chosen(workspace, train=None, **changes):
    workspace.edit(lambda e: e.with_examples(train).with_setup(**changes))
    settled(workspace)
    return workspace.experiment.model, workspace.experiment.templates[0]


def test_the_default_model_and_prompt_follow_the_examples_there_and_back(workspace):
    assert chosen(workspace) == (ENGLISH_MODEL, "{text} It was {mask}.")
    assert chosen(workspace, train=IN_SPANISH) == (MULTILINGUAL_MODEL, "{text} Fue {mask}.")
    assert any("in Spanish" in note for note in cards(settled(workspace))["pv-zero"].notes)
    workspace.sync()
    stored = workspace.autosave.sessions.get(workspace.autosave.id).experiment
    assert (stored.model, stored.setup.model_is_default) == (MULTILINGUAL_MODEL, True)
    workspace.undo()
    assert chosen(workspace) == (ENGLISH_MODEL, "{text} It was {mask}.")
    assert workspace.experiment.setup.own_templates == ()


def test_what_the_user_chose_stays(workspace):
    own = ("{text} Qué {mask}.",)
    assert chosen(workspace, train=IN_SPANISH, templates=own) == (MULTILINGUAL_MODEL, *own)
    named = {"model": ENGLISH_MODEL, "revision": None, "model_is_default": False}
    assert chosen(workspace, **named) == (ENGLISH_MODEL, *own)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, MULTILINGUAL_MODEL),
        ({"FEWSHOT_MODELS": "one/model,another/model"}, None),
        ({"FEWSHOT_MODELS": f"one/model,{MULTILINGUAL_MODEL}"}, MULTILINGUAL_MODEL),
        ({"FEWSHOT_MODEL": "one/model"}, None),
    ],
)
def test_a_host_switches_only_to_a_model_that_it_allows(monkeypatch, variables, expected):
    for name in ("FEWSHOT_MODEL", "FEWSHOT_MODELS"):
        monkeypatch.setenv(name, variables.get(name, ""))
    policy = Policy.for_host("192.0.2.1")
    assert policy.wanted_model(Experiment.of(IN_SPANISH)) == (expected, None)
    policy.check_model(expected, ENGLISH_MODEL)


def test_a_host_accepts_the_sentence_models_that_auto_stands_for_and_no_other(monkeypatch):
    def check(model):
        Policy.for_host("192.0.2.1").check_settings("consprompt", {"sentence_model": model})

    monkeypatch.delenv("FEWSHOT_MODELS", raising=False)
    check(SMALL_SENTENCE_MODEL)
    check(MULTILINGUAL_SENTENCE_MODEL)
    monkeypatch.setenv("FEWSHOT_MODELS", ENGLISH_MODEL)
    for refused in (MULTILINGUAL_SENTENCE_MODEL, "someone/else"):
        with pytest.raises(ModelError, match="cannot be changed here"):
            check(refused)
