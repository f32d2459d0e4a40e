from itertools import accumulate
from pathlib import Path

import numpy as np
import pytest

from support import logs
from trainwatch.core.analysis.timings import quadratic_fit, timing_groups

START = 1_700_000_000_000


def row(label, gaps, newline="\n"):
    stamps = accumulate(gaps, initial=START + 40)
    return f"{newline}{label}," + "".join(f"{int(stamp)}," for stamp in stamps)


def runs_of(text):
    return logs.runs_in(logs.write(Path("All_15M_timelog.csv"), text))


def rates(run):
    return run.series["speed/tokens_per_s"].values


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n"])
def test_each_row_is_a_run_and_no_rate_is_dropped(newline):
    first, second = runs_of(
        row(f"gcc-15-{START}", [10, 20, 40], newline)
        + row(f"clang-cl-15-{START + 1}", [5], newline)
    )
    assert (first.name, logs.points(first, "speed/tokens_per_s")) == (
        f"gcc-15-{START}",
        [(1, 100), (2, 50), (3, 25)],
    )
    assert (
        first.series["speed/time_to_first_token_s"].last,
        second.record.settings["compiler"],
    ) == (0.04, "clang-cl")


@pytest.mark.parametrize("tokens_per_s", [2000, 1500, 900, 7000])
def test_equal_stamps_do_not_bias_the_rate(tokens_per_s):
    (run,) = runs_of(row(f"gcc-15-{START}", [1000 / tokens_per_s] * 700))
    assert len(rates(run)) == 700
    for figure in (
        np.mean(rates(run)),
        np.median(rates(run)),
        timing_groups([run])[0].tokens_per_s,
    ):
        assert figure == pytest.approx(tokens_per_s, rel=0.02)


def test_figures_by_compiler_and_size():
    text = (
        row(f"gcc-15-{START}", [10] * 19 + [110])
        + row(f"gcc-15-{START + 1}", [10] * 20)
        + row(f"gcc-110-{START}", [50])
    )
    small, large = timing_groups(runs_of(text))
    assert (small.runs, small.mean_ms, small.median_ms, small.tokens_per_s) == (2, 12.5, 10, 80)
    assert (large.size, large.p95_ms) == ("110", 50)


def test_a_fit_needs_enough_points():
    short, empty, long = runs_of(
        row(f"a-1-{START}", [10, 10]) + row(f"b-1-{START}", []) + row(f"c-1-{START}", [10] * 9)
    )
    assert quadratic_fit(short.series["speed/tokens_per_s"]) is None
    assert "speed/tokens_per_s" not in empty.series
    assert quadratic_fit(long.series["speed/tokens_per_s"])[1] == pytest.approx(100)


def test_a_growing_row_in_any_chunks():
    data = (
        row(f"gcc-15-{START}", [0.4] * 50 + [30] * 5) + row(f"gcc-15-{START + 1}", [7] * 9)
    ).encode()
    whole, pieces = (
        logs.ingested([data]),
        logs.ingested([data[n : n + 5] for n in range(0, len(data), 5)], previews=True),
    )
    for key in (f"gcc-15-{START}", f"gcc-15-{START + 1}"):
        assert (
            rates(logs.snapshot_of(pieces, key)).tolist()
            == rates(logs.snapshot_of(whole, key)).tolist()
        )
