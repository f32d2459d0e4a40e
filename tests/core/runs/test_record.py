"""A record never changes, whatever is read later."""

import time

import pytest

from support import logs
from support.logs import ingested, megatron_line, points, run_of


@pytest.mark.parametrize("more", [[(100, 9.0)], [(50, 9.0)], [(n, 9.0) for n in range(101, 300)]])
def test_a_snapshot_never_changes(more):
    ingest = ingested([logs.megatron_log([5.0] * 100).encode()])
    run = logs.snapshot_of(ingest)
    for step, loss in more:
        ingest.feed(megatron_line(step, loss).encode(), time.time())
    assert logs.snapshot_of(ingest).series["train/loss"].last == 9
    assert points(run) == [(step, 5) for step in range(1, 101)]
    # This one is built only now, from memory that the later lines could have written to.
    assert [run.series["train/lr"].place(index).line for index in range(100)] == [*range(1, 101)]
    with pytest.raises(ValueError, match="read-only"):
        run.series["train/loss"].values[0] = 1


def test_a_snapshot_that_showed_half_a_line_never_changes():
    ingest = ingested([logs.mlx_log(20).encode()])
    ingest.feed(b"Iter 30: Train loss 1.111, Learn", None)
    ingest.preview(None)
    run = logs.snapshot_of(ingest)
    ingest.feed(b"\r" + logs.mlx_line(30, 2.222).encode(), None)
    assert (points(run)[-1], points(logs.snapshot_of(ingest))[-1]) == ((30, 1.111), (30, 2.222))


@pytest.mark.parametrize(("second", "start"), [(50, 50), (40, 0)])
def test_a_jump_of_five_strides_from_step_0_is_a_resume(second, start):
    text = "".join(megatron_line(step) for step in (0, second, second + 10, second + 20))
    assert run_of(text).record.training_start.step == start
