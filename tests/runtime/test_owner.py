"""The device has one owner."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from fewshot_core.core.progress import Monitor, monitoring
from fewshot_core.core.rows import Row
from fewshot_core.methods.registry import methods
from fewshot_core.runtime import load_backbone, loading
from fewshot_core.runtime.owner import OWNER, Claim, Owner, Priority, current_claim

from ..support.engine import LABELS, QUERIES, TEXTS, build


def test_no_two_threads_are_ever_inside_at_once():
    owner, inside, seen = Owner(), [], []

    def visit():
        inside.append(None)
        time.sleep(0.0002)
        seen.append(len(inside))
        inside.pop()

    def work(number):
        current_claim.set(Claim(list(Priority)[number % 4], number % 3))
        for _ in range(10):
            with owner.section(), owner.section():
                visit()
                owner.give_way()
                visit()
                with owner.stepped_out():
                    time.sleep(0.0001)
                visit()

    with ThreadPoolExecutor(24) as pool:
        list(pool.map(work, range(24)))
    assert seen == [1] * 24 * 30


def test_every_methods_model_work_happens_inside_the_section(tiny_model, backbone):
    outside, inside = [], set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            if operation.__name__.startswith(("addmm", "mm", "bmm", "native_layer_norm", "_linear")):
                # On a GPU the backward pass runs on autograd's thread, while its caller holds the section.
                is_backward = torch._C._current_graph_task_id() >= 0 and OWNER._holder is not None
                is_inside = OWNER.is_mine or (is_backward and backbone.hardware.is_gpu)
                inside.add(threading.get_ident()) if is_inside else outside.append(operation)
            return operation(*args, **(kwargs or {}))

    class GivingWay(Monitor):
        def checkpoint(self):
            OWNER.give_way()

    def work(name):
        with Watch(), monitoring(GivingWay()):
            method = build(name, tiny_model, steps=1) if "steps" in methods()[name].defaults() else None
            method = (method or build(name, tiny_model)).fit(TEXTS[::3], LABELS[::3])
            method.predict(QUERIES[:1])
            method.explanation(Row.of(name))

    with ThreadPoolExecutor(len(methods())) as pool:
        list(pool.map(work, methods()))
    assert (outside, len(inside) > 4) == ([], True)


def test_first_requests_at_once_load_a_model_once(tiny_model, tmp_path, monkeypatch):
    folder, built, build_backbone = str(shutil.copytree(tiny_model, tmp_path / "model")), [], loading._build
    monkeypatch.setattr(
        loading, "_build", lambda *given: built.append(time.sleep(0.05)) or build_backbone(*given)
    )
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(load_backbone, [folder] * 8))) == len(built) == 1


def test_a_thread_that_waits_for_the_device_inside_a_cached_property_blocks_nobody(tiny_model):
    cloze = build("pv-zero", tiny_model).fit(TEXTS, LABELS).plan_.cloze
    waiting, own = replace(cloze), replace(cloze)
    with ThreadPoolExecutor(2) as threads:
        with OWNER.section():
            first = threads.submit(lambda: waiting.head)
            while "writers" not in vars(waiting):  # it is inside `head` by then
                time.sleep(0.001)
            # Without label words, `head` needs no device.
            assert threads.submit(lambda: replace(own, words=None).head).result(timeout=20)
        assert first.result(timeout=20)
