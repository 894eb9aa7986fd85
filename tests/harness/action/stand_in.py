"""A stand-in for the part of GitHub's REST API that the action uses, on the loopback."""

import json
import re
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

BOT = "github-actions[bot]"
LOGINS = {"workflow": BOT, "read-only": BOT, "app": "speedy[bot]", "personal": "maintainer"}
_REFUSED = 403, {"message": "Resource not accessible by integration"}


class StandIn(HTTPServer):
    """The repository o/r, whose pull request 7 comes from `branch` of someone's fork."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.comments, self.head, self.branch, self.fault = [], "b" * 40, "topic", None
        self._last_id = 100

    def add(self, login, body):
        self._last_id += 1
        self.comments.append(
            {"id": self._last_id, "user": login and {"login": login}, "body": body}
        )
        return self.comments[-1]

    def bodies(self, login=BOT):
        return [each["body"] for each in self.comments if each["user"] == {"login": login}]

    def answer(self, request, query, token, body):
        pull = {"number": 7, "head": {"sha": self.head}, "base": {"sha": "a" * 40}}
        if self.fault or token not in LOGINS:
            return self.fault or (401, {"message": "Bad credentials"})
        if token == "read-only" and not request.startswith("GET"):
            return _REFUSED
        if len(body) > 65536:
            return 422, {"message": "Body is too long (maximum is 65536 characters)"}
        if found := re.fullmatch(r"(PATCH|DELETE) /repos/o/r/issues/comments/(\d+)", request):
            (comment,) = (each for each in self.comments if each["id"] == int(found[2]))
            if found[1] == "DELETE":
                self.comments.remove(comment)
                return 204, None
            comment["body"] = body  # as on GitHub, a writer may edit anyone's
            return 200, comment
        match request:
            case "GET /user":
                return (200, {"login": LOGINS[token]}) if token == "personal" else _REFUSED
            case "GET /repos/o/r/pulls":
                return 200, [pull] * (query["head"] == f"someone:{self.branch}")
            case "GET /repos/o/r/pulls/7":
                return 200, pull
            case "GET /repos/o/r/issues/7/comments":
                return 200, self.comments
            case "POST /repos/o/r/issues/7/comments":
                return 201, self.add(LOGINS[token], body)
        return 404, {"message": "Not Found"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        parts = urlsplit(self.path)
        query = dict(parse_qsl(parts.query))
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        token = self.headers["Authorization"].removeprefix("Bearer ")
        request = f"{self.command} {parts.path}"
        status, content = self.server.answer(request, query, token, sent.get("body", ""))
        self.send_response(status)
        if isinstance(content, list):
            size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
            if len(content) > size * page:
                link = f"{self.server.address}{parts.path}?per_page={size}&page={page + 1}"
                self.send_header("Link", f'<{link}>; rel="next"')
            content = content[size * (page - 1) : size * page]
        self.end_headers()
        if content is not None:
            self.wfile.write(
                content if isinstance(content, bytes) else json.dumps(content).encode()
            )

    do_POST = do_PATCH = do_DELETE = do_GET

    def log_message(self, *details):
        pass
