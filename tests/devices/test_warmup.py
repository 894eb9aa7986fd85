"""A kernel is opened once it would have repaid that. A new `Warmup` stands for a new process."""

import pytest

from optidyno.devices import cache
from optidyno.devices.cpu import warmup


@pytest.fixture(autouse=True)
def new_install(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(warmup, "_IMPORT_SECONDS", 0)


def process(lost=0.0, source="core/rng.py", variant=""):
    account = warmup.Warmup(source, load=1, build=10, variant=variant)
    for _ in range(round(lost * 8)):
        account.lose(1 / 8)
    return account


def test_a_build_waits_for_as_much_time_to_be_lost():
    account = process(9.5)
    assert not account.is_due()
    account.lose(0.75)
    assert account.is_due()


def test_what_was_saved_is_not_counted_twice():
    assert not process(6).is_due()


def test_a_forecast_must_be_well_over_the_cost():
    assert [process().is_due(ahead) for ahead in (0, 11, 16)] == [False, False, True]


def test_a_kernel_that_was_built_waits_only_for_its_loading():
    (first := process()).note_open()
    assert first.is_due()
    assert [process(lost).is_due() for lost in (0.5, 1.5)] == [False, True]
    assert not process(1.5, variant="float32").is_due()
    assert not process(1.5, source="core/files.py").is_due()


def test_earlier_processes_count_towards_a_build():
    assert [process(4).is_due() for _ in range(3)] == [False, False, True]


def test_runs_that_would_never_load_it_never_build_it():
    assert not any(process(0.875).is_due() for _ in range(30))
    assert not cache.folder().exists()


def test_a_damaged_account_starts_again():
    process(9)
    (file,) = cache.folder().iterdir()
    file.write_bytes(b"nonsense")
    assert not process(4).is_due()


def test_a_change_to_the_shared_compiler_means_a_new_build(tmp_path, monkeypatch):
    monkeypatch.setattr(warmup, "_PACKAGE", tmp_path)
    (shared := tmp_path / "devices/cpu/jit.py").parent.mkdir(parents=True)
    shared.write_text("old")
    process().note_open()
    assert process(1.5).is_due()
    shared.write_text("new")
    assert not process(1.5).is_due()
