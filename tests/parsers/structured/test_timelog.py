import numpy as np
import pytest

from support import logs
from support.timelogs import START, row, runs_of
from trainwatch.core.analysis.timings import timing_groups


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
