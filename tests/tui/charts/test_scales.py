import random

import numpy as np
import pytest

from trainwatch.tui.charts.scales import Scale, even_ticks, round_outwards, ticks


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
    rng = random.Random(cells)
    for _ in range(50):
        low = rng.uniform(-5, 500)
        scale = round_outwards(low, low + 10 ** rng.uniform(-1, 3), log=False)
        scale, found = even_ticks(scale, cells, range(1, max(3, min(8, cells // 2)) + 1), "")
        rows = [scale.cell_of(value, cells) for value, _ in found]
        assert len(set(np.diff(rows))) == 1, found
