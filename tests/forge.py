"""A loopback server that plays GitHub or GitLab, and checks what it is sent.

Requests to GitHub are checked against its published OpenAPI description, where npm has installed
@octokit/openapi beside a tool on the PATH. The schemas in this file always apply. They add what no
description states, the size of a body, and reject unknown fields. GitLab's has the parameters that
its lib/api/discussions.rb declares.
"""

import functools
import json
import os
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import jsonschema

TOKEN = "made-up-token-123"
PAGE_SIZE = 2
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
BODY = {"type": "string", "maxLength": 65_536}


def fields(required, **properties):
    rules = {"required": required.split(), "additionalProperties": False}
    return {"type": "object", "properties": properties, **rules}


LINES = {"position": NUMBER, "line": NUMBER, "side": TEXT, "start_line": NUMBER, "start_side": TEXT}
GITHUB_REVIEW = fields(
    "",
    commit_id=TEXT,
    body=BODY,
    event={"enum": ["APPROVE", "REQUEST_CHANGES", "COMMENT"]},
    comments={"type": "array", "items": fields("path body", path=TEXT, body=BODY, **LINES)},
)
GITLAB_DISCUSSION = fields(
    "body",
    body=BODY,
    position=fields(
        "base_sha start_sha head_sha position_type",
        **dict.fromkeys(["base_sha", "start_sha", "head_sha", "old_path", "new_path"], TEXT),
        position_type={"enum": ["text", "image", "file"]},
        old_line=NUMBER,
        new_line=NUMBER,
    ),
)
GITHUB, GITLAB = "/api/v3/repos/team/repo", "/api/v4/projects/team%2Frepo/merge_requests/7"


@functools.cache
def published_github():
    """GitHub's own description of its API, or None."""
    for folder in os.get_exec_path():
        path = Path(folder).parent / "@octokit/openapi/generated/api.github.com.json"
        if path.exists():
            return json.loads(path.read_bytes())
    return None


def check_as_published(method, address, sent=None):
    """Raises unless GitHub has this operation, with these query parameters and this body."""
    api, url = published_github(), urlsplit(address)
    template = url.path.replace(GITHUB, "/repos/{owner}/{repo}")
    (operation,) = (
        operations[method.lower()]
        for path, operations in api["paths"].items()
        if re.sub(r"{\w+_number}", "7", path) == template
    )
    parameters = [
        api["components"]["parameters"][given["$ref"].rpartition("/")[2]]
        if "$ref" in given
        else given
        for given in operation["parameters"]
    ]
    assert set(parse_qs(url.query)) <= {p["name"] for p in parameters if p["in"] == "query"}
    if method == "POST":
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        jsonschema.Draft4Validator(schema).validate(sent)


class Forge(HTTPServer):
    def __init__(self, head):
        super().__init__(("127.0.0.1", 0), Handler)
        self.head, self.inline, self.general, self.requests = head, [], [], []
        self.interruptions = []  # The status, headers and any message for the next POSTs.
        self.failed_gets = []  # The statuses for the next GETs.
        self.rejected_paths = set()
        address = f"http://127.0.0.1:{self.server_port}"
        self.environment = {
            "no_proxy": "127.0.0.1",
            "GITHUB_API_URL": f"{address}/api/v3",
            "GITHUB_REPOSITORY": "team/repo",
            "GITHUB_TOKEN": TOKEN,
            "CI_API_V4_URL": f"{address}/api/v4/",
            "CI_PROJECT_ID": "team/repo",
            "CI_MERGE_REQUEST_IID": "7",
            "GITLAB_TOKEN": TOKEN,
        }


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, content, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def admitted(self, sent=None):
        self.server.requests.append(f"{self.command} {self.path}")
        if self.path.startswith(GITHUB) and published_github():
            check_as_published(self.command, self.path, sent)
        if (given := self.headers["Authorization"]) != f"Bearer {TOKEN}":
            self.answer(401, {"message": f"Bad credentials: {given}"})
        return given == f"Bearer {TOKEN}"

    def do_GET(self):
        forge, url = self.server, urlsplit(self.path)
        if not self.admitted():
            return None
        if forge.failed_gets:
            return self.answer(forge.failed_gets.pop(0), {"message": "Not now"})
        if url.path == f"{GITHUB}/pulls/7":
            return self.answer(200, {"head": {"sha": forge.head}})
        if url.path == GITLAB:
            refs = {"base_sha": "b" * 40, "start_sha": "c" * 40, "head_sha": forge.head}
            return self.answer(200, {"diff_refs": forge.head and refs})
        rows = {
            f"{GITHUB}/pulls/7/comments": forge.inline,
            f"{GITHUB}/issues/7/comments": forge.general,
            f"{GITLAB}/discussions": [{"notes": [row]} for row in forge.inline + forge.general],
        }.get(url.path)
        if rows is None:
            return self.answer(404, {"message": "Not Found"})
        page = int(parse_qs(url.query)["page"][0])
        more = {"X-Next-Page": str(page + 1)}
        if url.path.startswith(GITHUB):
            more = {"Link": f'<{url.path}?page={page + 1}>; rel="next"'}
        end = page * PAGE_SIZE
        return self.answer(200, rows[end - PAGE_SIZE : end], more if end < len(rows) else None)

    def do_POST(self):
        forge, sent = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.admitted(sent):
            return None
        if forge.interruptions:
            status, headers, *message = forge.interruptions.pop(0)
            return self.answer(status, {"message": message or "Not now"}, headers)
        if self.path == f"{GITHUB}/pulls/7/reviews":
            jsonschema.validate(sent, GITHUB_REVIEW)
            rows = sent["comments"]
            if any(
                r["path"] in forge.rejected_paths or r.get("start_line", 0) >= r["line"]
                for r in rows
            ):
                return self.answer(422, {"message": "Line could not be resolved"})
            forge.inline += rows
        elif self.path == f"{GITLAB}/discussions":
            jsonschema.validate(sent, GITLAB_DISCUSSION)
            position = sent["position"]
            if position["new_path"] in forge.rejected_paths or position["start_sha"] != "c" * 40:
                return self.answer(400, {"message": "line_code must be a valid line code"})
            forge.inline.append(sent)
        else:
            assert self.path in (f"{GITHUB}/issues/7/comments", f"{GITLAB}/notes")
            jsonschema.validate(sent, fields("body", body=BODY))
            forge.general.append(sent)
        return self.answer(201, {})


@contextmanager
def running_forge(head, monkeypatch):
    """The server, with the environment pointing at it and at no real forge."""
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "GITLAB_", "CI_"))]:
        monkeypatch.delenv(name)
    with Forge(head) as forge:
        for name, value in forge.environment.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=forge.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield forge
        finally:
            forge.shutdown()
