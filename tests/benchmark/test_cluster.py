"""The benchmark on a real Ray, started on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from .test_benchmark import data  # noqa: F401 (a fixture)


def descendants(process, look):
    found = []
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found += look(child)
    return found


def at_work(child):
    return [child] if " ".join(child.cmdline()).startswith("ray::_run_cells") else []


@pytest.mark.slow
def test_two_workers_of_which_one_is_killed_give_the_local_results(fewshot, data, tiny_model):  # noqa: F811
    command = ["benchmark", "--data", data, "--tasks", "sst2", "--methods", "icl,prompt-ft", "--shots", "4"]
    command += ["--set", "prompt-ft.steps=4", "--splits", "2", "--model", tiny_model, "--json", "--results"]
    process = subprocess.Popen(
        [
            sys.executable,
            "-c",
            "from ui.console import main; main()",
            *map(str, command),
            data / "ray.jsonl",
            "--ray",
            "local",
        ],
        env={
            **os.environ,
            "RAY_OVERRIDE_RESOURCES": '{"CPU": 2}',
            "CUDA_VISIBLE_DEVICES": "",
            "HOME": str(data),
        },
        stdout=subprocess.PIPE,
    )
    try:
        while len(workers := descendants(process, at_work)) < 2:
            assert process.poll() is None
            time.sleep(0.05)
        workers[0].kill()
        sockets = descendants(process, lambda child: child.net_connections("tcp"))
        scripts = descendants(process, lambda child: child.cmdline())
        on_ray = json.loads(process.communicate(timeout=300)[0])
    finally:
        process.kill()
    assert sockets
    assert {s.laddr.ip.removeprefix("::ffff:") for s in sockets} <= {"127.0.0.1", "::1"}
    assert not [script for script in scripts if script.endswith("dashboard.py")]
    assert len((data / "ray.jsonl").read_text().splitlines()) == 4
    assert on_ray == fewshot(*command, data / "here.jsonl")[0]
    # With nothing left to run, no cluster is looked for.
    assert on_ray == fewshot(*command, data / "ray.jsonl", "--ray", "local")[0]
