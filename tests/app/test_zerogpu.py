"""ZeroGPU with the real `spaces` package. Only its device service is a stand-in, on loopback.

`spaces` needs a CUDA build of torch, though no GPU. Install it and requirements.txt in another environment,
and name that one's Python in FEWSHOT_TEST_ZEROGPU_PYTHON.
"""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from fewshot_core.app.zerogpu import ON_THE_CPU, OUT_OF_QUOTA

PYTHON = os.environ.get("FEWSHOT_TEST_ZEROGPU_PYTHON")
SCRIPT = """
import json, sys, time
from dataclasses import replace
from pathlib import Path
from ui.zerogpu import zerogpu_lender
lender = zerogpu_lender()
from fewshot_core.methods.registry import methods
from fewshot_core.app import zerogpu
from fewshot_core.app.lab import Lab
from fewshot_core.app.policy import Policy
from fewshot_core.app.starters import starters
from fewshot_core.app.session.workspace import Workspace

def settled():
    while (view := workspace.view()).is_busy:
        time.sleep(0.05)
    return view

model, reviews = sys.argv[2], starters()["reviews"]
quick = {"steps": 2, "sentence_model": model}
settings = {n: {k: v for k, v in quick.items() if k in kind.defaults()} for n, kind in methods().items()}
few = reviews.experiment.test[:4]
experiment = reviews.experiment.with_examples(test=few)
experiment = experiment.with_setup(methods=tuple(methods()), settings=settings)
lab = Lab(Path(sys.argv[1]), Policy(model=model), lender)
workspace = Workspace(lab, lab.sessions(), replace(reviews, experiment=experiment))
found = {"states": {card.name: card.scoring.state for card in settled().cards}, "notes": []}
for seed in (1, 2):
    workspace.edit(lambda e: e.with_setup(seed=seed, methods=("consprompt",)))
    settled()
    workspace.start("consprompt", "fit")
    found["notes"].append(settled().cards[0].notes[-1])

# What a GPU call runs, with the CPU in place of the GPU that this machine lacks.
import os, spaces.zero.torch
spaces.zero.torch.unpatch()
os.environ["FEWSHOT_DEVICE"], before = "cpu", set(sys.modules)
task = experiment.task("consprompt")
order = zerogpu.Order("consprompt", workspace.experiment.parameters("consprompt"), task, 1)
files = list(zerogpu.follow(zerogpu.fill(order)).files)
print(json.dumps({**found, "imported": sorted(set(sys.modules) - before), "files": files}))
lab.close()
"""


class DeviceService(BaseHTTPRequestHandler):
    """Refuses the first booking for lack of quota, and lends a GPU that does not work for the second."""

    def do_POST(self):
        status, body = 200, {"idle": False, "nvidiaIndex": 0, "nvidiaUUID": "GPU-0", "allowToken": "token"}
        if self.path.startswith("/schedule"):
            self.server.bookings.append(self.path)
            if len(self.server.bookings) == 1:
                status, body = 429, {"left": 3, "wait": 3600}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.mark.slow
@pytest.mark.skipif(not PYTHON, reason="FEWSHOT_TEST_ZEROGPU_PYTHON names no environment with `spaces`")
def test_every_method_fits_and_only_train_books_a_gpu(tiny_model, database):
    with ThreadingHTTPServer(("127.0.0.1", 0), DeviceService) as service:
        service.bookings = []
        threading.Thread(target=service.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{service.server_port}"
        variables = {**os.environ, "SPACES_ZERO_GPU": "true", "SPACES_ZERO_DEVICE_API_URL": address}
        command, root = [PYTHON, "-c", SCRIPT, database, tiny_model], Path(__file__).parents[2]
        run = subprocess.run(command, cwd=root, env=variables, capture_output=True, text=True)
        service.shutdown()
    assert run.returncode == 0, run.stderr
    found = json.loads(run.stdout.splitlines()[-1])
    assert set(found["states"].values()) == {"done"}, found
    assert (found["notes"], len(service.bookings)) == ([OUT_OF_QUOTA, ON_THE_CPU], 2)
    assert (found["imported"], len(found["files"])) == ([], 2)
