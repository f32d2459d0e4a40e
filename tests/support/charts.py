"""Series and charts for the tests of drawing."""

import numpy as np
from hypothesis import strategies as st

from trainwatch.core.analysis.comparison import AxisMap
from trainwatch.core.runs.series import Series
from trainwatch.tui.charts.chart import Plot, draw
from trainwatch.tui.charts.scales import Scale
from trainwatch.tui.charts.traces import Curve

any_floats = st.floats() | st.sampled_from([0.0, 1.0, -1.0, 1e308, -1e308, 5e-324])


def series_of(values):
    steps = np.arange(1.0, len(values) + 1)
    return Series("train/loss", steps, np.array(values, float))


def chart_of(values, high=None):
    plot = Plot([Curve(series_of(values), AxisMap(), "run0")], Scale(0, high or len(values)))
    return draw(plot, 70, 16)
