"""The right verdict for each kind of change. Timed cases differ by far more than any noise."""

import pytest

from tests.harness.scratch import commit, configure, start, write

TRACKS = """
import toy

def tracking(name, **attributes):
    def track():
        return toy.VALUES[name]
    vars(track).update(attributes, benchmark_name=f"suite.track_{name}")
    return track

for name, attributes in %r.items():
    globals()[f"track_{name}"] = tracking(name, **attributes)
"""
CHANGES = {
    "halved_rate": ({"unit": "evaluations/s"}, 100, 50, "regression"),
    "doubled_rate": ({"unit": "evaluations/s"}, 100, 200, "improved"),
    "score": ({"higher_is_better": True}, 0.9, 0.8, "regression"),
    "likelihood": ({"higher_is_better": True}, -100, -120, "regression"),
    "watts": ({"unit": "J/s", "higher_is_better": False}, 100, 50, "improved"),
    "rounding": ({"unit": "error"}, 1e-16, 3e-16, "pass"),
    "from_zero": ({}, 0, 1e-300, "pass"),
    "over_floor": ({}, 0, 1e-6, "regression"),
    "own_floor": ({"floor": 1e-3}, 0, 1e-6, "pass"),
    "tiny_energy": ({"unit": "joules/operation"}, 1e-14, 2e-14, "regression"),
    "lenient": ({"threshold": 0.3}, 100, 115, "pass"),
    "strict": ({}, 100, 115, "regression"),
    "configured": ({}, 100, 115, "pass"),
    "exactly_at_limit": ({}, 100, 105, "pass"),
}


def test_direction_floor_and_threshold(gate):
    attributes, before, after, expected = (
        dict(zip(CHANGES, column, strict=True)) for column in zip(*CHANGES.values(), strict=True)
    )
    whole_module = """
        import toy
        higher_is_better, threshold = True, 128
        def track_score(): return toy.VALUES["score"]
    """
    write("benchmarks/whole.py", whole_module)
    base = start(f"VALUES = {before}", TRACKS % attributes)
    configure(regressions_thresholds={"suite.track_conf": 0.2})
    write("src/toy.py", f"VALUES = {after}")
    result = gate(base)
    assert result.verdicts.pop("whole.track_score") == "regression"
    assert result.verdicts == {f"track_{name}": verdict for name, verdict in expected.items()}
    assert result.status == 1
    halved = result.rows["track_halved_rate"]
    assert (halved["base"], halved["head"]) == (100, 50)
    assert [halved["ratio"], *halved["interval"]] == pytest.approx([0.5] * 3)
    assert halved["restarts"] == 6  # three, and three more to confirm


MISHAPS = """
import os, sys, time
import toy
from asv_runner.benchmarks.mark import SkipNotImplemented, skip_benchmark_if

def track_nan(): return float("nan") if toy.IS_HEAD else 1
def track_infinite(): return float("inf") if toy.IS_HEAD else 1
def track_none(): return None if toy.IS_HEAD else 1
def time_raises(): assert not toy.IS_HEAD, "the cause"
def time_exits(): toy.IS_HEAD and sys.exit(0)
def track_aborts(): return os.abort() if toy.IS_HEAD else 1
def time_hangs(): time.sleep(600 * toy.IS_HEAD)
time_hangs.timeout = 1
def track_base_crashes(): return 1 / toy.IS_HEAD
def track_both_crash(): return 1 / 0
def track_slower(): return 1 + toy.IS_HEAD
def track_bad_threshold(): return 1
track_bad_threshold.threshold = "5%"

CALLS = []
def track_fails_later():
    CALLS.append(1)
    return 1 / (not toy.IS_HEAD or len(CALLS) < 2)

def track_skips_itself():
    if toy.IS_HEAD:
        raise SkipNotImplemented("not now")
    return 1

@skip_benchmark_if(toy.IS_HEAD)
def track_marked(): return 1

class Skips:
    params = [False, True]
    def setup(self, always):
        if always or toy.IS_HEAD:
            raise NotImplementedError("no device")
    def time_it(self, always): pass

class Cache:
    def setup_cache(self): return 1 / (not toy.IS_HEAD)
    def track_it(self, cached): return cached

class SharedCache:
    def setup_cache(self): pass
    def track_kept(self): return 1
    def track_off(self): return 1
    def off(*_): raise NotImplementedError("off")
    track_off.setup, track_off.params = off, list(range(4))

class Cleans:
    def teardown(self): assert not toy.IS_HEAD
    def track_it(self): return 1
"""


def test_each_mishap_gets_its_own_row(gate):
    base = start("IS_HEAD = False", MISHAPS)
    result = gate(base, commit("IS_HEAD = True"))
    expected = {
        "track_nan": ("broken", "gave NaN"),
        "track_infinite": ("broken", "gave inf"),
        "track_none": ("broken", "None, which is not a number"),
        "time_raises": ("broken", "AssertionError: the cause"),
        "time_exits": ("broken", "SystemExit"),
        "track_aborts": ("broken", "Aborted"),
        "time_hangs": ("broken", "timed out after 1 s"),
        "track_base_crashes": ("no baseline", "on BASE it crashed"),
        "track_both_crash": ("broken", "does not run on BASE either"),
        "track_slower": ("regression", ""),
        "track_bad_threshold": ("broken", "threshold must be a number"),
        "track_fails_later": ("broken", "ZeroDivisionError"),
        "track_skips_itself": ("broken", "skipped (not now)"),
        "track_marked": ("broken", "skip_benchmark"),
        "Skips.time_it(False)": ("broken", "skipped (no device)"),
        "Skips.time_it(True)": ("skipped", "no device"),
        "Cache.track_it": ("broken", "in setup_cache"),
        "SharedCache.track_kept": ("pass", ""),
        **{f"SharedCache.track_off({i})": ("skipped", "(off)") for i in range(4)},
        "Cleans.track_it": ("broken", "AssertionError"),
    }
    assert result.verdicts == {name: verdict for name, (verdict, _) in expected.items()}
    for name, (_, note) in expected.items():
        assert note in result.rows[name]["note"], name
    assert result.status == 2
    assert gate(base, "-k", "base_crashes").status == 0


def test_changes_to_the_suite(gate):
    old = """
        import toy
        SIZE = 1
        def track_sized(): return SIZE
        def track_gone(): return 1
        def track_silenced(): return 1
    """
    write("benchmarks/importing.py", "import toy\ndef track_old(): return toy.COST")
    base = start("COST = 1", old)
    new = """
        import toy
        SIZE = 10
        def track_sized(): return SIZE
        def track_added(): return toy.COST
        def track_of_new_code(): return toy.EXTRA
        def track_silenced(): return float("nan")
    """
    write("benchmarks/suite.py", new)
    write("benchmarks/importing.py", "import toy; toy.EXTRA\ndef track_old(): return toy.COST")
    write("src/toy.py", "COST = EXTRA = 2")
    assert gate(base).verdicts == {
        "track_silenced": "broken",
        "importing.track_old": "regression",  # BASE falls back on its own copy of that file
        "track_added": "regression",  # it may be an old one, renamed
        "track_of_new_code": "new",
        "track_gone": "removed",
        "track_sized": "pass",
    }
    assert gate(base, "-k", "new_code or gone").status == 0
    assert gate(base, "-k", "added", "--suite", "benchmarks").status == 1


def test_a_module_that_does_not_import_hides_no_other(gate):
    write("benchmarks/other.py", "from toy import OLD\ndef track_old(): return OLD")
    write("benchmarks/optional.py", "import not_installed")
    write("benchmarks/fatal.py", "import os; os.abort()")
    base = start("OLD = 1", "def track_fine(): return 1")
    write("src/toy.py", "")
    result = gate(base)
    assert result.verdicts == {
        "other.track_old": "broken",
        "optional": "broken",
        "fatal": "broken",
        "track_fine": "pass",
    }
    assert "cannot import name 'OLD'" in result.rows["other.track_old"]["note"]
    assert gate(base, "-k", "fine").status == 0


SEEDED = """
import random
import toy

def error(seed, stream=0):
    return random.Random(seed + stream).lognormvariate(0, 2)

def over_seeds(value):
    return {"samples": [value(seed) for seed in range(15)], "number": 1}

def track_untouched(): return over_seeds(error)
def track_worse(): return over_seeds(lambda seed: error(seed) * toy.FACTOR)
def track_redrawn(): return over_seeds(lambda seed: error(seed, toy.STREAM))
def track_unseeded_same(): return random.lognormvariate(0, 2)
def track_unseeded_worse(): return random.lognormvariate(0, 2) * toy.FACTOR

def track_by_parameter(seed): return error(seed, toy.STREAM)
track_by_parameter.params, track_by_parameter.param_names = list(range(15)), ["seed"]
"""


def test_accuracy_is_compared_seed_by_seed(gate):
    base = start("FACTOR, STREAM = 1, 0", SEEDED)
    result = gate(base, commit("FACTOR, STREAM = 1.2, 100"), "--seed", "1")
    assert result.verdicts == {
        "track_untouched": "pass",
        "track_worse": "regression",
        "track_redrawn": "inconclusive",
        "track_unseeded_same": "pass",
        "track_unseeded_worse": "regression",
        "track_by_parameter": "inconclusive",
    }
    assert "seeds disagree" in result.rows["track_redrawn"]["note"]
    assert result.rows["track_untouched"]["restarts"] == 1


def test_too_noisy_is_inconclusive(gate):
    # Restarts alternate between much better and much worse, so no luck can settle it.
    suite = """
        import os, toy
        def track_wild():
            with open(os.environ["ASV_BUILD_DIR"] + "/processes", "a+") as seen:
                print(os.getpid(), file=seen)
                seen.seek(0)
                return 2.0 ** (toy.SWING * (-1) ** len(set(seen)))
        track_wild.unit = "seconds"
    """
    base = start("SWING = 0", suite)
    result = gate(base, commit("SWING = 1"), "--max-seconds", "2")
    assert (result.status, result.verdicts) == (3, {"track_wild": "inconclusive"})
    assert "--max-seconds" in result.out


def test_each_seed_has_the_whole_timeout(gate):
    suite = """
        import time
        def track_slow(seed): return time.sleep(0.15) or seed
        track_slow.params, track_slow.param_names, track_slow.timeout = range(10), ["seed"], 1
    """
    assert gate(start("", suite)).verdicts == {"track_slow": "pass"}
