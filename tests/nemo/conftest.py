import pytest

import optidyno


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(params=[each.name for each in optidyno.backends("nemo")])
def backend(request):
    return request.param


@pytest.fixture(params=["model", "simplex"])
def learner(request):
    return request.param
