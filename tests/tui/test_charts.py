import random
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import logs
from trainwatch.core.analysis.comparison import AxisMap
from trainwatch.core.analysis.smoothing import smoothed
from trainwatch.core.reports.summary import summarize
from trainwatch.core.runs import reduction
from trainwatch.core.runs.series import Series
from trainwatch.tui.charts.chart import Plot, draw
from trainwatch.tui.charts.plots import run_chart
from trainwatch.tui.charts.raster import Stroke, rasterise
from trainwatch.tui.charts.scales import Scale, even_ticks, round_outwards, ticks
from trainwatch.tui.charts.sparkline import sparkline
from trainwatch.tui.charts.throttle import RedrawThrottle
from trainwatch.tui.charts.traces import Curve
from trainwatch.tui.charts.viewport import ChartViewport
from trainwatch.tui.drawing.rows import plain_text, width_of

any_floats = st.floats() | st.sampled_from([0.0, 1.0, -1.0, 1e308, -1e308, 5e-324])


def series_of(values):
    steps = np.arange(1.0, len(values) + 1)
    return Series("train/loss", steps, np.array(values, float))


def chart_of(values, high=None):
    plot = Plot([Curve(series_of(values), AxisMap(), "run0")], Scale(0, high or len(values)))
    return draw(plot, 70, 16)


@settings(max_examples=150)
@given(
    st.lists(st.tuples(any_floats, any_floats), max_size=30),
    st.integers(0, 60),
    st.integers(0, 20),
    st.booleans(),
)
def test_the_adapter_takes_any_points_at_any_size(points, width, height, joined):
    xs, ys = np.array(points).reshape(-1, 2).T
    rows = rasterise([Stroke(xs, ys, joined)], width, height)
    assert [sum(len(text) for text, _ in row) for row in rows] == [width] * height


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


@pytest.mark.parametrize("count", [500, 300_000])
def test_a_one_step_spike_does_not_vanish(count):
    values = 2 + np.linspace(1, 0, count) + np.random.default_rng(0).normal(0, 0.02, count)
    assert "▲" not in plain_text(chart_of(values).rows)
    values[count // 2] += 1
    assert plain_text(chart_of(values).rows).count("▲") == 1


def test_a_long_runs_chart_waits_for_a_change_that_can_be_seen():
    ingest = logs.ingested([logs.megatron_log(logs.noisy_losses(8000)).encode()])
    stand_in, first = RedrawThrottle(), logs.snapshot_of(ingest)

    def after(step, loss):
        ingest.feed(logs.megatron_line(step, loss, total=10**6).encode(), None)
        return logs.snapshot_of(ingest)

    usual = first.series["train/loss"].last
    assert stand_in.snapshot_to_draw(first, now=0) is first
    assert stand_in.snapshot_to_draw(slight := after(8001, usual), now=1) is first
    assert stand_in.snapshot_to_draw(slight, now=6) is slight
    assert stand_in.snapshot_to_draw(spiked := after(8002, 9.0), now=7) is spiked


def test_usual_values_under_a_spike_are_no_dip_but_a_real_one_is():
    values = [2 + 0.01 * (n % 3) for n in range(3000)]
    values[1010:1017] = [5, 4.5, 4, 3.5, 3, 2.7, 2.4]
    assert "▼" not in plain_text(chart_of(values).rows)
    values[2000] = 1
    assert "▼" in plain_text(chart_of(values).rows)


def test_a_level_stretch_is_drawn_whole_from_its_ends():
    (row,) = rasterise([Stroke(np.linspace(0, 1, 80), np.full(80, 0.1))], 40, 1)
    assert row == (("⣀" * 40, 0),)


def test_noise_is_a_line_and_not_a_block():
    values = 2 + np.linspace(1, 0, 400) + np.random.default_rng(0).normal(0, 0.3, 400)
    inked = sum("⠀" < character <= "⣿" for character in plain_text(chart_of(values).rows))
    assert inked < 0.25 * 65 * 14


def test_huge_first_losses_are_clipped_and_marked():
    drawn = chart_of([900.0, 300.0, *np.linspace(3, 2, 98)])
    assert (drawn.y.high < 5, "↑" in plain_text(drawn.rows)) == (True, True)


def test_the_old_part_of_a_curve_holds_still():
    values = [2 + 1 / (1 + n / 50) for n in range(900)]
    before, after = (
        plain_text(chart_of(values[:count], high=1000).rows).splitlines() for count in (880, 900)
    )
    assert [row[:55] for row in before] == [row[:55] for row in after]


def test_smoothing_is_tensorboards_debiased_average():
    values = np.array([4.0, 1.0, 3.0, 2.0])
    running, expected = 0, []
    for count, value in enumerate(values, start=1):
        running = 0.6 * running + 0.4 * value
        expected.append(running / (1 - 0.6**count))
    buckets = reduction.reduce(series_of(values), np.arange(2, 5))
    assert smoothed(buckets, 0.6, history=values[:2]) == pytest.approx(expected[2:])


def test_reducing_by_blocks_gives_what_reducing_by_points_gives():
    series = series_of(np.random.default_rng(0).normal(size=200_003))
    buckets = reduction.reduce(series, np.linspace(17, len(series), 120).astype(np.int64))
    parts = np.split(series.values, buckets.edges)[1:-1]
    assert (buckets.edges[0], buckets.edges[-1]) == (17, len(series))
    assert buckets.means == pytest.approx([part.mean() for part in parts])
    assert buckets.highs.tolist() == [part.max() for part in parts]


@pytest.mark.parametrize(
    ("scale", "unit", "labels"),
    [
        (Scale(0, 20_000), "count", ["0", "5k", "10k", "15k", "20k"]),
        (Scale(2.38, 2.61), "", ["2.4", "2.5", "2.6"]),
        (Scale(0, 3e-4), "", ["0", "1e-4", "2e-4", "3e-4"]),
        (Scale(0, 7200), "time", ["0s", "30m", "1h", "1h30m", "2h"]),
        (Scale(1, 1000, log=True), "", ["1", "10", "100", "1k"]),
    ],
)
def test_ticks_are_round(scale, unit, labels):
    assert [label for _, label in ticks(scale, 4, unit)] == labels


@pytest.mark.parametrize("cells", range(3, 20))
def test_ticks_are_equally_many_rows_apart_however_few_there_are(cells):
    dice = random.Random(cells)
    for _ in range(50):
        low = dice.uniform(-5, 500)
        scale = round_outwards(low, low + 10 ** dice.uniform(-1, 3), log=False)
        scale, found = even_ticks(scale, cells, range(1, max(3, min(8, cells // 2)) + 1), "")
        rows = [scale.cell_of(value, cells) for value, _ in found]
        assert len(set(np.diff(rows))) == 1, found
