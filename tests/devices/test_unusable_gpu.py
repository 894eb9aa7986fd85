"""Where the GPU cannot be used, `auto` takes the CPU, and everything says what to install."""

import re
import runpy
import subprocess
import sys
from functools import partial
from unittest import mock

import numpy as np
import pynvml
import pytest

from optidyno import BackendUnavailable, boolgp, cli, de, meter, nemo
from optidyno.boolgp.backends import selection as boolgp_selection
from optidyno.de.backends import device_choice
from optidyno.de.fitting.backends import selection as fit_selection
from optidyno.devices.cuda import extras, nvrtc, selection, toolkits
from tests.devices.stand_ins import CUDARuntimeError, machine  # noqa: F401

FOR_12 = r'pip install "\.\[cuda12\]"'
FOR_13 = r'pip install "\.\[cuda13\]"'
SWAP = rf"pip uninstall cupy-cuda13x, then run {FOR_12}"
KNOWN_AT_ONCE = {
    "old driver": ({"version": (12, 4)}, rf"driver is for CUDA 12\.4; run {SWAP}"),
    "V100": ({"cards": [70]}, rf"NVRTC 13\.0 cannot compile for compute capability 7\.0.*{SWAP}"),
    "P100": ({"cards": [60], "compilers": [(12, 9)], "cupy_for": 12}, r"6\.0, and .* need 7\.0"),
    "Blackwell": (
        {"version": (12, 8), "cards": [120], "compilers": [(12, 6)], "cupy_for": 12},
        r"capability 12\.0.*--upgrade nvidia-cuda-nvrtc-cu12",
    ),
    "CuPy too new": (
        {"version": (12, 4), "compilers": [(13, 0), (12, 9)]},
        rf"InsufficientDriver.*{SWAP}",
    ),
    "no NVRTC": ({"compilers": []}, rf"NVRTC, was not found; run {FOR_13}"),
    "no extra": ({"cards": [70], "compilers": [], "cupy_for": None}, rf"installed; run {FOR_12}"),
    "CUDA 11": ({"version": (11, 8)}, rf"update the NVIDIA driver to 525 or later.*{FOR_12}"),
    "CUDA 10": ({"version": (10, 2)}, "update it to 525 or later"),
}
FOUND_ON_OPENING = {
    "held": ("runtime.setDevice", "cudaErrorDevicesUnavailable"),
    "code refused": ("Module.return_value.load", "CUDA_ERROR_NO_BINARY_FOR_GPU"),
    "launch refused": ("driver.launchKernel", "CUDA_ERROR_INVALID_IMAGE"),
}
X = np.linspace(0, 1, 8)


def line(x, slope):
    return slope * x


def bowl(x):
    return (x**2).sum()


RUNS = {
    "minimize": partial(de.minimize, bowl, [(-1, 1)] * 2, max_evals=300, seed=0),
    "classic": partial(de.minimize, bowl, [(-1, 1)] * 2, max_evals=300, method="rand1bin", seed=0),
    "many": partial(de.minimize_many, bowl, [(-1, 1)] * 2, runs=2, max_evals=100, seed=0),
    "fit": partial(de.fit, line, X, 2 * X, [(0, 5)], seed=0),
    "evolve": partial(boolgp.evolve, boolgp.multiplexer(3), shrink=0, seed=0),
}


@pytest.fixture(autouse=True)
def everything_is_worth_a_gpu(monkeypatch):
    monkeypatch.setattr(device_choice, "_GPU_START_SECONDS", 0)
    monkeypatch.setattr(device_choice, "_gpu_seconds", lambda *_: 0)
    monkeypatch.setattr(fit_selection, "_WORTH_A_GPU", 0)
    monkeypatch.setattr(boolgp_selection, "WORTH_A_GPU", 0)


@pytest.fixture(params=[*KNOWN_AT_ONCE, *FOUND_ON_OPENING])
def reason(request, machine):  # noqa: F811
    """Sets up a machine whose GPU cannot be used."""
    if request.param in KNOWN_AT_ONCE:
        options, pattern = KNOWN_AT_ONCE[request.param]
        machine(**options)
        return pattern
    function, name = FOUND_ON_OPENING[request.param]
    machine().configure_mock(**{f"cuda.{function}.side_effect": CUDARuntimeError(name, 1)})
    return f"{name}.*{FOR_13}"


def assert_on_cpu(result, reason):
    assert result.backend in ("numpy", "numba")
    assert re.search(reason, " ".join(result.notes))


@pytest.mark.parametrize("name", ["minimize", "classic", "many", "fit"])
def test_auto_takes_the_cpu_and_says_why(name, reason):
    assert_on_cpu(RUNS[name](), reason)


@pytest.mark.parametrize("case", KNOWN_AT_ONCE)
def test_evolve_takes_the_cpu_and_says_why(case, machine):  # noqa: F811
    options, reason = KNOWN_AT_ONCE[case]
    machine(**options)
    assert_on_cpu(RUNS["evolve"](), reason)


@pytest.mark.parametrize("name", RUNS)
def test_a_gpu_asked_for_by_name_raises_with_the_remedy(name, reason):
    for options in ({"backend": "cupy"}, {"device": "cuda"}):
        with pytest.raises(BackendUnavailable, match=reason):
            RUNS[name](**options)


def test_doctor_says_the_same(reason, capsys, monkeypatch):
    monkeypatch.setattr(meter, "why_no_energy", lambda device: None)
    monkeypatch.setattr("optidyno.harness.doctor.built_in", list)
    assert cli.main(["doctor"]) == 0
    assert re.search(f"unavailable .*{reason}", capsys.readouterr().out)


def test_a_kernel_cannot_be_tuned_on_a_card_that_the_compiler_lacks(machine):  # noqa: F811
    machine(cards=[70])
    kernel = nemo.Kernel("", "k", [nemo.Output(X)], grid=1, block=1)
    with pytest.raises(BackendUnavailable, match=SWAP):
        nemo.tune(kernel, {"A": [1]}, prefer="time")
    machine(cards=[60], compilers=[(12, 9)], cupy_for=12)
    with kernel.open(None, ["time"], None) as measure:
        assert callable(measure)


@pytest.mark.parametrize("name", ["minimize", "classic", "many", "fit"])
def test_auto_leaves_a_full_gpu(name, machine):  # noqa: F811
    machine().cuda.Memory.side_effect = CUDARuntimeError("cudaErrorMemoryAllocation", 2)
    many = partial(de.fit, line, X, [2 * X, 3 * X], [(0, 5)], seed=0)
    assert_on_cpu((RUNS | {"fit": many})[name](), "has no room")


def test_a_compiler_that_lacks_a_library_is_found_out(machine, monkeypatch):  # noqa: F811
    machine()
    error = nvrtc.CompileError("failed to open libnvrtc-builtins.so.13.0")
    monkeypatch.setattr(nvrtc, "compile_source", mock.Mock(side_effect=error))
    assert_on_cpu(RUNS["evolve"](), f"libnvrtc-builtins.*{FOR_13}")


@pytest.mark.parametrize(
    ("version", "card", "chosen"), [((13, 0), 90, 13), ((13, 0), 70, 12), ((12, 2), 90, 12)]
)
def test_of_two_compilers_the_one_that_suits(version, card, chosen, machine):  # noqa: F811
    machine(version, [card], [(13, 0), (12, 9)], cupy_for=12)
    assert selection.why_not_open("cupy", None) is None
    assert nvrtc.toolkit_for(card).version[0] == chosen


@pytest.mark.parametrize("major", [12, 13])
def test_cupy_s_own_version_comes_first(major, monkeypatch):
    monkeypatch.setattr(extras, "has_cupy_for", lambda each: each == major)
    monkeypatch.setattr(toolkits, "_in_wheel", lambda each: each)
    assert next(toolkits.installed()) == major


def test_an_old_card_does_not_rule_out_a_new_one_beside_it(machine):  # noqa: F811
    machine(cards=[70, 90])
    assert selection.why_no_runtime("cupy") is selection.why_not_open("cupy", "cuda:1") is None
    assert_on_cpu(RUNS["minimize"](), SWAP)


@pytest.mark.parametrize(
    ("card", "targets", "is_usable"),
    [
        (70, ["sm_75", "sm_80", "sm_90", "compute_90"], False),
        (89, ["sm_80", "sm_90a"], True),
        (80, ["sm_86"], False),
        (120, ["sm_80", "sm_90"], False),
        (120, ["sm_80", "compute_90"], True),
    ],
)
def test_a_torch_that_lacks_the_card(card, targets, is_usable, machine, monkeypatch):  # noqa: F811
    torch = pytest.importorskip("torch")
    from optidyno.bayes.backends.cuda import engine

    machine(cards=[card])
    answers = {"is_available": True, "get_arch_list": targets, "device_count": 1}
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda answer=answer: answer)
    assert (selection.why_no_torch() is None) == is_usable
    on_torch = partial(RUNS["minimize"], backend="torch", device="cuda")
    for run in () if is_usable else (on_torch, partial(engine.engine, "cuda", "cuda:0")):
        with pytest.raises(BackendUnavailable, match=r"no kernels for the Card.*pytorch\.org"):
            run()


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize(
    ("version", "cards", "extra"),
    [
        (13020, [(9, 0)], "cuda13"),
        (14000, [(12, 0)], "cuda13"),
        (13000, [(7, 0)], "cuda12"),
        (13000, [(9, 0), (6, 1)], "cuda12"),
        (12040, [(9, 0)], "cuda12"),
        (11080, [(8, 0)], ""),
        (13000, [], ""),
        (None, [], ""),
    ],
)
def test_the_extra_for_a_machine(version, cards, extra, monkeypatch, capsys):
    absent = None if version else pynvml.NVMLError(pynvml.NVML_ERROR_LIBRARY_NOT_FOUND)
    monkeypatch.setattr(pynvml, "nvmlInit", mock.Mock(side_effect=absent))
    monkeypatch.setattr(pynvml, "nvmlSystemGetCudaDriverVersion", lambda: version)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetCount", lambda: len(cards))
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByIndex", int)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetCudaComputeCapability", cards.__getitem__)
    runpy.run_module(extras.__name__, run_name="__main__")
    assert capsys.readouterr().out == f"{extra}\n"


def test_a_small_problem_wakes_neither_the_driver_nor_the_compiler():
    script = """
from optidyno import de
from optidyno.devices.cuda import driver, toolkits
driver._library = toolkits.installed = None
de.minimize(lambda x: x[0] ** 2, [(-1, 1)], max_evals=100)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
