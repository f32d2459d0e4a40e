import numpy as np
import pytest

from support.charts import chart_of
from trainwatch.tui.drawing.rows import plain_text


@pytest.mark.parametrize("count", [500, 300_000])
def test_a_one_step_spike_does_not_vanish(count):
    values = 2 + np.linspace(1, 0, count) + np.random.default_rng(0).normal(0, 0.02, count)
    assert "▲" not in plain_text(chart_of(values).rows)
    values[count // 2] += 1
    assert plain_text(chart_of(values).rows).count("▲") == 1


def test_usual_values_under_a_spike_are_no_dip_but_a_real_one_is():
    values = [2 + 0.01 * (n % 3) for n in range(3000)]
    values[1010:1017] = [5, 4.5, 4, 3.5, 3, 2.7, 2.4]
    assert "▼" not in plain_text(chart_of(values).rows)
    values[2000] = 1
    assert "▼" in plain_text(chart_of(values).rows)
