"""The workloads on public circuits, and ABC as their peer and their check."""

import pytest

from optidyno import boolgp
from optidyno.harness.compare import berkeley_abc
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.workloads import circuits
from tests.boolgp.shrinking.circuits import built_in
from tests.harness.compare.helpers import entered

pytestmark = pytest.mark.skipif(bool(berkeley_abc.why_not()), reason=str(berkeley_abc.why_not()))


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "odd; name.truth").write_text("11100100\n")
    return path


@pytest.mark.parametrize("name", ["optidyno", "abc"])
def test_a_circuit_is_checked_and_set_against_its_record(name, table):
    (run,) = circuits._sizing({table.stem: 2}, 0.3, entered("boolgp.minimize", name), table)
    assert (run["right"], run["size_ratio"], run["details"]["ands"]) == (True, 1.5, 3)


def test_a_wrong_circuit_has_no_size(table):
    careless = Contender(
        lambda: boolgp.Circuit.from_programs("a b and", "abc"), "boolgp.minimize", ""
    )
    (run,) = circuits._sizing({}, 1, careless, table)
    assert (run["right"], run["size_ratio"]) == (False, None)


def test_a_tie_or_a_wrong_circuit_is_no_win():
    ours = [
        {"ands": 5, "right": 1},
        {"ands": 6, "right": 1},
        {"ands": 1, "right": 0},
        {"ands": 2, "right": 1},
    ]
    rows = [{"is_peer": False, "runs": ours}, {"is_peer": True, "runs": [{"ands": 6}] * 4}]
    circuits._count_wins(rows)
    assert rows[0]["smaller"] == 0.5


def test_annealing_runs_on_the_device_that_its_workload_names(monkeypatch, tmp_path):
    devices, shrink = [], boolgp.shrink

    def noting(circuit, device, **options):
        devices.append(device)
        return shrink(circuit, **options | {"max_seconds": 0.05})

    monkeypatch.setattr(boolgp, "shrink", noting)
    built_in(boolgp.adder(3)).write(path := tmp_path / "adder.aig")
    (run,) = circuits._annealing("cpu", entered("boolgp.anneal", "optidyno"), path)
    assert devices == ["cpu", "cpu"] and run["moves_per_second"] > 0
