"""What a followed export holds back, and how it takes back what has turned out to be wrong."""

import io
import json
from contextlib import closing
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from support import jobs, replay
from support.logs import append, megatron_line, runs_in, write
from trainwatch.core.exports.following import FollowedExport
from trainwatch.core.exports.stream import JsonStream
from trainwatch.core.exports.tensorboard import TensorBoardFolder


class Stream:
    def __init__(self, source):
        self.watcher, self._out = replay.Watcher(source), io.StringIO()
        self._export = FollowedExport(JsonStream(self._out, several=Path(source).is_dir()))

    def new_rows(self, after=0):
        self.watcher.clock.now += after
        start = self._out.tell()
        self._export.update(self.watcher.poll())
        return [json.loads(line) for line in self._out.getvalue()[start:].splitlines()]

    def new_steps(self, after=0):
        rows = self.new_rows(after)
        return [f"discard {r['step']}" if "discard_from" in r else r["step"] for r in rows]


@pytest.fixture
def stream(log):
    """Its log has been seen to grow, so that only the watcher's own clock measures a pause."""
    stream = Stream(write(log, "starting\n"))
    assert stream.new_rows() == []
    with closing(stream.watcher):
        yield stream


def test_the_first_lines_of_an_unknown_log_wait_for_more(log, stream):
    append(log, jobs.log_text(1, 2))
    assert stream.new_steps() == []
    append(log, jobs.log_text(3, 4))
    assert stream.new_steps() == [1, 2, 3, 4]


def test_but_not_for_long_and_half_a_line_never_counts(log, stream):
    append(log, jobs.log_text(1, 2) + "step 3/100 | loss 4.5 | ")
    assert (stream.new_steps(), stream.new_steps(after=6)) == ([], [1, 2])


def test_records_that_wait_for_a_bar_come_after_a_pause_and_then_stay(log, stream):
    def records(*numbers):
        return "".join(f"{{'loss': 1.{n}, 'epoch': 0.{n}}}\n" for n in numbers)

    append(log, "  0%|          | 0/100 [00:00<?, ?it/s]\n" + records(1, 2, 3))
    assert (stream.new_steps(), stream.new_steps(after=6)) == ([], [1, 2, 3])
    append(log, records(4))
    assert stream.new_steps() == [4]
    append(log, "{'train_runtime': 9.0, 'train_loss': 1.2, 'epoch': 1.0}\n")
    assert stream.new_steps() == ["discard 1", 25, 50, 75, 100]


def test_a_restart_discards_the_abandoned_steps_and_equal_values_come_again(log, stream):
    append(log, "".join(map(megatron_line, (10, 20, 30, 40))))
    assert stream.new_steps() == [10, 20, 30, 40]
    append(log, megatron_line(20))
    assert stream.new_rows() == [{"step": 30, "discard_from": 30}]
    append(log, megatron_line(30))
    assert stream.new_steps() == [30]


def test_a_table_that_its_trainer_writes_anew_is_not_discarded_meanwhile():
    stream = Stream(table := write(Path("metrics.csv"), jobs.table_text(1, 5)))
    assert stream.new_steps() == [1, 2, 3, 4, 5]
    write(table, "step,other")
    assert stream.new_steps() == []
    append(table, ",train_loss,train_acc\n")
    append(
        table,
        "".join(row.replace(",", ",,", 1) for row in jobs.table_text(1, 6).splitlines(True)[1:]),
    )
    assert stream.new_steps() == [6]
    stream.watcher.close()


def export_once(source):
    with closing(TensorBoardFolder("tb", several=False)) as folder:
        folder.update(runs_in(source))


def curves():
    (run,) = replay.curves_in_events(Path("tb"), heeds_restarts=False)
    return {tag: [step for step, _ in points] for tag, points in run}


def test_a_running_tensorboard_goes_on_after_a_series_was_taken_back(log):
    watcher, board = replay.Watcher(log), EventAccumulator("tb", {"scalars": 0})
    with closing(watcher), closing(TensorBoardFolder("tb", several=False)) as folder:
        write(log, "".join(f"step {n} loss 9.{n} acc 0.{n}\n" for n in (1, 2, 3)))
        folder.update(watcher.poll())
        assert "train/acc" in board.Reload().Tags()["scalars"]
        append(log, "".join(f"step {n} loss 8.5\n" for n in (1, 2)))
        folder.update(watcher.poll())
    assert [point.step for point in board.Reload().Scalars("train/loss")] == [1, 2]
    assert (board.Scalars("train/acc"), "train/acc" in curves()) == ([], False)
    assert not list(Path("tb").glob("replaced*"))


def test_what_an_earlier_export_wrote_is_set_aside_and_not_destroyed(log):
    export_once(write(log, jobs.log_text(1, 5)))
    (earlier,) = (path.read_bytes() for path in Path("tb").glob("events*"))
    export_once(write(Path("other.log"), "".join(f"step {n} loss 1.{n}\n" for n in (1, 2, 3))))
    assert curves() == {"train/loss": [1, 2, 3]}
    assert [path.read_bytes() for path in Path("tb").glob("replaced*")] == [earlier]


def test_the_steps_of_a_log_that_was_rotated_between_two_exports_stay(log):
    export_once(write(log, jobs.log_text(1, 5)))
    for last in (9, 12):
        export_once(write(log, jobs.log_text(6, last)))
        assert curves()["train/loss"] == list(range(1, last + 1))
