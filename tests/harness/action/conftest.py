import json
import threading
from pathlib import Path

import pytest

from tests.harness.action.stand_in import StandIn


@pytest.fixture
def github(tmp_path, monkeypatch):
    """The stand-in, and a runner's variables, which point at it alone."""
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        variables = {
            "GITHUB_API_URL": server.address,
            "GITHUB_SERVER_URL": server.address,
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_RUN_ID": "55",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": tmp_path / "event.json",
            "GITHUB_OUTPUT": tmp_path / "outputs",
            "GITHUB_STEP_SUMMARY": tmp_path / "summary.md",
            "RUNNER_TEMP": tmp_path,
            "no_proxy": "127.0.0.1",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.chdir(tmp_path)
        request = {"number": 7, "head": {"sha": server.head}, "base": {"sha": "a" * 40}}
        Path("event.json").write_text(json.dumps({"pull_request": request}))
        yield server
        server.shutdown()
