import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from support.charts import any_floats
from trainwatch.tui.charts.raster import Stroke, rasterise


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


def test_a_level_stretch_is_drawn_whole_from_its_ends():
    (row,) = rasterise([Stroke(np.linspace(0, 1, 80), np.full(80, 0.1))], 40, 1)
    assert row == (("⣀" * 40, 0),)
