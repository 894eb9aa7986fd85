"""Wall time and energy, for optidyno's benchmarks or your own code.

Energy counters move in ticks: every 100 ms on an H100. Reading one at two arbitrary moments can
miss a tick or catch an extra one, so every window here runs from one tick to another.
"""

from optidyno.meter.memory import GpuMemory, gpu_memory
from optidyno.meter.reading import Energy, Reading
from optidyno.meter.windows import Meter, measure, why_no_energy

__all__ = ["Energy", "GpuMemory", "Meter", "Reading", "gpu_memory", "measure", "why_no_energy"]
