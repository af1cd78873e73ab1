"""A student behind `fewshot serve`, in a process that has no torch, scipy or page."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from huggingface_hub import InferenceClient

from fewshot_core.deploy.http import limits

from ..student.made import FRESH, KNOWN_OFF_TOPIC, NONSENSE
from ..support.messages import write_csv
from .running import Running, without

pytestmark = pytest.mark.slow
SMALL = without(
    "torch", "transformers", "scipy", "sklearn", "gradio", "onnx", "pyarrow", "sqlite_utils", "pandas"
)
TEXTS = [*FRESH[:28], NONSENSE, KNOWN_OFF_TOPIC, "my late parcel " * 300]


@pytest.fixture(scope="module")
def server(student_folder):
    with Running(SMALL, student_folder) as running:
        yield running
    assert running.process.returncode == 0
    assert not any(word in running.log for word in ("parcel", "secret", "Traceback")), running.log


def test_every_way_in_answers_as_predict_does(server, student_folder, fewshot, tmp_path):
    file = write_csv(tmp_path / "texts.csv", [[text] for text in TEXTS], "text")
    wanted, _ = fewshot("predict", student_folder, file, "--json")
    assert {True, False} == set(wanted["handed_over"]) == set(wanted["off_topic"])
    with ThreadPoolExecutor(len(TEXTS)) as clients:
        at_once = list(clients.map(lambda text: server.ask("/predict", {"inputs": text})[1], TEXTS))
    for replies in (
        at_once,
        server.ask("/predict", {"inputs": [[text] for text in TEXTS], "truncate": True})[1],
        server.ask("/", {"inputs": TEXTS})[1],
        [InferenceClient(server.url, token="unused").text_classification(text) for text in TEXTS],
    ):
        for key, name in (("label", "predictions"), ("handed_over",) * 2, ("off_topic",) * 2):
            assert [reply[0][key] for reply in replies] == wanted[name]
        scores = [[entry["score"] for entry in reply] for reply in replies]
        np.testing.assert_allclose(scores, -np.sort(-np.array(wanted["probabilities"])), atol=1e-4)
        assert all([entry["applies"] for entry in reply] == [True, False] for reply in replies)


def test_the_clients_options_are_followed(server):
    _, plain = server.ask("/predict", {"inputs": [TEXTS[0]]})
    (top,) = InferenceClient(server.url, token="unused").text_classification(TEXTS[0], top_k=1)
    assert (top.label, top.score) == (plain[0]["label"], plain[0]["score"])
    _, raw = server.ask("/predict", {"inputs": TEXTS[0], "raw_scores": True})
    assert np.exp([entry["score"] for entry in raw]) == pytest.approx([entry["score"] for entry in plain])
    assert server.ask("/", {"inputs": TEXTS[0], "parameters": {"function_to_apply": "none"}})[1] == [raw]


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/predict", b"secret", 400, "Invalid JSON"),
        ("/predict", b"\xff\xfe", 400, "Invalid JSON"),
        ("/predict", b'{"inputs": "secret \\ud800"}', 400, "Invalid JSON"),
        ("/predict", b'{"inputs":' + b"[" * 9999, 400, "Invalid JSON"),
        ("/predict", {"text": "secret"}, 422, "inputs: Field required"),
        ("/predict", {"inputs": []}, 400, "no text"),
        ("/predict", {"inputs": [["secret"], [" "]]}, 400, "Text 2 is blank"),
        ("/predict", {"inputs": None}, 422, "neither a text"),
        ("/predict", {"inputs": ["secret", "b"]}, 422, "is a pair"),
        ("/predict", {"inputs": ["secret", "b", "c"]}, 422, "or a batch as"),
        ("/predict", {"inputs": [["secret"]] * 33}, 422, "at most 32"),
        ("/predict", {"inputs": "s" * 100_001}, 422, "over 100,000 characters"),
        ("/predict", {"inputs": "s" * limits.MAX_BODY_BYTES}, 413, "over 2,000,000 bytes"),
        ("/", {"inputs": "secret", "parameters": {"top_k": 0}}, 422, "parameters.top_k"),
        ("/", {"inputs": "secret", "parameters": {"function_to_apply": "sigmoid"}}, 422, "a softmax"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_refused_with_its_cause(server, path, body, status, words):
    found, reply = server.ask(path, body)
    assert (found, set(reply)) == (status, {"error", "error_type"})
    assert words in reply["error"]


def test_a_body_of_unstated_length_is_cut_off_at_the_limit(server):
    connection = server.connect()
    connection.request("POST", "/predict", iter([b" " * 100_000] * 21))
    assert connection.getresponse().status == 413
    assert server.ask("/health") == (200, "")


@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_health_checks_are_answered_where_tei_answers_them(server, method):
    connection = server.connect()
    for path in ("/", "/ping", "/health"):
        connection.request(method, path)
        reply = connection.getresponse()
        assert (reply.status, reply.read()) == (200, b"")


def test_it_describes_itself(server):
    _, info = server.ask("/info")
    assert (info["model_id"], info["model_sha"]) == ("student", None)
    assert info["model_type"]["classifier"]["id2label"] == {"0": "billing", "1": "shipping"}
    assert info["max_client_batch_size"] == 32
    _, described = server.ask("/openapi.json")
    assert set(described["paths"]) == {"/", "/predict", "/health", "/info", "/metrics"}
    assert "top_k" in json.dumps(described["paths"]["/"])
    status, page = server.ask("/docs")
    assert status == 200
    assert "//" not in page, "it names no other host"


def test_without_a_token_it_answers_only_to_this_machines_names(server):
    assert server.ask("/predict", {"inputs": "my box"}, Host="localhost:80")[0] == 200
    assert server.ask("/predict", {"inputs": "my box"}, Host="elsewhere.test")[0] == 403


def test_a_token_guards_it_and_a_stop_loses_no_request(student_folder):
    with Running(SMALL, student_folder, FEWSHOT_TOKEN="sesame") as server:
        for path, body in (
            ("/predict", {"inputs": "my box"}),
            ("/", b"{}"),
            ("/info", None),
            ("/metrics", None),
        ):
            assert server.ask(path, body)[0] == server.ask(path, body, Authorization="Bearer é")[0] == 401
        assert server.ask("/health")[0] == 200
        assert InferenceClient(server.url, token="sesame").text_classification("my late box")

        body = json.dumps({"inputs": "my late box"}).encode()
        connection = server.connect()
        headers = {"Authorization": "Bearer sesame", "Content-Length": len(body)}
        connection.request("POST", "/predict", body[:5], headers)
        while "fewshot_requests_waiting 1" not in server.ask("/metrics", Authorization="Bearer sesame")[1]:
            time.sleep(0.01)
        server.process.terminate()
        time.sleep(0.3)
        connection.send(body[5:])
        assert json.load(connection.getresponse())[0]["label"] == "shipping"
        assert server.process.wait(60) == 0


def test_it_does_not_start_where_it_should_not(server, student_folder, fewshot, monkeypatch):
    monkeypatch.delenv("FEWSHOT_TOKEN", raising=False)
    assert "Cannot listen" in fewshot("serve", student_folder, "--port", server.port, code=2)[1]
    assert "no folder" in fewshot("serve", student_folder / "x", "--port", 0, code=2)[1]
    assert "for the page" in fewshot("serve", student_folder, "--open", code=2)[1]
    monkeypatch.setattr(
        "fewshot_core.deploy.http.server._bound", lambda *_: pytest.fail("it took the address")
    )
    assert "Set FEWSHOT_TOKEN" in fewshot("serve", student_folder, "--host", "0.0.0.0", code=2)[1]
