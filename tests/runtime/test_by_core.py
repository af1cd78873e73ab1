"""A batch that is divided among the CPU's cores."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from numpy.testing import assert_allclose

from fewshot_core.core.progress import Monitor, Stopped, checkpoint, monitoring
from fewshot_core.runtime import load_backbone
from fewshot_core.runtime.encoders import by_core

from ..support.engine import LABELS, QUERIES, TEXTS, build

PATIENCE = 60


@pytest.fixture(autouse=True)
def two_cores():
    usual = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(usual)


@pytest.mark.parametrize(
    ("lengths", "cores", "expected"),
    [
        ([50, 90, 40], 2, [[1], [0, 2]]),
        ([90, 90, 90], 2, [[0], [1], [2]]),
        ([50, 50], 1, [[0, 1]]),
        ([20, 20], 2, [[0, 1]]),
        ([300, 50], 2, [[0, 1]]),
        ([90, 90], 3, [[0, 1]]),
    ],
)
def test_a_batch_is_divided_only_into_large_and_even_parts(lengths, cores, expected):
    assert by_core.divide(lengths, cores) == expected


def test_results_keep_their_order_and_other_threads_keep_their_cores():
    def read(numbers):
        return torch.tensor([[number, torch.get_num_threads()] for number in numbers])

    found = torch.stack(by_core.read_by_core(read, [50, 90, 40]))
    assert found.tolist() == [[0, 1], [1, 1], [2, 1]]
    with ThreadPoolExecutor() as fresh:
        assert (torch.get_num_threads(), fresh.submit(torch.get_num_threads).result()) == (2, 2)


def test_an_error_in_a_part_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        by_core.read_by_core(lambda numbers: torch.tensor([1 / number for number in numbers]), [50, 50])


def test_the_parts_pause_and_stop_with_their_caller():
    is_paused = threading.Event()
    has_stopped = threading.Semaphore(0)
    went_on = []

    class PauseThenStop(Monitor):
        is_first = True

        def checkpoint(self):
            if self.is_first:
                self.is_first = False
                return
            is_paused.set()
            threading.Event().wait(0.05)
            raise Stopped

    def read(numbers):
        is_paused.wait(PATIENCE)
        try:
            checkpoint()
            went_on.append(numbers)
        finally:
            has_stopped.release()

    with pytest.raises(Stopped), monitoring(PauseThenStop()):
        by_core.read_by_core(read, [50, 50])
    assert all(has_stopped.acquire(timeout=PATIENCE) for _ in range(2))
    assert not went_on


@pytest.mark.parametrize(
    ("name", "settings"),
    [("icl", {}), ("icl", {"demo_encoding": "cached"}), ("consprompt", {}), ("blend", {})],
)
def test_answers_do_not_depend_on_the_division(name, settings, tiny_model, monkeypatch):
    monkeypatch.setattr("fewshot_core.methods.contract.present_precision", lambda: "int8")
    method = build(name, tiny_model, **settings).fit(TEXTS, LABELS)
    backbone = load_backbone(tiny_model).at("int8")
    counts = []
    divide = by_core.divide
    monkeypatch.setattr(
        by_core, "divide", lambda *given: counts.append(len(divide(*given))) or divide(*given)
    )

    def answers(fewest_tokens):
        monkeypatch.setattr(by_core, "_FEWEST_TOKENS_A_PART", fewest_tokens)
        backbone.clear_caches()
        counts.clear()
        return method.predict_proba([*QUERIES, *TEXTS])

    whole = answers(10**6)
    assert set(counts) == {1}
    assert_allclose(answers(1), whole, atol=1e-5)
    assert 2 in counts
