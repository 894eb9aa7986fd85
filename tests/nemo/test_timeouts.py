import time

from optidyno import nemo

OPTIONS = {"prefer": "cost", "noisy": False, "backend": "exhaustive"}


def test_a_timeout_ends_a_tuning_within_the_objective():
    def inner(config):
        time.sleep(2 * (config["y"] == 1))
        return config["y"]

    def outer(config):
        if config["x"]:
            nemo.tune(inner, {"y": [0, 1, 2]}, callback=told.append, **OPTIONS)
        return 1

    told = []
    found = nemo.tune(outer, {"x": [0, 1]}, timeout=0.3, **OPTIONS)
    assert [each.detail for each in found.trials] == ["", "it took over 0.3 s"]
    assert all(each.status == "ok" for each in told)
