"""The report's charts, each as an SVG element.

Matplotlib chooses the ticks and measures the text, but draws nothing: one empty figure of its own
takes as long as twenty of these charts, and a report has hundreds.
"""

from optidyno.harness.report.charts.kinds import (
    Axis,
    Chart,
    Line,
    Mark,
    Ring,
    bars,
    dots,
    plot,
    strips,
)
from optidyno.harness.report.charts.picture import figure
from optidyno.harness.report.charts.scales import Write

__all__ = [
    "Axis",
    "Chart",
    "Line",
    "Mark",
    "Ring",
    "Write",
    "bars",
    "dots",
    "figure",
    "plot",
    "strips",
]
