"""The time that a run has taken, with and without its pauses."""

import random

import pytest

from support.logs import ingested, megatron_line
from trainwatch.core.runs import timeline as timeline_module


@pytest.mark.parametrize("block", [2, 3, 100])
def test_each_pause_counts_as_the_mean_gap_before_it(block, monkeypatch):
    monkeypatch.setattr(timeline_module, "_BLOCK", block)
    times = (0, 10, 30, 9030, 9040, 9035, 19040)
    text = "".join(megatron_line(step, at=at) for step, at in enumerate(times, 1))
    timeline = ingested([text.encode()]).runs[""].frozen(0).timeline
    assert timeline.wall.tolist() == [0, 10, 30, 9030, 9040, 9040, 19040]
    assert timeline.active.tolist() == [0, 10, 30, 45, 55, 55, 66]
    assert timeline.elapsed == (7, 19040, 66)


@pytest.mark.parametrize("stamped", [True, False])
def test_time_added_up_as_a_run_grows_equals_time_added_up_at_once(stamped):
    rng, ingest, clock, step = random.Random(0), ingested([], format="megatron"), 1.7e9, 0
    for _ in range(60):
        lines = ""
        for _ in range(rng.choice((1, 1, 5, 90))):
            seconds = 5000 if rng.random() < 0.004 else rng.randint(1, 9)
            clock, step = clock + seconds, step + 1
            lines += megatron_line(step, ms=1000 * seconds, at=clock if stamped else None)
        ingest.feed(lines.encode(), None)
        whole = ingest.runs[""].frozen(0).timeline
        assert whole.elapsed == pytest.approx((step, whole.wall[-1], whole.active[-1]))
    assert whole.active[-1] < whole.wall[-1]
