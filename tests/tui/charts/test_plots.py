import time

from hypothesis import given, settings
from hypothesis import strategies as st

from support import logs
from support.charts import any_floats
from trainwatch.core.reports.summary import summarize
from trainwatch.tui.charts.plots import run_chart
from trainwatch.tui.charts.sparkline import sparkline
from trainwatch.tui.charts.viewport import ChartViewport
from trainwatch.tui.drawing.rows import width_of


@settings(max_examples=150)
@given(
    st.lists(any_floats, min_size=1, max_size=40),
    st.sampled_from([(0, 1), (7, 10), (10**15, 1), (1, 10**13)]),
    st.builds(
        ChartViewport,
        log_x=st.booleans(),
        log_y=st.booleans(),
        smoothing=st.sampled_from([None, 0.9]),
    ),
    st.integers(1, 90),
    st.integers(1, 25),
)
def test_no_numbers_break_a_chart_or_an_analysis(values, steps, viewport, width, height):
    first, stride = steps
    line = (
        "Iter {0}: Val loss {1}, Val took {1}s\nIter {0}: Train loss {1}, It/sec {1}, Peak mem {1} "
        "GB\n"
    ).format
    run = logs.run_of("".join(line(first + n * stride, value) for n, value in enumerate(values)))
    rows = run_chart(run, (("train/loss", "run0"),), viewport, width, height).rows
    assert [width_of(row) for row in rows] == [width] * height
    assert width_of(sparkline(run.series["train/loss"], width, "run0")) == width
    assert summarize(run, time.time())["series"]["train/loss"]["count"] == len(values)
