"""`fewshot serve DIR` in a process of its own, on loopback."""

import json
import os
import re
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path

ROOT = Path(__file__).parents[2]


def without(*modules):
    """The `fewshot` command, as if these were not installed."""
    barring = f"import sys; sys.modules.update(dict.fromkeys({modules!r}))"
    return [sys.executable, "-c", f"{barring}; from fewshot_core.cli import main; main()"]


class Running:
    def __init__(self, command, folder, cwd=ROOT, **environment):
        arguments = [*command, "serve", str(folder), "--port", "0"]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self.process = subprocess.Popen(arguments, cwd=cwd, env={**os.environ, **environment}, **streams)
        self.log = ""
        while not (found := re.search(r"http://127.0.0.1:(\d+)", self.log)):
            line = self.process.stdout.readline()
            assert line, self.log
            self.log += line
        self.url, self.port = found[0], int(found[1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.log += self.process.communicate(timeout=60)[0]

    def connect(self):
        return HTTPConnection("127.0.0.1", self.port, timeout=60)

    def ask(self, path, body=None, **headers):
        """The status, and the reply: parsed, if it is JSON."""
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection = self.connect()
        connection.request("GET" if body is None else "POST", path, content, headers)
        reply = connection.getresponse()
        text = reply.read().decode()
        connection.close()
        return reply.status, json.loads(text) if reply.getheader(
            "content-type"
        ) == "application/json" else text
