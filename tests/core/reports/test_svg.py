import math

import pytest

from support.sweeps import one_line_chart
from trainwatch.core.reports.svg import lay_out_chart


@pytest.mark.parametrize(
    "y", [[1.0], [0.0, 0.0], [math.nan] * 2, [1, math.nan, 2], [-1e300, 1e300], [5e-324, 0]]
)
def test_any_values_can_be_laid_out_for_the_page(y):
    picture = lay_out_chart(one_line_chart(y=y))
    assert "nan" not in picture.shapes[0].line and "inf" not in picture.shapes[0].line
    assert picture.shapes[0].line.count("M") == (2 if len(y) == 3 else not math.isnan(y[0]))
    assert all(picture.frame.top <= at <= picture.frame.bottom for at, _ in picture.y_ticks)
