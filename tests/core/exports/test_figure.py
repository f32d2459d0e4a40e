"""Charts as data, and the files made from them."""

import math
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from support.jobs import ERROR
from support.logs import runs_in, write
from support.sweeps import board, rising, trial
from trainwatch.core.analysis.sweeps.chart import PALETTE, Chart, Curve
from trainwatch.core.analysis.sweeps.curves import comparison_chart, setting_chart
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.exports.figure import save_figure
from trainwatch.core.reports.svg import lay_out_chart


def chart_of(metric="val/acc", **options):
    return comparison_chart(board(), runs_in("."), metric, **options)


def test_the_mean_covers_what_all_seeds_cover_and_leaves_out_a_failed_one():
    trial("a_seed1", [0.2, 0.4, 0.6])
    trial("a_seed2", [0.4, 0.8])
    trial("a_seed3", [90], total=30, ending=ERROR)
    chart = chart_of()
    mean, further, failed = chart.curves
    assert (mean.label, mean.x.tolist()) == ("a (n=2)", [10, 20])
    assert mean.y == pytest.approx([0.3, 0.6])
    assert mean.band[1] - mean.y == pytest.approx([0.1 * math.sqrt(2), 0.2 * math.sqrt(2)])
    assert (further.style, further.x.tolist()) == ("thin", [20, 30])
    assert (failed.style, failed.label) == ("broken", "a_seed3 (failed)")
    assert chart.y_range()[1] < 1


def test_a_spike_of_one_step_outlasts_reduction_and_smoothing():
    rows = "".join(f"{n},{50 if n == 2345 else 1}\n" for n in range(1, 5001))
    write(Path("a.csv"), "step,loss\n" + rows)
    (curve,) = chart_of("train/loss", smoothing=0.99, points=100).curves
    assert (len(curve.x), curve.raw[1].max()) == (100, 50)
    assert curve.y.max() < 2


def test_groups_beyond_the_palette_are_grey():
    for number in range(len(PALETTE) + 3):
        trial(f"run{number}", rising(0.9 - number / 100))
    curves = chart_of().curves
    assert [curve.colour for curve in curves] == [*range(len(PALETTE)), None, None, None]
    assert [curve.label for curve in curves[-3:]] == ["3 others", "", ""]


def test_the_score_against_a_setting():
    for name, score in (("lr1e-4_seed1", 0.5), ("lr1e-4_seed2", 0.7), ("lr1e-2_seed1", 0.9)):
        trial(name, rising(score))
    chart = setting_chart(board(), runs_in("."), "lr")
    means, singles = chart.curves
    assert (chart.log_x, means.x.tolist(), len(singles.x)) == (True, [1e-4, 1e-2], 3)
    assert means.y == pytest.approx([0.6, 0.9])


def line(label="a", y=(1.0, 2.0, 3.0)):
    return Chart("step", "loss", [Curve(label, np.arange(len(y), dtype=float), np.array(y))])


@pytest.mark.parametrize(("name", "start"), [("f.pdf", b"%PDF"), ("f.PNG", b"\x89PNG")])
def test_the_name_gives_the_form(name, start):
    assert save_figure([line()], name) == []
    assert Path(name).read_bytes().startswith(start)


def test_a_name_stays_text_in_a_figure():
    name = r"_a $\bad{$ <b>"
    save_figure([line(name)], "f.svg")
    assert {name, "step", "loss"} <= set(ElementTree.parse("f.svg").getroot().itertext())


def test_without_matplotlib_the_message_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(TrainwatchError, match=r"pip install 'trainwatch-tui\[plot\]'"):
        save_figure([line()], "f.pdf")


@pytest.mark.parametrize(
    "y", [[1.0], [0.0, 0.0], [math.nan] * 2, [1, math.nan, 2], [-1e300, 1e300], [5e-324, 0]]
)
def test_any_values_can_be_laid_out_for_the_page(y):
    picture = lay_out_chart(line(y=y))
    assert "nan" not in picture.shapes[0].line and "inf" not in picture.shapes[0].line
    assert picture.shapes[0].line.count("M") == (2 if len(y) == 3 else not math.isnan(y[0]))
    assert all(picture.frame.top <= at <= picture.frame.bottom for at, _ in picture.y_ticks)
