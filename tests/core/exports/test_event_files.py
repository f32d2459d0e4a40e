"""How event files withdraw wrong points, and what they keep of earlier exports."""

from contextlib import closing
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from support import jobs, replay
from support.exports import scalars, written_steps
from support.logs import append, megatron_line, runs_in, trainwatch, write
from trainwatch.core.exports.tensorboard import TensorBoardFolder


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


def test_a_restart_replaces_the_abandoned_steps_in_tensorboard(log):
    write(log, megatron_line(10) + megatron_line(20) + megatron_line(30))
    for more in ("", megatron_line(20, 4.0), ""):
        append(log, more)
        trainwatch("export", log, "--to", "tensorboard", "-o", "tb")
    assert [(point.step, point.value) for point in scalars("tb")["train/loss"]] == [
        (10, 5),
        (20, 4),
    ]
    assert written_steps("tb") == [10, 20, 30, 20]
