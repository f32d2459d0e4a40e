"""When the reading of a log is doubted, and when a silent run is called stalled."""

import time
from unittest.mock import Mock

import pytest

from support import logs
from support.logs import megatron_line, points, run_of
from support.progress import DAY, steps
from trainwatch.core.ingest import ingest

RUNNING = "".join(megatron_line(step, at=step) for step in (10, 20, 30))


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        (steps(15, "step 7 loss {x}") + steps(15, "step 8 loss {x}"), "30 records fall on 2 steps"),
        (7 * steps(3), "the step starts over 6 times"),
        (steps(30, "{x}"), "30 lines like line 1 hold changing numbers, but none was recognised"),
        (steps(9, "train loss {x}\nloss 1{x}"), "lines like line 2 give a second loss"),
        (steps(9, "iter {n} gen {x} disc 1{x}"), "no series is a known loss or score"),
    ],
    ids=range(5),
)
def test_doubts(text, doubt):
    assert [doubt in one for one in run_of(text).doubts] == [True]


def test_announced_relaunches_are_not_doubted():
    assert run_of(7 * ("lr: 0.1\nseed: 1\n" + steps(3))).doubts == ()


def test_validations_ahead_of_their_epoch_are_doubted_until_the_last_one():
    lines = [f"val loss 0.{n}\nEpoch {n}/3 loss 0.{9 - n}\n" for n in (1, 2, 3)]
    assert "before any training" in run_of("".join(lines[:2])).doubts[0]
    assert run_of("".join(lines)).doubts == ()


def test_a_file_of_unread_numbers_is_not_blamed_on_buffering():
    later = time.time() + DAY
    assert not run_of(steps(30, "{x}")).may_be_buffering(later)
    assert run_of("loading the da").may_be_buffering(later)


def test_epochs_of_unequal_length_need_no_rereading(monkeypatch):
    lines = [
        f"epoch {epoch} iter {n} loss {1 / (n + epoch):.3f}\n".encode()
        for epoch, length in enumerate((10, 120, 10), start=1)
        for n in range(1, length + 1)
    ]
    reader_for = Mock(wraps=ingest.reader_for)
    monkeypatch.setattr(ingest, "reader_for", reader_for)
    run = logs.snapshot_of(logs.ingested(lines))
    assert 0 < reader_for.call_count < 6
    assert [step for step, _ in points(run)] == list(range(1, 141))


def test_a_stall_is_judged_by_the_runs_own_rhythm():
    def state(text, silence):
        return run_of(text).status(time.time() + silence).state

    slow = "".join(megatron_line(n, at=300 * n) for n in range(1, 9))
    with_validation = "".join(megatron_line(n, at=n + 600 * (n > 4)) for n in range(1, 9))
    assert [state(log, silence=500) for log in (RUNNING, slow, with_validation)] == [
        "stalled",
        "running",
        "running",
    ]
    assert state(slow, silence=2000) == state(with_validation, silence=2000) == "stalled"
