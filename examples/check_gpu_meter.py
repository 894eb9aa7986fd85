"""Checks the GPU energy meter: does it repeat, and does it agree with integrated power?"""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import cupy
import numpy as np
import pynvml

from optidyno import meter

source = cupy.random.random(2**27, dtype="float32")
output = cupy.empty_like(source)


def work() -> None:
    cupy.sin(source, out=output)
    cupy.cuda.Device().synchronize()


def mean_watts(seconds: float) -> float:
    """From the instantaneous power reading, which the meter does not use."""
    pynvml.nvmlInit()
    handle = pynvml.nvmlDeviceGetHandleByPciBusId(cupy.cuda.Device().pci_bus_id)
    times, watts = [], []
    end = time.perf_counter() + seconds
    while (now := time.perf_counter()) < end:
        (field,) = pynvml.nvmlDeviceGetFieldValues(handle, [pynvml.NVML_FI_DEV_POWER_INSTANT])
        times.append(now)
        watts.append(field.value.uiVal / 1000)
        time.sleep(0.01)
    return float(np.trapezoid(watts, times)) / (times[-1] - times[0])


def joules_of(energy: meter.Energy) -> float:
    if energy.joules is None:
        raise SystemExit(energy.why_not)
    return energy.joules


def repeated(seconds: float) -> float:
    return joules_of(meter.measure(work, seconds=seconds).gpu)


def block(seconds: float) -> float:
    """By the clock: a fixed count of calls could end too soon to be read."""
    with meter.Meter() as reading:
        calls, end = 0, time.perf_counter() + seconds
        while time.perf_counter() < end:
            work()
            calls += 1
    return joules_of(reading.gpu) / calls


if reason := meter.why_no_energy("gpu"):
    raise SystemExit(reason)
repeated(2)  # warms the card
for name, joules in {
    "measure, 0.5 s": [repeated(0.5) for _ in range(8)],
    "measure, 1 s": [repeated(1) for _ in range(8)],
    "Meter, 1 s block": [block(1) for _ in range(8)],
}.items():
    middle = statistics.median(joules)
    worst = max(abs(each / middle - 1) for each in joules)
    print(f"{name}: {middle:.4f} J a call, all within ±{worst:.2%}")

with ThreadPoolExecutor(1) as pool:
    integrated = pool.submit(lambda: time.sleep(1) or mean_watts(3))
    steady = meter.measure(work, seconds=4)
counted = joules_of(steady.gpu) / steady.seconds
print(f"counter {counted:.1f} W, integrated power {integrated.result():.1f} W")
