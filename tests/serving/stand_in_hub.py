"""The few routes of the Hub that its client uses to push and to fetch, on loopback.

It was written from the client's source, and so shows what the client sends, not what the real Hub accepts.
"""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN, USER = "hf_for_tests", "me"
_NAME = r"([^/]+/[^/]+)"


@dataclass
class Repository:
    is_private: bool
    commits: dict = field(default_factory=lambda: {"0" * 40: {}})  # the files of each, oldest first
    hardware: str = "cpu-basic"

    @property
    def files(self):
        return next(reversed(self.commits.values()))

    def commit_named(self, revision):
        return next(reversed(self.commits)) if revision in (None, "main") else revision


class StandInHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.large_files, self.requests = {}, {}, []
        self.failures = {}  # by a part of the path, the status and the reason to answer with


class _Missing(Exception):
    pass


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.hub, path = self.server, unquote(urlsplit(self.path).path)
        self.hub.requests.append(f"{self.command} {path}")
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        routes = {
            "/api/repos/create": self.create,
            "/api/validate-yaml": lambda: self.send({}),
            f"/api/(?:models|spaces)/{_NAME}/preupload/main": self.preupload,
            f"/api/(?:models|spaces)/{_NAME}/commit/main": self.commit,
            f"/api/(?:models|spaces)/{_NAME}/tree/([^/]+)": self.tree,
            f"/api/(?:models|spaces)/{_NAME}(?:/revision/(.+))?": self.info,
            f"(?:/spaces)?/{_NAME}.git/info/lfs/objects/batch": self.large_batch,
            "/large/(.+)": self.large_file,
            f"/{_NAME}/resolve/([^/]+)/(.+)": self.resolve,
        }
        for part, (status, reason) in self.hub.failures.items():
            if part in path:
                return self.send({"error": reason}, status)
        try:
            for pattern, route in routes.items():
                if found := re.fullmatch(pattern, path):
                    return route(*found.groups())
            raise _Missing("")
        except _Missing as missing:
            return self.send({"error": "Not found"}, 404, {"X-Error-Code": str(missing)})

    do_HEAD = do_POST = do_PUT = do_GET

    def create(self):
        asked = json.loads(self.body)
        if not self.is_owner:
            return self.send({"error": "Invalid credentials"}, 401)
        name = f"{asked['organization'] or USER}/{asked['name']}"
        status = 409 if name in self.hub.repositories else 200
        self.hub.repositories.setdefault(name, Repository(asked.get("visibility") == "private"))
        kind = "spaces/" if asked.get("type") == "space" else ""
        return self.send({"url": f"{self.hub.url}/{kind}{name}"}, status)

    def info(self, name, revision):
        repository, commit, files = self.found(name, revision)
        siblings = [{"rfilename": path} for path in files]
        hardware = dict.fromkeys(("current", "requested"), repository.hardware)
        about = {"id": name, "sha": commit, "private": repository.is_private, "siblings": siblings}
        self.send(about | {"runtime": {"stage": "RUNNING", "hardware": hardware}})

    def tree(self, name, revision):
        files = self.found(name, revision)[2].items()
        self.send([{"type": "file", "path": p, "size": len(c), "oid": _digest(c)} for p, c in files])

    def preupload(self, _):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith((".onnx", ".safetensors")) else "regular" for path in paths}
        self.send(
            {"files": [{"path": p, "uploadMode": mode, "shouldIgnore": False} for p, mode in modes.items()]}
        )

    def large_batch(self, _):
        objects = json.loads(self.body)["objects"]
        for own in objects:
            own["actions"] = {"upload": {"href": f"{self.hub.url}/large/{own['oid']}"}}
        self.send({"objects": objects})

    def large_file(self, checksum):
        self.hub.large_files[checksum] = self.body
        self.send({})

    def commit(self, name):
        repository, _, files = self.found(name, "main")
        files = dict(files)
        for line in map(json.loads, self.body.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile":
                files[value["path"]] = self.hub.large_files[value["oid"]]
            elif kind == "deletedFile":
                del files[value["path"]]
        repository.commits[commit := _digest(self.body)] = files
        self.send({"commitUrl": f"{self.hub.url}/{name}/commit/{commit}", "commitOid": commit})

    def resolve(self, name, revision, path):
        _, commit, files = self.found(name, revision)
        if path not in files:
            raise _Missing("EntryNotFound")
        self.send(files[path], 200, {"X-Repo-Commit": commit, "ETag": f'"{_digest(files[path])}"'})

    @property
    def is_owner(self):
        return self.headers.get("authorization") == f"Bearer {TOKEN}"

    def found(self, name, revision):
        repository = self.hub.repositories.get(name)
        if repository is None or (repository.is_private and not self.is_owner):
            raise _Missing("RepoNotFound")
        if (commit := repository.commit_named(revision)) not in repository.commits:
            raise _Missing("RevisionNotFound")
        return repository, commit, repository.commits[commit]

    def send(self, content, status=200, headers=()):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {**dict(headers), "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


def _digest(content):
    return hashlib.sha1(content).hexdigest()
